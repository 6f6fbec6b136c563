//! A warp's slow path: its groups take steps in rounds, until each lane has a slot or has failed.
//!
//! All lanes stay to the end, served or not. So none spins while a sibling owes a refill, and the
//! warp leaves in one piece: pieces would take turns at everything that follows.

use super::alloc::FAILED;
use super::layout::Bin;
use super::pages::Run;
use super::records::{Cursor, Slots};
use super::slabs::Share;
use super::steps::{Group, Outcome, Step};
use super::{Core, policy};
use crate::platform::{Machine, afresh, bits, last_lane};

/// How long a warp sleeps when all its groups wait, so that polling does not crowd out the refill.
const POLL_NANOSECONDS: u32 = 200;

impl<M: Machine> Core<M> {
    /// Finishes an allocation by `lanes`. This lane's group is `peers`, and drew `old` from `bin`
    /// unless it may take a slab of its own.
    #[inline(never)]
    pub(super) fn alloc_slowly(
        self,
        size: u32,
        bin: Bin,
        lanes: u32,
        peers: u32,
        mut old: Cursor,
    ) -> u64 {
        let (shape, count) = (self.steady_shape(), peers.count_ones());
        let class = bin.steady_class();
        let own = policy::may_take_own_slab(shape, count * class.size());
        let borrows = old.is_refilling() & policy::may_borrow(shape, count, old);
        // Each group in a queue tries another shard.
        let bin = bin.elsewhere(shape, if borrows { old.overdrawn() } else { 0 });
        if (own | borrows) & (self.0.lane() == last_lane(peers)) {
            if own {
                old = self.make_own_slab(class, count);
            }
            if borrows | (old == Cursor::EMPTY) {
                old = self.draw(Group { bin, count });
            }
        }
        self.0.converge(lanes);
        // Extends the leader's acquire, and the slab that it made, to its lanes.
        self.0.sync(lanes);
        let peers = afresh(peers);
        let old = Cursor(self.shuffle_word(lanes, old.0, last_lane(peers)));
        let rank = self.rank(peers);
        if self.0.ballot(lanes, rank >= old.remaining()) == 0 {
            return self
                .shape()
                .slot_offset(bin.class().size(), old.end(), old.remaining() - rank);
        }
        self.take_steps(
            size,
            bin,
            lanes,
            peers,
            Outcome::drawn(old, peers.count_ones()),
        )
    }

    /// Goes on from `outcome` until every one of `lanes` has a slot or has failed.
    #[inline(always)]
    fn take_steps(
        self,
        size: u32,
        bin: Bin,
        lanes: u32,
        mut peers: u32,
        mut outcome: Outcome,
    ) -> u64 {
        let machine = self.0;
        let mut offset = FAILED;
        loop {
            let (Outcome { slots, .. }, rank) = (outcome, self.rank(peers));
            let (mut step, found) = (outcome.next, slots.mask.count_ones());
            if rank < found {
                let back = slots.back - bits::nth(slots.mask, rank);
                offset = self
                    .shape()
                    .slot_offset(bin.class().size(), slots.end, back);
                step = Step::Done;
            } else if step.seeks_freed_slots() && found != 0 {
                // Where freed slots are scattered, smaller groups find them side by side.
                let width = 1 << found.ilog2();
                peers &= ((1 << width) - 1) << (machine.lane() & !(width - 1));
            }
            // Told the step, the compiler gives the served lanes a vote of their own.
            let served = afresh((step == Step::Done).into()) != 0;
            let unserved = machine.ballot(lanes, !served);
            peers = if served {
                1 << machine.lane()
            } else {
                peers & unserved
            };
            if machine.ballot(lanes, !served & (step != Step::Fail)) == 0 {
                if !served {
                    let count = self.lead_count(peers);
                    self.record_failure(size.into(), bin.class().size().into(), count);
                }
                machine.converge(lanes);
                return offset;
            }
            let step = self.poll(bin, lanes, step);
            outcome = self.round(bin, lanes, peers, step);
            if machine.ballot(lanes, outcome.claimed_pages != 0) != 0 {
                self.refill(bin, lanes, peers, outcome);
            }
        }
    }

    /// The size of the group for its leader, which is its last lane, and 0 for the others.
    #[inline(always)]
    fn lead_count(self, peers: u32) -> u32 {
        let peers = afresh(peers);
        if peers >> self.0.lane() == 1 {
            peers.count_ones()
        } else {
            0
        }
    }

    /// Waits until a step of one of `lanes` is due, and returns this lane's. The loop is tight, as it
    /// runs beside the refill that it waits for.
    #[inline(always)]
    fn poll(self, bin: Bin, lanes: u32, mut step: Step) -> Step {
        loop {
            if step == Step::Wait && !Cursor(self.0.load(bin.cursor())).is_refilling() {
                step = Step::Draw;
            }
            if self.0.ballot(lanes, step.is_due()) != 0 {
                return step;
            }
            self.0.pause(POLL_NANOSECONDS);
        }
    }

    /// Has each leader take its step, and tells its group the outcome.
    #[inline(always)]
    fn round(self, bin: Bin, lanes: u32, peers: u32, step: Step) -> Outcome {
        let count = self.lead_count(peers);
        let (group, mut outcome) = (Group { bin, count }, Outcome::nothing(step));
        let team = self
            .0
            .ballot(lanes, (count != 0) & step.seeks_freed_slots());
        if team >> self.0.lane() & 1 == 1 {
            outcome = self.seek_slots(team, group, step);
        } else if count != 0 && step == Step::Draw {
            outcome = Outcome::drawn(self.draw(group), count);
        } else if count != 0 && step.is_due() {
            outcome = self.seek_pages(group, step);
        }
        self.0.converge(lanes);
        // Extends the leader's acquire to its lanes.
        self.0.sync(lanes);
        let leader = last_lane(afresh(peers));
        let shuffle = |value| self.0.shuffle(lanes, value, leader);
        let rest =
            shuffle(outcome.next as u32 | outcome.claimed_pages << 4 | outcome.slots.back << 12);
        Outcome {
            slots: Slots {
                end: shuffle(outcome.slots.end),
                back: rest >> 12,
                mask: shuffle(outcome.slots.mask),
            },
            claimed_pages: rest >> 4 & 0xff,
            next: Step::numbered(rest & 0xf),
        }
    }

    /// Each group that has claimed pages makes a slab of them, with all its lanes writing.
    #[inline(always)]
    fn refill(self, bin: Bin, lanes: u32, peers: u32, outcome: Outcome) {
        let (shape, pages, slots) = (self.shape(), outcome.claimed_pages, outcome.slots.back);
        let run = Run::new(outcome.slots.end - pages, pages);
        if pages != 0 {
            let share = Share::new(self.rank(peers), peers.count_ones());
            self.write_slab(shape, Bin(afresh(bin.0)), run, slots, share);
        }
        // Puts the lanes' writes before their leader's release.
        self.0.sync(lanes);
        let count = self.lead_count(peers);
        if count * pages != 0 {
            self.open_slab(self.shape(), bin.class(), run, slots);
            self.offer(Group { bin, count }, run, slots);
        }
        // No lane frees a slot of the slab before it is open.
        self.0.sync(lanes);
    }
}
