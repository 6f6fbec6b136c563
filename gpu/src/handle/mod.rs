//! Handles: plain data that names a value in a heap, across launches and on the host.

mod common;
mod error;

pub use error::HandleError;

use crate::{Heap, HeapBox, HeapVec};
use bytemuck::Pod;
use core::marker::PhantomData;
use core::ptr::NonNull;

/// Names a `T` in a heap. It is plain data: store it in a buffer or in another block, use it in a
/// later launch, or read its value from the host. It survives growing, saving and restoring.
///
/// A handle owns nothing. To free the value, turn the handle back into a box.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let handle = heap.boxed(7u32).unwrap().into_handle();
/// // In a later launch, on any thread:
/// // SAFETY: the value is still allocated, and nothing else uses it.
/// assert_eq!(*unsafe { handle.into_box(heap) }.unwrap(), 7);
/// ```
#[repr(C)]
pub struct Handle<T: Pod> {
    /// The value's offset plus one, so that a zeroed handle is null.
    position: u64,
    stamp: u64,
    names: PhantomData<T>,
}

/// Names a `[T]` in a heap, as a [`Handle`] names a `T`.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let handle = heap.slice(3, 7u32).unwrap().into_handle();
/// // SAFETY: the slice is still allocated, and nothing writes to it.
/// assert_eq!(unsafe { handle.get(heap) }.unwrap(), [7; 3]);
/// ```
#[repr(C)]
pub struct SliceHandle<T: Pod> {
    first: Handle<T>,
    len: u64,
}

impl<T: Pod> Handle<T> {
    /// Names nothing. A zeroed buffer is full of these. See [`HandleError`] for an example.
    pub const NULL: Self = Self {
        position: 0,
        stamp: 0,
        names: PhantomData,
    };

    #[inline]
    fn to(first: NonNull<T>, len: usize, heap: Heap<'_>) -> Self {
        // A value of size zero lies outside the heap, and any offset serves for it.
        let position = if size_of::<T>() == 0 || len == 0 {
            1
        } else {
            (first.addr().get() - heap.data().addr().get()) as u64 + 1
        };
        Self {
            position,
            stamp: heap.stamp(),
            names: PhantomData,
        }
    }

    /// Whether this is [`NULL`](Self::NULL).
    ///
    /// ```
    /// assert!(warpheap::Handle::<u32>::default().is_null());
    /// ```
    #[inline]
    pub fn is_null(self) -> bool {
        self.position == 0
    }

    /// The value's address, once the handle has been checked against `heap`. Whether the value is
    /// still allocated is not checked. See [`HandleError`] for an example.
    #[inline]
    pub fn resolve(self, heap: Heap<'_>) -> Result<NonNull<T>, HandleError> {
        Ok(SliceHandle::from(self).resolve(heap)?.cast())
    }
}

impl<T: Pod> SliceHandle<T> {
    /// Names nothing, not even an empty slice. See [`is_null`](Self::is_null) for an example.
    pub const NULL: Self = Self {
        first: Handle::NULL,
        len: 0,
    };

    /// Whether this is [`NULL`](Self::NULL).
    ///
    /// ```
    /// assert!(warpheap::SliceHandle::<u32>::NULL.is_null());
    /// ```
    #[inline]
    pub fn is_null(self) -> bool {
        self.first.is_null()
    }

    /// The number of elements.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let handle = heap.slice(3, 0u8).unwrap().into_handle();
    /// assert_eq!((handle.len(), handle.is_empty()), (3, false));
    /// ```
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are no elements. See [`len`](Self::len) for an example.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The offset of the elements in a heap with this stamp and this many bytes of data.
    #[doc(hidden)]
    #[inline]
    pub fn locate(self, stamp: u64, data_bytes: u64) -> Result<u64, HandleError> {
        // A null handle wraps round, and so is out of range.
        let offset = self.first.position.wrapping_sub(1);
        let room = data_bytes.wrapping_sub(offset);
        let most = room.checked_div(size_of::<T>() as u64).unwrap_or(u64::MAX);
        let (ours, inside) = (
            self.first.stamp == stamp,
            (offset <= data_bytes) & (self.len <= most),
        );
        // One branch for all. With one for each, a GPU loads each word only after the test before.
        if ours & inside & (offset & (align_of::<T>() as u64 - 1) == 0) {
            return Ok(offset);
        }
        Err(match (self.is_null(), ours, inside) {
            (true, ..) => HandleError::Null,
            (_, false, _) => HandleError::Foreign,
            (.., false) => HandleError::OutOfRange,
            _ => HandleError::Misaligned,
        })
    }

    /// The slice's address, once the handle has been checked against `heap`. Whether the slice is
    /// still allocated is not checked.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let other = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// let handle = heap.slice(3, 0u8).unwrap().into_handle();
    /// assert_eq!(handle.resolve(other.heap()), Err(warpheap::HandleError::Foreign));
    /// ```
    #[inline]
    pub fn resolve(self, heap: Heap<'_>) -> Result<NonNull<[T]>, HandleError> {
        let data = heap.data();
        let offset = self.locate(heap.stamp(), data.len() as u64)?;
        let first = if size_of::<T>() == 0 || self.is_empty() {
            NonNull::dangling()
        } else {
            // SAFETY: `locate` found the offset inside the heap's data.
            unsafe { data.cast::<u8>().add(offset as usize).cast() }
        };
        Ok(NonNull::slice_from_raw_parts(first, self.len()))
    }

    /// Takes the elements back as a vector, which can go on growing in their block.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let handle = heap.vec::<u32>().into_handle();
    /// // SAFETY: the handle is used once.
    /// let mut list = unsafe { handle.into_vec(heap) }.unwrap();
    /// list.push(7).unwrap();
    /// assert_eq!(list.into_handle().len(), 1);
    /// ```
    ///
    /// # Safety
    /// As for [`into_box`](Self::into_box).
    #[inline]
    pub unsafe fn into_vec(self, heap: Heap<'_>) -> Result<HeapVec<'_, T>, HandleError> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.into_box(heap) }?.into_vec())
    }
}

impl<T: Pod> From<Handle<T>> for SliceHandle<T> {
    #[inline]
    fn from(first: Handle<T>) -> Self {
        Self { first, len: 1 }
    }
}

impl<T: Pod> HeapBox<'_, T> {
    /// Leaves the value allocated, and returns its name. See [`Handle`] for an example.
    #[inline]
    #[must_use = "losing the handle leaks the block"]
    pub fn into_handle(self) -> Handle<T> {
        let (value, heap) = Self::into_raw(self);
        Handle::to(value, 1, heap)
    }
}

impl<T: Pod> HeapBox<'_, [T]> {
    /// Leaves the slice allocated, and returns its name. See [`SliceHandle`] for an example.
    #[inline]
    #[must_use = "losing the handle leaks the block"]
    pub fn into_handle(self) -> SliceHandle<T> {
        let (elements, heap) = Self::into_raw(self);
        SliceHandle {
            first: Handle::to(elements.cast(), elements.len(), heap),
            len: elements.len() as u64,
        }
    }
}

impl<T: Pod> HeapVec<'_, T> {
    /// Leaves the elements allocated, spare capacity included, and returns their name.
    /// See [`SliceHandle::into_vec`] for an example.
    #[inline]
    #[must_use = "losing the handle leaks the block"]
    pub fn into_handle(self) -> SliceHandle<T> {
        self.into_boxed_slice().into_handle()
    }
}
