//! Running out, and what the heap can do afterwards.

use super::held::{checked, free_all};
use crate::{
    AnyHeap, MIB, Machine, Result, case,
    kernels::{random::Sizes, tests::blocks::*},
    runner::Test,
};

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(a_million_threads_ask_for_eight_heaps),
        case!(small_blocks_give_way_to_a_huge_one),
        case!(freed_slots_are_used_again_between_live_ones),
        case!(waste_is_bounded),
    ]
}

/// The bytes that `threads` get before each is refused. All are freed again.
fn fill(m: &Machine, heap: &AnyHeap, threads: u32, sizes: Sizes) -> Result<u64> {
    let (mut chains, mut bytes) = (m.zeroed(threads as usize)?, m.zeroed(1)?);
    // Calls in flight may hide memory from each other, so one thread has the last word.
    for threads in [threads, 1] {
        m.time(
            heap,
            threads,
            chain_until_full(chains.buf(), sizes, bytes.buf()),
        )?;
    }
    heap.audit()?;
    m.time(heap, threads, free_chains(chains.buf()))?;
    assert_eq!(heap.report()?.bad_frees, 0);
    Ok(bytes.read()?[0])
}

fn a_million_threads_ask_for_eight_heaps(m: &Machine) -> Result<()> {
    let (threads, bytes, sizes) = (1 << 20, 64 * MIB, Sizes::only(512));
    let heap = m.heap(bytes)?;
    let capacity = fill(m, &heap, 1, sizes)?;
    let mut table = m.zeroed(threads as usize)?;
    for round in 0..2 {
        let failed_before = heap.report()?.failed;
        m.time(&heap, threads, take_blocks(table.buf(), sizes, 1))?;
        let served = checked(m, &heap, &mut table)?.len() as u64;
        assert_eq!(
            served + heap.report()?.failed - failed_before,
            u64::from(threads)
        );
        assert!(
            served * 512 >= capacity / 100 * 99,
            "round {round} served {served} of {}",
            capacity / 512
        );
        free_all(m, &heap, 256, &mut table)?;
    }
    assert_eq!(fill(m, &heap, m.pick(4, 4096), sizes)?, capacity);
    heap.audit_empty()
}

fn small_blocks_give_way_to_a_huge_one(m: &Machine) -> Result<()> {
    let bytes = m.pick(8, 256) * MIB;
    let heap = m.heap(bytes)?;
    let filled = fill(m, &heap, m.pick(4, 65_536), Sizes::only(16))?;
    assert!(
        filled > bytes / 10 * 9,
        "16-byte blocks took {filled} of {bytes} bytes"
    );
    let mut table = m.zeroed(1)?;
    m.time(&heap, 1, take_aligned(table.buf(), bytes / 10 * 9))?;
    assert_eq!(
        checked(m, &heap, &mut table)?.len(),
        1,
        "{}",
        heap.report()?
    );
    free_all(m, &heap, 1, &mut table)
}

fn freed_slots_are_used_again_between_live_ones(m: &Machine) -> Result<()> {
    let (threads, heap, sizes) = (65_536, m.heap(8 * MIB)?, Sizes::only(256));
    let capacity = fill(m, &heap, 1, sizes)?;
    let mut table = m.zeroed(threads as usize)?;
    m.time(&heap, threads, take_blocks(table.buf(), sizes, 1))?;
    // Moving every 16th block to a table of its own leaves a survivor on each page.
    let mut blocks = checked(m, &heap, &mut table)?;
    let survivors: Vec<_> = blocks.iter_mut().step_by(16).map(std::mem::take).collect();
    m.time(
        &heap,
        blocks.len() as u32,
        free_mirrored(m.buffer(&blocks)?.buf()),
    )?;
    let refilled = fill(m, &heap, m.pick(4, 4096), sizes)?;
    assert_eq!(refilled + 256 * survivors.len() as u64, capacity);
    free_all(m, &heap, 256, &mut m.buffer(&survivors)?)
}

fn waste_is_bounded(m: &Machine) -> Result<()> {
    for bytes in [4 * MIB, 32 * MIB] {
        let largest = bytes as u32 / 64;
        let alone =
            [129, 1200, 4104, 9000, largest / 2 + 1, largest].map(|size| (Sizes::only(size), 80));
        let mixed = (Sizes::octaves(128, (largest / 128).ilog2()), 70);
        for (sizes, percent) in alone.into_iter().chain([mixed]) {
            let heap = m.heap(bytes)?;
            let filled = fill(m, &heap, m.pick(4, 16_384), sizes)?;
            assert!(
                filled * 100 >= bytes * percent,
                "{sizes:?} took {filled} of {bytes} bytes"
            );
            heap.audit_empty()?;
        }
    }
    Ok(())
}
