//! Extreme sizes and alignments, resizing, and bad frees.

use super::held::{checked, free_all};
use crate::{
    GIB, MIB, Machine, Result, case,
    kernels::{
        random::Sizes,
        tests::{blocks::*, raw_calls::*},
    },
    runner::Test,
};

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(one_block_of_five_gib),
        case!(an_empty_slice_succeeds_and_an_overflow_is_none),
        case!(every_alignment_is_kept),
        case!(zeroed_blocks_are_zero_and_resized_ones_keep_their_bytes),
        case!(foreign_interior_and_unissued_pointers_are_counted),
        case!(double_frees_are_counted),
    ]
}

fn one_block_of_five_gib(m: &Machine) -> Result<()> {
    let heap = m.heap(6 * GIB)?;
    let mut table = m.zeroed(1)?;
    m.launch(&heap, 1, take_aligned(table.buf(), 5 * GIB))?;
    assert_eq!(checked(m, &heap, &mut table)?.len(), 1);
    assert!(heap.report()?.live_bytes >= 5 * GIB);
    free_all(m, &heap, 1, &mut table)
}

fn an_empty_slice_succeeds_and_an_overflow_is_none(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    let mut served = m.zeroed(2)?;
    m.launch(&heap, 1, try_slices(0, served.buf()))?;
    assert_eq!(served.read()?, [1, 1]);
    // Each wraps to a small size in 32 or 64 bits, as it is, times eight, or rounded up.
    for len in [
        (1 << 32) + 1,
        (1 << 61) + 1,
        (1 << 63) - 1,
        1 << 63,
        u64::MAX,
    ] {
        m.time(&heap, 1, try_slices(len, served.buf()))?;
        assert_eq!(served.read()?, [0, 0], "{len} elements");
    }
    heap.audit_empty()
}

fn every_alignment_is_kept(m: &Machine) -> Result<()> {
    for (bytes, size) in [
        (4 * MIB, 1),
        (4 * MIB, 1200),
        (64 * MIB, 4104),
        (GIB, 70_000),
    ] {
        let heap = m.heap(bytes)?;
        let mut table = m.zeroed(260)?;
        m.launch(&heap, 260, take_aligned(table.buf(), size))?;
        for (id, held) in table.read()?.into_iter().enumerate() {
            assert_eq!(
                held.address % (1 << (id % 13)),
                0,
                "thread {id} has {held:x?}"
            );
        }
        assert_eq!(checked(m, &heap, &mut table)?.len(), 260);
        free_all(m, &heap, 256, &mut table)?;
    }
    Ok(())
}

fn zeroed_blocks_are_zero_and_resized_ones_keep_their_bytes(m: &Machine) -> Result<()> {
    let heap = m.heap(m.pick(8, 256) * MIB)?;
    let mut wrong = m.zeroed(1)?;
    // Later rounds get the memory that earlier ones filled.
    for _ in 0..3 {
        m.launch(
            &heap,
            m.pick(1000, 20_000),
            zero_then_resize(Sizes::octaves(1, 14), wrong.buf()),
        )?;
    }
    assert_eq!(wrong.read()?, [0]);
    heap.audit_empty()
}

fn foreign_interior_and_unissued_pointers_are_counted(m: &Machine) -> Result<()> {
    let (heap, other) = (m.heap(64 * MIB)?, m.heap(MIB)?);
    let mut foreign = m.zeroed(1)?;
    m.launch(&other, 1, take_aligned(foreign.buf(), 64))?;
    let mut bad_frees = 0;
    for size in [64, 1200, 200_000] {
        let mut table = m.zeroed(5)?;
        m.launch(&heap, 5, take_blocks(table.buf(), Sizes::only(size), 1))?;
        let blocks = checked(m, &heap, &mut table)?;
        let (first, last) = (blocks[0].address, blocks[4].address);
        let stride = heap.report()?.live_bytes / 5;
        let addresses = [
            foreign.read()?[0].address,
            8,
            u64::MAX,
            first + 1,
            first + 16,
            last + stride,
            first - stride,
        ];
        m.time(&heap, 7, free_addresses(m.buffer(&addresses)?.view()))?;
        bad_frees += 7;
        assert_eq!(heap.report()?.bad_frees, bad_frees, "blocks of {size}");
        assert!(heap.check().is_err());
        assert_eq!(checked(m, &heap, &mut table)?.len(), 5);
        free_all(m, &heap, 32, &mut table)?;
    }
    free_all(m, &other, 1, &mut foreign)
}

fn double_frees_are_counted(m: &Machine) -> Result<()> {
    for size in [16, 1200, 200_000] {
        let heap = m.heap(256 * MIB)?;
        let mut table = m.zeroed(1000)?;
        m.launch(&heap, 1000, take_blocks(table.buf(), Sizes::only(size), 1))?;
        // Neighbouring lanes free each block, and then a later launch frees it twice more.
        let blocks = checked(m, &heap, &mut table)?;
        let addresses = m.buffer(&Vec::from_iter(
            blocks.iter().flat_map(|held| [held.address; 2]),
        ))?;
        for bad_frees in [1000, 3000] {
            m.time(&heap, 2000, free_addresses(addresses.view()))?;
            assert_eq!(heap.report()?.bad_frees, bad_frees, "blocks of {size}");
            heap.audit_empty()?;
        }
    }
    Ok(())
}
