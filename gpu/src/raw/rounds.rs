//! A warp's groups take steps in rounds, until each lane has a slot or has failed.
//!
//! All lanes stay to the end, served or not. So none spins while a sibling owes a refill, and the
//! warp leaves in one piece: pieces would take turns at everything that follows.

use super::Core;
use super::alloc::FAILED;
use super::layout::Bin;
use super::pages::Run;
use super::party::Party;
use super::records::Cursor;
use super::steps::{Group, Outcome, Step};
use crate::platform::{Gathering, Machine, afresh, bits, last_lane};

/// How long a warp sleeps when all its groups wait, so that polling does not crowd out the refill.
const POLL_NANOSECONDS: u32 = 200;
/// A group that seeks or finds fewer freed slots than this breaks up into single lanes.
const FEW: u32 = 8;

impl<M: Machine> Core<M> {
    /// Goes on from `outcome` until every one of `lanes` has a slot or has failed. A lane that is done
    /// already has its `address`.
    #[inline(always)]
    pub(super) fn take_steps(
        self,
        mut bin: Bin,
        lanes: u32,
        mut peers: u32,
        mut outcome: Outcome,
        mut address: u64,
    ) -> u64 {
        let machine = self.0;
        loop {
            let (Outcome { slots, .. }, rank) = (outcome, self.rank(peers));
            let (mut step, found) = (outcome.next, slots.mask.count_ones());
            if rank < found {
                let back = slots.back - bits::nth(slots.mask, rank);
                address = self.slot_address(self.shape(), bin.class().size(), slots.end, back);
                step = Step::Done;
            } else if step == Step::Join {
                (bin, step) = (bin.joint(self.shape()), Step::Draw);
            } else if step.seeks_freed_slots() & ((found != 0) | (peers.count_ones() < FEW)) {
                // Where freed slots are scattered, smaller groups find them side by side.
                let width = if found < FEW { 1 } else { 1 << found.ilog2() };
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
                machine.converge(lanes);
                return address;
            }
            let step = self.poll(bin, lanes, step);
            outcome = self.round(bin, lanes, peers, step, &mut address);
            if machine.ballot(lanes, outcome.claimed_pages != 0) != 0 {
                self.refill(
                    bin,
                    self.party(Gathering::of(machine, lanes), afresh(peers)),
                    outcome,
                );
            }
        }
    }

    /// Waits until a step of one of `lanes` is due, and returns this lane's. The loop is tight, as it
    /// runs beside the refill that it waits for.
    #[inline(always)]
    fn poll(self, bin: Bin, lanes: u32, mut step: Step) -> Step {
        loop {
            if step == Step::Wait
                && !Cursor(self.0.load(Bin(afresh(bin.0)).cursor())).is_refilling()
            {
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
    fn round(self, bin: Bin, lanes: u32, peers: u32, step: Step, address: &mut u64) -> Outcome {
        let count = self.lead_count(peers);
        let (group, mut outcome) = (Group { bin, count }, Outcome::nothing(step));
        let team = self
            .0
            .ballot(lanes, (count != 0) & step.seeks_freed_slots());
        if (count != 0) & step.is_due() {
            outcome = if step.seeks_freed_slots() {
                self.seek_slots(team, group, step)
            } else if step == Step::Draw {
                Outcome::drawn(
                    self.draw(Group {
                        bin: Bin(afresh(bin.0)),
                        count,
                    }),
                    count,
                )
            } else {
                self.seek_pages(group, step, true)
            };
            // It has not changed, but now takes no registers during the step.
            *address = FAILED;
        }
        self.0.converge(lanes);
        self.tell(lanes, last_lane(afresh(peers)), outcome)
    }

    /// The `outcome` that this lane's `leader` has.
    #[inline(always)]
    pub(super) fn tell(self, lanes: u32, leader: u32, outcome: Outcome) -> Outcome {
        // Extends the leader's acquire to its lanes.
        self.0.sync(lanes);
        let shuffle = |value| self.0.shuffle(lanes, value, leader);
        Outcome::unpacked(
            shuffle(outcome.slots.end),
            shuffle(outcome.slots.mask),
            shuffle(outcome.packed()),
        )
    }

    /// Each group that has claimed pages makes a slab of them, with all its lanes writing.
    #[inline(always)]
    pub(super) fn refill(self, bin: Bin, party: Party<M>, outcome: Outcome) {
        let (shape, pages, slots) = (self.shape(), outcome.claimed_pages, outcome.slots.back);
        let (run, count) = (Run::new(outcome.slots.end - pages, pages), party.count);
        if pages != 0 {
            self.write_slab(shape, Bin(afresh(bin.0)), run, slots, party.writer());
        }
        // Puts the lanes' writes before their leader's release.
        party.warp.sync();
        if party.leads() & (pages != 0) {
            self.open_slab(self.shape(), bin.class(), run, slots);
            self.offer(Group { bin, count }, run, slots);
        }
        // No lane frees a slot of the slab before it is open.
        party.warp.sync();
    }
}
