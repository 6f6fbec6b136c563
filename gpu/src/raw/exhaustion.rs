//! The last resort for pages, which makes `None` mean full, and the memo that keeps failing cheap.

use super::gaps::{LOOKS, Wanted};
use super::geometry::MAX_SLOT_PAGES;
use super::layout::{Bin, RUN_ZONE};
use super::pages::Run;
use super::records::{Cursor, Memo, Usage};
use super::{Class, Core, layout, policy};
use crate::platform::{Machine, Order, Word, afresh, rolled};

/// The passes before this one are guesses, which look a short way. Odd ones start at random, so that a
/// crowd shares the reading of the map, and even ones at the last gap, which one of it may just have found.
/// This one goes on from the last gap to the end.
const ONWARD: u32 = 16;
/// This pass reads the whole map.
const WHOLE: u32 = ONWARD + 1;
/// Before this one and later ones, the cursors are emptied.
const FIRST_SWEEP: u32 = WHOLE + 1;
/// How often to empty the cursors and pass again, while pages keep coming back in the meantime.
const SWEEPS: u32 = 2;
/// Over how many places the losers of a race for pages spread.
const PARTING: u32 = 32;
/// A thread waits for a load when it first uses it, so this many go out together.
const BATCH: u32 = 4;

/// Why pages are wanted. Each caller's choice of a block or a slab is known when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// For a slab of up to `most` pages, or with 0 just to know whether one could be made.
    Slab { most: u32 },
    /// For a block of whole pages that starts at a multiple of `align` pages.
    Block { align: u32 },
}

impl Aim {
    #[inline(always)]
    fn is_block(self) -> bool {
        matches!(self, Self::Block { .. })
    }

    #[inline(always)]
    fn claims(self) -> bool {
        !matches!(self, Self::Slab { most } if afresh(most) == 0)
    }

    #[inline(always)]
    fn wanting(self, least: u32) -> Wanted {
        let least = afresh(least);
        match self {
            Self::Slab { most } => Wanted {
                // It is never more, which spares a slab's search the arithmetic for long runs.
                least: least.min(MAX_SLOT_PAGES),
                most: afresh(most).max(least),
                align: 1,
            },
            Self::Block { align } => Wanted::exactly(least, afresh(align)),
        }
    }
}

impl<M: Machine> Core<M> {
    /// Finds `least` pages or more, trying ever harder, and claims and charges them unless
    /// the aim is to look.
    #[inline(always)]
    pub(super) fn obtain(self, aim: Aim, least: u32) -> Run {
        if self.known_full(least) {
            return Run::NONE;
        }
        let (mut run, mut hopeful, mut is_crowded) = (Run::NONE, true, false);
        if aim.claims() {
            let zone = if aim.is_block() {
                RUN_ZONE
            } else {
                self.any_zone()
            };
            let survey = self.survey(zone);
            is_crowded = self.heap_load().is_crowded();
            // Blocks that have been promised all the pages are left to take them. Claims that came
            // between theirs would leave gaps.
            hopeful =
                !aim.is_block() || survey.used(self.shape()) <= survey.origin.capacity() - least;
            if hopeful & !is_crowded {
                run = self.claim_nearby(survey, aim.wanting(least));
            }
        }
        if run.is_empty() {
            run = self.search(aim, least, hopeful, is_crowded);
        }
        if aim.claims() && !run.is_empty() {
            let zone = if aim.is_block() {
                RUN_ZONE
            } else {
                self.shape().zone_of(run.first)
            };
            self.charge(zone, run.pages());
        }
        run
    }

    /// The sum of the low halves of one word of each zone of slabs.
    #[inline(always)]
    fn total(self, word: impl Fn(u32) -> Word) -> u32 {
        let (mut first, mut total) = (0, 0u32);
        while first < self.shape().zones() {
            let (zone, zones) = (rolled(first), self.shape().zones());
            let read = |zone| {
                if zone < zones {
                    self.0.load(word(zone)) as u32
                } else {
                    0
                }
            };
            total = (zone..zone + BATCH)
                .map(read)
                .fold(total, u32::wrapping_add);
            first = zone + BATCH;
        }
        total
    }

