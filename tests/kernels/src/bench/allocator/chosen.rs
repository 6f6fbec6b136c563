//! warpheap, unless a feature puts another file in this one's place.

use core::{alloc::Layout, ptr::NonNull};
use warpheap::Heap;

#[inline(always)]
pub fn alloc(heap: Heap<'_>, size: u32) -> Option<NonNull<u8>> {
    // SAFETY: 16 is a power of two, and no `u32` overflows an `isize`.
    heap.alloc(unsafe { Layout::from_size_align_unchecked(size as usize, 16) })
}

/// # Safety
/// `block` must be live, and from [`alloc`].
#[inline(always)]
pub unsafe fn free(heap: Heap<'_>, block: NonNull<u8>) {
    // SAFETY: the caller's promise.
    unsafe { heap.free(block) }
}

/// Called before each round, when nothing is live.
pub fn rewind(_: Heap<'_>) {}
