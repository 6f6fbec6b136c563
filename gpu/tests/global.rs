//! The global allocator's logic, on the CPU.

use std::alloc::{GlobalAlloc, Layout};
use warpheap::atomic::AtomicU64;
use warpheap::global::{GlobalHeap, layout_of_size};
use warpheap_host::CpuHeap;

fn attached(bytes: u64) -> (&'static CpuHeap, GlobalHeap) {
    static NEVER_WRITTEN: AtomicU64 = AtomicU64::new(0);
    let cpu = Box::leak(Box::new(CpuHeap::new(bytes).unwrap()));
    (cpu, GlobalHeap::new(Some(cpu.heap()), &NEVER_WRITTEN))
}

#[test]
fn malloc_aligns_any_array_and_wastes_nothing_for_it() {
    let (cpu, global) = attached(64 << 20);
    for align in (0..=12).map(|shift| 1 << shift) {
        for size in (1..100).map(|count| count * align) {
            let block = global.malloc(size);
            assert!(
                !block.is_null() && block.addr().is_multiple_of(align),
                "{size}"
            );
            assert_eq!(
                cpu.heap().rounded(layout_of_size(size)),
                cpu.heap().rounded(Layout::array::<u8>(size).unwrap()),
                "{size}"
            );
            // SAFETY: the block is not used again.
            unsafe { global.free(block) };
        }
    }
    assert_eq!(cpu.report().live_blocks, 0);
    cpu.check().unwrap();
}

#[test]
fn malloc_and_free_take_the_edge_cases_of_c() {
    let (cpu, global) = attached(1 << 20);
    assert!(!global.malloc(0).is_null());
    assert!(global.malloc(usize::MAX).is_null());
    // SAFETY: null may always be freed.
    unsafe { global.free(std::ptr::null_mut()) };
    let report = cpu.report();
    assert_eq!(
        (report.live_blocks, report.failed, report.bad_frees),
        (1, 1, 0)
    );
}

#[test]
fn a_failed_realloc_keeps_the_block() {
    let (cpu, global) = attached(1 << 20);
    let layout = Layout::from_size_align(100, 256).unwrap();
    // SAFETY: each block is used within its size, and only while it is live.
    unsafe {
        let block = global.alloc_zeroed(layout);
        block.write(7);
        assert!(global.realloc(block, layout, 2 << 20).is_null());
        let grown = global.realloc(block, layout, 5000);
        assert_eq!(
            (grown.read(), grown.add(99).read(), grown.addr() % 256),
            (7, 0, 0)
        );
        global.dealloc(grown, Layout::from_size_align(5000, 256).unwrap());
    }
    assert_eq!(cpu.report().live_blocks, 0);
    cpu.audit().unwrap();
}

#[test]
fn without_a_heap_the_size_is_left_for_the_host() {
    static REFUSAL: AtomicU64 = AtomicU64::new(0);
    assert!(GlobalHeap::detached().malloc(8).is_null());
    assert!(GlobalHeap::new(None, &REFUSAL).malloc(1234).is_null());
    assert_eq!(REFUSAL.load(), 1234);
}

#[test]
fn the_first_failure_since_a_check_is_left_in_the_beacon() {
    use warpheap::platform::{Native, Words};
    use warpheap::{beacon, raw::layout};

    let (cpu, global) = attached(1 << 20);
    // SAFETY: the heap is live, and its beacon is that many words.
    let words = unsafe {
        &*(Native::new(cpu.heap().to_bits()).load(layout::BEACON)
            as *const [AtomicU64; beacon::LOG])
    };
    let note = || {
        (
            words[beacon::FAILED].load(),
            words[beacon::FAILED_SIZE].load(),
        )
    };
    for first in [2 << 20, 3 << 20] {
        assert_eq!(note(), (0, 0));
        assert!(global.malloc(first).is_null() && global.malloc(9 << 20).is_null());
        assert_eq!(note(), (1, first as u64));
        cpu.check().unwrap_err();
    }
}
