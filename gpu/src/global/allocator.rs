//! The static through which a module finds its heap.

use crate::atomic::AtomicU64;
use crate::{Heap, beacon};
use core::alloc::{GlobalAlloc, Layout};
use core::ptr::{self, NonNull};

const MOST_ALIGNMENT: u32 = 4096;

/// The layout for a request that states only its size.
///
/// A type's size is a multiple of its alignment, so the size's lowest set bit is enough for any
/// value or array. Asking for it wastes nothing: the size's own class is a multiple of it too.
#[inline(always)]
pub fn layout_of_size(size: usize) -> Layout {
    let low = size as u32 | MOST_ALIGNMENT;
    let align = if size == 0 {
        1
    } else {
        low & low.wrapping_neg()
    };
    // No heap is this large, so the request still fails, and is counted.
    let size = size.min(isize::MAX as usize & !(MOST_ALIGNMENT as usize - 1));
    // SAFETY: one bit is set in `align`, and `size` rounds up to no more than the bound above.
    unsafe { Layout::from_size_align_unchecked(size, align as usize) }
}

/// The type of `WARPHEAP_GLOBAL`. The host writes it as two `u64`s, between launches only.
#[repr(C)]
pub struct GlobalHeap {
    /// The attached heap's bits, or 0.
    heap: AtomicU64,
    /// The address of a word of mapped host memory, or 0. An allocation that fails for want of a
    /// heap writes its size there, where the host can read it even after a trap.
    refusal: AtomicU64,
}

static_assertions::assert_eq_size!(GlobalHeap, [u64; 2]);

impl GlobalHeap {
    /// The name of the static.
    pub const SYMBOL: &str = "WARPHEAP_GLOBAL";

    /// With no heap attached.
    pub const fn detached() -> Self {
        Self {
            heap: AtomicU64::new(0),
            refusal: AtomicU64::new(0),
        }
    }

    /// What the host would write, for tests on the CPU.
    pub fn new(heap: Option<Heap<'static>>, refusal: &'static AtomicU64) -> Self {
        Self {
            heap: AtomicU64::new(heap.map_or(0, Heap::to_bits)),
            refusal: AtomicU64::new(ptr::from_ref(refusal) as u64),
        }
    }

    #[inline(always)]
    fn heap(&self) -> Option<Heap<'_>> {
        let bits = self.heap.peek_unchanging();
        // SAFETY: the host attaches only a live heap, and detaches it before dropping it.
        (bits != 0).then(|| unsafe { Heap::from_bits(bits) })
    }

    #[inline(always)]
    fn serve(
        &self,
        size: usize,
        allocate: impl FnOnce(Heap<'_>) -> Option<NonNull<u8>>,
    ) -> *mut u8 {
        match self.heap().and_then(allocate) {
            Some(block) => block.as_ptr(),
            None => {
                self.note_failure(size as u64);
                ptr::null_mut()
            }
        }
    }

    /// The caller is likely to trap next, and then only the host's own memory can say why.
    #[cold]
    #[inline(never)]
    fn note_failure(&self, size: u64) {
        if let Some(heap) = self.heap() {
            return beacon::note_failure(heap, size);
        }
        let refusal = self.refusal.peek_unchanging() as *const AtomicU64;
        // SAFETY: the host keeps the word, if there is one, for as long as the module.
        if let Some(refusal) = unsafe { refusal.as_ref() } {
            refusal.publish(size.max(1));
        }
    }

    // `alloc`'s types allocate and free in many places, too many to inline the allocator at each.
    #[inline(never)]
    fn allocate(&self, layout: Layout) -> *mut u8 {
        self.serve(layout.size(), |heap| heap.alloc(layout))
    }

    /// C's `malloc`, with the alignment of [`layout_of_size`].
    #[inline(always)]
    pub fn malloc(&self, size: usize) -> *mut u8 {
        self.allocate(layout_of_size(size))
    }

    /// C's `free`.
    ///
    /// # Safety
    /// As for [`Heap::free`], unless `block` is null.
    #[inline(never)]
    pub unsafe fn free(&self, block: *mut u8) {
        if let (Some(heap), Some(block)) = (self.heap(), NonNull::new(block)) {
            // SAFETY: the caller's promise.
            unsafe { heap.free(block) }
        }
    }
}

// SAFETY: the heap's blocks never overlap, have the layout's size and alignment, and keep their
// bytes when resized. Nothing here unwinds.
unsafe impl GlobalAlloc for GlobalHeap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.allocate(layout)
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.serve(layout.size(), |heap| heap.alloc_zeroed(layout))
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller gives up a block of this allocator.
        unsafe { self.free(block) }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller owns the block, and promises that the new layout is valid.
        self.serve(size, |heap| unsafe {
            heap.realloc(
                NonNull::new(block)?,
                Layout::from_size_align_unchecked(size, layout.align()),
            )
        })
    }
}
