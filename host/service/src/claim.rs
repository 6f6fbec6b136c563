//! Taking a region of the driver's heap. This is a module of its own, since the driver's heap cannot
//! be sized once a module that calls `malloc` is loaded.

unsafe extern "C" {
    fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
}

/// One thread writes the address of `bytes` of the driver's heap, or null, to `out`.
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn warpheap_claim(bytes: usize, out: *mut *mut u8) {
    // SAFETY: the host passes a word to write.
    unsafe { out.write(malloc(bytes)) };
}

/// One thread gives back what `warpheap_claim` took.
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn warpheap_release(block: *mut u8) {
    // SAFETY: the host passes a claimed block, once.
    unsafe { free(block) };
}
