//! Finding freed slots and issuing them again. Every search starts at random, to spread a crowd.

use super::Core;
use super::layout::Bin;
use super::listing::NO_PAGE;
use super::records::{Slots, slots_in};
use crate::platform::{Machine, Op, Order, afresh, bits};

impl<M: Machine> Core<M> {
    /// Takes up to `count` consecutive freed slots, from under `summaries` of the class's summary
    /// words. Each look that finds nothing clears a bit of the index, so the search ends.
    #[inline(always)]
    pub(super) fn recycle(self, bin: Bin, count: u32, mut summaries: u32) -> Slots {
        let mut index = self.0.noise();
        // A slab that was just unlisted, and has to be looked at once more.
        let mut unlisted = NO_PAGE;
        while summaries != 0 {
            let mut page = unlisted;
            if page == NO_PAGE {
                page = self.pick_listed(bin.class(), index & (self.shape().summaries() - 1));
            }
            if page == NO_PAGE {
                (index, summaries) = (index.wrapping_add(1), summaries - 1);
                continue;
            }
            let found = self.recycle_slab(bin, count, page);
            if found.count != 0 {
                if unlisted != NO_PAGE {
                    self.list(bin.class(), unlisted);
                }
                return found;
            }
            if unlisted == NO_PAGE {
                self.unlist(bin.class(), page);
                unlisted = page;
            } else {
                unlisted = NO_PAGE;
            }
        }
        Slots::NONE
    }

    #[inline(always)]
    fn recycle_slab(self, bin: Bin, count: u32, page: u32) -> Slots {
        let (state, class) = (self.add_reference(page), bin.class());
        // The listing may be stale, and the page now something else.
        let pages = if state.class() == class {
            state.claim(page).pages
        } else {
            0
        };
        let slots = slots_in(self.shape(), class, pages);
        let mut unseen = slots.div_ceil(64);
        let mut index = ((self.0.noise() >> 16) * unseen) >> 16;
        let (mut won, mut revived) = (0, false);
        while unseen != 0 && won == 0 {
            let word = self.shape().freed(afresh(page), index);
            let freed = self.0.load(word) & bits::run(0, (slots - index * 64).min(64));
            if freed == 0 {
                index = if (index + 1) * 64 < slots {
                    index + 1
                } else {
                    0
                };
                unseen -= 1;
            } else {
                let start = if count == 1 { self.0.noise() } else { 0 };
                let mask = leading_run(freed, bits::next_from(freed, start), count);
                // Acquires what the slots' last owners wrote.
                let old = self.0.update(word, Op::And, !mask, Order::Acquire);
                (won, revived) = (old & mask, old == u64::MAX);
            }
        }
        let mut found = Slots::NONE;
        if won != 0 {
            let first = bits::lowest(won);
            let kept = leading_run(won, first, count);
            found = Slots {
                end: page + pages,
                back: slots - (index * 64 + first),
                count: bits::count(kept),
            };
            if kept != won {
                // A rival cut the run in two. The slots that we keep hold the word.
                self.0.update(
                    self.shape().freed(page, index),
                    Op::Or,
                    won ^ kept,
                    Order::Release,
                );
                self.list(bin.class(), page);
            }
        }
        // A word that was all freed needs a reference again, and keeps ours.
        if !revived {
            self.drop_reference(afresh(page));
        }
        found
    }
}

/// The set bits of `word` from bit `first` to the next clear one, at most `limit` of them.
#[inline(always)]
fn leading_run(word: u64, first: u32, limit: u32) -> u64 {
    bits::run(first, bits::lowest(!(word >> first)).min(limit))
}
