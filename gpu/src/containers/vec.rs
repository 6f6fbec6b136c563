//! [`HeapVec`] and the management of its block.

use super::boxed::FreeOnDrop;
use super::elements::array_layout;
use crate::{Heap, HeapBox, units};
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr::NonNull;
use core::{fmt, slice};

/// The heap had no block for a vector to move into. The vector is unchanged.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// assert_eq!(heap.vec::<u8>().reserve(1 << 30), Err(warpheap::OutOfMemory));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the heap has no room for the vector; free memory or use a larger heap")
    }
}

impl core::error::Error for OutOfMemory {}

/// A growable array in a [`Heap`], made by [`Heap::vec`].
///
/// Every call that can allocate can fail, and then leaves the contents as they were. The vector
/// uses all of its block before it moves to one of twice the size.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let mut primes = heap.vec();
/// for n in 2..20u32 {
///     if primes.iter().all(|p| n % p != 0) {
///         primes.push(n).unwrap();
///     }
/// }
/// assert_eq!(*primes, [2, 3, 5, 7, 11, 13, 17, 19]);
/// ```
#[must_use = "dropping the vector frees it at once"]
pub struct HeapVec<'h, T> {
    /// Starts a live block of `heap` if `room` elements have a size, and dangles otherwise.
    pub(super) ptr: NonNull<T>,
    /// This many elements are initialised.
    pub(super) len: usize,
    room: usize,
    pub(super) heap: Heap<'h>,
    owns: PhantomData<T>,
}

// SAFETY: the vector owns its elements, and any thread may free a block.
unsafe impl<T: Send> Send for HeapVec<'_, T> {}
// SAFETY: a shared vector gives out only `&T`.
unsafe impl<T: Sync> Sync for HeapVec<'_, T> {}

impl<'h, T> HeapVec<'h, T> {
    /// # Safety
    /// The arguments meet the fields' invariants, and nothing else owns the block.
    #[inline]
    pub(crate) unsafe fn from_raw_parts(
        ptr: NonNull<T>,
        len: usize,
        room: usize,
        heap: Heap<'h>,
    ) -> Self {
        Self {
            ptr,
            len,
            room,
            heap,
            owns: PhantomData,
        }
    }

    /// How many elements the vector can hold without allocating.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(heap.vec::<u32>().capacity(), 0);
    /// assert_eq!(heap.vec::<()>().capacity(), usize::MAX);
    /// ```
    #[inline]
    pub fn capacity(&self) -> usize {
        if size_of::<T>() == 0 {
            usize::MAX
        } else {
            self.room
        }
    }

    /// Makes room for `additional` more elements, at least doubling the capacity if it must grow.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut queue = heap.vec::<u32>();
    /// queue.reserve(10).unwrap();
    /// assert!(queue.capacity() >= 10);
    /// ```
    #[inline]
    #[track_caller]
    pub fn reserve(&mut self, additional: usize) -> Result<(), OutOfMemory> {
        self.make_room(additional, self.room.saturating_mul(2))
    }

    /// Like [`reserve`](Self::reserve) without the doubling, so it can succeed in a fuller heap.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut bytes = heap.vec::<u8>();
    /// bytes.reserve_exact(64).unwrap();
    /// assert!(bytes.capacity() >= 64);
    /// ```
    #[inline]
    #[track_caller]
    pub fn reserve_exact(&mut self, additional: usize) -> Result<(), OutOfMemory> {
        self.make_room(additional, 0)
    }

    #[inline]
    #[track_caller]
    fn make_room(&mut self, additional: usize, at_least: usize) -> Result<(), OutOfMemory> {
        if additional <= self.capacity() - self.len {
            return Ok(());
        }
        if size_of::<T>() == 0 {
            return Err(OutOfMemory);
        }
        self.move_to_block_of(self.len.saturating_add(additional).max(at_least))
    }

    /// `capacity` is at least the length, and has a size. The vector knows its block's room, so
    /// this need not look it up as `realloc` does, and copies only the elements.
    #[inline]
    #[track_caller]
    fn move_to_block_of(&mut self, capacity: usize) -> Result<(), OutOfMemory> {
        let layout = array_layout::<T>(capacity);
        let new = self.heap.alloc(layout).ok_or(OutOfMemory)?;
        if let Some(old) = self.block() {
            // SAFETY: both blocks are the vector's and hold its elements, and `ptr` is replaced.
            unsafe {
                units::copy(old, new, self.len * size_of::<T>());
                self.heap.free(old);
            }
        }
        self.ptr = new.cast();
        self.room = self.heap.rounded(layout).unwrap_or(layout.size()) / size_of::<T>();
        Ok(())
    }

