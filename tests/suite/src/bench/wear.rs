//! Allocating in a heap that is worn: full of scattered survivors, nearly full, or aged.

use super::{
    blocks::BLOCKS,
    cell::{Cell, Run, Workload},
    method::median,
    row::{Row, Status},
    standard::{drawn, sizes_for},
};
use crate::{
    MIB, Machine, Result, case,
    kernels::bench::{
        Counters,
        marks::Table,
        standard::{free_own, mixed},
        wear::{age, thin_out},
    },
    runner::Test,
};
use anyhow::{Context, ensure};
use std::time::Duration;

const ROUNDS: u32 = 1000;
/// The mean size of a list.
const LIST_BYTES: u64 = 613;

/// The lists that take 70% of a heap.
const fn lists_for(heap_mib: u32) -> u32 {
    (heap_mib as u64 * MIB * 7 / 10 / LIST_BYTES) as u32
}

pub(super) const SURVIVORS: Workload = Workload {
    name: "survivors",
    rows: &["survivors.alloc", "survivors.free"],
    threads: &[1 << 20],
    sizes: &[256, 1024],
    has_second_size: true,
    heap_mib: 4096,
    measure: |run| among_survivors(run, 5, 1),
    ..BLOCKS
};

pub(super) const FULL: Workload = Workload {
    name: "full",
    rows: &["full.alloc", "full.free"],
    threads: &[32768],
    measure: |run| among_survivors(run, 99, 1),
    ..SURVIVORS
};

pub(super) const PACKED: Workload = Workload {
    name: "packed",
    rows: &["packed.alloc", "packed.free"],
    measure: |run| among_survivors(run, 99, 256),
    ..FULL
};

pub(super) const AGEING: Workload = Workload {
    name: "ageing",
    rows: &["ageing.round10", "ageing.round1000"],
    threads: &[lists_for(256)],
    sizes: &[],
    heap_mib: 256,
    measure: ageing,
    ..BLOCKS
};

/// Fills the heap with blocks of the cell's size, frees all but `percent` of them in runs of `together`,
/// and times those that are allocated then. Each row's value is its time over that in the empty heap.
fn among_survivors(run: &Run<'_>, percent: u32, together: u32) -> Result<Vec<Row>> {
    let timed = || drawn(run, sizes_for(run.cell.then).0);
    let when_empty = timed()?;
    let (sizes, mean) = sizes_for(run.cell.size);
    let most = u32::try_from(run.cell.heap_bytes() / u64::from(mean.max(16)))
        .context("that is too many blocks to keep track of: lower --heap-mib or raise --size")?;
    let mut survivors = run.machine.zeroed(most as usize)?;
    let mut counters = run.machine.zeroed(Counters::LEN)?;
    let (survivors, table) = (survivors.buf(), Table::one_each(most, sizes));
    run.time_on(most, mixed(counters.buf(), survivors, sizes))?;
    run.time_on(most, thin_out(survivors, percent, together))?;

    run.mark_blocks(counters.buf(), survivors, table, true)?;
    let mut rows = timed()?;
    run.mark_blocks(counters.buf(), survivors, table, false)?;
    run.time_on(most, free_own(survivors))?;

    let fault = Status::fault(&counters.read()?);
    for (row, empty) in rows.iter_mut().zip(when_empty) {
        row.status = fault.unwrap_or(row.status);
        row.value = row.median_ms.zip(empty.median_ms).map(|(a, b)| a / b);
    }
    Ok(rows)
}

/// Each row has its round's time as the cold one, and the median of the five up to it. The values
/// are the share of the heap that is live, and the second median over the first.
fn ageing(run: &Run<'_>) -> Result<Vec<Row>> {
    let threads = run.cell.threads as usize;
    let (mut slots, mut sized) = (run.machine.zeroed(threads)?, run.machine.zeroed(threads)?);
    let mut counters = run.machine.zeroed(Counters::LEN)?;
    let rounds = run.machine.repeats(14, ROUNDS);
    let times = (0..=rounds)
        .map(|round| run.time(age(counters.buf(), slots.buf(), sized.buf(), round)))
        .collect::<Result<Vec<_>>>()?;
    run.time(free_own(slots.buf()))?;

    let counters = counters.read()?;
    let failed = counters[Counters::FAILED];
    let served = if failed == 0 {
        Status::Ok
    } else {
        Status::Nulls
    };
    let row = |index, round: usize| Row {
        cold_ms: Some(times[round]),
        median_ms: median(times[round - 4..=round].to_vec()),
        failed: Some(failed),
        status: Status::fault(&counters).unwrap_or(served),
        rounds: 5,
        ..Row::of(run.cell, index)
    };
    let (mut young, mut old) = (row(0, 10), row(1, rounds as usize));
    let live: u64 = sized.read()?.into_iter().map(u64::from).sum();
    young.value = Some(live as f64 / run.cell.heap_bytes() as f64);
    old.value = old.median_ms.zip(young.median_ms).map(|(a, b)| a / b);
    Ok(vec![young, old])
}

pub(super) fn tests() -> [Test; 2] {
    [
        case!(a_heap_at_70_percent_never_refuses),
        case!(the_last_percent_is_served),
    ]
}

fn clean_rows(machine: &Machine, cell: &Cell) -> Result<Vec<Row>> {
    let run = Run::new(machine, cell, cell.heap_bytes(), Duration::MAX)?;
    let rows = run.rows()?;
    for row in &rows {
        ensure!(row.status == Status::Ok, "{row}\n{}", run.heap.report()?);
    }
    run.heap.audit_empty()?;
    Ok(rows)
}

fn a_heap_at_70_percent_never_refuses(machine: &Machine) -> Result<()> {
    for &heap_mib in machine.pick(&[8][..], machine.repeats(&[8][..], &[8, 64, 256])) {
        let cell = Cell::new(&AGEING, lists_for(heap_mib), 0, heap_mib);
        let live = clean_rows(machine, &cell)?[0].value;
        ensure!(live > Some(0.67), "only {live:?} of the heap was live");
    }
    Ok(())
}

fn the_last_percent_is_served(machine: &Machine) -> Result<()> {
    let heap_mib = machine.pick(32, 512);
    for size in [256, 1200] {
        let most_of_one_percent = (u64::from(heap_mib) * MIB / u64::from(size) / 140) as u32;
        clean_rows(
            machine,
            &Cell::new(&FULL, most_of_one_percent, size, heap_mib),
        )?;
    }
    Ok(())
}
