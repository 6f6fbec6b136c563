//! The driver's own heap. A process can size it only until `malloc` first runs, so each test has its own.

use super::{assert_says, faults_of, launching::checked, lists::Lists};
use crate::kernels::bench::{Counters, standard};
use crate::{AnyHeap, MIB, Machine, Result, kernels::tests::lists::*, on_heap};
use warpheap_host::{CpuHeap, DeviceHeap, Error, HostHeap, Needs, Span};

/// How many of `threads` get null when each holds `size` bytes from `malloc`.
fn nulls(m: &Machine, threads: u32, size: u32) -> Result<u64> {
    m.load_module("bench", &m.module_file("bench-builtin")?)?;
    let (mut counters, mut slots) = (m.zeroed(Counters::LEN)?, m.zeroed(threads as usize)?);
    let unused = m.heap(MIB)?;
    m.time(
        &unused,
        threads,
        standard::fixed(counters.buf(), slots.buf(), size),
    )?;
    m.time(&unused, threads, standard::free_own(slots.buf()))?;
    Ok(counters.read()?[Counters::FAILED])
}

pub fn a_clamp_is_an_error(m: &Machine) -> Result<()> {
    let gpu = m.gpu();
    let (usual, most) = (gpu.driver_heap_bytes()?, gpu.free_bytes()? / 4 * 3);
    match gpu.set_driver_heap(most) {
        Err(clamped @ Error::DriverHeapClamped { .. }) => {
            assert_says(clamped, &["only", "DeviceHeap"]);
            assert_eq!(gpu.driver_heap_bytes()?, usual);
        }
        // A small card has no clamp to meet.
        other => assert!(other? >= most && gpu.driver_heap_bytes()? >= most),
    }
    Ok(())
}

pub fn a_description_suffices_for_malloc(m: &Machine) -> Result<()> {
    let gpu = m.gpu();
    let needs = |threads: u32, size: u32| Needs::new(threads.into()).kept::<u8>(1, size.into());
    let limit = gpu.size_driver_heap(&needs(12_000, 1200))?;
    assert_eq!(limit, gpu.driver_heap_bytes()?);
    for size in [1200, 16, 300, 2300, 4500, 100_000, 3_000_000] {
        let fits = |&threads: &u32| needs(threads, size).driver_heap_bytes() <= limit;
        let threads = (1..).take_while(fits).last().unwrap_or(0);
        assert_eq!(
            nulls(m, threads, size)?,
            0,
            "{threads} blocks of {size} in {limit}"
        );
    }
    assert_says(
        gpu.set_driver_heap(2 * limit).unwrap_err(),
        &["too late", "malloc"],
    );
    assert_eq!(gpu.set_driver_heap(limit)?, limit);
    Ok(())
}

pub fn a_heap_lives_inside_the_drivers(m: &Machine) -> Result<()> {
    let heap = DeviceHeap::in_driver_heap(m.gpu(), 100 * MIB, 16 * MIB)?;
    let greedy = lists_described([200 << 20, 0], [0, 0]);
    assert_eq!(faults_of(checked(m, &heap, 3, greedy, false)?)?.failed, 3);
    let mut heap = AnyHeap::Gpu(heap);
    let lists = Lists::keep(m, &heap, 80_000, 256)?;
    heap.check()?;
    assert_eq!(heap.report()?.live_bytes, 80_000 * 1024);
    assert_eq!(nulls(m, 2000, 4104)?, 0, "malloc keeps its share");
    assert_eq!(lists.intact(m, &heap)?, 80_000);

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("driver.heap");
    let handles = lists.handles.read()?;
    on_heap!(&mut heap, heap => {
        let second = |list: &List| Ok(Span { offset: list.locate(heap.stamp(), heap.data_bytes())? + 4, len: 4 });
        let spans = handles.iter().map(second).collect::<Result<Vec<_>>>()?;
        let mut seconds = vec![0u32; spans.len()];
        heap.gather(&spans, bytemuck::cast_slice_mut(&mut seconds))?;
        assert!(seconds.iter().enumerate().all(|(id, &value)| value == element(id, 1)));
        heap.save(&path)?;
        assert_says(heap.grow(200 * MIB).unwrap_err(), &["cannot grow", "driver's heap"]);
    });
    assert_eq!(CpuHeap::restore(&path)?.report(), heap.report()?);
    on_heap!(&mut heap, heap => heap.reset())?;
    heap.audit_empty()?;

    // The limit is fixed by now, and only the first heap's region can serve a second.
    drop(heap);
    DeviceHeap::in_driver_heap(m.gpu(), 100 * MIB, 16 * MIB)?.audit()?;
    assert_says(
        DeviceHeap::in_driver_heap(m.gpu(), 900 * MIB, 0).unwrap_err(),
        &["too late"],
    );
    Ok(())
}
