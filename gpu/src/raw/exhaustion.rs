//! The last resort for pages, which makes `None` mean full, and the memo that keeps failing cheap.

use super::layout::Bin;
use super::pages::{Run, Wanted};
use super::records::{Cursor, Descriptor, Memo, Usage};
use super::zones::below;
use super::{Class, Core, layout};
use crate::platform::{Machine, Word, afresh, rolled};

/// A search passes over the top of the page map, then all of it, and only then empties the cursors.
const FIRST_SWEEP: u32 = 2;
/// How often to empty the cursors and pass again, while pages keep coming back in the meantime.
const SWEEPS: u32 = 3;

impl<M: Machine> Core<M> {
    /// The sum of one word of each zone of slabs.
    #[inline(always)]
    fn total(self, word: impl Fn(u32) -> Word) -> u64 {
        let (mut zone, mut total) = (0, 0u64);
        while zone < self.shape().zones() {
            zone = rolled(zone);
            total = total.wrapping_add(self.0.load(word(zone)));
            zone += 1;
        }
        total
    }

    /// The pages that slabs and runs have taken, and those that calls in flight are trying to.
    #[inline(always)]
    pub(super) fn used_pages(self) -> u32 {
        let runs = Usage(self.0.load(layout::zone_usage(layout::RUN_ZONE)));
        Usage(self.total(layout::zone_usage))
            .pages()
            .saturating_add(runs.pages())
    }

    /// A number that advances whenever a search for pages could newly succeed.
    #[inline(always)]
    fn generation(self) -> u32 {
        self.total(layout::zone_generation) as u32
    }

    /// Whether a search found no run of `pages`, with every cursor emptied, and nothing has come
    /// back since.
    #[inline(always)]
    pub(super) fn known_full(self, pages: u32) -> bool {
        let memo = Memo(self.0.load(layout::NO_RUN));
        if memo.pages() == 0 || memo.pages() > pages {
            return false;
        }
        let current = memo.generation() == self.generation();
        if !current {
            // Or the generation would wrap round to it.
            self.0.store(layout::NO_RUN, 0);
        }
        current
    }

    /// Searches the whole page map, taking back what cursors hold if need be. Claims the run that it
    /// finds, if `claim` is set.
    #[inline(always)]
    pub(super) fn search(self, wanted: Wanted, claim: bool) -> Run {
        // Runs go to the lowest gap, to keep the rest whole. Slabs come in crowds, which start apart.
        let mut from = if wanted.least > 8 {
            0
        } else {
            below(self.0.noise(), self.capacity()) & !63
        };
        let (mut pass, mut generation) = (u32::from(from == 0), 0);
        loop {
            let within = Run {
                first: from,
                end: self.capacity(),
            };
            let run = self.find(within, wanted, pass >= FIRST_SWEEP);
            if !run.is_empty() {
                if !claim || self.claim(self.shape(), run) {
                    return run;
                }
                // Moving on past a lost race keeps the time bounded.
                from = run.first + 1;
                continue;
            }
            (from, pass) = (0, pass + 1);
            if pass < FIRST_SWEEP {
                continue;
            }
            let now = self.generation();
            let settled = pass > FIRST_SWEEP && now == generation;
            if settled && wanted.align == 1 {
                self.0
                    .store(layout::NO_RUN, Memo::new(now, afresh(wanted.least)).0);
            }
            if settled || pass == FIRST_SWEEP + SWEEPS {
                return Run::NONE;
            }
            generation = now;
            // Whatever made this generation is visible to the sweep and the pass that follow.
            self.0.fence();
            self.empty_cursors();
        }
    }

    /// Turns every slot that a cursor offers into a freed slot, which dissolves slabs that hold
    /// nothing else.
    #[inline(always)]
    fn empty_cursors(self) {
        let mut bin = Bin::new(0, Class(1));
        while bin.shard() < self.shape().shards() {
            self.empty_cursor(Bin(afresh(bin.0)));
            let last = bin.class().0 == self.shape().classes();
            bin = if last {
                Bin::new(bin.shard() + 1, Class(1))
            } else {
                Bin(bin.0 + 1)
            };
        }
    }

    #[inline(always)]
    fn empty_cursor(self, bin: Bin) {
        let mut cursor = Cursor(self.0.load(bin.cursor()));
        while cursor.remaining() != 0 {
            let seen = Cursor(self.0.replace(bin.cursor(), cursor.0, Cursor::EMPTY.0));
            if seen == cursor {
                let slab = Descriptor(self.0.load(self.shape().descriptor(cursor.end() - 1)));
                let page = cursor.end() - slab.slab_pages();
                return self.give_back(slab, page, cursor.remaining());
            }
            cursor = seen;
        }
    }
}
