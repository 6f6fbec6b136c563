//! [`Bump`]: the typed allocations that every arena offers.

use crate::containers::elements::{array_layout, dangling, fill_with};
use core::alloc::Layout;
use core::mem::{MaybeUninit, needs_drop};
use core::ptr::NonNull;

/// Allocation from an [`Arena`](crate::Arena), a [`BlockArena`](crate::BlockArena) or a
/// [`LaunchArena`](crate::LaunchArena). The results are ordinary references.
///
/// An arena runs no destructors, so a type that has one is refused when the program is built.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// use warpheap::Bump;
///
/// fn ramp(arena: &impl Bump, len: usize) -> Option<&mut [f32]> {
///     arena.slice_with(len, |i| i as f32)
/// }
/// assert_eq!(ramp(&heap.arena(64).unwrap(), 3).unwrap(), [0.0, 1.0, 2.0]);
/// ```
///
/// # Safety
/// [`take`](Self::take) must return memory that fits the layout, overlaps no other result, and
/// stays valid for as long as the arena is borrowed.
#[allow(clippy::mut_from_ref, reason = "each call returns memory of its own")]
pub unsafe trait Bump {
    /// Raw memory for `layout`, or `None` if there is no room.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// # use warpheap::Bump;
    /// let arena = heap.arena(64).unwrap();
    /// assert!(arena.take(core::alloc::Layout::new::<[u8; 4096]>()).is_none());
    /// ```
    #[must_use = "allocation can fail"]
    fn take(&self, layout: Layout) -> Option<NonNull<u8>>;

    /// Moves `value` into the arena.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// # use warpheap::Bump;
    /// assert_eq!(heap.arena(64).unwrap().value(7), Some(&mut 7));
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    fn value<T>(&self, value: T) -> Option<&mut T> {
        Some(self.slice_uninit(1)?[0].write(value))
    }

    /// `len` clones of `value`.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// # use warpheap::Bump;
    /// assert_eq!(heap.arena(64).unwrap().slice(2, 7).unwrap(), [7, 7]);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    fn slice<T: Clone>(&self, len: usize, value: T) -> Option<&mut [T]> {
        self.slice_with(len, |_| value.clone())
    }

    /// A slice whose element `i` is `make(i)`. See [`Bump`] for an example.
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    fn slice_with<T>(&self, len: usize, make: impl FnMut(usize) -> T) -> Option<&mut [T]> {
        Some(fill_with(self.slice_uninit(len)?, make))
    }

    /// A copy of `source`.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// # use warpheap::Bump;
    /// assert_eq!(heap.arena(64).unwrap().slice_copy(b"warp").unwrap(), b"warp");
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    fn slice_copy<T: Clone>(&self, source: &[T]) -> Option<&mut [T]> {
        self.slice_with(source.len(), |i| source[i].clone())
    }

    /// Room for `len` elements that is not written to.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// # use warpheap::Bump;
    /// let arena = heap.arena(64).unwrap();
    /// assert_eq!(*arena.slice_uninit(4).unwrap()[0].write(7), 7);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    fn slice_uninit<T>(&self, len: usize) -> Option<&mut [MaybeUninit<T>]> {
        const {
            assert!(
                !needs_drop::<T>(),
                "an arena never drops its values: use a HeapBox"
            )
        };
        let layout = array_layout::<T>(len);
        let first = if layout.size() == 0 {
            dangling(layout)
        } else {
            self.take(layout)?
        };
        // SAFETY: the memory fits `len` slots, is theirs alone, and lasts as long as the borrow.
        Some(unsafe { NonNull::slice_from_raw_parts(first.cast(), len).as_mut() })
    }
}

/// The bytes from `address` up to the next multiple of the layout's alignment.
/// `align_offset` would trap under rust-cuda.
#[inline(always)]
pub(super) fn padding(address: NonNull<u8>, layout: Layout) -> usize {
    address.addr().get().wrapping_neg() & (layout.align() - 1)
}

/// What to take from a shared counter, which moves in steps of `STEP`, to be sure of `layout`.
#[inline(always)]
pub(super) fn claim<const STEP: usize>(layout: Layout) -> usize {
    // A layout's size, rounded up to its alignment, is at most `isize::MAX`: this cannot overflow.
    layout.size().next_multiple_of(STEP) + layout.align().saturating_sub(STEP)
}

/// The first address in a [`claim`] at `start` that is aligned for `layout`.
///
/// # Safety
/// `start` begins such a claim, and is aligned to `STEP`.
#[inline(always)]
pub(super) unsafe fn align_claim<const STEP: usize>(
    start: NonNull<u8>,
    layout: Layout,
) -> NonNull<u8> {
    if layout.align() <= STEP {
        return start;
    }
    // SAFETY: the claim includes the largest padding that such a start can need.
    unsafe { start.add(padding(start, layout)) }
}
