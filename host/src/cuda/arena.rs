//! A launch arena in GPU memory.

use super::driver::{Object, call};
use super::{DeviceHeap, Gpu};
use crate::{HostArena, Result};
use cust::stream::Stream;

/// Owns a [`LaunchArena`](warpheap::LaunchArena) on a GPU. [`HostArena`] has its other methods.
///
/// ```no_run
/// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
/// # let stream = cust::stream::Stream::new(cust::stream::StreamFlags::DEFAULT, None).unwrap();
/// let mut arena = DeviceArena::new(256 << 20)?;
/// for frame in 0..100u32 {
///     let launch = Launch::new(&kernel, 4096, 256).stream(&stream);
///     // SAFETY: the kernel takes a `LaunchArena` and a `u32`, and only this stream uses the arena.
///     unsafe {
///         launch.enqueue((arena.to_bits(), frame))?;
///         arena.reset_async(&stream)?;
///     }
/// }
/// arena.check()?;
/// # Ok::<(), Error>(())
/// ```
pub type DeviceArena = HostArena<DeviceHeap>;

impl DeviceArena {
    /// An arena on [`Gpu::current`] that takes `bytes` in all, 1 MiB at least. See [`DeviceArena`]
    /// for an example.
    pub fn new(bytes: u64) -> Result<Self> {
        Self::on(&Gpu::current()?, bytes)
    }

    /// An arena on the given GPU.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let arena = DeviceArena::on(&Gpu::new(1)?, 64 << 20)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn on(gpu: &Gpu, bytes: u64) -> Result<Self> {
        Self::over(DeviceHeap::on(gpu, bytes)?, gpu.multiprocessors()?)
    }

    /// The value of a kernel's `LaunchArena` parameter. It stays the same through resets. See
    /// [`DeviceArena`] for an example.
    pub fn to_bits(&self) -> [u64; 4] {
        bytemuck::cast(self.parts)
    }

    /// Puts a reset on `stream` and returns, so it can be captured in a graph. See
    /// [`DeviceArena`] for an example.
    ///
    /// # Safety
    /// When the reset runs, the arena is alive and no kernel on another stream is using it.
    pub unsafe fn reset_async(&self, stream: &Stream) -> Result<()> {
        let (driver, counters) = (self.memory.gpu().enter()?, self.parts.reset_range());
        let (bytes, stream) = (counters.end - counters.start, stream.as_inner().cast());
        // SAFETY: the counters are the arena's, and the caller vouches for the moment.
        unsafe {
            call!(
                driver,
                cuMemsetD8Async(counters.start, 0, bytes as usize, Object(stream))
            )
        }
    }
}
