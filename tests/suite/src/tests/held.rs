//! The host's checks on a table of blocks.

use crate::{AnyHeap, Buffer, Grid, Machine, Result, kernels::tests::blocks::*};

/// The table's blocks, by address. They must be aligned, apart, intact and all that is live.
pub(super) fn checked(m: &Machine, heap: &AnyHeap, table: &mut Buffer<Held>) -> Result<Vec<Held>> {
    let mut blocks = table.read()?;
    let threads = blocks.len() as u32;
    blocks.retain(|held| held.address != 0);
    blocks.sort_by_key(|held| held.address);
    for held in &blocks {
        assert_eq!(held.address % 16, 0, "{held:x?} is misaligned");
    }
    for pair in blocks.windows(2) {
        assert!(
            pair[0].address + pair[0].size <= pair[1].address,
            "{pair:x?} overlap"
        );
    }
    let mut damaged = m.zeroed(1)?;
    m.time(heap, threads, count_damaged(table.buf(), damaged.buf()))?;
    assert_eq!(damaged.read()?, [0], "some blocks lost their marks");
    let report = heap.report()?;
    assert_eq!(report.live_blocks, blocks.len() as u64, "{report}");
    heap.audit()?;
    Ok(blocks)
}

/// Frees the table's blocks from other threads than took them, which must leave the heap empty.
pub(super) fn free_all(
    m: &Machine,
    heap: &AnyHeap,
    block: u32,
    table: &mut Buffer<Held>,
) -> Result<()> {
    let (table, bad_frees) = (table.buf(), heap.report()?.bad_frees);
    m.time(
        heap,
        Grid::new(table.len() as u32, block),
        free_mirrored(table),
    )?;
    assert_eq!(heap.report()?.bad_frees, bad_frees);
    heap.audit_empty()
}
