//! The allocator in GPU memory.

use super::Gpu;
use super::memory::DeviceMemory;
use crate::host_heap::Sealed;
use crate::managed::{Managed, geometry_for};
use crate::{Report, Result};
use std::path::Path;

/// A heap on a GPU. Dropping it waits for all launches, and returns all its memory.
///
/// [`HostHeap`](crate::HostHeap) has its methods for reading, growing and saving.
///
/// ```no_run
/// use warpheap_host::{DeviceHeap, Launch, Module};
/// # let ptx = "";
/// let heap = DeviceHeap::new(64 << 20)?;
/// let module = Module::load(ptx)?;
/// let kernel = module.kernel("scratch")?;
/// // SAFETY: the kernel's parameters are a `Heap` and a `u32`.
/// unsafe { heap.launch(Launch::new(&kernel, 128, 256), (150u32,))? };
/// println!("{}", heap.report()?);
/// heap.audit()?;
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Debug)]
pub struct DeviceHeap(pub(super) Managed<DeviceMemory>);

impl DeviceHeap {
    /// A heap on [`Gpu::current`] that takes `bytes` in all, metadata included. The driver hands
    /// out memory in steps of 2 MiB. See [`DeviceHeap`] for an example.
    pub fn new(bytes: u64) -> Result<Self> {
        // A bad size is the same error on every machine.
        geometry_for(bytes)?;
        Self::on(&Gpu::current()?, bytes)
    }

    /// A heap on the given GPU.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let heap = DeviceHeap::on(&Gpu::new(1)?, 64 << 20)?;
    /// println!("{}", heap.gpu().name()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn on(gpu: &Gpu, bytes: u64) -> Result<Self> {
        let geometry = geometry_for(bytes)?;
        Managed::new(DeviceMemory::new(gpu, geometry)?, geometry, bytes).map(Self)
    }

    /// A heap inside the driver's own, for a program that shares one budget with `malloc`. It
    /// raises `cudaLimitMallocHeapSize` far enough to leave `malloc_bytes` of it to `malloc`, and a
    /// kernel then claims the region.
    ///
    /// Call it before loading any module that calls `malloc`. The host reaches such a heap only
    /// through a copying kernel, so checks and reads are slower, and it cannot grow.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let heap = DeviceHeap::in_driver_heap(&Gpu::current()?, 64 << 20, 8 << 20)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn in_driver_heap(gpu: &Gpu, bytes: u64, malloc_bytes: u64) -> Result<Self> {
        let geometry = geometry_for(bytes)?;
        let memory = DeviceMemory::claimed(gpu, geometry, malloc_bytes)?;
        Managed::new(memory, geometry, bytes).map(Self)
    }

    /// The heap that [`save`](crate::HostHeap::save) wrote, on [`Gpu::current`].
    ///
    /// ```no_run
    /// let heap = warpheap_host::DeviceHeap::restore("graph.heap")?;
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn restore(path: impl AsRef<Path>) -> Result<Self> {
        Self::restore_on(&Gpu::current()?, path)
    }

    /// The heap that [`save`](crate::HostHeap::save) wrote, on the given GPU.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let heap = DeviceHeap::restore_on(&Gpu::new(1)?, "graph.heap")?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn restore_on(gpu: &Gpu, path: impl AsRef<Path>) -> Result<Self> {
        crate::file::restore(path.as_ref(), |geometry| DeviceMemory::new(gpu, geometry)).map(Self)
    }

    /// The GPU that the heap is on. See [`on`](Self::on) for an example.
    pub fn gpu(&self) -> &Gpu {
        &self.0.memory.gpu
    }

    /// The value of a kernel's `Heap` parameter, for a second heap or a launch made some other way.
    /// It stays the same through growth and reset.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
    /// let (nodes, edges) = (DeviceHeap::new(8 << 20)?, DeviceHeap::new(64 << 20)?);
    /// unsafe { nodes.launch(Launch::new(&kernel, 128, 256), (edges.to_bits(),))? };
    /// edges.check()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_bits(&self) -> u64 {
        self.0.bits()
    }

    /// Waits for all launches, and says what the heap holds. See [`DeviceHeap`] for an example.
    pub fn report(&self) -> Result<Report> {
        self.0.report()
    }

    /// Waits for all launches, and checks every invariant. See [`DeviceHeap`] for an example.
    pub fn audit(&self) -> Result<()> {
        self.0.audit()
    }
}

impl Sealed for DeviceHeap {
    type Memory = DeviceMemory;

    fn managed(&self) -> &Managed<DeviceMemory> {
        &self.0
    }

    fn managed_mut(&mut self) -> &mut Managed<DeviceMemory> {
        &mut self.0
    }
}
