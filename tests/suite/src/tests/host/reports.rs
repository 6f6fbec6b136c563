//! Reports, maps, and the explanation of each kind of failure.

use super::{assert_says, faults_of, lists::Lists};
use crate::{GIB, MIB, Machine, Result, case, kernels::tests::lists::*, on_heap, runner::Test};
use warpheap_host::{HostHeap, Report};

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(a_leak_shows_after_the_first_launch),
        case!(a_large_heap_is_counted_exactly),
        case!(a_full_heap_is_explained),
        case!(a_fragmented_heap_is_explained),
        case!(a_request_larger_than_the_heap_is_explained),
    ]
}

fn a_leak_shows_after_the_first_launch(m: &Machine) -> Result<()> {
    let mut heap = m.heap(8 * MIB)?;
    let leak = lists_described([1200, 0], [16, 0]);
    m.launch(&heap, 4096, leak)?;
    let first = heap.report()?;
    assert_eq!((first.live_blocks, first.live_bytes), (4096, 65_536));
    assert_says(&first, &["65536 bytes in 4096 blocks"]);
    assert_eq!(serde_json::from_str::<Report>(&first.to_json())?, first);

    m.launch(&heap, 1000, leak)?;
    let left = heap.report()?.left_since(&first);
    assert_eq!((left.blocks, left.bytes), (1000, 16_000));
    let leaks = on_heap!(&mut heap, heap => heap.leaks())?;
    assert_eq!(leaks.len(), 5096);
    assert!(
        leaks
            .iter()
            .all(|leak| leak.bytes == 16 && leak.allocated.is_none())
    );
    heap.audit()
}

/// On a GPU, a kernel counts a heap of this size.
fn a_large_heap_is_counted_exactly(m: &Machine) -> Result<()> {
    let heap = m.heap(GIB)?;
    let mut kept = Vec::new();
    for (count, len) in [(30_000, 4), (3000, 256), (30, 65_536)] {
        kept.push(Lists::keep(m, &heap, count, len)?);
        kept[kept.len() - 1].thin(m, &heap, 3)?;
    }
    let map = on_heap!(&heap, heap => heap.map())?;
    let report = &map.report;
    let classes = report
        .classes
        .iter()
        .map(|class| (class.block_bytes, class.live_blocks));
    assert_eq!(
        Vec::from_iter(classes),
        [(16, 10_000), (1024, 1000), (262_144, 10)],
        "{report}"
    );
    assert_eq!(
        map.cells.iter().map(|cell| cell.live_bytes).sum::<u64>(),
        report.live_bytes
    );
    assert!(
        report.live_bytes < report.held_bytes && report.held_bytes <= report.peak_bytes,
        "{report}"
    );
    assert!(
        report.largest_free_run + report.held_bytes <= report.capacity_bytes,
        "{report}"
    );
    assert!(map.to_svg().contains(">256 KiB<"));
    // The run that the report promises can be had.
    m.launch(
        &heap,
        1,
        lists_described([report.largest_free_run as u32, 0], [0, 0]),
    )?;
    heap.audit()
}

fn a_full_heap_is_explained(m: &Machine) -> Result<()> {
    let heap = m.heap(8 * MIB)?;
    let lists = Lists::keep(m, &heap, 20_000, 300)?;
    let faults = faults_of(heap.check())?;
    assert_eq!(faults.failed, u64::from(20_000 - lists.served()?));
    assert_says(
        &faults,
        &["of 1200 bytes", "8 MiB", "was full", "Try a heap of"],
    );
    heap.check()?;

    let suggested = faults.suggested_bytes.unwrap_or(0);
    assert_eq!(heap.report()?.recommended_bytes, suggested);
    assert!(suggested < 36 * MIB, "{faults}");
    let roomy = m.heap(suggested)?;
    assert_eq!(Lists::keep(m, &roomy, 20_000, 300)?.served()?, 20_000);
    lists.free(m, &heap)?;
    heap.audit_empty()
}

fn a_fragmented_heap_is_explained(m: &Machine) -> Result<()> {
    let mut heap = m.heap(8 * MIB)?;
    // One launch for each, so that they lie in order and the survivors are evenly spread.
    let lists = (0..24)
        .map(|_| Lists::keep(m, &heap, 1, 65_536))
        .collect::<Result<Vec<_>>>()?;
    for list in lists.into_iter().step_by(2) {
        list.free(m, &heap)?;
    }
    let request = lists_described([3 << 20, 0], [0, 0]);
    m.time(&heap, 1, request)?;
    let faults = faults_of(heap.check())?;
    assert_eq!((faults.failed, faults.fragmented), (1, 1), "{faults}");
    assert_says(&faults, &["fragmented"]);
    on_heap!(&mut heap, heap => heap.grow(faults.suggested_bytes.unwrap_or(0)))?;
    m.launch(&heap, 1, request)?;
    heap.audit()
}

fn a_request_larger_than_the_heap_is_explained(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    let request = lists_described([0, 0], [3 << 20, 5 << 20]);
    m.time(&heap, 2, request)?;
    let faults = faults_of(heap.check())?;
    assert_says(
        &faults,
        &[
            "4 allocations of 3145728 to 5242880 bytes",
            "smaller than the request",
        ],
    );
    m.launch(&m.heap(faults.suggested_bytes.unwrap_or(0))?, 2, request)?;
    heap.audit_empty()
}
