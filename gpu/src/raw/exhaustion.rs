//! The last resort for pages, which makes `None` mean full, and the memo that keeps failing cheap.

use super::pages::{Run, Wanted};
use super::records::{Cursor, Usage};
use super::{Class, Core, layout};
use crate::platform::Machine;

/// How often to search again because pages came back during the search.
const SEARCHES: u32 = 3;

impl<M: Machine> Core<M> {
    /// The sum of the zones' usage words: all the slabs' pages, under a generation that changes
    /// whenever any zone's does.
    #[inline(always)]
    pub(super) fn total_usage(self) -> Usage {
        let (mut zone, mut total) = (0, 0u64);
        while zone < self.shape().zones() {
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

    /// Searches the whole page map from page `start` round, taking back what cursors hold if need
    /// be. Claims the run that it finds, if `claim` is set.
    #[inline(never)]
    pub(super) fn search(self, wanted: Wanted, start: u32, claim: bool) -> Option<Run> {
        let capacity = self.capacity();
        let (mut round, mut generation) = (0, 0);
        loop {
            let mut within = Run {
                first: start.min(capacity),
                end: capacity,
            };
            let mut wrapped = start == 0;
            loop {
                match self.find(within, wanted) {
                    Some(run) if !claim || self.claim(run) => return Some(run),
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
        let shape = self.shape();
        let (mut shard, mut class) = (0, Class(1));
        while shard < shape.shards() {
            let word = shape.cursor(shard, class);
            let mut cursor = Cursor(self.0.load(word));
            while cursor.remaining() != 0 {
                let seen = Cursor(self.0.replace(word, cursor.0, Cursor::EMPTY.0));
                if seen == cursor {
                    self.give_back(class, cursor.page(), cursor.ticket(), cursor.slots());
                    break;
                }
                cursor = seen;
            }
            (shard, class) = if class.0 == shape.classes() {
                (shard + 1, Class(1))
            } else {
                (shard, Class(class.0 + 1))
            };
        }
    }
}
