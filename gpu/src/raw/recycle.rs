//! Finding freed slots and issuing them again. Every search starts at random, to spread a crowd.

use super::Core;
use super::layout::Bin;
use super::listing::NO_PAGE;
use super::records::Slots;
use super::zones::below;
use crate::platform::{Machine, Op, afresh, bits};

/// How many slabs a brief search looks in.
const BRIEF_LOOKS: u32 = 3;

/// How hard to look for freed slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    None,
    /// In a few slabs, under one of the class's summary words.
    Brief,
    /// Everywhere. Each look that finds nothing clears a bit of the index, so the search ends.
    Thorough,
}

impl<M: Machine> Core<M> {
    /// Takes up to `count` freed slots that lie close together.
    #[inline(always)]
    pub(super) fn recycle(self, bin: Bin, count: u32, effort: Effort) -> Slots {
        let mut index = self.0.noise();
        // Summary words for a thorough search, and slabs for a brief one.
        let mut left = match effort {
            Effort::None => 0,
            Effort::Brief => BRIEF_LOOKS,
            Effort::Thorough => self.shape().summaries(),
        };
        // A slab that was just unlisted, and has to be looked at once more.
        let mut unlisted = NO_PAGE;
        while left != 0 {
            let mut page = unlisted;
            if page == NO_PAGE {
                page = self.pick_listed(bin.class(), index & (self.shape().summaries() - 1));
            }
            if page == NO_PAGE {
                (index, left) = (index.wrapping_add(1), left - 1);
                continue;
            }
            let found = self.recycle_slab(bin, count, page, unlisted != NO_PAGE);
            if found.mask != 0 {
                if unlisted != NO_PAGE {
                    self.list(bin.class(), unlisted);
                }
                return found;
            }
            if unlisted == NO_PAGE {
                self.unlist(bin.class(), page);
                unlisted = page;
            } else {
                (unlisted, left) = (NO_PAGE, left - u32::from(effort == Effort::Brief));
            }
        }
        Slots::NONE
    }

    /// Takes freed slots from the slab at `page`. It reads them as [`Self::look`] says.
    #[inline(always)]
    fn recycle_slab(self, bin: Bin, count: u32, page: u32, conclusive: bool) -> Slots {
        let state = self.add_reference(page);
        // The listing may be stale, and the page now something else.
        let slots = if state.class() == bin.class() {
            state.slots()
        } else {
            0
        };
        let mut unseen = slots.div_ceil(64);
        let mut index = below(self.0.noise(), unseen);
        while unseen != 0 {
            let word = self.shape().freed(afresh(page), index);
            let mut old = self.look(word, conclusive);
            loop {
                let freed = old & bits::run(0, (afresh(slots) - index * 64).min(64));
                // A slab of one word that is all freed is on its way out, or not yet made.
                if freed == 0 || (old == u64::MAX && slots <= 64) {
                    break;
                }
                let first = bits::next_from(freed, if count == 1 { self.0.noise() } else { 0 });
                let mask = bits::first_few((freed >> first) as u32, count);
                // Acquires what the slots' last owners wrote.
                let seen = self.0.replace(word, old, old ^ u64::from(mask) << first);
                if seen == old {
                    // A word that was all freed needs a reference again, and keeps ours. Any other
                    // has one, so ours is not the last.
                    if old != u64::MAX {
                        self.0.post(self.shape().state(page), Op::Add, u64::MAX);
                    }
                    return Slots {
                        end: page + state.pages(),
                        back: slots - (index * 64 + first),
                        mask,
                    };
                }
                old = seen;
            }
            index = if (index + 1) * 64 < slots {
                index + 1
            } else {
                0
            };
            unseen -= 1;
        }
        self.drop_reference(afresh(page));
        Slots::NONE
    }
}
