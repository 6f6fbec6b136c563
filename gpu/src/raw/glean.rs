//! A whole warp's search for freed slots. Its lanes look in 32 places at once and pool what they
//! find, so scattered slots take about as long as a block of them. It may miss some: what it leaves
//! unserved goes on to the search in `recycle`.

use super::alloc::FAILED;
use super::layout::Bin;
use super::listing::NO_PAGE;
use super::records::{Slots, State};
use super::recycle::Spot;
use super::zones::below;
use super::{Class, Core};
use crate::platform::{ALL_LANES, Machine, Stretch, afresh, bits, rolled};

/// So many neighbouring lanes look at the slabs of one group of pages.
const TEAM: u32 = 8;
/// The most words that a lane looks at in one try.
const WORDS: u32 = 16;
/// A try that serves less than 1/this of the lanes that were left is the last.
const POOR: u32 = 4;

impl<M: Machine> Core<M> {
    /// The offset of a slot of `class` for this lane, or [`FAILED`].
    #[inline(always)]
    pub(super) fn glean(self, bin: Bin) -> u64 {
        let (mut offset, mut needy) = (FAILED, ALL_LANES);
        loop {
            let (page, spot, seen) = self.sight(Bin(rolled(bin.0)).class());
            let sum = self.running_sum(seen);
            let quota = seen.min(needy.count_ones().saturating_sub(sum - seen));
            let mut slots = Slots::NONE;
            if quota != 0 {
                slots = self.take_sighted(bin.class(), page, spot, quota);
            }
            self.0.converge(ALL_LANES);
            // Extends each taker's acquire to the lanes that get its slots.
            self.0.sync(ALL_LANES);
            let lost = afresh(if (quota != 0) & (slots.mask == 0) {
                page
            } else {
                NO_PAGE
            });
            let (rank, taken) = (self.rank(needy), self.running_sum(slots.mask.count_ones()));
            let from = |value, lane| self.0.shuffle(ALL_LANES, value, lane);
            // The first lane whose sum exceeds this one's rank has its slot.
            let giver = [16, 8, 4, 2, 1].into_iter().fold(0, |lane, step| {
                if from(taken, lane + step - 1) <= rank {
                    lane + step
                } else {
                    lane
                }
            });
            let (upto, mask) = (from(taken, giver), from(slots.mask, giver));
            let (end, back) = (from(slots.end, giver), from(slots.back, giver));
            if (offset == FAILED) & (rank < upto) {
                let back = back - bits::nth(mask, rank + mask.count_ones() - upto);
                offset = self.shape().slot_offset(bin.class().size(), end, back);
            }
            if lost != NO_PAGE {
                self.drop_references(lost, 1);
            }
            self.0.converge(ALL_LANES);
            let before = needy.count_ones();
            needy = self.0.ballot(ALL_LANES, offset == FAILED);
            if (needy == 0) | ((before - needy.count_ones()) * POOR < before) {
                return offset;
            }
        }
    }

    /// The sum of `value` over the lanes up to and including this one.
    #[inline(always)]
    fn running_sum(self, value: u32) -> u32 {
        let lane = self.0.lane();
        [1, 2, 4, 8, 16].into_iter().fold(value, |sum, distance| {
            let earlier = self
                .0
                .shuffle(ALL_LANES, sum, lane.wrapping_sub(distance) % 32);
            if lane >= distance { sum + earlier } else { sum }
        })
    }

    /// A listed slab's first page, one of its words, and how many slots that seems to have. With no
    /// reference held, all of it is a hint.
    #[inline(always)]
    fn sight(self, class: Class) -> (u32, Spot, u32) {
        let (lane, noise) = (self.0.lane(), self.0.noise());
        let shared = self.0.shuffle(ALL_LANES, noise, lane & !(TEAM - 1));
        let page = self.sample_listed(class, shared, (shared >> 16) + lane * (64 / TEAM));
        let (mut spot, mut seen) = (Spot::NONE, 0);
        if page != NO_PAGE {
            let (shape, state) = (self.shape(), State(self.0.load(self.shape().state(page))));
            if state.class() == class {
                let words = state.slots().div_ceil(64);
                let index = below(noise, words);
                let stretch = Stretch {
                    first: shape.freed(page, index),
                    stride: 1,
                    count: shape
                        .freed_together(page, index)
                        .min(words - index)
                        .min(WORDS),
                };
                let (empty, word) = self.0.leading(stretch, false, false);
                if word != 0 {
                    spot = Spot {
                        index: index + empty,
                        word,
                    };
                    let freed = spot.freed(state.afresh());
                    seen = ((freed >> (bits::lowest(freed) % 64)) as u32).count_ones();
                }
            }
        }
        self.0.converge(ALL_LANES);
        // Of the lanes that saw one word, the last speaks for it.
        let same = self.0.matching(
            ALL_LANES,
            if seen == 0 {
                0
            } else {
                self.shape().freed(page, spot.index).0
            },
        );
        (page, spot, if same >> lane == 1 { seen } else { 0 })
    }

    /// Takes up to `count` slots at `spot`, if the slab at `page` is what it seemed. If it
    /// takes none, the caller is left with a reference to drop.
    #[inline(always)]
    fn take_sighted(self, class: Class, page: u32, spot: Spot, count: u32) -> Slots {
        let (state, mut slots) = (self.add_reference(page), Slots::NONE);
        if (state.class() == class) & (spot.index * 64 < state.slots()) {
            slots = self.take_freed(page, state.afresh(), spot, count);
        }
        slots
    }
}
