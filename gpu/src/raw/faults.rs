//! Counting failed allocations and bad frees, on the failing path only.

use super::Core;
use super::layout::{self, FAILURE_STRIPES, Failures};
use crate::platform::{Machine, Op, Word, Words};

impl<M: Machine> Core<M> {
    /// Notes that a request for `size` bytes failed, and counts `count` blocks of `block` bytes.
    #[inline(always)]
    pub(super) fn record_failure(self, size: u64, block: u64, count: u32) {
        let stripe = self.0.home() % FAILURE_STRIPES;
        let raise = |figure, value| {
            let word = layout::failures(stripe, figure);
            // Loads of one word merge across a warp; atomics do not.
            if self.0.load(word) < value {
                self.0.post(word, Op::Max, value);
            }
        };
        raise(Failures::Largest, size);
        raise(Failures::NotSmallest, !size);
        if count == 0 {
            return;
        }
        let (shape, capacity) = (self.shape(), self.capacity());
        let cause = if block > shape.offset(capacity) {
            Failures::TooLarge
        } else {
            self.0.post(
                layout::failures(stripe, Failures::Bytes),
                Op::Add,
                block * u64::from(count),
            );
            if shape.offset(capacity.saturating_sub(self.used_pages())) < block {
                Failures::Full
            } else {
                Failures::Fragmented
            }
        };
        self.0
            .post(layout::failures(stripe, cause), Op::Add, count.into());
    }

    #[inline(always)]
    pub fn record_bad_frees(self, address: u64, count: u32) {
        self.0.post(layout::BAD_FREES, Op::Add, count.into());
        self.0.store(layout::LAST_BAD_FREE, address);
    }
}

/// The fault counters, which lie in the first [`layout::HEADER_WORDS`] words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// Allocations that found too few free pages.
    pub full: u64,
    /// Allocations that found enough free pages, but not side by side.
    pub fragmented: u64,
    /// Allocations larger than the whole heap, or aligned beyond its base.
    pub too_large: u64,
    /// The bytes of the blocks that the first two kinds would have had.
    pub bytes: u64,
    /// The smallest size that failed since [`Self::size_words`] were last zeroed, or 0.
    pub smallest: u64,
    /// The largest such size, or 0.
    pub largest: u64,
    pub bad_frees: u64,
    /// The address given to the latest bad free.
    pub last_bad_free: u64,
}

impl Faults {
    pub fn read(words: impl Words) -> Self {
        let stripes = |figure| {
            (0..FAILURE_STRIPES).map(move |stripe| words.load(layout::failures(stripe, figure)))
        };
        let sum = |figure| stripes(figure).fold(0, u64::saturating_add);
        let max = |figure| stripes(figure).fold(0, u64::max);
        let largest = max(Failures::Largest);
        Self {
            full: sum(Failures::Full),
            fragmented: sum(Failures::Fragmented),
            too_large: sum(Failures::TooLarge),
            bytes: sum(Failures::Bytes),
            smallest: largest.min(!max(Failures::NotSmallest)),
            largest,
            bad_frees: words.load(layout::BAD_FREES),
            last_bad_free: words.load(layout::LAST_BAD_FREE),
        }
    }

    /// All failed allocations.
    pub fn failed(self) -> u64 {
        self.full
            .saturating_add(self.fragmented)
            .saturating_add(self.too_large)
    }

    /// The words to zero so that `smallest` and `largest` start afresh.
    pub fn size_words() -> impl Iterator<Item = Word> {
        (0..FAILURE_STRIPES).flat_map(|stripe| {
            [Failures::Largest, Failures::NotSmallest]
                .map(|figure| layout::failures(stripe, figure))
        })
    }
}
