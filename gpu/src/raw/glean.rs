//! A whole warp's search for freed slots. Its lanes look in 32 places at once and pool what they
//! find, so a few tries serve them all however scattered the slots are. It may miss some: what it leaves
//! unserved goes on to the search in `recycle`. After a try that sees none, it turns to `prospect`.

use super::alloc::FAILED;
use super::layout::Bin;
use super::listing::NO_PAGE;
use super::records::{Slots, State};
use super::recycle::Spot;
use super::steps::Step;
use super::{Class, Core};
use crate::platform::bits::below;
use crate::platform::{ALL_LANES, Gathering, Machine, Stretch, afresh, bits, rolled};

/// So many neighbouring lanes look at the slabs of one group of pages, unless those are so long that it
/// has fewer.
const TEAM: u32 = 8;
/// How many words a lane looks at first. That doubles twice as the tries add up.
const WORDS: u32 = 4;
/// A try that sees no slot counts as this many.
const BLANK: u32 = 5;
/// The most tries.
const TRIES: u32 = 32;

/// A warp's bin, the step that it would otherwise take, and its tries so far, in one register.
#[derive(Clone, Copy, Debug)]
pub struct Errand(u32);

impl Errand {
    #[inline(always)]
    pub fn new(bin: Bin, step: Step) -> Self {
        Self(afresh(bin.0 | (step as u32) << 16))
    }

    #[inline(always)]
    pub fn bin(self) -> Bin {
        Bin(afresh(self.0) & 0xffff)
    }

    #[inline(always)]
    pub fn step(self) -> Step {
        Step::numbered(afresh(self.0) >> 16 & 0xff)
    }

    #[inline(always)]
    pub fn class(self) -> Class {
        Bin(self.0).class()
    }

    #[inline(always)]
    fn tries(self) -> u32 {
        self.0 >> 24
    }

    #[inline(always)]
    fn count(&mut self, tries: u32) {
        self.0 = rolled(self.0 + (tries << 24));
    }
}

impl<M: Machine> Core<M> {
    /// The address of a slot of the errand's class for this lane, or [`FAILED`].
    #[inline(always)]
    pub(super) fn glean(self, errand: &mut Errand) -> u64 {
        let mut address = FAILED;
        while errand.tries() < TRIES {
            let needy = self.0.ballot(ALL_LANES, address == FAILED);
            if needy == 0 {
                break;
            }
            let (page, spot, seen) =
                self.sight(errand.class(), WORDS << (errand.tries() / BLANK).min(2));
            if self.0.ballot(ALL_LANES, seen != 0) != 0 {
                self.pool(*errand, page, spot, seen, needy, &mut address);
                errand.count(1);
                continue;
            }
            let is_listed = self.0.ballot(ALL_LANES, page != NO_PAGE) != 0;
            errand.count(if is_listed { BLANK } else { TRIES });
            self.prospect(errand.class(), &mut address);
        }
        address
    }

    /// Each lane takes as many of the slots that it has `seen` as the `needy` lanes still lack, and those
    /// share them.
    #[inline(always)]
    fn pool(self, errand: Errand, page: u32, spot: Spot, seen: u32, needy: u32, address: &mut u64) {
        let warp = Gathering::of(self.0, ALL_LANES);
        let sum = warp.running_sum(seen);
        let quota = seen.min(needy.count_ones().saturating_sub(sum - seen));
        let mut slots = Slots::NONE;
        if quota != 0 {
            slots = self.take_sighted(errand.class(), page, spot, quota);
        }
        self.0.converge(ALL_LANES);
        // Extends each taker's acquire to the lanes that get its slots.
        self.0.sync(ALL_LANES);
        let lost = afresh(if (quota != 0) & (slots.mask == 0) {
            page
        } else {
            NO_PAGE
        });
        let (rank, taken) = (self.rank(needy), warp.running_sum(slots.mask.count_ones()));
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
        if (*address == FAILED) & (rank < upto) {
            let back = back - bits::nth(mask, rank + mask.count_ones() - upto);
            *address = self.slot_address(self.shape(), errand.class().size(), end, back);
        }
        if lost != NO_PAGE {
            self.drop_references(lost, 1);
        }
        self.0.converge(ALL_LANES);
    }

    /// A listed slab's first page, one of its words, and how many slots that seems to have. With no
    /// reference held, all of it is a hint.
    #[inline(always)]
    fn sight(self, class: Class, most_words: u32) -> (u32, Spot, u32) {
        let (lane, noise) = (self.0.lane(), self.0.noise());
        let is_long = 32 * class.size() > (64 / TEAM) << self.shape().page_shift();
        let captain = if is_long { lane } else { lane & !(TEAM - 1) };
        let shared = self.0.shuffle(ALL_LANES, noise, captain);
        let page = self.sample_listed(
            class,
            shared,
            (shared & !0xffff).wrapping_add(lane.wrapping_mul(u32::MAX / TEAM)),
        );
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
                        .min(most_words),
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
        let (state, mut slots) = (self.add_references(page, 1), Slots::NONE);
        if (state.class() == class) & (spot.index * 64 < state.slots()) {
            slots = self.take_freed(page, state.afresh(), spot, count);
        }
        slots
    }
}
