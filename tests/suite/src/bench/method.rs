//! How a workload is timed and checked.

use super::{
    cell::Run,
    row::{Row, Status},
};
use crate::{
    Grid, Result,
    kernels::{
        Buf,
        bench::{
            Counters,
            marks::{Table, mark_slots},
            standard::rewind,
        },
        launch::{Arg, Call},
    },
};
use std::time::{Duration, Instant};

const WARM_ROUNDS: usize = 11;

/// What one round of a workload is given.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    /// Whether this is the last, untimed round, which must check for overlaps.
    pub check: bool,
    /// Zeroed [`Counters`].
    pub counters: Buf<'a, u64>,
}

impl Run<'_> {
    /// A kernel's milliseconds. An idle launch goes first, to keep the loading of code out of them.
    pub fn time_on<A: Arg>(&self, grid: impl Into<Grid>, call: Call<A>) -> Result<f64> {
        self.machine.time(&self.heap, 0, call)?;
        Ok(self.machine.time(&self.heap, grid, call)?.as_secs_f64() * 1e3)
    }

    /// [`Self::time_on`] the cell's threads.
    pub fn time<A: Arg>(&self, call: Call<A>) -> Result<f64> {
        self.time_on(self.cell.threads, call)
    }

    /// Marks every block in `slots` with its owner, then reads all the marks back.
    pub fn check_blocks(
        &self,
        counters: Buf<'_, u64>,
        slots: Buf<'_, u64>,
        table: Table,
    ) -> Result<()> {
        self.mark_blocks(counters, slots, table, true)?;
        self.mark_blocks(counters, slots, table, false)
    }

    /// Marks every block in `slots` with its owner, or checks the marks.
    pub fn mark_blocks(
        &self,
        counters: Buf<'_, u64>,
        slots: Buf<'_, u64>,
        table: Table,
        write: bool,
    ) -> Result<()> {
        let mut no_sizes = self.machine.zeroed(0)?;
        let call = mark_slots(counters, slots, no_sizes.buf(), table, write.into());
        self.visit_marks(call)
    }

    /// Runs a call of [`mark_slots`].
    pub fn visit_marks<A: Arg>(&self, call: Call<A>) -> Result<()> {
        self.machine
            .time(&self.heap, self.machine.pick(256, 1 << 20), call)
            .map(drop)
    }

    /// Readies the allocator for a round.
    pub fn rewind(&self) -> Result<()> {
        self.machine.time(&self.heap, 1, rewind()).map(drop)
    }

    /// A cold round, up to 11 warm ones and a checking one, as far as the time budget allows.
    /// `round` returns the milliseconds of each of the workload's rows.
    pub fn measure<const N: usize>(
        &self,
        mut round: impl FnMut(Round<'_>) -> Result<[f64; N]>,
    ) -> Result<Vec<Row>> {
        let begin = Instant::now();
        let mut worst = [0; Counters::LEN];
        let mut once = |check| -> Result<([f64; N], Duration)> {
            let start = Instant::now();
            let mut counters = self.machine.zeroed(Counters::LEN)?;
            self.rewind()?;
            let times = round(Round {
                check,
                counters: counters.buf(),
            })?;
            for (worst, count) in worst.iter_mut().zip(counters.read()?) {
                *worst = count.max(*worst);
            }
            Ok((times, start.elapsed()))
        };
        let fits = |needed: Duration| begin.elapsed() + needed < self.budget;

        let (cold, mut last) = once(false)?;
        let mut warm = Vec::new();
        // After the first warm round, time is kept back for the check.
        while warm.len() < WARM_ROUNDS && fits(if warm.is_empty() { last } else { last * 2 }) {
            let (times, took) = once(false)?;
            warm.push(times);
            last = took;
        }
        let checked = fits(last);
        if checked {
            once(true)?;
        }

        let failed = worst[Counters::FAILED];
        let status = Status::fault(&worst).unwrap_or(match (failed, checked) {
            (1.., _) => Status::Nulls,
            (0, true) => Status::Ok,
            (0, false) => Status::Unchecked,
        });
        let row = |kernel: usize| Row {
            cold_ms: Some(cold[kernel]),
            median_ms: median(warm.iter().map(|times| times[kernel]).collect()),
            failed: Some(failed),
            status,
            rounds: warm.len(),
            ..Row::of(self.cell, kernel)
        };
        Ok((0..N).map(row).collect())
    }
}

pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

/// The result of `work`, and its wall-clock milliseconds.
pub(super) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64() * 1e3))
}
