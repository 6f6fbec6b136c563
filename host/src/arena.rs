//! The owner of a launch arena.

use crate::handles::zeroed_values;
use crate::memory::Memory;
use crate::{CpuHeap, Error, HostHeap, Result};
use bytemuck::Pod;
use warpheap::{ArenaParts, LaunchArena};

/// As many shards as a large GPU has, so that tests on the CPU meet the same limits.
const CPU_SHARDS: u32 = 128;

/// Owns the memory of a [`LaunchArena`]: a [`CpuArena`] or a `DeviceArena`.
///
/// The methods that take `&mut self` first wait for every launch.
///
/// ```
/// use warpheap::Bump;
///
/// let mut owner = warpheap_host::CpuArena::new(1 << 20)?;
/// assert!(owner.arena().slice(100, 0u32).is_some());
/// owner.check()?;
/// assert_eq!(owner.used()?, 400);
/// owner.reset()?;
/// assert_eq!(owner.used()?, 0);
/// assert!(owner.capacity() > 950_000);
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Debug)]
pub struct HostArena<H> {
    /// Only its pages are used, as plain memory.
    pub(crate) memory: H,
    pub(crate) parts: ArenaParts,
}

/// A launch arena in host memory, for unit-testing device code. See [`HostArena`] for an example.
pub type CpuArena = HostArena<CpuHeap>;

impl CpuArena {
    /// An arena that takes `bytes` in all, 1 MiB at least. See [`HostArena`] for an example.
    pub fn new(bytes: u64) -> Result<Self> {
        Self::over(CpuHeap::new(bytes)?, CPU_SHARDS)
    }

    /// What device code takes. Any thread may use it. See [`HostArena`] for an example.
    pub fn arena(&self) -> LaunchArena<'_> {
        // SAFETY: the memory is the arena's alone, and a reset needs `&mut self`.
        unsafe { LaunchArena::from_bits(bytemuck::cast(self.parts)) }
    }
}

impl<H: HostHeap> HostArena<H> {
    pub(crate) fn over(memory: H, multiprocessors: u32) -> Result<Self> {
        let start = memory.managed().memory.base();
        let parts = ArenaParts::new(start, memory.data_bytes(), multiprocessors);
        let mut arena = Self { memory, parts };
        arena.zero(start..parts.data)?;
        Ok(arena)
    }

    /// The bytes that can be allocated. See [`HostArena`] for an example.
    pub fn capacity(&self) -> u64 {
        self.parts.capacity
    }

    /// The bytes taken since the last reset. See [`HostArena`] for an example.
    pub fn used(&mut self) -> Result<u64> {
        let start = self.parts.reset_range().start;
        let words = self.load::<u64>(start, (self.parts.data - start) / 8)?;
        Ok(self.parts.used(|at| words[(at - start) as usize / 8]))
    }

    /// Frees everything at once. See [`HostArena`] for an example.
    pub fn reset(&mut self) -> Result<()> {
        self.zero(self.parts.reset_range())
    }

    /// Returns [`Error::ArenaFull`] if an allocation has failed since the last check, even before
    /// a reset. See [`HostArena`] for an example.
    pub fn check(&mut self) -> Result<()> {
        let counter = self.parts.counter(ArenaParts::FAILED);
        let failed = self.load::<u64>(counter, 1)?[0];
        if failed == 0 {
            return Ok(());
        }
        self.zero(counter..counter + 8)?;
        let capacity = self.capacity();
        Err(Error::ArenaFull { failed, capacity })
    }

    /// Copies out `len` values. See [`LaunchArena::offset_of`], which gives the offset, for an
    /// example.
    pub fn read<T: Pod>(&mut self, offset: u64, len: usize) -> Result<Vec<T>> {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        if offset.saturating_add(bytes) > self.capacity() {
            return Err(Error::OutOfRange {
                offset,
                len: bytes,
                data_bytes: self.capacity(),
            });
        }
        self.load(self.parts.data + offset, len as u64)
    }

    fn offset(&self, address: u64) -> u64 {
        address - self.memory.managed().memory.base()
    }

    fn load<T: Pod>(&mut self, address: u64, len: u64) -> Result<Vec<T>> {
        let (mut values, offset) = (zeroed_values(len)?, self.offset(address));
        self.memory
            .read(offset, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    fn zero(&mut self, addresses: std::ops::Range<u64>) -> Result<()> {
        let offset = self.offset(addresses.start);
        self.memory.write(offset, &vec![0; addresses.count()])
    }
}
