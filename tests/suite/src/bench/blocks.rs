//! Workloads in which each thread ends up with one block, whose size can be anything.

use super::{
    cell::{Run, Workload},
    method::Round,
    row::Row,
};
use crate::{
    Result,
    kernels::{
        Buf,
        bench::{
            standard::{fixed, free_own},
            sweep as kernels,
        },
    },
};
use anyhow::{Context, ensure};

/// What these workloads have in common.
pub(super) const BLOCKS: Workload = Workload {
    name: "blocks",
    rows: &["blocks.alloc", "blocks.free"],
    standard: false,
    threads: &[1 << 20],
    sizes: &[1, 1001],
    has_second_size: false,
    heap_mib: 16384,
    measure: blocks,
};

pub(super) const SPARSE: Workload = Workload {
    name: "sparse",
    rows: &["sparse.alloc", "sparse.free"],
    threads: &[32768],
    sizes: &[16, 1024, 70_001],
    measure: sparse,
    ..BLOCKS
};

pub(super) const ALIGNED: Workload = Workload {
    name: "aligned",
    rows: &["aligned.alloc", "aligned.free"],
    sizes: &[32, 512, 4096],
    measure: aligned,
    ..BLOCKS
};

pub(super) const REALLOC: Workload = Workload {
    name: "realloc",
    rows: &["realloc", "realloc.free"],
    threads: &[1 << 18],
    sizes: &[64, 512, 4096],
    measure: realloc,
    ..BLOCKS
};

pub(super) const USE: Workload = Workload {
    name: "use",
    rows: &["use.blocks", "use.array"],
    sizes: &[16, 64, 256],
    measure: use_blocks,
    ..BLOCKS
};

impl Run<'_> {
    /// The cell's size, for a workload that writes 16 bytes at a time.
    pub fn whole_units(&self) -> Result<u32> {
        let size = self.cell.size;
        ensure!(
            size != 0 && size.is_multiple_of(16),
            "--size must be a multiple of 16"
        );
        Ok(size)
    }

    /// Stamps the block in every slot, or checks the stamps.
    fn visit_stamps(
        &self,
        counters: Buf<'_, u64>,
        slots: Buf<'_, u64>,
        align: u32,
        write: bool,
    ) -> Result<()> {
        ensure!(self.cell.size != 0, "--size must be 1 or more");
        let call = kernels::stamp_slots(counters, slots, self.cell.size, align, write.into());
        self.machine
            .time(&self.heap, slots.len() as u32, call)
            .map(drop)
    }

    /// Times `fill`, which leaves a block in each slot, and `empty`, which frees them.
    pub fn fill_and_empty(
        &self,
        align: u32,
        mut fill: impl FnMut(Buf<'_, u64>, Buf<'_, u64>) -> Result<f64>,
        empty: impl Fn(Buf<'_, u64>) -> Result<f64>,
    ) -> Result<Vec<Row>> {
        let mut slots = self.machine.zeroed(self.cell.threads as usize)?;
        let slots = slots.buf();
        self.measure(|Round { check, counters }| {
            let filling = fill(counters, slots)?;
            if check {
                self.visit_stamps(counters, slots, align, true)?;
                self.visit_stamps(counters, slots, align, false)?;
            }
            Ok([filling, empty(slots)?])
        })
    }
}

/// Each thread allocates the cell's size, and frees it in a second kernel.
fn blocks(run: &Run<'_>) -> Result<Vec<Row>> {
    run.fill_and_empty(
        16,
        |counters, slots| run.time(fixed(counters, slots, run.cell.size)),
        |slots| run.time(free_own(slots)),
    )
}

/// The cell's threads are those that work, each alone in its warp.
fn sparse(run: &Run<'_>) -> Result<Vec<Row>> {
    let launched = run.cell.threads.checked_mul(32);
    let launched = launched.context("each thread takes a warp, so -n must be below 2^27")?;
    run.fill_and_empty(
        16,
        |counters, slots| {
            let call = kernels::sparse_alloc(counters, slots, run.cell.size);
            run.time_on(launched, call)
        },
        |slots| run.time_on(launched, kernels::sparse_free(slots)),
    )
}

fn aligned(run: &Run<'_>) -> Result<Vec<Row>> {
    let size = run.cell.size;
    ensure!(
        size.count_ones() == 1,
        "the size is also the alignment, so --size must be a power of two"
    );
    run.fill_and_empty(
        size,
        |counters, slots| run.time(kernels::aligned(counters, slots, size)),
        |slots| run.time(free_own(slots)),
    )
}

fn realloc(run: &Run<'_>) -> Result<Vec<Row>> {
    run.fill_and_empty(
        16,
        |counters, slots| run.time(kernels::resize(counters, slots, run.cell.size)),
        |slots| run.time(free_own(slots)),
    )
}

/// One kernel on allocated blocks and on a plain array. The first row's value is the share of
/// neighbouring lanes whose blocks adjoin.
fn use_blocks(run: &Run<'_>) -> Result<Vec<Row>> {
    let (machine, threads, size) = (run.machine, run.cell.threads, run.whole_units()?);
    ensure!(
        threads > 1,
        "it compares neighbours, so -n must be 2 or more"
    );
    let mut array = machine.zeroed(threads as usize * size as usize / 16)?;
    let mut array_slots = machine.zeroed(threads as usize)?;
    let mut slots = machine.zeroed(threads as usize)?;
    let mut neighbours = machine.zeroed(1)?;
    let (slots, array_slots) = (slots.buf(), array_slots.buf());
    run.time(kernels::slice_array(array_slots, array.buf(), size))?;

    let mut rows = run.measure(|Round { check, counters }| {
        run.time(fixed(counters, slots, size))?;
        run.visit_stamps(counters, slots, 16, true)?;
        run.visit_stamps(counters, slots, 16, false)?;
        if check {
            run.time(kernels::count_neighbours(slots, size, neighbours.buf()))?;
        }
        let on_blocks = run.time(kernels::use_blocks(slots, size))?;
        run.time(free_own(slots))?;
        Ok([on_blocks, run.time(kernels::use_blocks(array_slots, size))?])
    })?;
    let pairs = threads - threads.div_ceil(32);
    rows[0].value = Some(f64::from(neighbours.read()?[0]) / f64::from(pairs));
    Ok(rows)
}
