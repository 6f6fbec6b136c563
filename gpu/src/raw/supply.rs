//! What a group's leader does to get slots, one step at a time. No step waits for another thread.

use super::Core;
use super::layout::{self, Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::policy::{self, Demand};
use super::records::{Cursor, Descriptor, Slots, Usage, slots_in};
use super::recycle::Effort;
use crate::platform::{Machine, Op, Order, afresh};

/// How many tickets a group tries for a slab of its own, before it turns to the cursor.
const OWN_SLAB_TRIES: u32 = 3;

/// What a group that still wants slots does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Step {
    /// Draw from the cursor.
    Draw,
    /// Draw from the cursor once its refill is over.
    Wait,
    /// Refill the cursor from a ticket's pages. Others wait for this, so it is never skipped.
    Refill,
    /// That failed: refill it from wherever pages are, or close it.
    Restock,
    /// Look for freed slots in a few places, then turn to the cursor.
    Recycle,
    /// Look for freed slots and pages everywhere, then turn to the cursor or fail.
    Scavenge,
    /// The heap is full.
    Fail,
}

impl Step {
    /// What follows for the lanes that got nothing from a cursor that read `old`.
    #[inline(always)]
    pub fn after_draw(old: Cursor) -> Self {
        if old.is(Cursor::RECYCLING) {
            Self::Recycle
        } else if old.is(Cursor::STARVED) {
            Self::Scavenge
        } else if old.is_refilling() {
            Self::Wait
        } else {
            // They were the first to draw past the end.
            Self::Refill
        }
    }
}

/// The result of a step: slots for the group's first lanes, and what the others do next.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub slots: Slots,
    pub next: Step,
}

impl Outcome {
    #[inline(always)]
    pub fn nothing(next: Step) -> Self {
        Self {
            slots: Slots::NONE,
            next,
        }
    }
}

/// The lanes of one warp that want the same class from the same heap.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub bin: Bin,
    pub count: u32,
}

/// How to refill a cursor.
#[derive(Clone, Copy, Debug)]
struct Plan {
    /// Whether to look for freed slots first.
    recycle: bool,
    pages: u32,
    /// The most pages that slabs may have taken already, for `pages` to be right.
    ceiling: u32,
}

impl<M: Machine> Core<M> {
    /// The whole of the fast path: one add.
    #[inline(always)]
    pub(super) fn draw(self, group: Group) -> Cursor {
        // Acquires the slab, and through its maker what the pages' last owners wrote.
        let amount = Cursor::draw(group.count);
        Cursor(
            self.0
                .update(group.bin.cursor(), Op::Add, amount, Order::Acquire),
        )
    }

    /// Makes a slab of just the group's slots, which are `bytes` in all, and returns a cursor that
    /// offers them. Where that is unwise or fails, it draws from the real one.
    #[inline(never)]
    pub(super) fn draw_own_slab(self, group: Group, bytes: u32) -> Cursor {
        let (shape, class) = (self.steady_shape(), group.bin.class());
        let pages = shape.pages_for(bytes);
        let mut tries = OWN_SLAB_TRIES;
        while tries != 0 {
            let survey = self.survey(self.0.noise() & (shape.zones() - 1));
            let (used, capacity) = (survey.used(shape), survey.origin.capacity());
            let ceiling = policy::own_slab_ceiling(shape, bytes, capacity);
            if used > ceiling
                || (policy::prefers_recycling(used, capacity) && self.sample_listing(class))
            {
                break;
            }
            let run = self.claim_next(shape, survey, Wanted::exactly(pages, 1), ceiling);
            if !run.is_empty() {
                self.make_slab(
                    shape,
                    Bin::new(Descriptor::NO_SHARD, class),
                    run,
                    group.count,
                );
                return Cursor::offer(run.end, group.count);
            }
            tries = afresh(tries) - 1;
        }
        self.draw(group)
    }

    #[inline(always)]
    pub(super) fn step(self, group: Group, step: Step) -> Outcome {
        if step == Step::Draw {
            let old = self.draw(group);
            let slots = Slots::consecutive(old.end(), old.remaining(), group.count);
            return Outcome {
                slots,
                next: Step::after_draw(old),
            };
        }
        self.provide(group, step)
    }