    /// Moves to the smallest block that holds the elements. An empty vector gives up its block.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut few = heap.vec_with_capacity(1000).unwrap();
    /// few.push(1u32).unwrap();
    /// few.shrink_to_fit().unwrap();
    /// assert!(few.capacity() < 1000);
    /// ```
    #[inline]
    #[track_caller]
    pub fn shrink_to_fit(&mut self) -> Result<(), OutOfMemory> {
        if self.len == 0 {
            *self = self.heap.vec();
        }
        match self.heap.rounded(array_layout::<T>(self.len)) {
            Some(bytes) if self.block().is_some() && bytes < self.room * size_of::<T>() => {
                self.move_to_block_of(self.len)
            }
            _ => Ok(()),
        }
    }

    /// The elements as a boxed slice, in the same block: this never copies or fails. Call
    /// [`shrink_to_fit`](Self::shrink_to_fit) first to give back spare capacity.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut found = heap.vec();
    /// found.push(7).unwrap();
    /// assert_eq!(*found.into_boxed_slice(), [7]);
    /// ```
    #[inline]
    pub fn into_boxed_slice(mut self) -> HeapBox<'h, [T]> {
        if self.len == 0 {
            // An empty box owns no block, so it would never free this one.
            self = self.heap.vec();
        }
        let this = ManuallyDrop::new(self);
        // SAFETY: the elements are valid, and have a block exactly if they have a size.
        unsafe { HeapBox::from_raw(NonNull::slice_from_raw_parts(this.ptr, this.len), this.heap) }
    }

    /// The capacity past the last element, to be written before [`set_len`](Self::set_len).
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut found = heap.vec_with_capacity(1).unwrap();
    /// found.spare_capacity_mut()[0].write(7);
    /// // SAFETY: the first element was written.
    /// unsafe { found.set_len(1) };
    /// assert_eq!(*found, [7]);
    /// ```
    #[inline]
    pub fn spare_capacity_mut(&mut self) -> &mut [MaybeUninit<T>] {
        // SAFETY: this is the rest of the vector's own block.
        unsafe {
            slice::from_raw_parts_mut(
                self.ptr.add(self.len).cast().as_ptr(),
                self.capacity() - self.len,
            )
        }
    }

    /// Sets the length. See [`spare_capacity_mut`](Self::spare_capacity_mut) for an example.
    ///
    /// # Safety
    /// `len` is at most the capacity, and that many elements are initialised.
    #[inline]
    pub unsafe fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    #[inline]
    fn block(&self) -> Option<NonNull<u8>> {
        (size_of::<T>() != 0 && self.room != 0).then_some(self.ptr.cast())
    }
}

impl<'h, T> HeapBox<'h, [T]> {
    /// The slice as a vector in the same block, where it grows in place while there is room.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let mut list = heap.slice(2, 7u8).unwrap().into_vec();
    /// let before = list.as_ptr();
    /// list.push(8).unwrap();
    /// assert_eq!((list.as_ptr(), &*list), (before, &[7, 7, 8][..]));
    /// ```
    #[inline]
    pub fn into_vec(self) -> HeapVec<'h, T> {
        let (elements, heap) = Self::into_raw(self);
        let (ptr, len) = (elements.cast::<T>(), elements.len());
        let room = match len * size_of::<T>() {
            0 => 0,
            bytes => heap.usable_size(ptr.cast()).unwrap_or(bytes) / size_of::<T>(),
        };
        // SAFETY: the box owned `len` elements, in a block of `room` if they have a size.
        unsafe { HeapVec::from_raw_parts(ptr, len, room, heap) }
    }
}

impl<T> core::ops::Deref for HeapVec<'_, T> {
    type Target = [T];
    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` elements are initialised.
        unsafe { slice::from_raw_parts(self.ptr.as_ptr(), self.len) }
    }
}

impl<T> core::ops::DerefMut for HeapVec<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` elements are initialised, and the vector is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.ptr.as_ptr(), self.len) }
    }
}

impl<T> Drop for HeapVec<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let _block = FreeOnDrop {
            block: self.block(),
            heap: self.heap,
        };
        self.clear();
    }
}
