//! Boxes and vectors.

use super::verdicts::all_pass;
use crate::{MIB, Machine, Result, case, kernels::tests::containers::*, on_heap, runner::Test};
use warpheap_host::ReadHandles;

const THREADS: u32 = 3000;

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(a_vector_behaves_like_the_standard_one),
        case!(slices_hold_what_they_were_given),
        case!(values_are_owned_aligned_and_left_in_place),
        case!(sizeless_values_never_touch_the_heap),
        case!(a_refused_vector_keeps_its_contents),
    ]
}

fn model(thread: u32) -> Vec<u16> {
    let (mut list, mut taken) = (Vec::new(), 0u16);
    for step in 0..EDITS {
        let (kind, number) = edit(thread, step);
        let (place, mut out) = (usize::from(number % 50), 0);
        match kind {
            0 | 1 => list.push(number),
            2 => out = list.pop().unwrap_or(0),
            3 if place <= list.len() => list.insert(place, number),
            3 => out = number,
            4 if place < list.len() => out = list.remove(place),
            5 if place < list.len() => out = list.swap_remove(place),
            6 => list.resize(place, number),
            7 => list.extend([number, 1, 2]),
            8 => list.retain(|value| value % 5 != number % 5),
            _ => {}
        }
        taken = taken.wrapping_add(out);
    }
    list.push(taken);
    list
}

fn a_vector_behaves_like_the_standard_one(m: &Machine) -> Result<()> {
    let mut heap = m.heap(8 * MIB)?;
    let mut handles = m.zeroed(THREADS as usize)?;
    m.launch(&heap, THREADS, vec_edits(handles.buf()))?;
    let handles = handles.read()?;
    let lists = on_heap!(&mut heap, heap => heap.slices(&handles))?;
    assert_eq!(lists.iter().len(), THREADS as usize);
    for (thread, list) in (0..).zip(lists.iter()) {
        assert_eq!(list, model(thread), "thread {thread}");
    }
    assert_eq!(heap.report()?.live_blocks, u64::from(THREADS));
    heap.audit()
}

fn slices_hold_what_they_were_given(m: &Machine) -> Result<()> {
    let heap = m.heap(16 * MIB)?;
    all_pass(m, THREADS, |out| m.launch(&heap, THREADS, slice_fills(out)))?;
    heap.audit_empty()
}

fn values_are_owned_aligned_and_left_in_place(m: &Machine) -> Result<()> {
    let heap = m.heap(32 * MIB)?;
    all_pass(m, THREADS, |out| {
        m.launch(&heap, THREADS, container_ownership(out))
    })?;
    heap.audit_empty()
}

fn sizeless_values_never_touch_the_heap(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    all_pass(m, 40, |out| m.launch(&heap, 40, container_sizeless(out)))?;
    assert_eq!(heap.report()?.peak_bytes, 0);
    heap.audit_empty()
}

fn a_refused_vector_keeps_its_contents(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    all_pass(m, 40, |out| m.time(&heap, 40, vec_outgrows(out)).map(drop))?;
    let report = heap.report()?;
    assert_eq!((report.failed, report.bad_frees), (4 * 40, 0));
    heap.audit_empty()
}
