//! The standard `Vec` and `Box` in a heap.

use warpheap_host::{CpuHeap, Result};

#[test]
#[clippy::msrv = "1.100"]
fn they_live_in_the_heap_and_keep_their_contents_when_it_is_full() -> Result<()> {
    let cpu = CpuHeap::new(1 << 20)?;
    let mut numbers = Vec::new_in(cpu.heap());
    (0..10_000u32).for_each(|number| numbers.push(number));
    let (boxed, nothing) = (Box::new_in(7u64, cpu.heap()), Box::new_in((), cpu.heap()));
    assert_eq!(cpu.report().live_blocks, 2);

    assert!(numbers.try_reserve(1 << 20).is_err());
    numbers.truncate(100);
    numbers.shrink_to_fit();
    assert!(numbers.iter().copied().eq(0..100));
    assert_eq!(*boxed, 7);

    drop((numbers, boxed, nothing));
    let report = cpu.report();
    assert_eq!(
        [report.live_blocks, report.failed, report.bad_frees],
        [0, 1, 0]
    );
    cpu.audit()
}

#[test]
#[clippy::msrv = "1.100"]
fn a_vector_shrinks_in_a_full_heap() -> Result<()> {
    let cpu = CpuHeap::new(1 << 20)?;
    let mut numbers = Vec::with_capacity_in(1000, cpu.heap());
    numbers.extend(0..100u32);
    let others: Vec<_> = std::iter::from_fn(|| cpu.heap().slice(100, 0u32)).collect();

    numbers.shrink_to_fit();
    assert!(numbers.iter().copied().eq(0..100));
    numbers.clear();
    numbers.shrink_to_fit();
    assert_eq!(cpu.report().live_blocks, others.len() as u64);

    drop((numbers, others));
    assert_eq!(cpu.report().bad_frees, 0);
    cpu.audit()
}
