//! The host's side of the standard workloads.

use super::{cell::Run, method::Round, row::Row};
use crate::{
    MIB, Result,
    kernels::{
        Buf,
        bench::{
            marks::{Table, mark_slots},
            standard as kernels,
        },
        random::Sizes,
    },
};
use anyhow::ensure;

pub(super) fn init(run: &Run<'_>) -> Result<Vec<Row>> {
    let (time, bytes) = run.setup;
    Ok(vec![Row {
        cold_ms: Some(time.as_secs_f64() * 1e3),
        failed: Some(0),
        value: Some((bytes / MIB) as f64),
        ..Row::of(run.cell, 0)
    }])
}

/// One kernel leaves a block of `sizes` in each thread's slot, and another frees it.
pub(super) fn allocate_then_free(
    run: &Run<'_>,
    sizes: Sizes,
    allocate: impl Fn(Buf<'_, u64>, Buf<'_, u64>) -> Result<f64>,
) -> Result<Vec<Row>> {
    let threads = run.cell.threads;
    let mut slots = run.machine.zeroed(threads as usize)?;
    let slots = slots.buf();
    run.measure(|Round { check, counters }| {
        let allocating = allocate(counters, slots)?;
        if check {
            run.check_blocks(counters, slots, Table::one_each(threads, sizes))?;
        }
        Ok([allocating, run.time(kernels::free_own(slots))?])
    })
}

pub(super) fn fixed(run: &Run<'_>) -> Result<Vec<Row>> {
    let size = run.cell.size;
    allocate_then_free(run, Sizes::only(size), |counters, slots| {
        run.time(kernels::fixed(counters, slots, size))
    })
}

/// What `--size` stands for, and its mean.
pub(super) fn sizes_for(size: u32) -> (Sizes, u32) {
    match size {
        0 => (Sizes::MIXED, 765),
        _ => (Sizes::only(size), size),
    }
}

pub(super) fn drawn(run: &Run<'_>, sizes: Sizes) -> Result<Vec<Row>> {
    allocate_then_free(run, sizes, |counters, slots| {
        run.time(kernels::mixed(counters, slots, sizes))
    })
}

pub(super) fn mixed(run: &Run<'_>) -> Result<Vec<Row>> {
    drawn(run, Sizes::MIXED)
}

pub(super) fn large(run: &Run<'_>) -> Result<Vec<Row>> {
    drawn(run, Sizes::octaves(64 << 10, 7))
}

pub(super) fn churn(run: &Run<'_>) -> Result<Vec<Row>> {
    run.measure(|Round { check, counters }| {
        let kernel = if check {
            kernels::churn_checked
        } else {
            kernels::churn
        };
        Ok([run.time(kernel(counters, Sizes::octaves(16, 6)))?])
    })
}

pub(super) fn scratch(run: &Run<'_>) -> Result<Vec<Row>> {
    ensure!(
        run.cell.size >= 8,
        "it writes two words, so --size must be 8 or more"
    );
    run.measure(|Round { check, counters }| {
        let kernel = if check {
            kernels::scratch_checked
        } else {
            kernels::scratch
        };
        Ok([run.time(kernel(counters, run.cell.size))?])
    })
}

pub(super) fn single(run: &Run<'_>) -> Result<Vec<Row>> {
    ensure!(
        run.cell.size >= 4,
        "it writes a word, so --size must be 4 or more"
    );
    run.measure(|round| Ok([run.time(kernels::single(round.counters, run.cell.size))?]))
}

pub(super) fn grow(run: &Run<'_>) -> Result<Vec<Row>> {
    let threads = run.cell.threads;
    ensure!(
        threads.count_ones() == 1,
        "threads free each other's arrays, so -n must be a power of two"
    );
    let mut slots = run.machine.zeroed(threads as usize)?;
    let mut sized = run.machine.zeroed(threads as usize)?;
    let (slots, sized) = (slots.buf(), sized.buf());
    run.measure(|Round { check, counters }| {
        let growing = run.time(kernels::grow(counters, slots, sized, 16))?;
        if check {
            let table = Table::one_each(threads, Sizes::only(0));
            run.visit_marks(mark_slots(counters, slots, sized, table, 0))?;
        }
        Ok([growing, run.time(kernels::free_other(slots))?])
    })
}
