//! The last resort for pages, which makes `None` mean full.

use super::gaps::{LOOKS, Wanted};
use super::geometry::MAX_SLOT_PAGES;
use super::layout::RUN_ZONE;
use super::pages::Run;
use super::records::Memo;
use super::{Core, layout, policy};
use crate::platform::{Machine, afresh};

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

/// The pass with which a search for `least` pages begins. A larger map gets more guesses.
#[inline(always)]
fn first_pass(least: u32, load: policy::Load) -> u32 {
    if least > policy::longest_guessed_run(load.is_crowded()) {
        WHOLE
    } else {
        ONWARD - ((load.capacity / (64 * LOOKS)).min(ONWARD - 1) | 1)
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
        let load = self.heap_load();
        // Blocks that have been promised all the pages are left to take them. Claims that came
        // between theirs would leave gaps.
        let hopeful = !aim.is_block() || load.runs <= load.capacity - least;
        let first_pass = afresh(first_pass(least, load));
        let mut run = Run::NONE;
        if hopeful & aim.claims() & !load.is_crowded() {
            let zone = if aim.is_block() {
                RUN_ZONE
            } else {
                self.any_zone()
            };
            run = self.claim_nearby(self.survey(zone), aim.wanting(least));
        }
        if run.is_empty() {
            run = self.search(aim, least, hopeful, first_pass);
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

    /// Searches the whole page map, taking back what cursors hold if need be, or at once if it is
    /// not `hopeful`.
    #[inline(always)]
    fn search(self, aim: Aim, least: u32, hopeful: bool, first_pass: u32) -> Run {
        let capacity = self.capacity();
        let (mut pass, mut from) = match first_pass {
            _ if !hopeful => (WHOLE, capacity),
            WHOLE => (WHOLE, 0),
            guess => (guess, self.any_group(capacity)),
        };
        let mut generation = 0;
        loop {
            let run = self.next_gap(
                from,
                || afresh(capacity),
                || aim.wanting(least),
                pass >= FIRST_SWEEP,
            );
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
            if (pass >= ONWARD) & (from < capacity) {
                continue;
            }
            pass += 1;
            from = match pass {
                WHOLE.. => 0,
                _ if pass % 2 == 1 => self.any_group(afresh(capacity)),
                _ => self.last_gap(capacity),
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
}
