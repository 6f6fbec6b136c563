//! Finding freed slots and issuing them again. Every search starts at random, to spread a crowd.

use super::layout::Bin;
use super::listing::NO_PAGE;
use super::records::{Slots, State};
use super::slabs::{HALF, freed_halves};
use super::steps::Step;
use super::{BATCH, Core};
use crate::platform::bits::below;
use crate::platform::{Machine, Op, Order, Stretch, afresh, bits};

/// One of a slab's words, and what it held.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub index: u32,
    pub word: u64,
}

impl Spot {
    pub const NONE: Self = Self { index: 0, word: 0 };

    /// The bits of the slots that may be taken.
    #[inline(always)]
    pub fn freed(self, slab: State) -> u64 {
        // A slab with one reference that is all freed is on its way out, or not yet made.
        if (self.word == u64::MAX) & (slab.slots() <= HALF) {
            return 0;
        }
        self.word & bits::run(0, (slab.slots() - self.index * 64).min(64))
    }
}

impl<M: Machine> Core<M> {
    /// Takes up to `count` freed slots that lie close together, if the class has any. Each look that
    /// finds none clears a bit of the index, so the search ends. At [`Step::Recycle`] it gives up
    /// when another thread clears that bit first: a crowd is then after the last few slots.
    ///
    /// The leaders in `team` keep in step, so that their waits for memory overlap.
    #[inline(always)]
    pub(super) fn recycle(self, mut team: u32, bin: Bin, count: u32, step: Step) -> Slots {
        // Whether the slab at `page` was just unlisted, and is held to be looked at once more.
        let (mut page, mut unlisted) = (0, false);
        loop {
            if !unlisted & (page != NO_PAGE) {
                page = self.pick_listed(bin.class(), step.needs_every_slot());
            }
            self.0.converge(team);
            page = afresh(page);
            let mut found = Slots::NONE;
            if page != NO_PAGE {
                found = self.recycle_slab(bin, count, page, unlisted);
            }
            self.0.converge(team);
            page = afresh(page);
            team = self.0.ballot(team, (page != NO_PAGE) & (found.mask == 0));
            if team >> self.0.lane() & 1 == 0 {
                if unlisted {
                    self.list(self.shape(), bin.class(), page);
                }
                return found;
            }
            let is_first_look = afresh(unlisted.into()) == 0;
            unlisted = is_first_look && self.unlist(bin.class(), page);
            if !unlisted {
                self.drop_references(afresh(page), 1);
                if is_first_look & (step == Step::Recycle) {
                    page = NO_PAGE;
                }
            }
            self.0.converge(team);
        }
    }

    /// Takes freed slots from the slab at `page`, reading them as [`Machine::look`] says. If it
    /// finds none, the caller is left with a reference to drop, which a `conclusive` look goes on with.
    #[inline(always)]
    fn recycle_slab(self, bin: Bin, count: u32, page: u32, conclusive: bool) -> Slots {
        let state = self.add_references(page, (!conclusive).into());
        // The listing may be stale, and the page now something else.
        if state.class() != bin.class() {
            return Slots::NONE;
        }
        let words = || state.afresh().slots().div_ceil(64);
        // A short slab is read with one wait, if from its start.
        let starts = if words() > BATCH { words() } else { 1 };
        // The words yet to see, over the index of the next.
        let mut progress = words() << 16 | below(self.0.noise(), starts);
        while progress >> 16 != 0 {
            let (shape, page, index) = (self.shape(), afresh(page), progress & 0xffff);
            let together = shape.freed_together(page, index).min(words() - index);
            let stretch = Stretch {
                first: shape.freed(page, index),
                stride: 1,
                count: together.min(progress >> 16),
            };
            let (mut passed, word) = self.0.leading(stretch, false, conclusive);
            if word != 0 {
                progress = afresh(progress) + passed - (passed << 16);
                let spot = Spot {
                    index: progress & 0xffff,
                    word,
                };
                let found = self.take_freed(page, state, spot, count);
                if found.mask != 0 {
                    return found;
                }
                passed = 1;
            }
            progress = afresh(progress) + passed - (passed << 16);
            if progress & 0xffff == words() {
                progress &= !0xffff;
            }
        }
        Slots::NONE
    }

    /// Takes up to `count` of the freed slots at `spot`, and with them the caller's reference. If
    /// other threads take them all first, the caller is left with that to drop.
    #[inline(always)]
    pub(super) fn take_freed(self, page: u32, state: State, mut spot: Spot, count: u32) -> Slots {
        loop {
            let (freed, old) = (spot.freed(state.afresh()), spot.word);
            if freed == 0 {
                return Slots::NONE;
            }
            let start = if afresh(count) == 1 {
                self.0.noise()
            } else {
                0
            };
            let first = bits::next_from(freed, start);
            let mask = bits::first_few((freed >> first) as u32, count);
            let word = self.shape().freed(afresh(page), spot.index);
            let (wanted, mut is_valid) = (u64::from(mask) << first, true);
            // Acquires what the slots' last owners wrote.
            let order = Order::Acquire;
            if state.afresh().slots() > HALF {
                // Of a crowd at one word, all who want different slots get them at once.
                spot.word = self.0.update(word, Op::And, !wanted, order);
            } else {
                // The word must not be touched if it has become all freed.
                spot.word = self.0.replace(word, old, old ^ wanted, order);
                is_valid = spot.word == old;
            }
            let first = afresh(first);
            let mask = mask & (spot.word >> first) as u32;
            if is_valid & (mask != 0) {
                // Halves that were all freed need their references again, and one keeps ours. Any
                // other half has one, so ours is not the last.
                let left = spot.word ^ u64::from(mask) << first;
                let gained = u64::from(freed_halves(spot.word) - freed_halves(left));
                let page = afresh(page);
                if gained != 1 {
                    let word = self.shape().state(page);
                    self.0.post(word, Op::Add, gained.wrapping_sub(1));
                }
                return Slots {
                    end: page + state.afresh().pages(),
                    back: state.afresh().slots() - (spot.index * 64 + first),
                    mask,
                };
            }
        }
    }
}
