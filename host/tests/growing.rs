//! Attempts that grow the heap until they fit.

use std::alloc::Layout;
use warpheap::SliceHandle;
use warpheap_host::{CpuHeap, Error, HostHeap, Result};

const MIB: u64 = 1 << 20;

/// A heap with older lists, each filled with its number.
fn with_lists() -> (CpuHeap, Vec<SliceHandle<u32>>) {
    let cpu = CpuHeap::new(MIB).unwrap();
    let list = |id| cpu.heap().slice(200, id).unwrap().into_handle();
    let lists = (0..500).map(list).collect();
    (cpu, lists)
}

/// Frees each older list for one 40 times as long, whose memory soon covers the others'.
fn lengthen(cpu: &CpuHeap, lists: &[SliceHandle<u32>]) -> Vec<SliceHandle<u32>> {
    // SAFETY: the lists are allocated, since an attempt that freed them was undone.
    let firsts = lists
        .iter()
        .map(|list| unsafe { list.into_box(cpu.heap()) }.unwrap()[0]);
    let longer = Vec::from_iter(firsts)
        .into_iter()
        .filter_map(|id| cpu.heap().slice(8000, id));
    longer.map(|list| list.into_handle()).collect()
}

fn assert_only(cpu: &CpuHeap, lists: &[SliceHandle<u32>], len: usize) {
    for (id, list) in (0..).zip(lists) {
        // SAFETY: the lists are allocated, and nothing writes to them.
        let values = unsafe { list.get(cpu.heap()) }.unwrap();
        assert!(values == vec![id; len], "list {id}");
    }
    let report = cpu.report();
    assert_eq!(
        (report.live_blocks, report.failed, lists.len()),
        (500, 0, 500)
    );
    cpu.audit().unwrap();
}

#[test]
fn failed_attempts_leave_no_trace() {
    for checks_itself in [false, true] {
        let ((mut cpu, old), mut attempts) = (with_lists(), 0);
        let new = cpu.run_growing(1024 * MIB, |cpu| {
            attempts += 1;
            let new = lengthen(cpu, &old);
            if checks_itself {
                cpu.check().map(|()| new)
            } else {
                Ok(new)
            }
        });
        assert_only(&cpu, &new.unwrap(), 8000);
        assert!((2..=3).contains(&attempts) && cpu.bytes() < 48 * MIB);
    }
}

#[test]
fn at_the_cap_the_last_attempt_is_undone_and_explained() {
    let (mut cpu, old) = with_lists();
    let outcome: Result<_> = cpu.run_growing(5 * MIB, |cpu| Ok(lengthen(cpu, &old)));
    let Err(Error::Faults(faults)) = outcome else {
        panic!("{outcome:?}")
    };
    assert!(faults.suggested_bytes > Some(16 * MIB), "{faults}");
    assert_eq!(cpu.bytes(), 5 * MIB);
    assert_only(&cpu, &old, 200);

    let hushed = cpu.run_growing(5 * MIB, |cpu| {
        lengthen(cpu, &old);
        cpu.check_expecting_none()
    });
    assert!(matches!(hushed, Err(Error::Undone { .. })), "{hushed:?}");
    assert_only(&cpu, &old, 200);
}

#[test]
fn what_growth_cannot_cure_is_not_retried() {
    let over_aligned =
        |cpu: &CpuHeap| _ = cpu.heap().alloc(Layout::from_size_align(16, 8192).unwrap());
    let misuse = |cpu: &CpuHeap| {
        // SAFETY: no block starts there.
        unsafe { cpu.heap().free(std::ptr::NonNull::dangling()) };
        assert!(cpu.heap().slice_uninit::<u8>(2 << 20).is_none());
    };
    for (attempt, phrase) in [
        (&over_aligned as &dyn Fn(&CpuHeap), "alignment"),
        (&misuse, "1 bad free"),
    ] {
        let (mut cpu, old) = with_lists();
        let outcome: Result<()> = cpu.run_growing(64 * MIB, |cpu| {
            attempt(cpu);
            Ok(())
        });
        assert!(outcome.unwrap_err().to_string().contains(phrase));
        assert_eq!(cpu.bytes(), MIB);
        assert_only(&cpu, &old, 200);
    }
}

#[test]
fn an_earlier_fault_is_told_first() {
    let mut cpu = CpuHeap::new(MIB).unwrap();
    assert!(cpu.heap().slice_uninit::<u8>(2 << 20).is_none());
    let outcome: Result<()> = cpu.run_growing(64 * MIB, |_| panic!("it must not run"));
    assert!(matches!(outcome, Err(Error::Faults(_))));
}

#[test]
fn the_limit_in_a_refusal_can_be_reached() {
    let (mut cpu, old) = with_lists();
    let mut bytes = u64::MAX;
    // First the limit of its pages, then that of its addresses.
    for _ in 0..2 {
        if let Err(Error::TooLarge { most, .. }) = cpu.grow(bytes) {
            bytes = most;
        }
    }
    cpu.grow(bytes).unwrap();
    assert!(cpu.bytes() > 15 << 30);
    assert_only(&cpu, &old, 200);
}
