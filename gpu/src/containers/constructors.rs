//! The heap's methods that make boxes and vectors.

use super::boxed::block_for;
use super::elements::{array_layout, fill_with};
use crate::{Heap, HeapBox, HeapVec, units};
use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

impl<'h> Heap<'h> {
    /// Moves `value` into the heap. If the heap is full, drops it and returns `None`.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut total = heap.boxed(40).unwrap();
    /// *total += 2;
    /// assert_eq!(*total, 42);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn boxed<T>(self, value: T) -> Option<HeapBox<'h, T>> {
        let ptr = block_for(self, Layout::new::<T>())?.cast::<T>();
        // SAFETY: the block is new and fits a `T`, and every block is aligned to 16.
        unsafe {
            if size_of::<T>() == 0 {
                ptr.write(value);
            } else {
                units::place(ptr.cast(), value);
            }
            Some(HeapBox::from_raw(ptr, self))
        }
    }

    /// `len` clones of `value`, or `None` if they do not fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(*heap.slice(3, 0.5).unwrap(), [0.5; 3]);
    /// assert!(heap.slice(usize::MAX, 0.5).is_none());
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn slice<T: Clone>(self, len: usize, value: T) -> Option<HeapBox<'h, [T]>> {
        self.slice_with(len, |_| value.clone())
    }

    /// A slice whose element `i` is `make(i)`, or `None` if it does not fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(*heap.slice_with(4, |i| i * i).unwrap(), [0, 1, 4, 9]);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn slice_with<T>(
        self,
        len: usize,
        make: impl FnMut(usize) -> T,
    ) -> Option<HeapBox<'h, [T]>> {
        let mut slots = self.slice_uninit(len)?;
        fill_with(&mut slots, make);
        // SAFETY: `fill_with` wrote every slot.
        Some(unsafe { slots.assume_init() })
    }

    /// A copy of `source`, or `None` if it does not fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(*heap.slice_copy(b"warp").unwrap(), *b"warp");
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn slice_copy<T: Clone>(self, source: &[T]) -> Option<HeapBox<'h, [T]>> {
        self.slice_with(source.len(), |i| source[i].clone())
    }

    /// Room for `len` elements that is not written to, or `None` if it does not fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut slots = heap.slice_uninit::<u32>(1).unwrap();
    /// slots[0].write(7);
    /// // SAFETY: the only element was written.
    /// assert_eq!(*unsafe { slots.assume_init() }, [7]);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn slice_uninit<T>(self, len: usize) -> Option<HeapBox<'h, [MaybeUninit<T>]>> {
        let first = block_for(self, array_layout::<T>(len))?.cast();
        // SAFETY: the block is new and fits `len` slots, which need no initialising.
        Some(unsafe { HeapBox::from_raw(NonNull::slice_from_raw_parts(first, len), self) })
    }

    /// An empty vector. It takes no block until its first element.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut stack = heap.vec::<u32>();
    /// assert_eq!(stack.push(7), Ok(()));
    /// ```
    #[inline]
    pub fn vec<T>(self) -> HeapVec<'h, T> {
        // SAFETY: no elements and no capacity need no block.
        unsafe { HeapVec::from_raw_parts(NonNull::dangling(), 0, 0, self) }
    }

    /// An empty vector with room for at least `capacity` elements, or `None` if they do not fit.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert!(heap.vec_with_capacity::<u32>(100).unwrap().capacity() >= 100);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn vec_with_capacity<T>(self, capacity: usize) -> Option<HeapVec<'h, T>> {
        let mut vec = self.vec();
        vec.reserve_exact(capacity).ok()?;
        Some(vec)
    }
}
