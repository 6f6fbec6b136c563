//! Keeping cursors supplied: with pages while there are any, and otherwise closed.

use super::Core;
use super::exhaustion::Aim;
use super::gaps::Wanted;
use super::layout::Bin;
use super::pages::Run;
use super::policy::{self, Demand, Load};
use super::records::{Cursor, Slots};
use super::steps::{Group, Outcome, Step};
use super::zones::Survey;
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
        let slots = self.recycle(team, group.bin, group.count, step);
        let next = match step {
            _ if slots.mask != 0 => step,
            Step::Recycle => self.reopen(group.bin, Step::Refill),
            Step::Spare => self.turn_to_pages(group),
            Step::Forage => Step::Scout,
            _ => Step::Fail,
        };
        Outcome::of(slots, next)
    }

    /// Takes a step that looks for pages. Unless it `claims`, a ticket's pages are left for the caller
    /// to claim, and the outcome's next step is the one to take if that fails.
    #[inline(always)]
    pub(super) fn seek_pages(self, group: Group, step: Step, claims: bool) -> Outcome {
        let mut pages = 0;
        if step != Step::Scout {
            let first_try = step == Step::Refill;
            // Loads do not pass a reading of the clock, so it comes first and they travel together.
            let zone = self.any_zone();
            let listed = self.has_many_listed(group.bin.class());
            let survey = self.survey(zone);
            let (cursor, load) = (Cursor(self.0.load(group.bin.cursor())), self.load(survey));
            // A cursor is reopened when freed slots have become hard to find.
            let insists = !cursor.is(Cursor::REOPENED) | first_try & load.is_tight();
            if listed & load.prefers_recycling() & insists {
                return if load.is_tight() {
                    self.close(group.bin, Cursor::SPARING, Step::Spare)
                } else {
                    self.close(group.bin, Cursor::RECYCLING, Step::Recycle)
                };
            }
            if self.should_join(group, load, cursor.overdrawn()) {
                return self.close(group.bin, Cursor::SPARING, Step::Join);
            }
            let demand = Demand {
                class: group.bin.class(),
                count: afresh(group.count),
                waiting: cursor.overdrawn(),
                proven: cursor.is_proven(),
                listed,
            };
            let daring = if first_try {
                load.daring(self.shape(), demand)
            } else {
                load.caution()
            };
            pages = afresh(policy::cursor_slab_pages(
                self.shape(),
                demand,
                load,
                daring.pages,
            ));
            // In a crowded heap a ticket would only find pages taken, unless whole warps are filling it.
            if first_try & !(claims & load.is_crowded()) {
                return self.stock_from_ticket(group, survey, load, pages, daring.ceiling, claims);
            }
        }
        let Wanted { least, most, .. } = self.slab_of(group, pages);
        let most = if step == Step::Scout { 0 } else { most };
        let run = self.obtain(Aim::Slab { most }, least);
        match (step, run.is_empty()) {
            (Step::Scout, true) => Outcome::nothing(Step::Scavenge),
            (Step::Scout, false) => Outcome::nothing(self.turn_to_pages(group)),
            (_, true) => self.close(group.bin, Cursor::STARVED, Step::Scavenge),
            (_, false) => self.stocked(group, run),
        }
    }

    /// The next step of a group that has found no freed slots, while pages are scarce but not gone.
    #[inline(always)]
    fn turn_to_pages(self, group: Group) -> Step {
        if self.should_join(group, self.heap_load(), 0) {
            Step::Join
        } else {
            self.reopen(group.bin, Step::Refill)
        }
    }

    /// A refill's first try, for `pages` while slabs take at most `ceiling`.
    #[inline(always)]
    fn stock_from_ticket(
        self,
        group: Group,
        mut survey: Survey,
        load: Load,
        pages: u32,
        ceiling: u32,
        claims: bool,
    ) -> Outcome {
        let is_bold = ceiling == policy::bold_ceiling(load.capacity);
        let wanted = self.slab_of(group, pages);
        survey.zone = afresh(survey.zone);
        let mut run = self.charge_next(self.shape(), survey, wanted, ceiling, claims);
        if run.is_empty() & claims {
            run = self.claim_instead(self.slab_of(group, afresh(pages)), is_bold);
        }
        let mut outcome = self.stocked(group, run);
        if !claims {
            // A second try would add only the look nearby, which a heap that is filling up goes without.
            outcome.next = if load.prefers_recycling() {
                Step::Restock
            } else {
                Step::Refill
            };
        }
        outcome
    }

    #[inline(always)]
    fn should_join(self, group: Group, load: Load, waiting: u32) -> bool {
        let shape = self.shape();
        load.prefers_joining(shape, group.count, waiting) & (group.bin.joint(shape) != group.bin)
    }

    /// Claims and charges pages near those of a ticket that has failed, unless the heap is filling up.
    #[inline(always)]
    fn claim_instead(self, mut wanted: Wanted, is_bold: bool) -> Run {
        let survey = self.survey(self.any_zone());
        let load = self.load(survey);
        if load.prefers_recycling() {
            return Run::NONE;
        }
        if is_bold & (load.slabs > policy::bold_ceiling(load.capacity)) {
            wanted.most = wanted
                .most
                .min(wanted.least + policy::modest_pages(self.shape(), load));
        }
        let run = self.claim_nearby(survey, wanted);
        if !run.is_empty() {
            self.charge(self.shape().zone_of(run.first), run.pages());
        }
        run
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
        let slots =
            policy::cursor_slab_slots(self.shape(), group.bin.class(), run.pages(), group.count);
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
            .update(group.bin.cursor(), Op::Swap, offer.0, Order::Acquire);
        // A search could now get these pages back. One that saw the refill has looked conclusively.
        self.advance(self.shape(), run.first);
    }

    /// Ends a refill by closing the cursor.
    #[inline(always)]
    fn close(self, bin: Bin, closed: Cursor, next: Step) -> Outcome {
        self.0
            .update(bin.cursor(), Op::Swap, closed.0, Order::Relaxed);
        Outcome::nothing(next)
    }

    /// Takes on the duty to refill a closed cursor, by the step `first`, unless another group has it.
    #[inline(always)]
    fn reopen(self, bin: Bin, first: Step) -> Step {
        let old = self
            .0
            .update(bin.cursor(), Op::And, !Cursor::REASONS, Order::Relaxed);
        if old & Cursor::REASONS != 0 {
            first
        } else {
            Step::Wait
        }
    }
}
