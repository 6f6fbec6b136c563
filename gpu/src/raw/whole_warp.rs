//! Allocation by a whole warp that is one group, which is what most kernels do. It takes the general
//! path's likeliest steps with no loop round them, and knows its lanes at compile time.

use super::class::SizedClass;
use super::layout::Bin;
use super::pages::Run;
use super::records::Cursor;
use super::steps::{Group, Outcome, Step};
use super::warp_slab::CROWDED;
use super::{Core, policy};
use crate::platform::{ALL_LANES, Machine, afresh};

impl<M: Machine> Core<M> {
    /// The address of this lane's slot, or [`FAILED`](super::alloc::FAILED).
    #[inline(always)]
    pub(super) fn alloc_as_one(self, slot: SizedClass) -> u64 {
        let (shape, party) = (self.steady_shape(), self.whole_party());
        let (bin, old) = if policy::warp_may_take_own_slab(shape, slot.size) {
            let mut end = 0;
            if party.leads() {
                end = self.make_warp_slab(slot);
            }
            // Extends the leader's claim to its lanes, and puts the slab before their frees.
            party.warp.sync();
            let back = party.count - party.rank;
            let old = match self.0.shuffle(ALL_LANES, end, party.leader) {
                0 => Cursor::UNDRAWN,
                // What is left is freed slots and holes, for which a starved cursor has it look.
                CROWDED => Cursor::STARVED,
                end => return self.slot_address(shape, slot.size, end, back),
            };
            (self.own_bin(shape, slot.class), old)
        } else {
            let bin = self.own_bin(shape, slot.class);
            let drawn = self.draw_together(party, bin, true, Cursor::EMPTY);
            if drawn.serves_all {
                return self.drawn_address(shape, slot.size, drawn);
            }
            (bin, drawn.old)
        };
        self.alloc_slowly(bin, ALL_LANES, ALL_LANES, old)
    }

    /// Takes the first step of the refill that the warp owes.
    #[inline(always)]
    pub(super) fn refill_as_one(self, bin: Bin) -> Outcome {
        let (party, mut outcome) = (self.whole_party(), Outcome::nothing(Step::Refill));
        if party.leads() {
            let count = party.count;
            outcome = self.seek_pages(Group { bin, count }, Step::Refill, false);
        }
        outcome = self.tell(ALL_LANES, party.leader, outcome);
        let pages = outcome.claimed_pages;
        if pages == 0 || !self.claim_as_one(Run::new(outcome.slots.end - pages, pages)) {
            return Outcome::nothing(outcome.next);
        }
        self.refill(bin, party, outcome);
        Outcome {
            next: Step::Draw,
            ..outcome
        }
    }

    /// Takes all of a slab's `run`, or none of it and refunds it. Each lane claims one word of the page
    /// map, so the warp waits once.
    #[inline(always)]
    fn claim_as_one(self, run: Run) -> bool {
        let lane = afresh(self.0.lane());
        let first = run.first.max((run.first / 64 + lane) * 64);
        let (share, mut taken) = (Run { first, ..run }, 0);
        if first < run.end {
            taken = self.claim_word(self.shape(), share, first);
        }
        // Puts each lane's acquire before what the others write to those pages' metadata.
        self.0.sync(ALL_LANES);
        let is_lost = self.0.ballot(ALL_LANES, taken != 0) != 0;
        if is_lost & (first < run.end) {
            if lane == 0 {
                self.refund(self.shape().zone_of(first), run.pages());
            }
            self.roll_back(share, afresh(first), taken);
        }
        !is_lost
    }
}
