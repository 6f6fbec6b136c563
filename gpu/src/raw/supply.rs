//! Keeping cursors supplied: with pages while there are any, and otherwise closed.

use super::Core;
use super::exhaustion::Aim;
use super::layout::{self, Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::policy::{self, Demand, Load};
use super::records::{Cursor, Slots, Usage};
use super::steps::{Group, Outcome, Step};
use crate::platform::{Machine, Op, Order, Word, afresh};

impl<M: Machine> Core<M> {
    /// The whole of the fast path: one add.
    #[inline(always)]
    pub(super) fn draw(self, group: Group) -> Cursor {
        // Always adds 0. Where the assembler can prove that lanes would share an address it merges
        // their adds, at a dozen instructions, and here lanes have merged already.
        let word = Word(group.bin.cursor().0 + (self.0.lanes_below() >> 31));
        let amount = Cursor::draw(group.count);
        // Acquires the slab, and through its maker what the pages' last owners wrote.
        Cursor(self.0.update(word, Op::Add, amount, Order::Acquire))
    }

    /// Takes a step that looks for freed slots, together with the other leaders in `team`.
    #[inline(always)]
    pub(super) fn seek_slots(self, team: u32, group: Group, step: Step) -> Outcome {
        let slots = self.recycle(team, group.bin, group.count, step != Step::Recycle);
        let next = match step {
            _ if slots.mask != 0 => step,
            Step::Recycle => self.reopen(group.bin),
            Step::Forage => Step::Scout,
            _ => Step::Fail,
        };
        Outcome::of(slots, next)
    }

    /// Takes a step that looks for pages.
    #[inline(always)]
    pub(super) fn seek_pages(self, group: Group, step: Step) -> Outcome {
        let mut pages = 0;
        if step != Step::Scout {
            let survey = self.survey(self.any_zone());
            let cursor = Cursor(self.0.load(group.bin.cursor()));
            let load = Load {
                slabs: survey.used(self.shape()),
                runs: Usage(self.0.load(layout::zone_usage(RUN_ZONE))).pages(),
                capacity: survey.origin.capacity(),
            };
            let reopened = cursor.is(Cursor::REOPENED);
            let first_try = step == Step::Refill;
            // A cursor is reopened when freed slots have become hard to find.
            let recycles = load.prefers_recycling() & (load.is_tight() | !reopened);
            if first_try && recycles && self.sample_listing(group.bin.class()) {
                let (closed, next) = if load.is_tight() {
                    (Cursor::STARVED, Step::Forage)
                } else {
                    (Cursor::RECYCLING, Step::Recycle)
                };
                return self.close(group.bin, closed, next);
            }
            let demand = Demand {
                count: afresh(group.count),
                waiting: cursor.overdrawn(),
                proven: cursor.is_proven(),
            };
            let bold = first_try & load.allows_boldness();
            pages = policy::cursor_slab_pages(self.shape(), group.bin.class(), demand, load, bold);
            if first_try {
                let ceiling = if bold {
                    policy::bold_ceiling(load.capacity)
                } else {
                    load.capacity
                };
                let run =
                    self.claim_next(self.shape(), survey, self.slab_of(group, pages), ceiling);
                return self.stocked(group, run);
            }
        }
        let Wanted { least, most, .. } = self.slab_of(group, pages);
        let aim = if step == Step::Scout {
            Aim::LOOK
        } else {
            Aim::SLAB
        };
        let run = self.obtain(aim, least, most);
        match (step, run.is_empty()) {
            (Step::Scout, true) => Outcome::nothing(Step::Scavenge),
            (Step::Scout, false) => Outcome::nothing(self.reopen(group.bin)),
            (_, true) => self.close(group.bin, Cursor::STARVED, Step::Scavenge),
            (_, false) => self.stocked(group, run),
        }
    }

    /// A run of up to `pages` that holds one of the group's slots at least.
    #[inline(always)]
    fn slab_of(self, group: Group, pages: u32) -> Wanted {
        let least = self.shape().pages_for(group.bin.class().size());
        Wanted {
            least,
            most: pages.max(least),
            align: 1,
        }
    }

    /// The group's slots in the slab that `run` is to become, unless it is empty.
    #[inline(always)]
    fn stocked(self, group: Group, run: Run) -> Outcome {
        let slots = policy::cursor_slab_slots(self.shape(), group.bin.class(), run.pages());
        Outcome {
            slots: Slots::consecutive(run.end, slots, group.count),
            claimed_pages: run.pages(),
            next: if run.is_empty() {
                Step::Restock
            } else {
                Step::Draw
            },
        }
    }

    /// Ends a refill: puts on offer the `slots` of a new slab that the group does not take.
    #[inline(always)]
    pub(super) fn offer(self, group: Group, run: Run, slots: u32) {
        let offer = Cursor::offer(run.end, slots.saturating_sub(group.count));
        self.0
            .update(group.bin.cursor(), Op::Swap, offer.0, Order::Release);
        // A search could now get these pages back from the cursor.
        self.0.fence();
        self.advance(self.shape(), run.first);
    }

    /// Ends a refill by closing the cursor.
    #[inline(always)]
    fn close(self, bin: Bin, closed: Cursor, next: Step) -> Outcome {
        self.0
            .update(bin.cursor(), Op::Swap, closed.0, Order::Relaxed);
        Outcome::nothing(next)
    }

    /// Takes on the duty to refill a closed cursor, unless another group has it.
    #[inline(always)]
    fn reopen(self, bin: Bin) -> Step {
        let old = self
            .0
            .update(bin.cursor(), Op::And, !Cursor::REASONS, Order::Relaxed);
        if old & Cursor::REASONS != 0 {
            Step::Refill
        } else {
            Step::Wait
        }
    }
}
