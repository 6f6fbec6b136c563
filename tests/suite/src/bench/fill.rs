//! How much of a heap can be used: allocate until every thread has been refused.

use super::{
    cell::Run,
    method::Round,
    row::{Row, Status},
    standard::sizes_for,
};
use crate::{
    Result,
    kernels::{
        bench::{Counters, marks::Table, standard as kernels},
        random::Sizes,
    },
};
use anyhow::Context;

const LAUNCHES: u32 = 64;

pub(super) fn fill_and_refill(run: &Run<'_>) -> Result<Vec<Row>> {
    Ok(vec![
        fill(run, 0, run.cell.size)?,
        fill(run, 1, run.cell.then)?,
    ])
}

/// What a failure costs: the threads ask for more than the heap holds, and then all ask again.
pub(super) fn refuse(run: &Run<'_>) -> Result<Vec<Row>> {
    let (threads, size) = (run.cell.threads, run.cell.size);
    let mut first = run.machine.zeroed(threads as usize)?;
    let mut second = run.machine.zeroed(threads as usize)?;
    let tables = [first.buf(), second.buf()];
    let mut rows = run.measure(|Round { check, counters }| {
        let [filling, full] = tables.map(|slots| run.time(kernels::fixed(counters, slots, size)));
        for slots in tables {
            if check {
                let table = Table {
                    count: threads,
                    threads,
                    sizes: Sizes::only(size),
                };
                run.check_blocks(counters, slots, table)?;
            }
            run.time(kernels::free_own(slots))?;
        }
        Ok([filling?, full?])
    })?;
    for row in rows.iter_mut().filter(|row| row.status == Status::Nulls) {
        row.status = Status::Ok;
    }
    Ok(rows)
}

fn fill(run: &Run<'_>, row: usize, size: u32) -> Result<Row> {
    let (threads, heap_bytes) = (run.cell.threads, run.cell.heap_bytes());
    let (sizes, mean) = sizes_for(size);
    let expected_steps = heap_bytes / u64::from(mean) / u64::from(threads);
    let slot_count = u32::try_from((expected_steps * 5 / 4 + 2) * u64::from(threads))
        .context("that is too many blocks to keep track of: lower --heap-mib or raise --size")?;
    let (most_steps, wave) = (slot_count / threads, expected_steps as u32 / LAUNCHES + 1);
    let mut slots = run.machine.zeroed(slot_count as usize)?;
    let mut counters = run.machine.zeroed(Counters::LEN)?;
    let slots = slots.buf();

    run.rewind()?;
    let (mut step, mut ms, mut failed) = (0, 0.0, 0);
    while step < most_steps && failed < u64::from(threads) {
        let to = most_steps.min(step + wave);
        ms += run.time(kernels::fill(counters.buf(), slots, sizes, step, to))?;
        (step, failed) = (to, counters.read()?[Counters::FAILED]);
    }
    let count = step * threads;
    let table = Table {
        count,
        threads,
        sizes,
    };
    run.check_blocks(counters.buf(), slots, table)?;
    run.time_on(count, kernels::free_own(slots))?;

    let counters = counters.read()?;
    let ended = if failed < u64::from(threads) {
        Status::LowerBound
    } else {
        Status::Ok
    };
    Ok(Row {
        cold_ms: Some(ms),
        failed: Some(failed),
        status: Status::fault(&counters).unwrap_or(ended),
        value: Some(counters[Counters::BYTES] as f64 / heap_bytes as f64),
        ..Row::of(run.cell, row)
    })
}
