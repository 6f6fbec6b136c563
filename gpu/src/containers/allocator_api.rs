//! The heap as an `Allocator`: `core`'s, and that of `allocator_api2`, which hashbrown takes.

/// Implements the trait in the module `alloc` of the crate `$library`. The two have the same methods.
#[allow(
    unused_macros,
    reason = "rust-cuda's compiler has no stable `Allocator`"
)]
macro_rules! allocator {
    ($library:ident) => {
        use super::boxed::block_for;
        use crate::Heap;
        use core::{alloc::Layout, ptr::NonNull};
        use $library::alloc::{AllocError, Allocator};

        // SAFETY: a block stays valid until it is freed, through any copy of the `Heap`, and the lifetime
        // keeps the heap alive. Layouts of size zero have no block, on the way in and on the way out.
        unsafe impl Allocator for Heap<'_> {
            #[inline]
            #[track_caller]
            fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
                sized(block_for(*self, layout), layout)
            }

            #[inline]
            unsafe fn deallocate(&self, ptr: NonNull<u8>, layout: Layout) {
                if layout.size() != 0 {
                    // SAFETY: the caller passes a live block of this heap.
                    unsafe { self.free(ptr) }
                }
            }

            #[inline]
            #[track_caller]
            unsafe fn grow(
                &self,
                ptr: NonNull<u8>,
                old: Layout,
                new: Layout,
            ) -> Result<NonNull<[u8]>, AllocError> {
                match old.size() {
                    0 => self.allocate(new),
                    // SAFETY: the caller passes a live block of this heap.
                    _ => sized(unsafe { self.realloc(ptr, new) }, new),
                }
            }

            // The provided method needs room for a second block, so `shrink_to_fit` would abort in a full heap.
            #[inline]
            #[track_caller]
            unsafe fn shrink(
                &self,
                ptr: NonNull<u8>,
                old: Layout,
                new: Layout,
            ) -> Result<NonNull<[u8]>, AllocError> {
                if new.size() != 0 {
                    // SAFETY: the caller passes a live block of this heap.
                    return sized(unsafe { self.realloc(ptr, new) }, new);
                }
                // SAFETY: as above, or a layout that has no block.
                unsafe { self.deallocate(ptr, old) };
                self.allocate(new)
            }
        }

        #[inline]
        fn sized(block: Option<NonNull<u8>>, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
            Ok(NonNull::slice_from_raw_parts(
                block.ok_or(AllocError)?,
                layout.size(),
            ))
        }
    };
}

#[rustversion::since(1.100)]
#[clippy::msrv = "1.100"]
const _: () = {
    allocator!(core);
};

#[cfg(feature = "allocator-api2")]
const _: () = {
    allocator!(allocator_api2);
};
