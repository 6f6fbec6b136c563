//! C's allocation calls on a warpheap heap. `warpheap.cuh` calls them, or inlines their PTX, and
//! passes the heap that the host has made, or `None`.
#![no_std]
#![cfg_attr(target_os = "cuda", feature(asm_experimental_arch))]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

use core::{alloc::Layout, ptr::NonNull};
use warpheap::Heap;

type Block = Option<NonNull<u8>>;

const MALLOC_ALIGNMENT: usize = 16;
/// An alignment that every heap refuses, and counts as a failure.
const REFUSED_ALIGNMENT: usize = 1 << 30;
/// Larger than any heap, and still a valid size at every alignment.
const REFUSED_SIZE: usize = 1 << 62;

/// A layout for any request from C. One that Rust has no layout for becomes one that fails.
#[inline(always)]
fn layout(size: usize, align: usize) -> Layout {
    let is_power_of_two = align ^ align.wrapping_sub(1) > align.wrapping_sub(1);
    let align = if is_power_of_two {
        align.min(REFUSED_ALIGNMENT)
    } else {
        REFUSED_ALIGNMENT
    };
    // SAFETY: the alignment is a power of two, and the size rounds up to less than `isize::MAX`.
    unsafe { Layout::from_size_align_unchecked(size.min(REFUSED_SIZE), align) }
}

/// `malloc`.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_device_malloc(heap: Option<Heap<'_>>, size: usize) -> Block {
    heap?.alloc(layout(size, MALLOC_ALIGNMENT))
}

/// `malloc` with an alignment, which must be a power of two up to 4096.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_device_aligned_malloc(
    heap: Option<Heap<'_>>,
    size: usize,
    align: usize,
) -> Block {
    heap?.alloc(layout(size, align))
}

/// `calloc`.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_device_calloc(
    heap: Option<Heap<'_>>,
    count: usize,
    size: usize,
) -> Block {
    heap?.alloc_zeroed(layout(count.saturating_mul(size), MALLOC_ALIGNMENT))
}

/// `realloc`.
///
/// # Safety
/// As for [`Heap::realloc`], unless `block` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpheap_device_realloc(
    heap: Option<Heap<'_>>,
    block: Block,
    size: usize,
) -> Block {
    match block {
        // SAFETY: the caller's promise.
        Some(block) => unsafe { heap?.realloc(block, layout(size, MALLOC_ALIGNMENT)) },
        None => warpheap_device_malloc(heap, size),
    }
}

/// `free`.
///
/// # Safety
/// As for [`Heap::free`], unless `block` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpheap_device_free(heap: Option<Heap<'_>>, block: Block) {
    if let (Some(heap), Some(block)) = (heap, block) {
        // SAFETY: the caller's promise.
        unsafe { heap.free(block) }
    }
}

#[cfg(target_os = "cuda")]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `trap` ends the kernel and does not return.
    unsafe { core::arch::asm!("trap;", options(noreturn)) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpheap_host::{CpuHeap, Result};

    #[test]
    fn impossible_requests_are_null_and_counted() -> Result<()> {
        let cpu = CpuHeap::new(1 << 20)?;
        let heap = Some(cpu.heap());
        assert_eq!(warpheap_device_malloc(heap, usize::MAX), None);
        assert_eq!(warpheap_device_calloc(heap, (1 << 63) + 1, 2), None);
        for align in [0, 3, 48, 8192, 1 << 32, 1 << 63, usize::MAX] {
            assert_eq!(
                warpheap_device_aligned_malloc(heap, 8, align),
                None,
                "{align}"
            );
        }
        assert_eq!(cpu.report().failed, 9);
        cpu.audit()
    }

    #[test]
    fn null_means_what_it_does_in_c() -> Result<()> {
        let cpu = CpuHeap::new(1 << 20)?;
        let heap = Some(cpu.heap());
        assert_eq!(warpheap_device_malloc(None, 8), None);
        // SAFETY: the one block is freed once.
        unsafe {
            warpheap_device_free(heap, None);
            let block = warpheap_device_realloc(heap, None, 100);
            assert_eq!(cpu.report().live_blocks, 1);
            warpheap_device_free(heap, block);
        }
        assert_eq!(cpu.report().live_blocks, 0);
        cpu.check()
    }
}
