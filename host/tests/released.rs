//! Heaps that releases have saved, which every later one must open.

use std::alloc::Layout;
use std::fs;
use warpheap::SliceHandle;
use warpheap_host::{CpuHeap, ReadHandles};

/// List `n` holds this many bytes of value `n`. Some are slots, and the last is whole pages.
const LENGTHS: [usize; 5] = [1, 100, 100, 1200, 9000];

#[test]
fn a_heap_of_version_1_opens_whole() {
    let mut heap = CpuHeap::restore("tests/released/1.heap").unwrap();
    let handles = fs::read("tests/released/1.handles").unwrap();
    let lists = handles.chunks(size_of::<SliceHandle<u8>>());
    let lists: Vec<SliceHandle<u8>> = lists.map(bytemuck::pod_read_unaligned).collect();
    assert_eq!(lists.len(), LENGTHS.len());
    for ((value, len), &list) in (0..).zip(LENGTHS).zip(&lists) {
        assert_eq!(heap.slice(list).unwrap(), vec![value; len]);
    }
    let report = heap.report();
    assert_eq!((report.live_blocks, report.failed), (5, 1));

    // It is a working heap: once emptied, all of it is one block.
    for list in lists {
        // SAFETY: each handle is of a live block, and is used once.
        drop(unsafe { list.into_box(heap.heap()) }.unwrap());
    }
    let all = Layout::array::<u8>(report.capacity_bytes as usize).unwrap();
    assert!(heap.heap().alloc(all).is_some());
    heap.audit().unwrap();
}
