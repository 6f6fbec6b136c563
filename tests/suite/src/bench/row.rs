//! One line of the CSV.

use super::cell::Cell;
use crate::{Result, kernels::bench::Counters};
use std::{
    fmt,
    io::{self, Write},
};

pub(super) const HEADER: &str =
    "allocator,workload,parameters,cold_ms,median_ms,failed,status,rounds,value";

/// How a cell ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Status {
    #[default]
    Ok,
    Nulls,
    Overlap,
    Misaligned,
    /// No time was left for the overlap check.
    Unchecked,
    /// A fill ran out of slots before the heap ran out.
    LowerBound,
    Crash,
    /// The process was stopped after this many seconds.
    Timeout(u64),
}

impl Status {
    /// The wrong result that the kernels' counters show, if any.
    pub fn fault(counters: &[u64]) -> Option<Self> {
        [
            (Counters::CORRUPT, Self::Overlap),
            (Counters::MISALIGNED, Self::Misaligned),
        ]
        .into_iter()
        .find_map(|(counter, status)| (counters[counter] > 0).then_some(status))
    }

    pub fn is_wrong(self) -> bool {
        matches!(self, Self::Overlap | Self::Misaligned)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LowerBound => f.write_str("lower-bound"),
            Self::Timeout(seconds) => write!(f, "timeout-{seconds}s"),
            one_word => f.write_str(&format!("{one_word:?}").to_lowercase()),
        }
    }
}

/// Every column but the allocator.
#[derive(Default)]
pub(super) struct Row {
    pub workload: &'static str,
    pub parameters: String,
    pub cold_ms: Option<f64>,
    pub median_ms: Option<f64>,
    pub failed: Option<u64>,
    pub status: Status,
    pub rounds: usize,
    pub value: Option<f64>,
}

impl Row {
    /// The cell's row of that index, with no figures yet.
    pub fn of(cell: &Cell, index: usize) -> Self {
        let workload = cell.workload.rows[index];
        Self {
            workload,
            parameters: cell.parameters(workload),
            ..Self::default()
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            workload,
            parameters,
            status,
            rounds,
            ..
        } = self;
        let [cold, median, value] = [self.cold_ms, self.median_ms, self.value].map(|figure| {
            figure
                .map(|figure| format!("{figure:.4}"))
                .unwrap_or_default()
        });
        let failed = self
            .failed
            .map(|count| count.to_string())
            .unwrap_or_default();
        write!(
            f,
            "{workload},{parameters},{cold},{median},{failed},{status},{rounds},{value}"
        )
    }
}

pub(super) fn print(allocator: &str, rows: &[Row]) -> Result<()> {
    for row in rows {
        writeln!(io::stdout(), "{allocator},{row}")?;
    }
    Ok(())
}
