//! The last resort for pages, which makes `None` mean full, and the memo that keeps failing cheap.

use super::layout::{Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::records::{Cursor, Memo, Usage};
use super::{Class, Core, layout};
use crate::platform::{Machine, Order, Word, afresh, rolled};

/// A search passes over the top of the page map, then all of it, and only then empties the cursors.
const FIRST_SWEEP: u32 = 2;
/// How often to empty the cursors and pass again, while pages keep coming back in the meantime.
const SWEEPS: u32 = 2;
/// Over how many places the losers of a race for pages spread.
const PARTING: u32 = 32;
/// A thread waits for a load when it first uses it, so this many go out together.
const BATCH: u32 = 4;

/// Why pages are wanted, in one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Aim(u32);

impl Aim {
    /// To know whether there are any.
    pub const LOOK: Self = Self(0);
    /// For a slab.
    pub const SLAB: Self = Self(1);

    /// For a block of whole pages that starts at a multiple of `align` pages.
    #[inline(always)]
    pub fn block(align: u32) -> Self {
        Self(2 * align)
    }

    #[inline(always)]
    fn is_block(self) -> bool {
        self.0 >= 2
    }

    #[inline(always)]
    fn wanting(self, least: u32, most: u32) -> Wanted {
        let align = (afresh(self.0) / 2).max(1);
        Wanted { least, most, align }
    }
}

impl<M: Machine> Core<M> {
    /// Finds from `least` to `most` pages, trying ever harder, and claims and charges them unless
    /// the aim is to look.
    #[inline(always)]
    pub(super) fn obtain(self, aim: Aim, least: u32, most: u32) -> Run {
        if self.known_full(least) {
            return Run::NONE;
        }
        let (mut run, mut hopeful) = (Run::NONE, true);
        if aim != Aim::LOOK {
            let zone = if aim.is_block() {
                RUN_ZONE
            } else {
                self.any_zone()
            };
            let survey = self.survey(zone);
            // Blocks that have been promised all the pages are left to take them. Claims that came
            // between theirs would leave gaps.
            hopeful =
                !aim.is_block() || survey.used(self.shape()) <= survey.origin.capacity() - least;
            if hopeful && !self.load(self.survey(0)).is_crowded() {
                run = self.claim_nearby(survey, aim.wanting(least, most));
            }
        }
        if run.is_empty() {
            run = self.search(aim, least, most, hopeful);
        }
        let aim = Aim(afresh(aim.0));
        if aim != Aim::LOOK && !run.is_empty() {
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
    fn search(self, aim: Aim, least: u32, most: u32, hopeful: bool) -> Run {
        // Long runs go to the lowest gap, to keep the rest whole.
        let mut from = if least <= 8 { self.likely_gap() } else { 0 };
        let (mut pass, mut generation) = (u32::from(from == 0), 0);
        if !hopeful {
            (from, pass) = (self.capacity(), FIRST_SWEEP - 1);
        }
        loop {
            let within = Run {
                first: self.past_full_groups(from, 1, u32::MAX, pass >= FIRST_SWEEP),
                end: self.capacity(),
            };
            let run = self.find(within, aim.wanting(least, most), pass >= FIRST_SWEEP);
            if !run.is_empty() {
                if Aim(afresh(aim.0)) == Aim::LOOK || self.claim(self.shape(), run) {
                    self.note_gap(run.first);
                    return run;
                }
                // Moving on past a lost race keeps the time bounded. Losers that all tried the next
                // pages would be served one at a time, so they part while a whole pass is yet to come.
                let skipped = if pass == 0 {
                    self.0.noise() % PARTING
                } else {
                    0
                };
                from = run.first + 1 + skipped * run.pages();
                continue;
            }
            (from, pass) = (0, pass + 1);
            if pass < FIRST_SWEEP {
                continue;
            }
            let now = self.generation();
            let settled = pass > FIRST_SWEEP && now == generation;
            if settled && aim.wanting(least, most).align == 1 {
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
