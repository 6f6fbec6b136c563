//! The allocator in host memory.

mod block;
mod memory;

pub use block::run_block;

use crate::host_heap::Sealed;
use crate::managed::{Managed, geometry_for};
use crate::{Report, Result};
pub(crate) use memory::HostMemory;
use std::path::Path;
use warpheap::Heap;

/// The same allocator as on the GPU, for CPU threads. It needs no CUDA.
///
/// [`HostHeap`](crate::HostHeap) has its other methods.
///
/// ```
/// let cpu = warpheap_host::CpuHeap::new(8 << 20)?;
/// let heap = cpu.heap();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| assert!(heap.slice(150, 0.0f64).is_some()));
///     }
/// });
/// cpu.check()?;
/// cpu.audit()?;
/// assert_eq!(cpu.report().live_blocks, 0);
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Debug)]
pub struct CpuHeap(Managed<HostMemory>);

impl CpuHeap {
    /// A heap that takes `bytes` in all, metadata included. See [`CpuHeap`] for an example.
    pub fn new(bytes: u64) -> Result<Self> {
        let geometry = geometry_for(bytes)?;
        Managed::new(HostMemory::new(geometry)?, geometry, bytes).map(Self)
    }

    /// The heap that [`save`](crate::HostHeap::save) wrote, from a GPU or from the CPU. See there
    /// for an example.
    pub fn restore(path: impl AsRef<Path>) -> Result<Self> {
        crate::file::restore(path.as_ref(), HostMemory::new).map(Self)
    }

    /// What device code takes. Any thread may use it. See [`CpuHeap`] for an example.
    pub fn heap(&self) -> Heap<'_> {
        // SAFETY: the heap is formatted, and nothing reformats or frees it while it is borrowed.
        unsafe { Heap::from_bits(self.0.bits()) }
    }

    /// What the heap holds: exact when no call is in flight. See [`CpuHeap`] for an example.
    pub fn report(&self) -> Report {
        self.0.report().expect("reading host memory cannot fail")
    }

    /// Checks every invariant, while no call is in flight. See [`CpuHeap`] for an example.
    pub fn audit(&self) -> Result<()> {
        self.0.audit()
    }

    /// Returns [`Error::Faults`](crate::Error::Faults) if an allocation has failed or a free was
    /// bad since the last check. See [`CpuHeap`] for an example.
    pub fn check(&self) -> Result<()> {
        self.0.check(false)
    }

    /// As [`check`](Self::check), for code that handles `None`: failed allocations are no error.
    ///
    /// ```
    /// let cpu = warpheap_host::CpuHeap::new(1 << 20)?;
    /// assert!(cpu.heap().slice(2 << 20, 0u8).is_none());
    /// cpu.check_expecting_none()?;
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn check_expecting_none(&self) -> Result<()> {
        self.0.check(true)
    }
}

impl Sealed for CpuHeap {
    type Memory = HostMemory;

    fn managed(&self) -> &Managed<HostMemory> {
        &self.0
    }

    fn managed_mut(&mut self) -> &mut Managed<HostMemory> {
        &mut self.0
    }
}
