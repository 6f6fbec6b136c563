//! Kernels that hold the allocator and nothing else, for xtask's check of the PTX. They exist only
//! as PTX and are never run: their arguments are there to be unknown to the optimiser.

use super::alloc::alloc as global;
use crate::kernel;
use core::alloc::Layout;
use core::hint::black_box;
use core::ptr::NonNull;

macro_rules! probe {
    ($name:ident, |$heap:pat_param, $block:pat_param, $layout:pat_param| $call:expr) => {
        kernel!(@entry $name(heap: warpheap::Heap<'a>, block: NonNull<u8>, size: usize, align: usize) {
            // SAFETY: never run.
            unsafe {
                let ($heap, $block) = (heap, block);
                let $layout = Layout::from_size_align_unchecked(size, align);
                black_box($call);
            }
        });
    };
}

probe!(probe_alloc, |heap, _, layout| heap.alloc(layout));
probe!(probe_free, |heap, block, _| heap.free(block));
probe!(probe_resize, |heap, block, layout| (
    heap.alloc_zeroed(layout),
    heap.realloc(block, layout)
));
probe!(probe_global, |_, block, layout| (
    global::alloc(layout),
    global::dealloc(block.as_ptr(), layout)
));
