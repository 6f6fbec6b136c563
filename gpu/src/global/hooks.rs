//! How each compiler is made to call the allocator. The choice is made here, and not where the
//! macro expands, because users' crates would be warned about the `cfg`.

#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! install_global_heap {
    () => {};
}

#[cfg(all(target_arch = "nvptx64", not(target_feature = "compute_50")))]
#[doc(hidden)]
#[macro_export]
macro_rules! install_global_heap {
    () => {
        #[global_allocator]
        #[unsafe(no_mangle)]
        static WARPHEAP_GLOBAL: $crate::global::GlobalHeap = $crate::global::GlobalHeap::detached();
    };
}

#[cfg(target_feature = "compute_50")]
#[doc(hidden)]
#[macro_export]
macro_rules! install_global_heap {
    () => {
        const _: () = {
            use ::core::ffi::c_void;

            #[unsafe(no_mangle)]
            static WARPHEAP_GLOBAL: $crate::global::GlobalHeap =
                $crate::global::GlobalHeap::detached();

            #[unsafe(no_mangle)]
            extern "C" fn malloc(size: usize) -> *mut c_void {
                WARPHEAP_GLOBAL.malloc(size).cast()
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn free(block: *mut c_void) {
                // SAFETY: C's `free` has the same contract.
                unsafe { WARPHEAP_GLOBAL.free(block.cast()) }
            }
        };
    };
}

/// `alloc` calls this marker and rust-cuda does not define it, so without it no module that uses
/// `Box` or `Vec` loads. It is weak in case a later rust-cuda does.
#[cfg(target_feature = "compute_50")]
#[rustc_std_internal_symbol]
#[linkage = "weak"]
fn __rust_no_alloc_shim_is_unstable_v2() {}
