//! [`HeapBox`]: one owner for one block.

use super::elements::dangling;
use crate::Heap;
use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr::NonNull;

/// A value, slice or trait object in a [`Heap`], freed on drop.
///
/// [`Heap::boxed`] and [`Heap::slice`] make one, and [`unsize!`](crate::unsize) turns it into a
/// `HeapBox<dyn Trait>`. A value of size zero never touches the heap.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let mut weights = heap.slice(150, 0.0f64).unwrap();
/// weights[149] = 1.0;
/// drop(weights);
/// assert_eq!(cpu.report().live_blocks, 0);
/// ```
#[must_use = "dropping the box frees it at once"]
pub struct HeapBox<'h, T: ?Sized> {
    /// Starts a live block of `heap` if the value has a size, and dangles otherwise.
    ptr: NonNull<T>,
    heap: Heap<'h>,
    owns: PhantomData<T>,
}

// SAFETY: the box owns its value, and any thread may free a block.
unsafe impl<T: ?Sized + Send> Send for HeapBox<'_, T> {}
// SAFETY: a shared box gives out only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for HeapBox<'_, T> {}

impl<'h, T: ?Sized> HeapBox<'h, T> {
    /// Gives up ownership without freeing. [`HeapBox::from_raw`] takes it back.
    ///
    /// ```
    /// # use warpheap::HeapBox;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let (ptr, heap) = HeapBox::into_raw(heap.boxed(7).unwrap());
    /// // SAFETY: the parts came from `into_raw` and are used once.
    /// assert_eq!(*unsafe { HeapBox::from_raw(ptr, heap) }, 7);
    /// ```
    #[inline]
    #[must_use = "losing the pointer leaks the block"]
    pub fn into_raw(this: Self) -> (NonNull<T>, Heap<'h>) {
        let this = ManuallyDrop::new(this);
        (this.ptr, this.heap)
    }

    /// Takes ownership of a value. See [`HeapBox::into_raw`] for an example.
    ///
    /// # Safety
    /// `ptr` points to a valid value that nothing else owns or borrows. Unless the value's size
    /// is zero, `ptr` starts a live block of `heap`.
    #[inline]
    pub unsafe fn from_raw(ptr: NonNull<T>, heap: Heap<'h>) -> Self {
        let owns = PhantomData;
        Self { ptr, heap, owns }
    }

    /// Leaves the value allocated for as long as the heap lasts.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let table: &mut [u8] = warpheap::HeapBox::leak(heap.slice(64, 0).unwrap());
    /// assert_eq!(cpu.report().live_blocks, 1);
    /// ```
    #[inline]
    pub fn leak(this: Self) -> &'h mut T {
        // SAFETY: the block is never freed, and the box was its only owner.
        unsafe { Self::into_raw(this).0.as_mut() }
    }

    #[inline]
    fn block(&self) -> FreeOnDrop<'h> {
        FreeOnDrop {
            block: (size_of_val::<T>(self) != 0).then_some(self.ptr.cast()),
            heap: self.heap,
        }
    }
}

impl<'h, T> HeapBox<'h, T> {
    /// Moves the value out and frees its block.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(warpheap::HeapBox::into_inner(heap.boxed(7).unwrap()), 7);
    /// ```
    #[inline]
    pub fn into_inner(this: Self) -> T {
        let _block = this.block();
        // SAFETY: the box is forgotten, so this is the only copy of the value.
        unsafe { Self::into_raw(this).0.read() }
    }

    /// A second box with a clone of the value, or `None` if the heap is full.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(*heap.boxed(7).unwrap().try_clone().unwrap(), 7);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn try_clone(&self) -> Option<Self>
    where
        T: Clone,
    {
        self.heap.boxed(T::clone(self))
    }
}

impl<'h, T: Clone> HeapBox<'h, [T]> {
    /// A second box with a clone of each element, or `None` if the heap is full.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(*heap.slice(2, 7).unwrap().try_clone().unwrap(), [7, 7]);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn try_clone(&self) -> Option<Self> {
        self.heap.slice_copy(self)
    }
}

impl<'h, T> HeapBox<'h, [MaybeUninit<T>]> {
    /// Declares every element written. See [`Heap::slice_uninit`] for an example.
    ///
    /// # Safety
    /// Every element has been initialised.
    #[inline]
    pub unsafe fn assume_init(self) -> HeapBox<'h, [T]> {
        let (slots, heap) = Self::into_raw(self);
        let elements = NonNull::slice_from_raw_parts(slots.cast(), slots.len());
        // SAFETY: the same block, whose contents the caller vouches for.
        unsafe { HeapBox::from_raw(elements, heap) }
    }
}

impl<T: ?Sized> core::ops::Deref for HeapBox<'_, T> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the box owns a valid value.
        unsafe { self.ptr.as_ref() }
    }
}

impl<T: ?Sized> core::ops::DerefMut for HeapBox<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the box owns a valid value, and is borrowed exclusively.
        unsafe { self.ptr.as_mut() }
    }
}

impl<T: ?Sized> Drop for HeapBox<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let _block = self.block();
        // SAFETY: the value is valid, and is not used again.
        unsafe { self.ptr.drop_in_place() }
    }
}

/// Frees a block even when the destructor of its contents panics.
pub(super) struct FreeOnDrop<'h> {
    /// Live, and unused once this guard drops.
    pub block: Option<NonNull<u8>>,
    pub heap: Heap<'h>,
}

impl Drop for FreeOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(block) = self.block {
            // SAFETY: the field's invariant.
            unsafe { self.heap.free(block) }
        }
    }
}

/// A block for `layout`, or a dangling address if it has no size.
#[inline(always)]
#[track_caller]
pub(super) fn block_for(heap: Heap<'_>, layout: Layout) -> Option<NonNull<u8>> {
    match layout.size() {
        0 => Some(dangling(layout)),
        _ => heap.alloc(layout),
    }
}

/// Turns a `HeapBox<T>` into a `HeapBox<dyn Trait>`, or a boxed array into a boxed slice.
///
/// Stable Rust does this by itself only for its own pointers. A vtable belongs to the module that
/// made it, so a trait object must not be passed to another module's kernels.
///
/// ```
/// use warpheap::{HeapBox, unsize};
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let offset = 2;
/// let add: HeapBox<dyn Fn(i32) -> i32> = unsize!(heap.boxed(move |x| x + offset).unwrap());
/// assert_eq!(add(3), 5);
/// ```
#[macro_export]
macro_rules! unsize {
    ($boxed:expr) => {{
        let (ptr, heap) = $crate::HeapBox::into_raw($boxed);
        // SAFETY: these are a box's own parts, and the only implicit conversion of a `NonNull`
        // is unsizing, which keeps the address, the size and the destructor.
        unsafe { $crate::HeapBox::from_raw(ptr, heap) }
    }};
}
