//! The heap blocks that a block's arena took when its shared memory ran out.

use crate::Heap;
use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

type Link = Option<NonNull<u8>>;

/// A list of live blocks of one heap, linked through their first words.
#[derive(Default)]
pub(super) struct Spills(Cell<Link>);

impl Spills {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    /// Memory for `layout` in a new block on the list.
    #[inline]
    #[track_caller]
    pub fn take(&self, heap: Heap<'_>, layout: Layout) -> Option<NonNull<u8>> {
        let align = layout.align().max(size_of::<Link>());
        // A size this large is refused by the heap, which counts the failure.
        let most = isize::MAX as usize - (align - 1);
        let size = layout.size().saturating_add(align).min(most);
        // SAFETY: the alignment is a power of two, and the size was just limited to suit it.
        let block = heap.alloc(unsafe { Layout::from_size_align_unchecked(size, align) })?;
        // SAFETY: the block has `align` bytes for the link, then the layout's.
        unsafe {
            block.cast::<Link>().write(self.0.replace(Some(block)));
            Some(block.add(align))
        }
    }

    /// # Safety
    /// The blocks came from `heap`, and nothing uses them any more.
    #[inline]
    pub unsafe fn free_all(&self, heap: Heap<'_>) {
        while let Some(block) = self.0.get() {
            // SAFETY: each block starts with its link, which is read before the block goes.
            unsafe {
                self.0.set(block.cast::<Link>().read());
                heap.free(block);
            }
        }
    }
}
