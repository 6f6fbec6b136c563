//! A region of the driver's heap.

use super::pinned::Pinned;
use super::service::{CLAIM_PTX, run};
use super::{Gpu, Module};
use crate::sizing::DEFAULT_DRIVER_HEAP;
use crate::{Error, Result};
use warpheap::raw::{BASE_ALIGN, Geometry};

/// One block from `malloc`, with room for a heap around `base`.
#[derive(Debug)]
pub(super) struct Claim {
    module: Module,
    block: u64,
    pub base: u64,
}

impl Claim {
    pub fn new(gpu: &Gpu, geometry: Geometry, malloc_bytes: u64) -> Result<Self> {
        let bytes = geometry.bytes() + BASE_ALIGN as u64;
        // The largest block that `malloc` gives has measured 60% to 98% of its heap. So where the
        // limit cannot be raised to be sure, one that has the room is still worth a try.
        let least = bytes.saturating_add(malloc_bytes);
        let sized =
            match gpu.set_driver_heap(least.saturating_add(bytes * 3 / 4 + DEFAULT_DRIVER_HEAP)) {
                Err(Error::DriverHeapClamped { granted, .. }) if granted >= least => {
                    gpu.set_driver_heap(granted)
                }
                Err(Error::DriverHeapInUse { now, .. }) if now >= least => Ok(now),
                sized => sized,
            };
        let limit = sized?;

        let module = Module::load_on(gpu, CLAIM_PTX)?;
        let mut answer = Pinned::new(gpu, 1)?;
        // SAFETY: the kernel takes a size, and writes one word.
        unsafe { run(&module, "warpheap_claim", 1, (bytes, answer.address))? };
        match answer.words()[0] {
            0 => Err(Error::DriverHeapFull { bytes, limit }),
            block => Ok(Self {
                module,
                block,
                base: (block + geometry.metadata_bytes()).next_multiple_of(BASE_ALIGN as u64),
            }),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // If this fails the context has ended, and the block with it.
        let _ = self.module.gpu().synchronize().and_then(|()| {
            // SAFETY: the block is ours, and no kernel uses it any more.
            unsafe { run(&self.module, "warpheap_release", 1, (self.block,)) }
        });
    }
}
