//! Reading the values that handles name.

use crate::bulk::prefer_huge_pages;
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
        let located = handle.locate(self.stamp(), self.data_bytes());
        let offset = located.map_err(|cause| Error::Handle { index: 0, cause })?;
        let mut values = zeroed_values(handle.len() as u64)?;
        self.read(offset, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Copies out many values in one transfer. See [`ReadHandles`] for an example.
    fn values<T: Pod>(&mut self, handles: &[Handle<T>]) -> Result<Vec<T>> {
        let spans = spans(self, handles.iter().map(|&handle| handle.into()))?;
        let mut values = zeroed_values(handles.len() as u64)?;
        self.gather(&spans, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Copies out many slices in one transfer. See [`Slices`] for an example.
    fn slices<T: Pod>(&mut self, handles: &[SliceHandle<T>]) -> Result<Slices<T>> {
        let mut slices = Slices::default();
        self.slices_into(handles, &mut slices)?;
        Ok(slices)
    }

    /// As [`slices`](Self::slices), into the memory of an earlier result. Touching new host memory
    /// can cost more than the transfer. After an error `out` holds no slices.
    ///
    /// ```
    /// # use warpheap_host::*; let mut cpu = CpuHeap::new(1 << 20)?;
    /// let mut lists = Slices::default();
    /// for len in [3, 2] {
    ///     let handle = cpu.heap().slice(len, 7u8).unwrap().into_handle();
    ///     cpu.slices_into(&[handle], &mut lists)?;
    /// }
    /// assert_eq!(lists.values, [7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    fn slices_into<T: Pod>(
        &mut self,
        handles: &[SliceHandle<T>],
        out: &mut Slices<T>,
    ) -> Result<()> {
        read_slices(self, handles, out).inspect_err(|_| {
            out.values.clear();
            out.bounds.clear();
            out.bounds.push(0);
        })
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

impl<T> Default for Slices<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            bounds: vec![0],
        }
    }
}

impl<T> Slices<T> {
    /// Each slice, in the order of the handles. See [`Slices`] for an example.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        let ends = self.bounds.windows(2);
        ends.map(|ends| &self.values[ends[0]..ends[1]])
    }
}

/// The handles' bytes, with neighbours joined. A warp's blocks of one size usually lie side by side.
fn spans<T: Pod>(
    heap: &(impl HostHeap + ?Sized),
    handles: impl IntoIterator<Item = SliceHandle<T>>,
) -> Result<Vec<Span>> {
    let (stamp, data_bytes) = (heap.stamp(), heap.data_bytes());
    let mut spans = Vec::<Span>::new();
    for (index, handle) in handles.into_iter().enumerate() {
        let located = handle.locate(stamp, data_bytes);
        let offset = located.map_err(|cause| Error::Handle { index, cause })?;
        let len = (handle.len() * size_of::<T>()) as u64;
        match spans.last_mut() {
            _ if len == 0 => {}
            Some(last) if last.offset + last.len == offset => last.len += len,
            _ => spans.push(Span { offset, len }),
        }
    }
    Ok(spans)
}

fn read_slices<T: Pod>(
    heap: &mut (impl HostHeap + ?Sized),
    handles: &[SliceHandle<T>],
    Slices { values, bounds }: &mut Slices<T>,
) -> Result<()> {
    let spans = spans(heap, handles.iter().copied())?;
    let mut total = 0usize;
    bounds.clear();
    bounds.reserve(handles.len() + 1);
    prefer_huge_pages(bounds.spare_capacity_mut());
    bounds.push(total);
    bounds.extend(handles.iter().map(|handle| {
        total = total.saturating_add(handle.len());
        total
    }));
    if total <= values.capacity() && size_of::<T>() != 0 {
        values.resize(total, T::zeroed());
    } else {
        *values = zeroed_values(total as u64)?;
    }
    heap.gather(&spans, bytemuck::cast_slice_mut(values))
}

/// Lengths come from the device, so one that is too large must not end the process.
pub(crate) fn zeroed_values<T: Pod>(len: u64) -> Result<Vec<T>> {
    let mut values =
        bytemuck::try_zeroed_vec(len as usize).map_err(|()| Error::OutOfHostMemory {
            bytes: len.saturating_mul(size_of::<T>() as u64),
            cause: ErrorKind::OutOfMemory.into(),
        })?;
    prefer_huge_pages(&mut values);
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CpuHeap;

    #[test]
    fn only_neighbours_in_order_are_joined() -> Result<()> {
        let mut cpu = CpuHeap::new(1 << 20)?;
        cpu.write(0, b"warpheap")?;
        let at = |(offset, len): (u64, u64)| bytemuck::cast([offset + 1, cpu.stamp(), len]);
        let handles: [SliceHandle<u8>; 6] =
            [(0, 2), (7, 0), (2, 2), (5, 3), (4, 1), (4, 1)].map(at);
        assert_eq!(spans(&cpu, handles)?.len(), 4);

        let mut out = cpu.slices(&handles)?;
        assert_eq!(out.values, b"warpeaphh");
        assert_eq!(out.bounds, [0, 2, 2, 4, 7, 8, 9]);
        let memory = out.values.as_ptr();
        cpu.slices_into(&handles[3..], &mut out)?;
        assert_eq!(out, cpu.slices(&handles[3..])?);
        assert_eq!(out.values.as_ptr(), memory);
        assert!(cpu.slices_into(&[SliceHandle::NULL], &mut out).is_err());
        assert_eq!(out, Slices::default());
        Ok(())
    }
}
