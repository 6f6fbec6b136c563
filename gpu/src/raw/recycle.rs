//! Finding freed slots and issuing them again. Every search starts at random, to spread a crowd.

use super::Core;
use super::layout::Bin;
use super::listing::{NO_PAGE, Search};
use super::records::Slots;
use super::slabs::{HALF, freed_halves};
use super::zones::below;
use crate::platform::{Machine, Op, Stretch, Word, afresh, bits};

impl<M: Machine> Core<M> {
    /// Takes up to `count` freed slots that lie close together, if the class has any. Each look that
    /// finds none clears a bit of the index, so the search ends. Unless it is `thorough`, it gives up
    /// when another thread clears that bit first: a crowd is then after the last few slots.
    ///
    /// The leaders in `team` keep in step, so that their waits for memory overlap.
    #[inline(always)]
    pub(super) fn recycle(self, mut team: u32, bin: Bin, count: u32, thorough: bool) -> Slots {
        let mut search = self.start_search();
        // Whether the slab at `page` was just unlisted, and has to be looked at once more.
        let (mut page, mut unlisted) = (NO_PAGE, false);
        loop {
            if !unlisted {
                page = self.pick_listed(bin.class(), &mut search);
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
            self.drop_references(page, 1);
            if afresh(unlisted.into()) != 0 {
                unlisted = false;
            } else {
                unlisted = self.unlist(bin.class(), afresh(page));
                if !unlisted & !thorough {
                    search = Search::OVER;
                }
            }
            self.0.converge(team);
        }
    }

    /// Takes freed slots from the slab at `page`, reading them as [`Machine::look`] says. If it
    /// finds none, the caller is left with a reference to drop.
    #[inline(always)]
    fn recycle_slab(self, bin: Bin, count: u32, page: u32, conclusive: bool) -> Slots {
        let state = self.add_reference(page);
        // The listing may be stale, and the page now something else.
        if state.class() != bin.class() {
            return Slots::NONE;
        }
        let mut unseen = state.slots().div_ceil(64);
        let mut index = below(self.0.noise(), unseen);
        while unseen != 0 {
            let word = self.shape().freed(afresh(page), index);
            let old = self.0.look(word, conclusive);
            let slots = state.afresh().slots();
            let freed = old & bits::run(0, (slots - index * 64).min(64));
            // A slab with one reference that is all freed is on its way out, or not yet made.
            if freed == 0 || (old == u64::MAX && slots <= HALF) {
                let together = self.shape().freed_together(afresh(page), index);
                let later = Stretch {
                    first: Word(word.0 + 1),
                    stride: 1,
                    count: together.min(unseen).min(slots.div_ceil(64) - index) - 1,
                };
                let passed = 1 + self.0.leading(later, false, conclusive);
                (index, unseen) = (index + passed, unseen - passed);
                if index * 64 >= state.afresh().slots() {
                    index = 0;
                }
                continue;
            }
            let first = bits::next_from(
                freed,
                if afresh(count) == 1 {
                    self.0.noise()
                } else {
                    0
                },
            );
            let mask = bits::first_few((freed >> first) as u32, count);
            let new = old ^ u64::from(mask) << first;
            // Acquires what the slots' last owners wrote.
            if self.0.replace(word, old, new) == old {
                // Halves that were all freed need their references again, and one keeps ours. Any
                // other half has one, so ours is not the last.
                let gained = u64::from(freed_halves(old) - freed_halves(new));
                let (page, state) = (afresh(page), state.afresh());
                if gained != 1 {
                    let word = self.shape().state(page);
                    self.0.post(word, Op::Add, gained.wrapping_sub(1));
                }
                return Slots {
                    end: page + state.pages(),
                    back: state.slots() - (index * 64 + first),
                    mask,
                };
            }
        }
        Slots::NONE
    }
}