    /// Tries freed slots in a few places, then pages, then freed slots everywhere.
    ///
    /// Past a closed cursor all groups do this in parallel. They only look for pages, and leave
    /// taking them to the cursor, or a crowd would take a slab for each lane.
    #[inline(always)]
    fn provide(self, group: Group, step: Step) -> Outcome {
        let refills = matches!(step, Step::Refill | Step::Restock);
        let mut effort = Effort::Brief;
        let mut pages = 0;
        let run = 'pages: {
            if refills {
                let survey = self.survey(self.any_zone());
                let plan = self.plan(
                    group,
                    step,
                    survey.used(self.shape()),
                    survey.origin.capacity(),
                );
                pages = plan.pages;
                if step == Step::Refill && !plan.recycle {
                    break 'pages self.claim_next(
                        self.shape(),
                        survey,
                        self.slab_of(group, pages),
                        plan.ceiling,
                    );
                }
                if !plan.recycle {
                    effort = Effort::None;
                }
            }
            loop {
                let slots = self.recycle(group.bin, group.count, effort);
                if slots.mask != 0 || effort == Effort::Thorough {
                    return self.close(group.bin, refills, effort, slots);
                }
                if step == Step::Recycle {
                    return self.reopen(group.bin);
                }
                let run = self.obtain(false, self.slab_of(group, pages), refills);
                if !run.is_empty() {
                    break 'pages run;
                }
                effort = Effort::Thorough;
            }
        };
        if run.is_empty() {
            Outcome::nothing(Step::Restock)
        } else if refills {
            self.refill(group, run)
        } else {
            self.reopen(group.bin)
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

    /// `slabs` is how many pages of the `capacity` slabs have taken.
    #[inline(always)]
    fn plan(self, group: Group, step: Step, slabs: u32, capacity: u32) -> Plan {
        let cursor = Cursor(self.0.load(group.bin.cursor()));
        let runs = Usage(self.0.load(layout::zone_usage(RUN_ZONE))).pages();
        let used = slabs.saturating_add(runs);
        let demand = Demand {
            count: group.count,
            waiting: cursor.overdrawn(),
            proven: cursor.end() != 0,
        };
        let recycles = policy::prefers_recycling(used, capacity);
        let spare = if step == Step::Refill && !recycles {
            policy::bold_ceiling(capacity).saturating_sub(slabs)
        } else {
            0
        };
        let (class, free) = (group.bin.class(), capacity.saturating_sub(used));
        Plan {
            pages: policy::cursor_slab_pages(self.shape(), class, demand, free, spare),
            ceiling: if spare == 0 {
                capacity
            } else {
                policy::bold_ceiling(capacity)
            },
            recycle: recycles && self.sample_listing(class),
        }
    }

    /// Ends a search for freed `slots`. A group that was to refill the cursor closes it instead.
    #[inline(always)]
    fn close(self, bin: Bin, refills: bool, effort: Effort, slots: Slots) -> Outcome {
        if refills {
            let closed = if effort == Effort::Thorough {
                Cursor::STARVED
            } else {
                Cursor::RECYCLING
            };
            self.0
                .update(bin.cursor(), Op::Swap, closed.0, Order::Relaxed);
        }
        Outcome {
            slots,
            next: if slots.mask == 0 {
                Step::Fail
            } else {
                Step::Recycle
            },
        }
    }

    /// Takes on the duty to refill a closed cursor, unless another group has it.
    #[inline(always)]
    fn reopen(self, bin: Bin) -> Outcome {
        let old = self
            .0
            .update(bin.cursor(), Op::And, !Cursor::REASONS, Order::Relaxed);
        Outcome::nothing(if old & Cursor::REASONS != 0 {
            Step::Refill
        } else {
            Step::Wait
        })
    }

    /// Makes a slab of `run`, takes the group's slots, and puts the rest on offer.
    #[inline(always)]
    fn refill(self, group: Group, run: Run) -> Outcome {
        let shape = self.shape();
        let slots = slots_in(shape, group.bin.class(), run.pages());
        self.make_slab(shape, group.bin, run, slots);
        let offer = Cursor::offer(run.end, slots.saturating_sub(group.count));
        self.0
            .update(group.bin.cursor(), Op::Swap, offer.0, Order::Release);
        // A search could now get these pages back from the cursor.
        self.0.fence();
        self.advance(run.first);
        Outcome {
            slots: Slots::consecutive(run.end, slots, group.count),
            next: Step::Draw,
        }
    }

    /// Finds pages, trying ever harder. If `take` is set, it claims and charges them: as a `whole`
    /// block, or else for a slab.
    #[inline(always)]
    pub(super) fn obtain(self, whole: bool, wanted: Wanted, take: bool) -> Run {
        if self.known_full(wanted.least) {
            return Run::NONE;
        }
        let mut run = Run::NONE;
        if take {
            run = self.claim_nearby(
                self.survey(if whole { RUN_ZONE } else { self.any_zone() }),
                wanted,
            );
        }
        if run.is_empty() {
            run = self.search(wanted, take);
        }
        if take && !run.is_empty() {
            let zone = if whole {
                RUN_ZONE
            } else {
                self.shape().zone_of(run.first)
            };
            self.charge(zone, run.pages());
        }
        run
    }
}
