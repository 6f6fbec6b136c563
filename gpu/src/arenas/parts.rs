//! Where the pieces of a launch arena lie, for kernels and for the host.

use bytemuck::{Pod, Zeroable};

/// A launch arena's data, and the counters below it. All-zero counters are an empty arena.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ArenaParts {
    /// The address of the data.
    pub data: u64,
    /// The bytes of the data.
    pub capacity: u64,
    pub(super) shard_bytes: u64,
    pub(super) shards: u64,
}

// SAFETY: four integers, with no padding.
unsafe impl Zeroable for ArenaParts {}
// SAFETY: as above.
unsafe impl Pod for ArenaParts {}

impl ArenaParts {
    /// The distance between counters, so that no two share a cache line.
    const STRIDE: u64 = 256;
    /// The counter of refused requests.
    pub const FAILED: u64 = 0;
    /// The complement of a claim that is known not to fit anywhere.
    pub(super) const HOPELESS: u64 = 1;
    /// The counter of zone 0. The shards come first, and the large zone last.
    pub(super) const ZONES: u64 = 2;

    /// An arena in the `bytes` at `start`, a multiple of 256, for a GPU with this many SMs.
    pub fn new(start: u64, bytes: u64, multiprocessors: u32) -> Self {
        const UNIT: u64 = 4096;
        let shards = (bytes / 4 / UNIT).min(multiprocessors.into());
        let counter_bytes = (Self::ZONES + shards + 1) * Self::STRIDE;
        let capacity = bytes - counter_bytes;
        Self {
            data: start + counter_bytes,
            capacity,
            shard_bytes: (capacity / 2 / UNIT).checked_div(shards).unwrap_or(0) * UNIT,
            shards,
        }
    }

    /// The address of a counter.
    #[inline(always)]
    pub fn counter(&self, index: u64) -> u64 {
        self.data - (index + 1) * Self::STRIDE
    }

    /// The addresses that a reset zeroes: every counter but [`FAILED`](Self::FAILED).
    pub fn reset_range(&self) -> core::ops::Range<u64> {
        self.counter(Self::ZONES + self.shards)..self.counter(Self::FAILED)
    }

    /// The bytes claimed in all zones, given a reader of the word at an address.
    pub fn used(&self, word_at: impl Fn(u64) -> u64) -> u64 {
        (0..=self.shards)
            .map(|zone| word_at(self.counter(Self::ZONES + zone)).min(self.zone_bytes(zone)))
            .sum()
    }

    #[inline]
    pub(super) fn zone_bytes(&self, zone: u64) -> u64 {
        if zone < self.shards {
            self.shard_bytes
        } else {
            self.capacity - self.shards * self.shard_bytes
        }
    }
}
