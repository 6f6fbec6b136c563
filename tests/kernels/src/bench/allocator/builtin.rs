//! CUDA's `malloc`.

use crate::driver_heap;
use core::ptr::NonNull;
use warpheap::Heap;

#[inline(always)]
pub fn alloc(_: Heap<'_>, size: u32) -> Option<NonNull<u8>> {
    driver_heap::malloc(size as usize)
}

#[inline(always)]
pub unsafe fn free(_: Heap<'_>, block: NonNull<u8>) {
    // SAFETY: the caller passes a live block.
    unsafe { driver_heap::free(block) }
}

pub fn rewind(_: Heap<'_>) {}
