//! Finding freed slots and issuing them again. Every search starts at random, to spread a crowd.

use super::records::{Slots, slots_in};
use super::{Class, Core};
use crate::platform::{Machine, Op, Order, bits};

impl<M: Machine> Core<M> {
    /// Takes up to `count` consecutive freed slots, from under `summaries` of the class's summary words.
    #[inline(always)]
    pub(super) fn recycle(self, class: Class, count: u32, mut summaries: u32) -> Option<Slots> {
        let mut index = self.0.noise();
        while summaries != 0 {
            let shape = self.afresh().shape();
            (index, summaries) = (
                index.wrapping_add(1) & (shape.summaries() - 1),
                summaries - 1,
            );
            let mut groups = self.0.load(shape.summary(index, class));
            while groups != 0 {
                let bit = bits::next_from(groups, self.0.noise());
                groups &= !(1 << bit);
                let found = self.afresh().recycle_groups(
                    class,
                    count,
                    index + (bit << shape.summary_shift()),
                );
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    /// Looks in `first` and the groups that share its summary bit.
    #[inline(always)]
    fn recycle_groups(self, class: Class, count: u32, first: u32) -> Option<Slots> {
        let shape = self.shape();
        let (mut group, mut cleared) = (first, false);
        loop {
            let mut pages = self.0.load(shape.listing(group, class));
            if cleared && pages != 0 {
                self.summarise(class, group);
            }
            while pages != 0 {
                let bit = bits::next_from(pages, self.0.noise());
                pages &= !(1 << bit);
                let found = self.afresh().recycle_listed(class, count, group * 64 + bit);
                if found.is_some() {
                    return found;
                }
            }
            group += 64 << shape.summary_shift();
            if group * 64 >= self.capacity() {
                if cleared {
                    return None;
                }
                self.unsummarise(class, first);
                (group, cleared) = (first, true);
            }
        }
    }

    /// Looks in the slab that is listed at `page`, and unlists it if it has nothing.
    #[inline(always)]
    fn recycle_listed(self, class: Class, count: u32, page: u32) -> Option<Slots> {
        let mut cleared = false;
        loop {
            let found = self.afresh().recycle_slab(class, count, page);
            if cleared && found.is_some() {
                self.list(class, page);
            }
            if cleared || found.is_some() {
                return found;
            }
            self.unlist(class, page);
            cleared = true;
        }
    }

    #[inline(always)]
    fn recycle_slab(self, class: Class, count: u32, page: u32) -> Option<Slots> {
        let shape = self.shape();
        let state = self.add_reference(page);
        // The listing may be stale, and the page now something else.
        let slots = if state.class() == class {
            slots_in(shape, class, state.claim(page).pages)
        } else {
            0
        };
        let words = slots.div_ceil(64);
        let mut index = ((self.0.noise() >> 16) * words) >> 16;
        let (mut unseen, mut won, mut revived) = (words, 0, false);
        while unseen != 0 {
            let word = shape.freed(page, index);
            let freed = self.0.load(word) & bits::run(0, (slots - index * 64).min(64));
            if freed == 0 {
                index = if index + 1 == words { 0 } else { index + 1 };
                unseen -= 1;
                continue;
            }
            let start = if count == 1 { self.0.noise() } else { 0 };
            let mask = leading_run(freed, bits::next_from(freed, start), count);
            // Acquires what the slots' last owners wrote.
            let old = self.0.update(word, Op::And, !mask, Order::Acquire);
            (won, revived) = (old & mask, old == u64::MAX);
            if won != 0 {
                break;
            }
        }
        // A word that was all freed needs a reference again, and keeps ours.
        if !revived {
            self.drop_reference(page);
        }
        if won == 0 {
            return None;
        }
        let first = bits::lowest(won);
        let kept = leading_run(won, first, count);
        if kept != won {
            // A rival cut the run in two.
            self.mark_freed(class, page, index, won ^ kept, false);
        }
        Some(Slots {
            end: page + state.claim(page).pages,
            back: slots - (index * 64 + first),
            count: bits::count(kept),
        })
    }
}

/// The set bits of `word` from bit `first` to the next clear one, at most `limit` of them.
#[inline(always)]
fn leading_run(word: u64, first: u32, limit: u32) -> u64 {
    bits::run(first, bits::lowest(!(word >> first)).min(limit))
}
