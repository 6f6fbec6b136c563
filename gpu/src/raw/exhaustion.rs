//! The last resort for pages, which makes `None` mean full, and the memo that keeps failing cheap.

use super::layout::Bin;
use super::pages::{Run, Wanted};
use super::records::{Cursor, Descriptor, Usage};
use super::zones::below;
use super::{Class, Core, layout};
use crate::platform::{Machine, keep_loop};

/// How often to search again because pages came back during the search.
const SEARCHES: u32 = 3;

impl<M: Machine> Core<M> {
    /// The sum of the zones' usage words: all the slabs' pages, under a generation that changes
    /// whenever any zone's does.
    #[inline(always)]
    pub(super) fn total_usage(self) -> Usage {
        let (mut zone, mut total) = (0, 0u64);
        while zone < self.shape().zones() {
            keep_loop();
            total = total.wrapping_add(self.0.load(layout::zone_usage(zone)));
            zone += 1;
        }
        Usage(total)
    }

    /// Whether a search found no run of `pages`, with every cursor emptied, and nothing has come
    /// back since.
    #[inline(always)]
    pub(super) fn known_full(self, pages: u32) -> bool {
        let memo = Usage(self.0.load(layout::NO_RUN));
        memo.pages() != 0
            && memo.pages() <= pages
            && memo.generation() == self.total_usage().generation()
    }

    /// Searches the whole page map, taking back what cursors hold if need
    /// be. Claims the run that it finds, if `claim` is set.
    #[inline(always)]
    pub(super) fn search(self, wanted: Wanted, claim: bool) -> Option<Run> {
        let capacity = self.capacity();
        // Runs go to the lowest gap, to keep the rest whole. Slabs come in crowds, which start apart.
        let start = if wanted.least > 8 {
            0
        } else {
            below(self.0.noise(), capacity) & !63
        };
        let (mut round, mut generation) = (0, 0);
        loop {
            let mut within = Run {
                first: start,
                end: capacity,
            };
            let mut wrapped = start == 0;
            loop {
                match self.afresh().find(within, wanted) {
                    Some(run) if !claim || self.afresh().claim(run) => return Some(run),
                    // Moving on past a lost race keeps the time bounded.
                    Some(run) => within.first = run.first + 1,
                    None if wrapped => break,
                    None => {
                        within = Run {
                            first: 0,
                            end: (start + wanted.least).min(capacity),
                        };
                        wrapped = true;
                    }
                }
            }
            let now = self.total_usage().generation();
            if round != 0 && now == generation {
                if wanted.align == 1 {
                    self.0
                        .store(layout::NO_RUN, generation | u64::from(wanted.least));
                }
                return None;
            }
            if round == SEARCHES {
                return None;
            }
            // Whatever made this generation is visible to the sweep and the search that follow.
            self.0.fence();
            (round, generation) = (round + 1, now);
            self.empty_cursors();
        }
    }

    /// Turns every slot that a cursor offers into a freed slot, which dissolves slabs that hold
    /// nothing else.
    #[inline(always)]
    fn empty_cursors(self) {
        let mut bin = Bin::new(0, Class(1));
        while bin.shard() < self.shape().shards() {
            self.afresh().empty_cursor(bin);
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
                return self.give_back(bin.class(), page, slab.slots(), cursor.remaining());
            }
            cursor = seen;
        }
    }
}
