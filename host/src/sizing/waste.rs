//! What a heap needs beyond its blocks. The margins are measured, not proven: the property test in
//! `tests/sizing.rs` holds them to the allocator.

use std::collections::BTreeMap;
use warpheap::raw::Shape;

/// Whole blocks of one size that may be live at once. In floating point nothing overflows, and the
/// margins dwarf the rounding.
pub(super) struct Demand {
    pub block: u64,
    pub count: f64,
    pub kept: bool,
}

impl Demand {
    fn bytes(&self) -> f64 {
        self.block as f64 * self.count
    }
}

fn total<'d>(demands: impl IntoIterator<Item = &'d Demand>) -> f64 {
    demands.into_iter().map(Demand::bytes).sum()
}

/// The bytes of pages in which all these fit.
pub(super) fn with_waste(demands: &[Demand], shape: Shape) -> f64 {
    let blocks = total(demands);
    // Slabs that come and go spread out, and leave gaps between them.
    let share = if demands.iter().all(|demand| demand.kept) {
        0.2
    } else {
        0.245
    };
    let in_slabs = (blocks * share).max(blocks / 12.0 + open_slabs(demands, shape));
    blocks + in_slabs + between_runs(demands, shape)
}

/// Each shard may be left with a slab of each class that it has hardly used.
fn open_slabs(demands: &[Demand], shape: Shape) -> f64 {
    let largest = shape.largest_slot();
    let mut slots = BTreeMap::<u64, f64>::new();
    for demand in demands
        .iter()
        .filter(|demand| demand.block <= largest.into())
    {
        *slots.entry(demand.block).or_default() += demand.count;
    }
    let slabs = slots.values().map(|count| count.min(shape.shards().into()));
    slabs.sum::<f64>() * 2.0 * f64::from(largest)
}

/// The gaps that are too short for a block of whole pages. Without frees there are none.
fn between_runs(demands: &[Demand], shape: Shape) -> f64 {
    let runs = || {
        demands
            .iter()
            .filter(|demand| demand.block > shape.largest_slot().into())
    };
    let freed = total(runs().filter(|run| !run.kept));
    if freed == 0.0 {
        return 0.0;
    }
    // Runs that land at random leave a quarter of the space unused.
    let longest = runs().map(|run| run.block).max().unwrap_or(0);
    let scattered = 0.26 * total(runs()) + longest as f64;
    // Each smaller thing that lands in a freed run's gap may spoil all of it: for good, if it is kept.
    let spoilt = |kept: bool| {
        let smaller = demands
            .iter()
            .filter(|other| other.kept == kept && other.block < longest);
        let things = smaller.map(|other| {
            other
                .count
                .min(1.0 + other.bytes() / f64::from(shape.page_bytes()))
        });
        (things.sum::<f64>() * longest as f64).min(freed * if kept { 1.75 } else { 0.3 })
    };
    scattered + spoilt(true) + spoilt(false)
}
