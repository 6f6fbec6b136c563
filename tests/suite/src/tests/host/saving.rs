//! Heaps that go through a file, to the other processor and back.

use super::lists::Lists;
use crate::{
    AnyHeap, MIB, Machine, Place, Result, case, kernels::tests::lists::List, on_heap, runner::Test,
};
use std::path::Path;
use warpheap_host::{CpuHeap, HostHeap};

pub(super) fn tests() -> Vec<Test> {
    vec![case!(handles_survive_a_trip_through_the_cpu)]
}

#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
fn restore(m: &Machine, path: &Path) -> Result<AnyHeap> {
    #[cfg(feature = "cuda")]
    if m.is_gpu() {
        return Ok(AnyHeap::Gpu(warpheap_host::DeviceHeap::restore(path)?));
    }
    Ok(AnyHeap::Cpu(CpuHeap::restore(path)?))
}

fn handles_survive_a_trip_through_the_cpu(m: &Machine) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("lists.heap");
    let mut first = m.heap(16 * MIB)?;
    on_heap!(&mut first, heap => heap.grow(128 * MIB))?;
    let small = Lists::keep(m, &first, 50_000, 7)?;
    // Thinned, they are many spans, and more than one transfer.
    let large = Lists::keep(m, &first, 400, 50_000)?;
    large.thin(m, &first, 2)?;
    let mut handles = large.handles.read()?;
    handles
        .iter_mut()
        .skip(1)
        .step_by(2)
        .for_each(|freed| *freed = List::NULL);
    let spared = Lists {
        handles: m.buffer(&handles)?,
        ..large
    };
    on_heap!(&mut first, heap => heap.save(&path))?;

    let cpu = Machine::new(Place::Cpu)?;
    let mut second = restore(&cpu, &path)?;
    assert_eq!(second.report()?, first.report()?);
    assert_eq!(small.on(&cpu)?.intact(&cpu, &second)?, 50_000);
    let added = Lists::keep(&cpu, &second, 1000, 300)?.on(m)?;
    on_heap!(&mut second, heap => heap.save(&path))?;

    // The first still lives, so the third is at another address.
    let third = restore(m, &path)?;
    assert_eq!(third.report()?, second.report()?);
    for lists in [small, spared, added] {
        assert_eq!(lists.intact(m, &third)?, lists.served()?);
        lists.free(m, &third)?;
    }
    third.audit_empty()
}
