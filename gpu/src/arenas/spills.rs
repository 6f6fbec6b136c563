//! The heap blocks that a block's arena took when its shared memory ran out.

use crate::Heap;
use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

/// The only block of a list, or one byte past the start of its newest block's [`Trailer`].
type Link = Option<NonNull<u8>>;

/// What follows the contents of each block but the first. So contents are aligned as blocks are,
/// which wide stores need, and a single spill costs what the block alone does.
#[repr(C, align(16))]
struct Trailer {
    block: NonNull<u8>,
    older: Link,
}

/// A list of live blocks of one heap.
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
        let older = self.0.get();
        let contents = layout.size().next_multiple_of(align_of::<Trailer>());
        let size = older.map_or(layout.size(), |_| contents + size_of::<Trailer>());
        // A size this large is refused by the heap, which counts the failure.
        let size = size.min(isize::MAX as usize - (layout.align() - 1));
        // SAFETY: the alignment is a layout's, and the size was just limited to suit it.
        let block =
            heap.alloc(unsafe { Layout::from_size_align_unchecked(size, layout.align()) })?;
        let mut link = block;
        if older.is_some() {
            // SAFETY: the block is aligned to 16, and has room for a trailer after the contents.
            unsafe {
                block.add(contents).cast().write(Trailer { block, older });
                link = block.add(contents + 1);
            }
        }
        self.0.set(Some(link));
        Some(block)
    }

    /// # Safety
    /// The blocks came from `heap`, and nothing uses them any more.
    #[inline]
    pub unsafe fn free_all(&self, heap: Heap<'_>) {
        while let Some(mut block) = self.0.take() {
            // SAFETY: an odd link names a trailer, which is read before its block goes.
            unsafe {
                if block.addr().get() & 1 != 0 {
                    let trailer = block.sub(1).cast::<Trailer>().read();
                    self.0.set(trailer.older);
                    block = trailer.block;
                }
                heap.free(block);
            }
        }
    }
}
