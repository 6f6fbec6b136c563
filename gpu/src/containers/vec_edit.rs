//! Adding and removing a vector's elements.

use super::elements::fill_with;
use crate::platform::rolled;
use crate::{HeapVec, OutOfMemory};
use core::ptr::NonNull;

impl<T> HeapVec<'_, T> {
    /// Appends `value`, or hands it back if the heap is full.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut stack = heap.vec();
    /// assert_eq!(stack.push('a'), Ok(()));
    /// ```
    #[inline]
    #[track_caller]
    pub fn push(&mut self, value: T) -> Result<(), T> {
        let len = self.len;
        if len == self.capacity() && self.reserve(1).is_err() {
            return Err(value);
        }
        // SAFETY: there is room for one more.
        unsafe { self.ptr.add(len).write(value) };
        self.len = len + 1;
        Ok(())
    }

    /// Removes the last element.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut stack = heap.slice(1, 'a').unwrap().into_vec();
    /// assert_eq!((stack.pop(), stack.pop()), (Some('a'), None));
    /// ```
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the element was initialised, and the vector no longer counts it.
        Some(unsafe { self.ptr.add(self.len).read() })
    }

    /// Puts `value` at `index` and shifts the rest up. Hands it back if the heap is full or
    /// `index` is past the end, since a panic would end the whole CUDA context.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut sorted = heap.slice_copy(&[1, 3]).unwrap().into_vec();
    /// sorted.insert(1, 2).unwrap();
    /// assert_eq!(sorted.insert(9, 4), Err(4));
    /// assert_eq!(*sorted, [1, 2, 3]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, index: usize, value: T) -> Result<(), T> {
        let len = self.len;
        if index > len || self.reserve(1).is_err() {
            return Err(value);
        }
        // SAFETY: there is room for one more, and each element moves before it is overwritten.
        unsafe {
            for i in (index..len).rev() {
                self.ptr.add(i + 1).write(self.ptr.add(i).read());
                rolled(0);
            }
            self.ptr.add(index).write(value);
        }
        self.len = len + 1;
        Ok(())
    }

    /// Removes the element at `index`, if there is one, and shifts the rest down.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut list = heap.slice_copy(&[1, 2, 3]).unwrap().into_vec();
    /// assert_eq!((list.remove(0), list.remove(2)), (Some(1), None));
    /// assert_eq!(*list, [2, 3]);
    /// ```
    #[inline]
    pub fn remove(&mut self, index: usize) -> Option<T> {
        if index >= self.len {
            return None;
        }
        self.len -= 1;
        // SAFETY: the element is read out once, and those after it close the gap.
        unsafe {
            let removed = self.ptr.add(index).read();
            // `ptr::copy`, which `rolled` keeps this from becoming, moves single bytes on a GPU.
            for i in index..self.len {
                self.ptr.add(i).write(self.ptr.add(i + 1).read());
                rolled(0);
            }
            Some(removed)
        }
    }

    /// Removes the element at `index`, if there is one, and puts the last in its place.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut bag = heap.slice_copy(&[1, 2, 3]).unwrap().into_vec();
    /// assert_eq!(bag.swap_remove(0), Some(1));
    /// assert_eq!(*bag, [3, 2]);
    /// ```
    #[inline]
    pub fn swap_remove(&mut self, index: usize) -> Option<T> {
        let last = self.len.checked_sub(1).filter(|&last| index <= last)?;
        self.swap(index, last);
        self.pop()
    }

    /// Keeps, in order, the elements for which `keep` is true.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut list = heap.slice_with(5, |i| i).unwrap().into_vec();
    /// list.retain(|n| n % 2 == 0);
    /// assert_eq!(*list, [0, 2, 4]);
    /// ```
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for i in 0..self.len {
            if keep(&self[i]) {
                self.swap(kept, i);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Drops all elements but the first `len`. The capacity stays.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut list = heap.slice(5, 0).unwrap().into_vec();
    /// list.truncate(2);
    /// assert_eq!(list.len(), 2);
    /// ```
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if let Some(extra) = self.len.checked_sub(len) {
            self.len = len;
            // SAFETY: these were initialised, and are uncounted before any destructor can panic.
            unsafe { NonNull::slice_from_raw_parts(self.ptr.add(len), extra).drop_in_place() }
        }
    }

    /// Drops all elements. The capacity stays.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut list = heap.slice(5, 0).unwrap().into_vec();
    /// list.clear();
    /// assert!(list.is_empty());
    /// ```
    #[inline]
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Appends `make(0)` to `make(count - 1)`, or nothing if they do not all fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut squares = heap.vec();
    /// squares.extend_with(3, |i| i * i).unwrap();
    /// assert_eq!(*squares, [0, 1, 4]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn extend_with(
        &mut self,
        count: usize,
        make: impl FnMut(usize) -> T,
    ) -> Result<(), OutOfMemory> {
        self.reserve(count)?;
        // SAFETY: `reserve` made room for `count` more.
        fill_with(
            unsafe { self.spare_capacity_mut().get_unchecked_mut(..count) },
            make,
        );
        self.len += count;
        Ok(())
    }
}

impl<T: Clone> HeapVec<'_, T> {
    /// Appends clones of all of `source`, or of none if they do not fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut text = heap.vec();
    /// text.extend_from_slice(b"warp").unwrap();
    /// assert_eq!(*text, *b"warp");
    /// ```
    #[inline]
    #[track_caller]
    pub fn extend_from_slice(&mut self, source: &[T]) -> Result<(), OutOfMemory> {
        self.extend_with(source.len(), |i| source[i].clone())
    }

    /// Sets the length, dropping elements or appending clones of `value`.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut row = heap.vec();
    /// row.resize(3, 0.5).unwrap();
    /// assert_eq!(*row, [0.5; 3]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn resize(&mut self, len: usize, value: T) -> Result<(), OutOfMemory> {
        self.truncate(len);
        self.extend_with(len - self.len, |_| value.clone())
    }

    /// A second vector with a clone of each element, or `None` if the heap is full.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let list = heap.slice(2, 7).unwrap().into_vec();
    /// assert_eq!(list.try_clone().unwrap(), list);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn try_clone(&self) -> Option<Self> {
        let mut clone = self.heap.vec();
        clone.extend_from_slice(self).ok()?;
        Some(clone)
    }
}
