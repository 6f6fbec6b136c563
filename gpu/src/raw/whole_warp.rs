//! Allocation by a whole warp that is one group, which is what most kernels do. It takes the general
//! path's likeliest steps with no loop round them, and knows its lanes at compile time.

use super::alloc::FAILED;
use super::layout::Bin;
use super::pages::Run;
use super::records::Cursor;
use super::steps::{Group, Outcome, Step};
use super::{Class, Core, policy};
use crate::platform::{ALL_LANES, Machine};

impl<M: Machine> Core<M> {
    /// The offset of this lane's slot, or [`FAILED`].
    #[inline(always)]
    pub(super) fn alloc_as_one(self, bin: Bin, class: Class) -> u64 {
        let (shape, mut old) = (self.steady_shape(), Cursor::EMPTY);
        if !policy::warp_may_take_own_slab(shape, class) {
            let drawn = self.draw_together(self.whole_party(), bin, true);
            if drawn.serves_all {
                return drawn.offset(shape, class);
            }
            old = drawn.old;
        }
        self.alloc_slowly(bin, ALL_LANES, ALL_LANES, old)
    }

    /// The offset of this lane's slot in a slab of the warp's own, or [`FAILED`].
    #[inline(always)]
    pub(super) fn own_slab_as_one(self, class: Class) -> u64 {
        let (shape, party) = (self.steady_shape(), self.whole_party());
        let (bytes, mut run) = (party.count * class.size(), Run::NONE);
        if party.leads() {
            if (bytes <= shape.page_bytes()) & shape.has_homes() {
                run = self.claim_home();
            }
            if run.is_empty() & policy::may_take_own_slab(shape, bytes) {
                run = self.claim_own(class, bytes);
            }
        }
        // Extends the leader's claim to its lanes.
        party.warp.sync();
        let end = if run.is_empty() { 0 } else { run.end };
        let end = self.0.shuffle(ALL_LANES, end, party.leader);
        if end == 0 {
            return FAILED;
        }
        let first = end - shape.pages_for(bytes);
        self.make_own_slab(class, Run { first, end }, party.count, party.writer());
        // No lane frees a slot of the slab before it is open.
        party.warp.sync();
        shape.slot_offset(class.size(), end, party.count - party.rank)
    }

    /// Takes the first step of the refill that the warp owes.
    #[inline(always)]
    pub(super) fn refill_as_one(self, bin: Bin) -> Outcome {
        let (party, mut outcome) = (self.whole_party(), Outcome::nothing(Step::Refill));
        if party.leads() {
            outcome = self.seek_pages(
                Group {
                    bin,
                    count: party.count,
                },
                Step::Refill,
            );
        }
        outcome = self.tell(ALL_LANES, party.leader, outcome);
        if outcome.claimed_pages != 0 {
            self.refill(bin, party, outcome);
        }
        outcome
    }
}
