//! Attaching a heap to a module whose kernels use `warpheap::global_allocator!`.

use super::pinned::Pinned;
use super::{Arguments, DeviceHeap, Launch, Module};
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering};
use warpheap::global::GlobalHeap;

/// The host's side of a module's [`GlobalHeap`].
#[derive(Debug)]
pub(super) struct GlobalSlot {
    /// The size of an allocation that found no heap, or 0.
    refusal: Pinned,
    taken: AtomicBool,
}

/// The outcome of waiting for kernels, unless one of them found no heap attached.
pub(super) fn explain<T>(slot: Option<&GlobalSlot>, waited: Result<T>) -> Result<T> {
    match slot.map(|slot| slot.refusal.atomics()[0].swap(0, Ordering::Relaxed)) {
        None | Some(0) => waited,
        Some(bytes) => Err(Error::NotAttached {
            bytes,
            crashed: matches!(waited, Err(Error::Crashed { .. })),
        }),
    }
}

/// PTX and cubins spell out their symbols, but a fatbin may be compressed.
fn may_have_slot(image: &[u8]) -> bool {
    let symbol = GlobalHeap::SYMBOL.as_bytes();
    let is_plain = image.starts_with(b"\x7fELF") || str::from_utf8(image).is_ok();
    !is_plain || image.windows(symbol.len()).any(|bytes| bytes == symbol)
}

impl Module {
    /// Gives a module that has the global allocator a place to say that it found no heap.
    pub(super) fn with_global_slot(mut self, image: &[u8]) -> Result<Self> {
        // compute-sanitizer reports a failed look-up as an error.
        if !may_have_slot(image) {
            return Ok(self);
        }
        match self.global(GlobalHeap::SYMBOL) {
            Err(Error::NoGlobal { .. }) => return Ok(self),
            found => found?,
        };
        self.global_slot = Some(GlobalSlot {
            refusal: Pinned::new(self.gpu(), 1)?,
            taken: AtomicBool::new(false),
        });
        self.set_global_heap(None)?;
        Ok(self)
    }

    fn slot(&self) -> Result<&GlobalSlot> {
        self.global_slot.as_ref().ok_or(Error::NoGlobalAllocator)
    }

    fn set_global_heap(&self, heap: Option<&DeviceHeap>) -> Result<()> {
        let bits = heap.map_or(0, DeviceHeap::to_bits);
        // SAFETY: this is the static's layout. The word lives as long as the module, and
        // `Attached` takes the heap away again before its borrow ends.
        unsafe { self.set_global(GlobalHeap::SYMBOL, &[bits, self.slot()?.refusal.address]) }
    }

    /// Makes `Box`, `Vec` and `String` in this module's kernels allocate from `heap`, until the
    /// result is dropped. See [`Attached`] for an example.
    pub fn attach<'a>(&'a self, heap: &'a DeviceHeap) -> Result<Attached<'a>> {
        if heap.gpu() != self.gpu() {
            return Err(Error::ModuleElsewhere);
        }
        if self.slot()?.taken.swap(true, Ordering::Acquire) {
            return Err(Error::AlreadyAttached);
        }
        let attached = Attached { module: self, heap };
        self.set_global_heap(Some(heap))?;
        Ok(attached)
    }

    /// Waits for all launches, and returns [`Error::NotAttached`] if a kernel has used the global
    /// allocator with no heap attached. [`DeviceHeap::launch`] checks that by itself.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
    /// unsafe { Launch::new(&kernel, 128, 256).enqueue((150u32,))? };
    /// module.check()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn check(&self) -> Result<()> {
        explain(self.global_slot.as_ref(), self.gpu().synchronize())
    }
}

/// A heap that is a module's global allocator. Dropping it waits for all launches, and detaches
/// the heap; what is still allocated stays so.
///
/// ```no_run
/// # use warpheap_host::*; let ptx = "";
/// let (module, heap) = (Module::load(ptx)?, DeviceHeap::new(64 << 20)?);
/// let attached = module.attach(&heap)?;
/// // SAFETY: the kernel's only parameter is a `u32`.
/// unsafe { attached.launch(Launch::new(&module.kernel("divisors")?, 128, 256), (150u32,))? };
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping it detaches the heap"]
pub struct Attached<'a> {
    module: &'a Module,
    heap: &'a DeviceHeap,
}

impl Attached<'_> {
    /// As [`DeviceHeap::launch`], for a kernel that has no `Heap` parameter. See [`Attached`] for
    /// an example.
    ///
    /// # Safety
    /// The arguments must have the kernel's types, and what they point to must be valid for it.
    pub unsafe fn launch(&self, launch: Launch<'_>, arguments: impl Arguments) -> Result<()> {
        // SAFETY: the caller's promise.
        self.heap.checked(&launch, || unsafe {
            (launch.enqueue(arguments)).map_err(|error| self.heap.0.explain(error))
        })
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        // It fails only in a context that has ended, where no kernel runs again.
        let _ = self.module.set_global_heap(None);
        if let Ok(slot) = self.module.slot() {
            slot.taken.store(false, Ordering::Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_image_that_surely_lacks_the_slot_is_not_asked() {
        for plain in [&b".target sm_75\n"[..], b"\x7fELF\xff"] {
            assert!(!may_have_slot(plain));
            assert!(may_have_slot(
                &[plain, GlobalHeap::SYMBOL.as_bytes()].concat()
            ));
        }
        let fatbin = 0xba55_ed50u32.to_le_bytes();
        assert!(may_have_slot(&fatbin));
    }
}
