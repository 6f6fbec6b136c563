//! Reading the values that handles name.

use crate::{Error, HostHeap, Result, Span};
use bytemuck::Pod;
use std::io::ErrorKind;
use warpheap::{Handle, SliceHandle};

/// Typed reads from a `DeviceHeap` or a [`CpuHeap`](crate::CpuHeap), which wait for all launches.
///
/// A handle that is null, out of range, from another heap or from before a reset gives
/// [`Error::Handle`]. One whose value was freed gives whatever its memory now holds.
///
/// ```
/// use warpheap_host::{CpuHeap, HostHeap, ReadHandles};
///
/// let mut cpu = CpuHeap::new(1 << 20)?;
/// let one = cpu.heap().boxed(7u32).unwrap().into_handle();
/// let list = cpu.heap().slice_copy(b"warp").unwrap().into_handle();
/// assert_eq!(cpu.value(one)?, 7);
/// assert_eq!(cpu.values(&[one, one])?, [7, 7]);
/// assert_eq!(cpu.slice(list)?, b"warp");
/// cpu.reset()?;
/// assert!(cpu.value(one).is_err());
/// # Ok::<(), warpheap_host::Error>(())
/// ```
pub trait ReadHandles: HostHeap {
    /// Copies out one value. See [`ReadHandles`] for an example.
    fn value<T: Pod>(&mut self, handle: Handle<T>) -> Result<T> {
        Ok(self.slice(handle.into())?[0])
    }

    /// Copies out one slice. See [`ReadHandles`] for an example.
    fn slice<T: Pod>(&mut self, handle: SliceHandle<T>) -> Result<Vec<T>> {
        let offset = spans(self, [handle])?[0].offset;
        let mut values = zeroed_values(handle.len() as u64)?;
        self.read(offset, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Copies out many values in one transfer. See [`ReadHandles`] for an example.
    fn values<T: Pod>(&mut self, handles: &[Handle<T>]) -> Result<Vec<T>> {
        let spans = spans(self, handles.iter().map(|&handle| handle.into()))?;
        gather(self, &spans, handles.len() as u64)
    }

    /// Copies out many slices in one transfer. See [`Slices`] for an example.
    fn slices<T: Pod>(&mut self, handles: &[SliceHandle<T>]) -> Result<Slices<T>> {
        let spans = spans(self, handles.iter().copied())?;
        let mut bounds = Vec::with_capacity(handles.len() + 1);
        let mut total = 0usize;
        bounds.push(total);
        for handle in handles {
            total = total.saturating_add(handle.len());
            bounds.push(total);
        }
        let values = gather(self, &spans, total as u64)?;
        Ok(Slices { values, bounds })
    }
}

impl<H: HostHeap> ReadHandles for H {}

/// Many slices, back to back: slice `i` is `values[bounds[i]..bounds[i + 1]]`.
///
/// ```
/// use warpheap_host::{CpuHeap, ReadHandles};
///
/// let mut cpu = CpuHeap::new(1 << 20)?;
/// let handles = [2, 0, 1].map(|len| cpu.heap().slice(len, 7u8).unwrap().into_handle());
/// let lists = cpu.slices(&handles)?;
/// assert_eq!(lists.values, [7, 7, 7]);
/// assert!(lists.iter().map(<[u8]>::len).eq([2, 0, 1]));
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slices<T> {
    /// All the elements.
    pub values: Vec<T>,
    /// Where each slice starts, and where the last one ends.
    pub bounds: Vec<usize>,
}

impl<T> Slices<T> {
    /// Each slice, in the order of the handles. See [`Slices`] for an example.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        let ends = self.bounds.windows(2);
        ends.map(|ends| &self.values[ends[0]..ends[1]])
    }
}

fn spans<T: Pod>(
    heap: &(impl HostHeap + ?Sized),
    handles: impl IntoIterator<Item = SliceHandle<T>>,
) -> Result<Vec<Span>> {
    let (stamp, data_bytes, handles) = (heap.stamp(), heap.data_bytes(), handles.into_iter());
    let mut spans = Vec::with_capacity(handles.size_hint().0);
    for (index, handle) in handles.enumerate() {
        let located = handle.locate(stamp, data_bytes);
        let offset = located.map_err(|cause| Error::Handle { index, cause })?;
        let len = (handle.len() * size_of::<T>()) as u64;
        spans.push(Span { offset, len });
    }
    Ok(spans)
}

fn gather<T: Pod>(heap: &mut (impl HostHeap + ?Sized), spans: &[Span], len: u64) -> Result<Vec<T>> {
    let mut values = zeroed_values(len)?;
    heap.gather(spans, bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}

/// Lengths come from the device, so one that is too large must not end the process.
pub(crate) fn zeroed_values<T: Pod>(len: u64) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len as usize).map_err(|()| Error::OutOfHostMemory {
        bytes: len.saturating_mul(size_of::<T>() as u64),
        cause: ErrorKind::OutOfMemory.into(),
    })
}
