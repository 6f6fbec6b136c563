//! What a warp does when a draw is not enough: first the short cuts, and then `rounds`.

use super::alloc::FAILED;
use super::layout::Bin;
use super::records::{Cursor, Slots};
use super::slabs::Share;
use super::steps::{Group, Outcome, Step};
use super::{Core, policy};
use crate::platform::{ALL_LANES, Gathering, Machine, afresh, rolled};

impl<M: Machine> Core<M> {
    /// Finishes an allocation by `lanes`. This lane's group is `peers`, and drew `old` from `bin`
    /// unless it may take a slab of its own.
    #[inline(never)]
    pub(super) fn alloc_slowly(
        self,
        mut bin: Bin,
        mut lanes: u32,
        mut peers: u32,
        mut old: Cursor,
    ) -> u64 {
        // Set anew after each of a whole warp's short cuts, the masks take no registers during it.
        let whole = || (afresh(ALL_LANES), afresh(ALL_LANES));
        let class = bin.steady_class();
        let undrawn =
            (peers == ALL_LANES) & policy::warp_may_take_own_slab(self.steady_shape(), class);
        if undrawn {
            let offset = self.own_slab_as_one(class);
            if offset != FAILED {
                return offset;
            }
            ((lanes, peers), old) = (whole(), Cursor::EMPTY);
        }
        if undrawn | (peers != ALL_LANES) | old.is_refilling() {
            let count = self.lead_count(peers);
            if count != 0 {
                (bin, old) = self.try_elsewhere(Group { bin, count }, old, undrawn);
            }
            self.0.converge(lanes);
            let party = self.party(Gathering::of(self.0, lanes), afresh(peers));
            let drawn = party.tell(old);
            if drawn.serves_all {
                return drawn.offset(self.shape(), bin.class());
            }
            (bin, old) = (Bin(self.0.shuffle(lanes, bin.0, party.leader)), drawn.old);
        }

        let (mut outcome, mut offset) = (Outcome::drawn(old, afresh(peers).count_ones()), FAILED);
        if (peers == ALL_LANES) & (outcome.next == Step::Refill) & (outcome.slots.mask == 0) {
            outcome = self.refill_as_one(bin);
            if let Slots {
                end,
                back,
                mask: ALL_LANES,
            } = outcome.slots
            {
                return self
                    .shape()
                    .slot_offset(bin.class().size(), end, back - self.0.lane());
            }
            (lanes, peers) = whole();
        }
        if (peers == ALL_LANES) & outcome.next.seeks_freed_slots() {
            let next = afresh(outcome.next as u32);
            offset = self.glean(bin);
            if self.0.ballot(ALL_LANES, offset == FAILED) == 0 {
                return offset;
            }
            outcome = Outcome::nothing(if offset == FAILED {
                Step::numbered(next)
            } else {
                Step::Done
            });
            (lanes, peers) = whole();
        }
        self.take_steps(bin, lanes, peers, outcome, offset)
    }

    /// Tries for a slab of the group's own, unless it is a whole warp. Then it draws if it is
    /// `undrawn`, and from other shards while it finds their cursors being refilled. Returns the last
    /// bin, and its cursor or one that offers the slab.
    #[inline(always)]
    fn try_elsewhere(
        self,
        Group { mut bin, count }: Group,
        mut old: Cursor,
        mut undrawn: bool,
    ) -> (Bin, Cursor) {
        let (shape, class) = (self.steady_shape(), bin.steady_class());
        if (count < 32) & policy::may_take_own_slab(shape, count * class.size()) {
            let run = self.claim_own(class, count * class.size());
            if !run.is_empty() {
                // The bounds always hold. Knowing them, the compiler drops the code for larger slabs.
                self.make_own_slab(bin.class(), run, afresh(count).clamp(1, 32), Share::ALL);
                return (bin, Cursor::offer(run.end, count));
            }
            (old, undrawn) = (Cursor::EMPTY, true);
        }
        let mut borrows = policy::borrows(self.shape());
        loop {
            if !undrawn {
                if (borrows == 0) | !policy::may_borrow(old) {
                    return (bin, old);
                }
                bin = bin.elsewhere(shape, old.overdrawn() + borrows);
                borrows = rolled(borrows) - 1;
            }
            (old, undrawn) = (self.draw(Group { bin, count }), false);
        }
    }
}
