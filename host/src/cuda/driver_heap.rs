//! `cudaLimitMallocHeapSize`: the heap behind CUDA's own `malloc`.

use super::Gpu;
use super::driver::{call, code};
use crate::{Error, Needs, Result};

const MALLOC_HEAP_SIZE: u32 = 2;

impl Gpu {
    /// Sizes the driver's heap for kernels that make these allocations with `malloc` or `new`, and
    /// returns its size. See [`set_driver_heap`](Self::set_driver_heap) for the errors.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let gpu = Gpu::current()?;
    /// let needs = Needs::new(1 << 20).resident(gpu.resident_threads()?).scratch::<f64>(1, 150);
    /// gpu.size_driver_heap(&needs)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn size_driver_heap(&self, needs: &Needs) -> Result<u64> {
        self.set_driver_heap(needs.driver_heap_bytes())
    }

    /// Makes the driver's heap at least `bytes`, reads the size back and returns it. Call it before
    /// loading any module that calls `malloc`.
    ///
    /// Where the driver would silently give less, this gives [`Error::DriverHeapClamped`]. Where it
    /// would say only "invalid value", this gives [`Error::DriverHeapInUse`].
    ///
    /// ```no_run
    /// let gpu = warpheap_host::Gpu::current()?;
    /// assert_eq!(gpu.set_driver_heap(256 << 20)?, gpu.driver_heap_bytes()?);
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn set_driver_heap(&self, bytes: u64) -> Result<u64> {
        let now = self.driver_heap_bytes()?;
        if now >= bytes {
            return Ok(now);
        }
        if bytes > self.total_bytes()? {
            return Err(self.out_of_memory(bytes));
        }
        self.set_limit(bytes).map_err(|error| match error {
            Error::Driver {
                code: code::INVALID_VALUE,
                ..
            } => Error::DriverHeapInUse { bytes, now },
            Error::Driver {
                code: code::OUT_OF_MEMORY,
                ..
            } => self.out_of_memory(bytes),
            error => error,
        })?;
        let granted = self.driver_heap_bytes()?;
        if granted < bytes {
            self.set_limit(now)?;
            return Err(Error::DriverHeapClamped { bytes, granted });
        }
        Ok(granted)
    }

    /// The size of the driver's heap. See [`set_driver_heap`](Self::set_driver_heap) for an example.
    pub fn driver_heap_bytes(&self) -> Result<u64> {
        let driver = self.enter()?;
        let mut bytes = 0;
        // SAFETY: it writes one size.
        unsafe { call!(driver, cuCtxGetLimit(&mut bytes, MALLOC_HEAP_SIZE))? };
        Ok(bytes as u64)
    }

    fn set_limit(&self, bytes: u64) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: it has no preconditions.
        unsafe { call!(driver, cuCtxSetLimit(MALLOC_HEAP_SIZE, bytes as usize)) }
    }
}
