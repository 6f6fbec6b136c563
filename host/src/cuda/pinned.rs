//! Host memory that kernels can reach.

use super::Gpu;
use super::driver::call;
use crate::Result;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

const DEVICE_MAP: u32 = 2;

/// Page-locked words, mapped into the GPU's address space. They start as zeros.
#[derive(Debug)]
pub(super) struct Pinned {
    gpu: Gpu,
    words: NonNull<[u64]>,
    /// Where kernels find them.
    pub address: u64,
}

// SAFETY: it owns its memory like a `Box`, and shares it only as atomics.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn new(gpu: &Gpu, words: usize) -> Result<Self> {
        let driver = gpu.enter()?;
        let mut start = std::ptr::null_mut();
        // SAFETY: on success the driver gives aligned memory of the size asked for.
        unsafe {
            call!(
                driver,
                cuMemHostAlloc(&mut start, 8 * words.max(1), DEVICE_MAP)
            )?;
            let first = NonNull::new_unchecked(start).cast::<u64>();
            first.write_bytes(0, words);
            let mut pinned = Self {
                gpu: gpu.clone(),
                words: NonNull::slice_from_raw_parts(first, words),
                address: 0,
            };
            call!(
                driver,
                cuMemHostGetDevicePointer_v2(&mut pinned.address, start, 0)
            )?;
            Ok(pinned)
        }
    }

    /// Makes room for at least `words`. The contents and the address may change.
    pub fn reserve(&mut self, words: usize) -> Result<()> {
        if words > self.words.len() {
            *self = Self::new(&self.gpu, words.max(self.words.len() * 3 / 2))?;
        }
        Ok(())
    }

    /// For memory that the GPU touches only within a call that waits for it.
    pub fn words(&mut self) -> &mut [u64] {
        // SAFETY: the words are ours and initialised.
        unsafe { self.words.as_mut() }
    }

    /// For memory that kernels may write at any time.
    pub fn atomics(&self) -> &[AtomicU64] {
        // SAFETY: the words are ours, initialised and aligned.
        unsafe { std::slice::from_raw_parts(self.words.cast().as_ptr(), self.words.len()) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Ok(driver) = self.gpu.enter() {
            // SAFETY: the allocation is ours, and its owner has waited for the kernels that use it.
            unsafe { (driver.cuMemFreeHost)(self.words.cast().as_ptr()) };
        }
    }
}