    /// The pages that slabs and runs have taken, and those that calls in flight are trying to.
    #[inline(always)]
    pub(super) fn used_pages(self) -> u32 {
        let runs = Usage(self.0.load(layout::zone_usage(RUN_ZONE)));
        self.total(layout::zone_usage).saturating_add(runs.pages())
    }

    /// A number that advances whenever a search for pages could newly succeed.
    #[inline(always)]
    fn generation(self) -> u32 {
        self.total(layout::zone_generation)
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

    /// Searches the whole page map, taking back what cursors hold if need be, or at once if it is
    /// not `hopeful`.
    #[inline(always)]
    fn search(self, aim: Aim, least: u32, hopeful: bool, is_crowded: bool) -> Run {
        let guesses = (self.capacity() / (64 * LOOKS)).min(ONWARD - 1) | 1;
        let (mut pass, mut from) = if !hopeful {
            (WHOLE, self.capacity())
        } else if afresh(least) > policy::longest_guessed_run(is_crowded) {
            (WHOLE, 0)
        } else {
            (ONWARD - guesses, self.any_group())
        };
        let mut generation = 0;
        loop {
            let run = self.next_gap(from, || aim.wanting(least), pass >= FIRST_SWEEP);
            if !run.is_empty() {
                if !aim.claims() || self.claim(self.shape(), run) {
                    self.note_gap(run.first);
                    return run;
                }
                // Moving on past a lost race keeps the time bounded. Losers that all tried the next
                // pages would be served one at a time, so they part while a whole pass is yet to come.
                let skipped = if pass < WHOLE {
                    self.0.noise() % PARTING
                } else {
                    0
                };
                from = run.first + 1 + skipped * run.pages();
                continue;
            }
            from = run.first;
            if (pass >= ONWARD) & (from < self.capacity()) {
                continue;
            }
            pass += 1;
            from = match pass {
                WHOLE.. => 0,
                _ if pass % 2 == 1 => self.any_group(),
                _ => self.last_gap(),
            };
            if pass < FIRST_SWEEP {
                continue;
            }
            let now = self.generation();
            let settled = pass > FIRST_SWEEP && now == generation;
            if settled && aim.wanting(least).align == 1 {
                self.0
                    .store(layout::NO_RUN, Memo::new(now, afresh(least)).0);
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

    /// Turns every slot that a cursor offers into a freed slot, or with the pages that hold only
    /// such slots into free pages.
    #[inline(always)]
    fn empty_cursors(self) {
        let mut bin = Bin::new(0, Class(1));
        while bin.shard() < self.shape().shards() {
            let first = afresh(bin.0);
            let is_idle = |step| Cursor(self.0.load(Bin(first + step).cursor())).is_idle();
            // Rows are padded, so this may read past the last class.
            if (0..BATCH).map(is_idle).fold(true, |all, idle| all & idle) {
                bin.0 += BATCH;
            } else {
                self.empty_cursor(Bin(afresh(bin.0)));
                bin.0 += 1;
            }
            if bin.class().0 > self.shape().classes() {
                bin = Bin::new(bin.shard() + 1, Class(1));
            }
        }
    }

    #[inline(always)]
    fn empty_cursor(self, bin: Bin) {
        let mut cursor = Cursor(self.0.load(bin.cursor()));
        if cursor.is_refilling() {
            // Either its offer is seen, or the generation advances after this look.
            cursor = Cursor(self.0.look(bin.cursor(), true));
        }
        while cursor.remaining() != 0 {
            let seen =
                Cursor(
                    self.0
                        .replace(bin.cursor(), cursor.0, Cursor::EMPTY.0, Order::Relaxed),
                );
            if seen == cursor {
                // Acquires the slab, and keeps what follows behind its opening.
                self.0.fence();
                let (end, count) = self.trim(bin, cursor.end(), cursor.remaining());
                let slab = self.slab_before(end);
                return self.give_back(bin.class(), end - slab.slab_pages(), slab.slots(), count);
            }
            cursor = seen;
        }
    }
}
