//! The methods and traits that both kinds of handle have.

use super::{Handle, HandleError, SliceHandle};
use crate::{Heap, HeapBox};
use bytemuck::{Pod, Zeroable};
use core::{fmt, hash};

macro_rules! handle {
    ($handle:ident => $target:ty, $make:literal) => {
        impl<T: Pod> $handle<T> {
            /// Borrows what the handle names.
            ///
            /// ```
            /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
            /// # let heap = cpu.heap();
            #[doc = concat!("let handle = ", $make, ".unwrap().into_handle();")]
            /// // SAFETY: it is still allocated, and nothing writes to it.
            /// assert!(unsafe { handle.get(heap) }.is_ok());
            /// ```
            ///
            /// # Safety
            /// If the handle passes the checks, then while the result is in use what it names
            /// stays allocated and nothing writes to it.
            #[inline]
            pub unsafe fn get(self, heap: Heap<'_>) -> Result<&$target, HandleError> {
                // SAFETY: the caller's promise.
                Ok(unsafe { self.resolve(heap)?.as_ref() })
            }

            /// Borrows what the handle names, for writing.
            ///
            /// ```
            /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
            /// # let heap = cpu.heap();
            #[doc = concat!("let handle = ", $make, ".unwrap().into_handle();")]
            /// // SAFETY: it is still allocated, and nothing else uses it.
            /// assert!(unsafe { handle.get_mut(heap) }.is_ok());
            /// ```
            ///
            /// # Safety
            /// If the handle passes the checks, then while the result is in use what it names
            /// stays allocated and nothing else accesses it.
            #[inline]
            pub unsafe fn get_mut(self, heap: Heap<'_>) -> Result<&mut $target, HandleError> {
                // SAFETY: the caller's promise.
                Ok(unsafe { self.resolve(heap)?.as_mut() })
            }

            /// Takes ownership back. Dropping the box frees the block.
            ///
            /// ```
            /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
            /// # let heap = cpu.heap();
            #[doc = concat!("let handle = ", $make, ".unwrap().into_handle();")]
            /// // SAFETY: it is still allocated, and the handle is not used again.
            /// drop(unsafe { handle.into_box(heap) }.unwrap());
            /// assert_eq!(cpu.report().live_blocks, 0);
            /// ```
            ///
            /// # Safety
            /// If the handle passes the checks, then it came from `into_handle`, what it names
            /// is still allocated, and nothing else uses or takes it.
            #[inline]
            pub unsafe fn into_box(
                self,
                heap: Heap<'_>,
            ) -> Result<HeapBox<'_, $target>, HandleError> {
                // SAFETY: the caller's promise.
                Ok(unsafe { HeapBox::from_raw(self.resolve(heap)?, heap) })
            }
        }

        impl<T: Pod> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
        impl<T: Pod> Copy for $handle<T> {}
        // SAFETY: only `u64`s, with no padding. Any bits will do, since each use checks them.
        unsafe impl<T: Pod> Zeroable for $handle<T> {}
        // SAFETY: as above.
        unsafe impl<T: Pod> Pod for $handle<T> {}

        impl<T: Pod> Default for $handle<T> {
            fn default() -> Self {
                Self::NULL
            }
        }
        impl<T: Pod> PartialEq for $handle<T> {
            fn eq(&self, other: &Self) -> bool {
                SliceHandle::from(*self).words() == SliceHandle::from(*other).words()
            }
        }
        impl<T: Pod> Eq for $handle<T> {}
        impl<T: Pod> hash::Hash for $handle<T> {
            fn hash<H: hash::Hasher>(&self, state: &mut H) {
                SliceHandle::from(*self).words().hash(state);
            }
        }
        impl<T: Pod> fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (position, stamp, len) = SliceHandle::from(*self).words();
                let mut fields = f.debug_struct(stringify!($handle));
                fields.field("offset", &position.checked_sub(1));
                fields.field("stamp", &stamp).field("len", &len).finish()
            }
        }
    };
}

handle!(Handle => T, "heap.boxed(7u32)");
handle!(SliceHandle => [T], "heap.slice(3, 7u32)");

impl<T: Pod> SliceHandle<T> {
    /// A tuple, since comparing arrays calls `memcmp`, which a GPU lacks.
    fn words(self) -> (u64, u64, u64) {
        (self.first.position, self.first.stamp, self.len)
    }
}
