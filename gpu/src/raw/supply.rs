//! What a group's leader does to get slots, one step at a time. No step waits for another thread.

use super::layout::{Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::records::{Claim, Cursor, Descriptor, Slots};
use super::{Core, policy};
use crate::platform::{Machine, Op, Order};

/// What a group that still wants slots does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Step {
    /// Draw from the cursor.
    Draw,
    /// Look whether the cursor's refill is over.
    Wait,
    /// Refill the cursor. Others wait for this, so it is never skipped.
    Refill,
    /// Take a slab for this group alone.
    Own,
    /// Look for freed slots in one place, then turn to the cursor.
    Recycle,
    /// Look for freed slots and pages everywhere, then turn to the cursor or fail.
    Scavenge,
    /// The heap is full.
    Fail,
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

    /// The outcome of drawing `count` slots from a cursor that read `old` before.
    #[inline(always)]
    pub fn drawn(old: Cursor, count: u32) -> Self {
        let next = if old.is(Cursor::RECYCLING) {
            Step::Recycle
        } else if old.is(Cursor::STARVED) {
            Step::Scavenge
        } else if old.is_refilling() {
            Step::Wait
        } else {
            // If any lane is left without a slot, this group was the first to draw past the end.
            Step::Refill
        };
        Self {
            slots: Slots {
                end: old.end(),
                back: old.remaining(),
                count: old.remaining().min(count),
            },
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

impl<M: Machine> Core<M> {
    /// The whole of the fast path: one add.
    #[inline(always)]
    pub(super) fn draw(self, group: Group) -> Cursor {
        // Acquires the slab, and through its maker what the pages' last owners wrote.
        Cursor(self.0.update(
            group.bin.cursor(),
            Op::Add,
            Cursor::draw(group.count),
            Order::Acquire,
        ))
    }

    #[inline(always)]
    pub(super) fn step(self, group: Group, step: Step) -> Outcome {
        match step {
            Step::Wait if Cursor(self.0.load(group.bin.cursor())).is_refilling() => {
                Outcome::nothing(Step::Wait)
            }
            Step::Draw | Step::Wait => Outcome::drawn(self.draw(group), group.count),
            _ => self.provide(group, step),
        }
    }

    /// Tries freed slots in one place, then pages, then freed slots everywhere.
    ///
    /// Past a closed cursor all groups do this in parallel. They only look for pages, and leave
    /// taking them to the cursor, or a crowd would take a slab for each lane.
    #[inline(always)]
    fn provide(self, group: Group, step: Step) -> Outcome {
        let (mut summaries, most) = match step {
            Step::Refill | Step::Own => self.plan(group, step),
            _ => (1, 0),
        };
        let mut starved = false;
        let found = loop {
            let found = self.recycle(group.bin, group.count, summaries);
            if found.count != 0 || starved {
                break found;
            }
            let least = self.shape().pages_for(group.bin.class().size());
            if step == Step::Recycle {
                return self.reopen(group.bin);
            }
            let wanted = Wanted {
                least,
                most: most.max(least),
                align: 1,
            };
            let claim = self.obtain(false, wanted, step != Step::Scavenge);
            if claim.pages == 0 {
                (summaries, starved) = (self.shape().summaries(), true);
            } else if step == Step::Scavenge {
                return self.reopen(group.bin);
            } else {
                return self.issue_slab(group, claim, step == Step::Refill);
            }
        };
        if step == Step::Refill {
            let closed = if starved {
                Cursor::STARVED
            } else {
                Cursor::RECYCLING
            };
            self.0
                .update(group.bin.cursor(), Op::Swap, closed.0, Order::Relaxed);
        }
        Outcome {
            slots: found,
            next: if found.count == 0 {
                Step::Fail
            } else {
                Step::Recycle
            },
        }
    }

    /// How many summary words to try before taking pages, and how many pages to take.
    #[inline(always)]
    fn plan(self, group: Group, step: Step) -> (u32, u32) {
        let (shape, class) = (self.shape(), group.bin.class());
        let listed = self.sample_listing(class);
        let mut pages = policy::own_slab_pages(shape, class, group.count);
        if step == Step::Own && !listed {
            return (0, pages);
        }
        let waiting = Cursor(self.0.load(group.bin.cursor())).overdrawn();
        let (free, capacity) = self.estimate_free(self.any_zone());
        if step == Step::Refill {
            pages = policy::cursor_slab_pages(shape, class, group.count, waiting, free);
        }
        (
            u32::from(listed && policy::prefers_recycling(free, capacity)),
            pages,
        )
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

    /// Makes a slab and takes the group's slots. The rest go on offer if this is a `refill`.
    #[inline(always)]
    fn issue_slab(self, group: Group, claim: Claim, refill: bool) -> Outcome {
        let class = group.bin.class();
        let bin = if refill {
            group.bin
        } else {
            Bin::new(Descriptor::NO_SHARD, class)
        };
        let slots = self.make_slab(bin, claim);
        let (end, count) = (claim.first + claim.pages, slots.min(group.count));
        if refill {
            self.0.update(
                bin.cursor(),
                Op::Swap,
                Cursor::offer(end, slots - count).0,
                Order::Release,
            );
            // A search could now get these pages back from the cursor.
            self.advance(claim.zone, 0);
        } else {
            self.give_back(bin, claim.first, slots, slots - count);
        }
        let own = policy::takes_own_slab(self.shape(), class, group.count - count);
        Outcome {
            slots: Slots {
                end,
                back: slots,
                count,
            },
            next: if own { Step::Own } else { Step::Draw },
        }
    }

    /// Finds pages, trying ever harder. If `take` is set, it claims and charges them: as a `whole`
    /// block, or else for a slab.
    #[inline(always)]
    pub(super) fn obtain(self, whole: bool, wanted: Wanted, take: bool) -> Claim {
        let zone = || if whole { RUN_ZONE } else { self.any_zone() };
        if take {
            let charge = self.charge(zone(), wanted.most);
            let mut run = self.claim_guess(charge, wanted);
            let mut kept = wanted.most;
            if run.is_empty() {
                if !self.known_full(wanted.least) {
                    run = self.claim_nearby(charge, wanted);
                }
                kept = run.pages();
            }
            self.settle(charge, wanted.most, kept);
            if kept != 0 {
                return Claim {
                    first: run.first,
                    pages: run.pages(),
                    zone: charge.zone,
                    charge: kept,
                };
            }
        }
        let run = if self.known_full(wanted.least) {
            Run::NONE
        } else {
            self.search(wanted, take)
        };
        let zone = zone();
        if take && !run.is_empty() {
            self.settle(self.charge(zone, run.pages()), run.pages(), run.pages());
        }
        Claim {
            first: run.first,
            pages: run.pages(),
            zone,
            charge: run.pages(),
        }
    }
}
