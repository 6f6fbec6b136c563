//! What the host can do to either kind of heap between launches.

use crate::managed::Managed;
use crate::memory::Memory;
use crate::{Error, Leak, PageMap, Result, Span};
use std::path::Path;

/// Keeps [`HostHeap`] to this crate's two heaps.
pub trait Sealed {
    type Memory: Memory;
    fn managed(&self) -> &Managed<Self::Memory>;
    fn managed_mut(&mut self) -> &mut Managed<Self::Memory>;
}

/// What both `DeviceHeap` and [`CpuHeap`](crate::CpuHeap) can do.
///
/// The methods that take `&mut self` first wait for every launch in the heap's context.
///
/// ```
/// use warpheap_host::{CpuHeap, HostHeap};
/// let mut cpu = CpuHeap::new(16 << 20)?;
/// cpu.grow(64 << 20)?;
/// assert_eq!(cpu.bytes(), 64 << 20);
/// assert!(cpu.data_bytes() > 62 << 20);
/// # Ok::<(), warpheap_host::Error>(())
/// ```
pub trait HostHeap: Sealed {
    /// The heap's size, metadata included. See [`HostHeap`] for an example.
    fn bytes(&self) -> u64 {
        self.managed().bytes
    }

    /// The bytes that blocks are cut from; offsets lie below this. See [`HostHeap`] for an example.
    fn data_bytes(&self) -> u64 {
        self.managed().geometry.data_bytes()
    }

    /// The identity that handles carry. See [`reset`](Self::reset) for an example.
    fn stamp(&self) -> u64 {
        self.managed().stamp
    }

    /// Copies the bytes at `offset` out of the heap.
    ///
    /// ```
    /// # use warpheap_host::*; let mut heap = CpuHeap::new(1 << 20)?;
    /// heap.write(64, b"abc")?;
    /// let mut bytes = [0; 3];
    /// heap.read(64, &mut bytes)?;
    /// assert_eq!(&bytes, b"abc");
    /// assert!(heap.read(heap.data_bytes() - 2, &mut bytes).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    fn read(&mut self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.managed_mut().read(offset, out)
    }

    /// Copies bytes into the heap. They cannot reach its metadata. See [`read`](Self::read) for an
    /// example.
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.managed_mut().write(offset, bytes)
    }

    /// Copies many spans back to back into `out`. A kernel collects them, so a million small spans
    /// cost one transfer.
    ///
    /// ```
    /// # use warpheap_host::*; let mut heap = CpuHeap::new(1 << 20)?;
    /// heap.write(0, b"warpheap")?;
    /// let mut bytes = [0; 4];
    /// heap.gather(&[Span { offset: 4, len: 1 }, Span { offset: 1, len: 3 }], &mut bytes)?;
    /// assert_eq!(&bytes, b"harp");
    /// # Ok::<(), Error>(())
    /// ```
    fn gather(&mut self, spans: &[Span], out: &mut [u8]) -> Result<()> {
        self.managed_mut().gather(spans, out)
    }

    /// Grows to `bytes` in place: addresses, handles and contents stay, and so do captured graphs.
    /// On an error the heap is as it was. See [`HostHeap`] for an example.
    fn grow(&mut self, bytes: u64) -> Result<()> {
        self.managed_mut().grow(bytes)
    }

    /// Frees every block and clears the statistics. Earlier handles become errors.
    ///
    /// ```
    /// # use warpheap_host::*; let mut heap = CpuHeap::new(1 << 20)?;
    /// let stamp = heap.stamp();
    /// std::mem::forget(heap.heap().boxed(7u32));
    /// heap.reset()?;
    /// assert_eq!(heap.report().live_blocks, 0);
    /// assert_ne!(heap.stamp(), stamp);
    /// # Ok::<(), Error>(())
    /// ```
    fn reset(&mut self) -> Result<()> {
        self.managed_mut().reset()
    }

    /// Runs `attempt`, and while any of its allocations fails, undoes it, grows the heap and runs
    /// it again, up to `most_bytes`. There the last attempt is undone too, and its error returned.
    ///
    /// Undoing restores every block and its contents, from a copy in host memory. What the attempt
    /// does outside the heap it must be able to do again.
    ///
    /// ```
    /// # use warpheap_host::*; let mut heap = CpuHeap::new(1 << 20)?;
    /// let table = heap.run_growing(64 << 20, |heap| {
    ///     let table = heap.heap().slice(1 << 20, 0u64);
    ///     Ok::<_, Error>(table.map(|table| table.into_handle()))
    /// })?;
    /// assert!(table.is_some() && heap.bytes() > 8 << 20);
    /// # Ok::<(), Error>(())
    /// ```
    fn run_growing<T, E: From<Error>>(
        &mut self,
        most_bytes: u64,
        attempt: impl FnMut(&Self) -> Result<T, E>,
    ) -> Result<T, E> {
        crate::retry::run_growing(self, most_bytes, attempt)
    }

    /// Writes the heap to a file, from which either kind of heap can be restored with all handles
    /// still valid. The file appears whole or not at all.
    ///
    /// ```
    /// # use warpheap_host::*; let mut heap = CpuHeap::new(1 << 20)?;
    /// # let folder = tempfile::tempdir().unwrap(); let path = folder.path().join("graph.heap");
    /// let handle = heap.heap().boxed(7u32).unwrap().into_handle();
    /// heap.save(&path)?;
    /// let copy = CpuHeap::restore(&path)?;
    /// // SAFETY: the value is allocated in the copy too, and nothing writes to it.
    /// assert_eq!(unsafe { handle.get(copy.heap()) }, Ok(&7));
    /// # Ok::<(), Error>(())
    /// ```
    fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        crate::file::save(self.managed_mut(), path.as_ref())
    }

    /// Waits for all launches, and says where the live blocks lie. See [`PageMap`] for an example.
    fn map(&self) -> Result<PageMap> {
        self.managed().map()
    }

    /// Every live block, in order of address. Where kernels have warpheap's `debug` feature, each
    /// says where it was allocated. See [`Leak`] for an example.
    fn leaks(&mut self) -> Result<Vec<Leak>> {
        self.managed_mut().leaks()
    }

    /// Looks at every canary and all poison now, rather than when their blocks are freed or reused,
    /// and returns [`Error::Faults`] for any damage. It needs kernels with warpheap's `debug`
    /// feature; without it there is nothing to look at.
    ///
    /// ```
    /// # use warpheap_host::*; let mut heap = CpuHeap::new(1 << 20)?;
    /// heap.check_blocks()?;
    /// # Ok::<(), Error>(())
    /// ```
    fn check_blocks(&mut self) -> Result<()> {
        self.managed_mut().check_blocks()
    }
}

impl<H: Sealed> HostHeap for H {}
