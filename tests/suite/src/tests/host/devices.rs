//! Making and dropping heaps: on full cards, from several host threads and in several contexts.

use super::{assert_says, faults_of, launching::checked};
use crate::{GIB, MIB, Machine, Place, Result, kernels::tests::lists::*};
use warpheap_host::cust::context::legacy::{Context, ContextFlags};
use warpheap_host::{DeviceHeap, Error, Gpu, HostHeap, cust::device::Device};

pub fn bad_sizes_and_devices_are_refused(m: &Machine) -> Result<()> {
    let free = m.gpu().free_bytes()?;
    assert_says(DeviceHeap::new(0).unwrap_err(), &["too small", "1 MiB"]);
    for bytes in [free + 64 * MIB, 4 * free] {
        assert_says(
            DeviceHeap::new(bytes).unwrap_err(),
            &["are free", "ask for less"],
        );
    }
    assert_says(Gpu::new(4096).unwrap_err(), &["no GPU number 4096"]);
    Ok(())
}

pub fn dropping_returns_all_memory(m: &Machine) -> Result<()> {
    let mut free = Vec::new();
    for _ in 0..=100 {
        let mut heap = DeviceHeap::new(64 * MIB)?;
        // Far enough that the report loads its kernel.
        heap.grow(96 * MIB)?;
        checked(m, &heap, 30_000, lists_described([0, 0], [4096, 0]), true)??;
        assert!(heap.report()?.failed > 0);
        drop(heap);
        free.push(m.gpu().free_bytes()? / MIB);
    }
    assert!(free[100] >= free[0], "free MiB after each cycle: {free:?}");
    Ok(())
}

pub fn a_heap_may_take_the_whole_card(m: &Machine) -> Result<()> {
    // The kernel is loaded while there is room for it.
    m.time(&m.heap(MIB)?, 1, lists_described([0, 0], [0, 0]))?;
    let bytes = m.gpu().free_bytes()? - 16 * MIB;
    let mut heap = DeviceHeap::new(bytes)?;
    checked(m, &heap, 1000, lists_described([0, 0], [1 << 20, 0]), false)??;
    assert_eq!(heap.report()?.live_bytes, 1000 * MIB);
    let refusal = heap.grow(bytes + GIB / 4).unwrap_err();
    assert!(
        matches!(refusal, Error::OutOfDeviceMemory { .. }),
        "{refusal}"
    );
    assert_eq!(heap.bytes(), bytes);
    Ok(checked(
        m,
        &heap,
        1000,
        lists_described([0, 0], [16, 0]),
        false,
    )??)
}

/// Fails `threads` times in each launch, and must be told of just those.
fn fail_alone(m: &Machine, heap: &DeviceHeap, threads: u32) -> Result<()> {
    for _ in 0..20 {
        let call = lists_described([9 << 20, 0], [16, 0]);
        assert_eq!(
            faults_of(checked(m, heap, threads, call, false)?)?.failed,
            u64::from(threads)
        );
    }
    Ok(())
}

pub fn host_threads_do_not_interfere(_: &Machine) -> Result<()> {
    let shared = DeviceHeap::new(8 * MIB)?;
    let work = |threads: u32| {
        // No context is current in this thread yet.
        shared.report()?;
        let (m, own) = (Machine::new(Place::Gpu)?, DeviceHeap::new(8 * MIB)?);
        fail_alone(&m, &own, threads)?;
        fail_alone(&m, &shared, threads)?;
        assert_eq!(own.report()?.live_blocks, 20 * u64::from(threads));
        Result::<()>::Ok(own.audit()?)
    };
    std::thread::scope(|scope| {
        let workers = [100, 200, 300].map(|threads| scope.spawn(move || work(threads)));
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("it did not panic"))
    })?;
    assert_eq!(shared.report()?.live_blocks, 20 * 600);
    Ok(shared.audit()?)
}

/// On a second GPU if there is one, and else in a second context of the first.
pub fn contexts_do_not_interfere(m: &Machine) -> Result<()> {
    let first = DeviceHeap::new(8 * MIB)?;
    let elsewhere = |first: &DeviceHeap| {
        let device = Device::get_device(Device::num_devices()? - 1)?;
        let _context = Context::create_and_push(ContextFlags::SCHED_AUTO, device)?;
        let (there, second) = (Machine::new(Place::Gpu)?, DeviceHeap::new(8 * MIB)?);
        fail_alone(&there, &second, 70)?;
        let refusal = checked(&there, first, 1, lists_idle(), false)?;
        assert!(
            matches!(refusal, Err(Error::OtherContext { .. })),
            "{refusal:?}"
        );
        assert_eq!(
            (first.report()?.live_blocks, second.report()?.live_blocks),
            (600, 1400)
        );
        Result::<()>::Ok(second.audit()?)
    };
    fail_alone(m, &first, 30)?;
    std::thread::scope(|scope| scope.spawn(|| elsewhere(&first)).join())
        .expect("it did not panic")?;
    fail_alone(m, &first, 30)?;
    Ok(first.audit()?)
}
