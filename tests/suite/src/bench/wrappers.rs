//! What the containers and arenas cost beside the raw calls. The value of each safe row is its time
//! over that of the row before it.

use super::{
    blocks::BLOCKS,
    cell::{Run, Workload},
    method::Round,
    row::Row,
};
use crate::{
    Grid, Result,
    kernels::{
        Buf,
        bench::{lasting, marks::Table, wrappers as kernels},
        launch::{Args, Call},
        random::Sizes,
    },
};
use anyhow::{bail, ensure};

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "box",
        rows: &["box.raw", "box.safe"],
        sizes: &[16, 256],
        measure: |run| match run.cell.size {
            16 => compare(
                run,
                run.cell.threads,
                kernels::raw_slice,
                kernels::safe_box_16,
            ),
            256 => compare(
                run,
                run.cell.threads,
                kernels::raw_slice,
                kernels::safe_box_256,
            ),
            _ => bail!("a box's size is part of its type, so --size must be 16 or 256"),
        },
        ..BLOCKS
    },
    Workload {
        name: "slice",
        rows: &["slice.raw", "slice.safe"],
        sizes: &[16, 256, 4096],
        measure: |run| {
            compare(
                run,
                run.cell.threads,
                kernels::raw_slice,
                kernels::safe_slice,
            )
        },
        ..BLOCKS
    },
    Workload {
        name: "vec",
        rows: &["vec.raw", "vec.safe"],
        sizes: &[16, 256, 4096],
        measure: |run| compare(run, run.cell.threads, kernels::raw_vec, kernels::safe_vec),
        ..BLOCKS
    },
    Workload {
        name: "arena",
        rows: &["arena.raw", "arena.safe"],
        sizes: &[16, 512],
        measure: |run| {
            compare(
                run,
                run.cell.threads,
                kernels::raw_arena,
                kernels::safe_arena,
            )
        },
        ..BLOCKS
    },
    Workload {
        name: "block-arena",
        rows: &["block-arena.heap", "block-arena.safe"],
        sizes: &[16, 48, 1024],
        measure: block_arena,
        ..BLOCKS
    },
    Workload {
        name: "handle",
        rows: &[
            "handle.make.raw",
            "handle.make.safe",
            "handle.take.raw",
            "handle.take.safe",
        ],
        sizes: &[16, 1024],
        measure: handles,
        ..BLOCKS
    },
    Workload {
        name: "launch-arena",
        rows: &["launch-arena.store", "launch-arena"],
        sizes: &[16, 64, 1024, 4096, 0],
        measure: launch_arena,
        ..BLOCKS
    },
];

type Job = for<'a> fn(
    Buf<'a, u64>,
    Buf<'a, u32>,
    u32,
) -> Call<Args<Buf<'a, u64>, Args<Buf<'a, u32>, Args<u32, ()>>>>;

fn with_ratios(mut rows: Vec<Row>) -> Vec<Row> {
    for [raw, safe] in rows.as_chunks_mut().0 {
        safe.value = safe.median_ms.zip(raw.median_ms).map(|(a, b)| a / b);
    }
    rows
}

/// Times both forms of a job, and checks that they agree.
fn compare(run: &Run<'_>, grid: impl Into<Grid> + Copy, raw: Job, safe: Job) -> Result<Vec<Row>> {
    let (machine, size) = (run.machine, run.whole_units()?);
    let threads = run.cell.threads as usize;
    let mut results = [machine.zeroed(threads)?, machine.zeroed(threads)?];
    let rows = run.measure(|Round { check, counters }| {
        let mut times = [0.0; 2];
        for ((job, results), ms) in [raw, safe].iter().zip(&mut results).zip(&mut times) {
            *ms = run.time_on(grid, job(counters, results.buf(), size))?;
        }
        ensure!(
            !check || results[0].read()? == results[1].read()?,
            "the two forms disagree, or the heap is too small"
        );
        Ok(times)
    })?;
    Ok(with_ratios(rows))
}

/// Beside the same slices from the heap. Up to 48 bytes a thread fit in shared memory.
fn block_arena(run: &Run<'_>) -> Result<Vec<Row>> {
    let block = run.machine.pick(32, 256);
    ensure!(
        run.cell.threads.is_multiple_of(block),
        "-n must be a multiple of {block}"
    );
    let grid = Grid::cooperative(run.cell.threads / block, block);
    compare(run, grid, kernels::raw_slice, kernels::safe_block_arena)
}

fn handles(run: &Run<'_>) -> Result<Vec<Row>> {
    let (threads, size) = (run.cell.threads as usize, run.whole_units()?);
    let (mut slots, mut handles) = (run.machine.zeroed(threads)?, run.machine.zeroed(threads)?);
    let rows = run.measure(|Round { counters, .. }| {
        let make_raw = run.time(lasting::pointer_make(counters, slots.buf(), size))?;
        let take_raw = run.time(lasting::pointer_take(counters, slots.buf()))?;
        let make = run.time(lasting::handle_make(counters, handles.buf(), size))?;
        let take = run.time(lasting::handle_take(counters, handles.view()))?;
        Ok([make_raw, make, take_raw, take])
    })?;
    Ok(with_ratios(rows))
}

/// Beside storing a pointer and nothing else. The arena is as large as the heap.
fn launch_arena(run: &Run<'_>) -> Result<Vec<Row>> {
    let sizes = match run.cell.size {
        0 => Sizes::MIXED,
        size => Sizes::only(size),
    };
    let threads = run.cell.threads;
    let mut arena = run.machine.arena(run.cell.heap_bytes())?;
    let mut slots = run.machine.zeroed(threads as usize)?;
    let slots = slots.buf();
    let rows = run.measure(|Round { check, counters }| {
        arena.reset()?;
        let floor = run.time(lasting::store_only(slots))?;
        let taking = run.time(lasting::arena_take(counters, slots, arena.arg(), sizes))?;
        if check {
            run.check_blocks(counters, slots, Table::one_each(threads, sizes))?;
        }
        Ok([floor, taking])
    })?;
    Ok(with_ratios(rows))
}
