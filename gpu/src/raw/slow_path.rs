//! What a warp does when a draw is not enough: first the short cuts, and then `rounds`.

use super::alloc::FAILED;
use super::class::SizedClass;
use super::glean::Errand;
use super::layout::Bin;
use super::records::{Cursor, Slots};
use super::steps::{Group, Outcome, Step};
use super::{Core, policy};
use crate::platform::{ALL_LANES, Gathering, Machine, afresh};

impl<M: Machine> Core<M> {
    /// Finishes an allocation by `lanes`. This lane's group is `peers`, and drew `old` from `bin`.
    /// A group that is less than a whole warp and may take a slab of its own has not drawn yet.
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
        let drawn;
        if peers == ALL_LANES {
            // Its lanes may have been on different SMs when they chose their bins.
            bin = Bin(self.0.shuffle(ALL_LANES, bin.0, self.whole_party().leader));
            (bin, drawn) = self.borrow(self.whole_party(), bin, old);
        } else {
            let (count, class) = (self.lead_count(peers), bin.steady_class());
            let own = policy::may_take_own_slab(self.steady_shape(), count * class.size());
            let party = || self.party(Gathering::of(self.0, lanes), afresh(peers));
            if self.0.ballot(lanes, own) != 0 {
                if own {
                    old = self.try_own_slab(Group { bin, count });
                }
                self.0.converge(lanes);
                let drawn = party().tell(old);
                if drawn.serves_all {
                    return self.drawn_address(self.shape(), bin.class().size(), drawn);
                }
                old = drawn.old;
            }
            (bin, drawn) = self.borrow(party(), bin, old);
        }
        if drawn.serves_all {
            return self.drawn_address(self.steady_shape(), bin.steady_class().size(), drawn);
        }
        old = drawn.old;

        let (mut outcome, mut address) = (Outcome::drawn(old, afresh(peers).count_ones()), FAILED);
        if (peers == ALL_LANES) & (outcome.next == Step::Refill) & (outcome.slots.mask == 0) {
            outcome = self.refill_as_one(bin);
            if let Slots {
                end,
                back,
                mask: ALL_LANES,
            } = outcome.slots
            {
                return self.slot_address(
                    self.shape(),
                    bin.class().size(),
                    end,
                    back - self.0.lane(),
                );
            }
            (lanes, peers) = whole();
        }
        if (peers == ALL_LANES) & outcome.next.seeks_freed_slots() {
            let mut errand = Errand::new(bin, outcome.next);
            address = self.glean(&mut errand);
            if self.0.ballot(ALL_LANES, address == FAILED) == 0 {
                return address;
            }
            let next = if address == FAILED {
                errand.step()
            } else {
                Step::Done
            };
            (bin, outcome) = (errand.bin(), Outcome::nothing(next));
            (lanes, peers) = whole();
        }
        self.take_steps(bin, lanes, peers, outcome, address)
    }

    /// Tries for a slab of the group's own, and returns a cursor that offers it. Without one, it draws.
    #[inline(always)]
    fn try_own_slab(self, group: Group) -> Cursor {
        let Group { bin, count } = group;
        let class = bin.steady_class();
        let run = self.claim_own(class, count * class.size());
        if run.is_empty() {
            return self.draw(group);
        }
        self.make_own_slab(
            self.shape(),
            SizedClass::of_class(bin.class()),
            run,
            afresh(count),
        );
        Cursor::offer(run.end, count)
    }
}
