//! CUDA's own device-side allocator, for comparisons. The CPU has none: there it is always full.

use core::ptr::NonNull;

#[cfg(target_os = "cuda")]
mod driver {
    use core::ffi::c_void;

    unsafe extern "C" {
        pub safe fn malloc(size: usize) -> *mut c_void;
        pub fn free(block: *mut c_void);
    }
}

#[cfg(not(target_os = "cuda"))]
mod driver {
    use core::ffi::c_void;

    pub fn malloc(_: usize) -> *mut c_void {
        core::ptr::null_mut()
    }

    pub unsafe fn free(_: *mut c_void) {}
}

/// `size` bytes of the driver's heap, aligned to 16.
#[inline]
pub fn malloc(size: usize) -> Option<NonNull<u8>> {
    // The optimiser knows `malloc`, and would delete a pair of calls that it can see through.
    NonNull::new(core::hint::black_box(driver::malloc(size).cast()))
}

/// # Safety
/// `block` must be live, and from [`malloc`].
#[inline]
pub unsafe fn free(block: NonNull<u8>) {
    // SAFETY: the caller's promise.
    unsafe { driver::free(block.as_ptr().cast()) }
}
