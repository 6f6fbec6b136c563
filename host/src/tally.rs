//! Turning a heap's fault counters into errors, so that each fault is told once.

use crate::bytes::MIB;
use crate::managed::Managed;
use crate::memory::Memory;
use crate::{Faults, Result};
use std::sync::{MutexGuard, PoisonError};
use warpheap::raw::{self, Geometry, MAX_BYTES, Words, layout};
use warpheap::{beacon, debug};

/// What earlier checks saw. The heap's counters only rise, so a fault cannot slip between a check's
/// reading them and its clearing them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// The counters at the last check, with the range of sizes over all checks.
    pub seen: raw::Faults,
    /// The debug checks' counters at the last check.
    pub overruns: u64,
    pub writes_after_free: u64,
    /// The largest size that a check has suggested.
    pub suggested_bytes: u64,
    /// Whether the launches since the last check handle `None`, if there were any.
    pub expects_none: Option<bool>,
}

impl Tally {
    /// Takes the counters in `header` as told.
    pub fn catch_up(&mut self, header: &[u64]) {
        self.seen = self.with_earlier_sizes(raw::Faults::read(header));
        self.overruns = header.load(debug::OVERRUNS);
        self.writes_after_free = header.load(debug::WRITES_AFTER_FREE);
    }

    /// The bad frees, overruns and writes after free that have been told.
    pub fn misuses(&self) -> [u64; 3] {
        [self.seen.bad_frees, self.overruns, self.writes_after_free]
    }

    /// The counters `now`, with the sizes that earlier checks cleared.
    pub fn with_earlier_sizes(&self, now: raw::Faults) -> raw::Faults {
        let smallest = match (
            self.seen.failed(),
            now.failed() - self.seen.failed().min(now.failed()),
        ) {
            (0, _) => now.smallest,
            (_, 0) => self.seen.smallest,
            _ => now.smallest.min(self.seen.smallest),
        };
        raw::Faults {
            smallest,
            largest: now.largest.max(self.seen.largest),
            ..now
        }
    }
}

/// A heap size that holds blocks of `bytes` in all, with room for metadata and waste.
pub(crate) fn size_to_hold(bytes: u64) -> u64 {
    let bytes = bytes.min(MAX_BYTES);
    (bytes + bytes / 5 + MIB / 2)
        .next_multiple_of(MIB)
        .min(MAX_BYTES)
}

/// The size that a kernel asked for, given the one that the core saw.
pub(crate) fn unpadded(header: &[u64], size: u64) -> u64 {
    match header.load(debug::AREA) {
        0 => size,
        _ => size.saturating_sub(debug::PADDING),
    }
}

/// The words that say what has been noted since the last check, and are zeroed by the next.
pub(crate) fn note_words() -> impl Iterator<Item = raw::Word> {
    raw::Faults::size_words()
        .chain([beacon::TURN])
        .chain(debug::LOG_STATE)
}

pub(crate) fn peak_bytes(header: &[u64], geometry: Geometry) -> u64 {
    geometry.shape.offset(raw::peak_pages(header, geometry))
}

impl<M: Memory> Managed<M> {
    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn header(&self) -> Result<Vec<u64>> {
        self.memory.words(layout::FIXED_WORDS)
    }

    /// Waits for all launches and settles their faults.
    pub(crate) fn check(&self, expects_none: bool) -> Result<()> {
        let mut tally = self.tally();
        self.wait()?;
        let expects_none = tally.expects_none.take() == Some(true) || expects_none;
        self.settle(&mut tally, &self.header()?, expects_none)
    }

    /// Returns the faults that are new in `header`, and remembers them as told.
    pub(crate) fn settle(
        &self,
        tally: &mut Tally,
        header: &[u64],
        expects_none: bool,
    ) -> Result<()> {
        let mut faults = self.new_faults(tally, header);
        if faults.failed == 0 && faults.misuses() == 0 {
            return Ok(());
        }
        faults.incidents = self.incidents();
        tally.suggested_bytes = self.suggested_bytes(tally, header);
        tally.catch_up(header);
        self.clear_beacon();
        let stale = note_words().filter(|&word| header.load(word) != 0);
        self.memory
            .set_words(&stale.map(|word| (word, 0)).collect::<Vec<_>>())?;
        if expects_none {
            faults = faults.without_failures();
        }
        faults.into_result()
    }

    /// The largest size that any failure has called for, told or not, or 0.
    pub(crate) fn suggested_bytes(&self, tally: &Tally, header: &[u64]) -> u64 {
        let untold = self.new_faults(tally, header).suggested_bytes;
        tally.suggested_bytes.max(untold.unwrap_or(0))
    }

    pub(crate) fn new_faults(&self, tally: &Tally, header: &[u64]) -> Faults {
        let (now, seen) = (raw::Faults::read(header), tally.seen);
        let too_large = now.too_large.saturating_sub(seen.too_large);
        // Such a request that is not in fact large was refused for its alignment.
        let oversized = if now.largest > self.geometry.data_bytes() {
            too_large.saturating_mul(now.largest)
        } else {
            0
        };
        let missing = now
            .bytes
            .saturating_sub(seen.bytes)
            .saturating_add(oversized);
        let held = peak_bytes(header, self.geometry);
        let fragmented = now.fragmented.saturating_sub(seen.fragmented);
        // Free pieces that were too short stay so.
        let held = if fragmented > 0 {
            self.geometry.data_bytes()
        } else {
            held
        };
        let suggested = size_to_hold(held.saturating_add(missing)).max(size_to_hold(self.bytes));
        Faults {
            failed: now.failed().saturating_sub(seen.failed()),
            full: now.full.saturating_sub(seen.full),
            fragmented,
            too_large,
            smallest: unpadded(header, now.smallest),
            largest: unpadded(header, now.largest),
            overruns: header.load(debug::OVERRUNS).saturating_sub(tally.overruns),
            writes_after_free: header
                .load(debug::WRITES_AFTER_FREE)
                .saturating_sub(tally.writes_after_free),
            incidents: Vec::new(),
            bad_frees: now.bad_frees.saturating_sub(seen.bad_frees),
            last_bad_free: now.last_bad_free,
            heap_bytes: self.bytes,
            suggested_bytes: (missing > 0 && now.largest < suggested).then_some(suggested),
        }
    }
}
