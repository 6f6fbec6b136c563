//! Moving the elements out of a container.

use crate::{HeapBox, HeapVec};
use core::ops::Range;
use core::ptr::NonNull;

/// Moves the elements out of a [`HeapVec`] or a boxed slice, and frees the block when dropped.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let rows = heap.slice_with(3, |i| heap.slice(i, 0u8)).unwrap();
/// assert_eq!(rows.into_iter().flatten().map(|row| row.len()).sum::<usize>(), 3);
/// ```
pub struct IntoIter<'h, T> {
    /// Owns the block, but counts no elements.
    block: HeapVec<'h, T>,
    /// The elements not yet moved out.
    left: Range<usize>,
}

impl<'h, T> IntoIterator for HeapVec<'h, T> {
    type Item = T;
    type IntoIter = IntoIter<'h, T>;
    #[inline]
    fn into_iter(mut self) -> IntoIter<'h, T> {
        let left = 0..core::mem::take(&mut self.len);
        IntoIter { block: self, left }
    }
}

impl<'h, T> IntoIterator for HeapBox<'h, [T]> {
    type Item = T;
    type IntoIter = IntoIter<'h, T>;
    #[inline]
    fn into_iter(self) -> IntoIter<'h, T> {
        self.into_vec().into_iter()
    }
}

impl<T> Iterator for IntoIter<'_, T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        // SAFETY: the range yields each initialised element once.
        self.left
            .next()
            .map(|i| unsafe { self.block.ptr.add(i).read() })
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<T> DoubleEndedIterator for IntoIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        // SAFETY: the range yields each initialised element once.
        self.left
            .next_back()
            .map(|i| unsafe { self.block.ptr.add(i).read() })
    }
}

impl<T> ExactSizeIterator for IntoIter<'_, T> {}

impl<T> Drop for IntoIter<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: exactly these elements are still owned. The block is freed after them.
        unsafe {
            let first = self.block.ptr.add(self.left.start);
            NonNull::slice_from_raw_parts(first, self.left.len()).drop_in_place();
        }
    }
}
