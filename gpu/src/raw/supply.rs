//! What a group's leader does to get slots, one step at a time. No step waits for another thread.

use super::pages::{Run, Wanted};
use super::records::{Claim, Cursor, Slots};
use super::{Class, Core, policy};
use crate::platform::{Machine, Op, Order};

/// What a group that still wants slots does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Draw tickets from the cursor.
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
            slots: Slots::default(),
            next,
        }
    }

    /// The outcome of drawing `count` tickets from a cursor that read `old` before.
    #[inline(always)]
    pub fn drawn(old: Cursor, count: u32) -> Self {
        let next = if old.is(Cursor::RECYCLING) {
            Step::Recycle
        } else if old.is(Cursor::STARVED) {
            Step::Scavenge
        } else if old.is_refilling() {
            Step::Wait
        } else {
            // If any lane is left without a slot, this group drew the first ticket past the end.
            Step::Refill
        };
        Self {
            slots: Slots {
                page: old.page(),
                first: old.ticket(),
                count: old.remaining().min(count),
            },
            next,
        }
    }
}

/// The lanes of one warp that want the same class from the same heap.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub class: Class,
    pub shard: u32,
    pub count: u32,
}

impl<M: Machine> Core<M> {
    /// The whole of the fast path: one add.
    #[inline(always)]
    pub(super) fn draw(self, group: Group) -> Cursor {
        let word = self.shape().cursor(group.shard, group.class);
        // Acquires the slab, and through its maker what the pages' last owners wrote.
        Cursor(
            self.0
                .update(word, Op::Add, Cursor::tickets(group.count), Order::Acquire),
        )
    }

    #[inline(always)]
    pub(super) fn step(self, group: Group, step: Step) -> Outcome {
        match step {
            Step::Draw | Step::Wait => {
                if step == Step::Wait {
                    let cursor = Cursor(self.0.load(self.shape().cursor(group.shard, group.class)));
                    if cursor.is_refilling() {
                        // A long queue polls less often, or it would hold up the refill.
                        self.0.pause(cursor.overdrawn() / 64);
                        return Outcome::nothing(Step::Wait);
                    }
                }
                Outcome::drawn(self.draw(group), group.count)
            }
            Step::Refill | Step::Own => self.restock(group, step == Step::Refill),
            Step::Recycle | Step::Scavenge => self.forage(group, step == Step::Scavenge),
            Step::Fail => Outcome::nothing(Step::Fail),
        }
    }

    /// Serves a group past a closed cursor, in parallel with all others. Only the cursor may take
    /// pages, or a crowd would take a slab for each lane.
    #[inline(always)]
    fn forage(self, group: Group, everywhere: bool) -> Outcome {
        let (shape, class) = (self.shape(), group.class);
        let least = shape.pages_for(class.size());
        let mut full = everywhere && self.known_full(least);
        loop {
            let summaries = if everywhere { shape.summaries() } else { 1 };
            if let Some(slots) = self.recycle(class, group.count, self.0.noise(), summaries) {
                return Outcome {
                    slots,
                    next: Step::Recycle,
                };
            }
            if full {
                return Outcome::nothing(Step::Fail);
            }
            if !everywhere
                || self
                    .search(
                        Wanted {
                            least,
                            most: least,
                            align: 1,
                        },
                        0,
                        false,
                    )
                    .is_some()
            {
                break;
            }
            // The search emptied the cursors, which may have freed slots of this class.
            full = true;
        }
        let word = shape.cursor(group.shard, class);
        let old = self
            .0
            .update(word, Op::And, !Cursor::REASONS, Order::Relaxed);
        Outcome::nothing(if old & Cursor::REASONS != 0 {
            Step::Refill
        } else {
            Step::Wait
        })
    }

    /// Gets a slab, or failing that freed slots, and tells the cursor if this is its `refill`.
    #[inline(always)]
    fn restock(self, group: Group, refill: bool) -> Outcome {
        let (shape, class) = (self.shape(), group.class);
        let cursor = shape.cursor(group.shard, class);
        let noise = self.0.noise();
        let zone = (noise >> 8) & (shape.zones() - 1);
        let listed = self
            .0
            .load(shape.summary(noise & (shape.summaries() - 1), class))
            != 0;
        let mut most = policy::own_slab_pages(shape, class, group.count);
        let mut found = None;
        if refill || listed {
            let waiting = Cursor(self.0.load(cursor)).overdrawn();
            let (free, capacity) = self.estimate_free(zone);
            if refill {
                most = policy::cursor_slab_pages(shape, class, group.count, waiting, free);
            }
            if listed && policy::prefers_recycling(free, capacity) {
                found = self.recycle(class, group.count, noise, 1);
            }
        }
        let mut verdict = Cursor::RECYCLING;
        if found.is_none() {
            let wanted = Wanted {
                least: shape.pages_for(class.size()),
                most,
                align: 1,
            };
            if let Some(claim) = self.claim_pages(zone, wanted) {
                return self.issue_slab(group, claim, refill);
            }
            verdict = Cursor::STARVED;
            found = self.recycle(class, group.count, noise, shape.summaries());
        }
        if refill {
            self.0.update(cursor, Op::Swap, verdict.0, Order::Relaxed);
        }
        found.map_or(Outcome::nothing(Step::Fail), |slots| Outcome {
            slots,
            next: Step::Recycle,
        })
    }

    /// Makes a slab and takes the group's slots. The rest go on offer if this is a `refill`.
    #[inline(always)]
    fn issue_slab(self, group: Group, claim: Claim, refill: bool) -> Outcome {
        let slots = self.make_slab(group.class, claim, refill.then_some(group.shard));
        let count = slots.min(group.count);
        if refill {
            let word = self.shape().cursor(group.shard, group.class);
            self.0.update(
                word,
                Op::Swap,
                Cursor::offer(claim.first, slots, count).0,
                Order::Release,
            );
            // A search could now get these pages back from the cursor.
            self.advance(claim.zone, 0);
        } else {
            self.give_back(group.class, claim.first, count, slots);
        }
        let own = policy::takes_own_slab(self.shape(), group.class, group.count - count);
        Outcome {
            slots: Slots {
                page: claim.first,
                first: 0,
                count,
            },
            next: if own { Step::Own } else { Step::Draw },
        }
    }

    /// Claims pages and charges them to `zone`, trying ever harder.
    #[inline(always)]
    pub(super) fn claim_pages(self, zone: u32, wanted: Wanted) -> Option<Claim> {
        let charge = self.charge(zone, wanted.most);
        let claim = self.claim_guess(charge, wanted).or_else(|| {
            if self.known_full(wanted.least) {
                return None;
            }
            let run: Run = self.claim_nearby(charge, wanted).or_else(|| {
                // Long runs go to the lowest gap. Slabs come in crowds, which start apart.
                let start = if wanted.least == wanted.most && wanted.most > 64 {
                    0
                } else {
                    self.0.noise() % (charge.capacity | 1)
                };
                self.search(wanted, start & !63, true)
            })?;
            Some(Claim {
                first: run.first,
                pages: run.pages(),
                zone,
                charge: run.pages(),
            })
        });
        self.settle(charge, wanted.most, claim.map_or(0, |claim| claim.charge));
        claim
    }
}
