//! A whole warp's own slab, as its leader makes it. The usual ticket costs two waits and no call.

use super::class::SizedClass;
use super::pages::Run;
use super::records::{Origin, Usage};
use super::zones::Survey;
use super::{Class, Core, policy};
use crate::platform::{Machine, afresh};

/// In place of a slab's end: the heap is too crowded for tickets.
pub const CROWDED: u32 = u32::MAX;

impl<M: Machine> Core<M> {
    /// Makes a slab of 32 slots, and returns its end, or else 0 or [`CROWDED`].
    #[inline(always)]
    pub(super) fn make_warp_slab(self, slot: SizedClass) -> u32 {
        let (shape, bytes) = (self.steady_shape(), 32 * slot.size);
        if shape.suits_homes(bytes) {
            let end = self.make_at_home(slot.class, slot.size);
            if (end != 0) | !policy::may_take_own_slab(shape, bytes) {
                return end;
            }
        }
        let (zone, pages) = (self.0.noise() & (shape.zones() - 1), shape.pages_for(bytes));
        let is_hasty = policy::may_be_hasty(shape, bytes);
        if !is_hasty
            && !self.admits_own_slab(shape, slot.class, bytes, self.survey(zone).slab_load(shape))
        {
            return 0;
        }
        let ticket = self.hasty_ticket(zone, pages);
        let ((run, is_plain), mut taken) = (ticket.plain_run(shape, pages), 0);
        if is_plain & is_hasty && !self.should_recycle(slot.class, ticket.slab_load(shape)) {
            taken = self.claim_word(shape, run, run.first);
            if taken == 0 {
                self.note_peak(zone, ticket.usage.pages().wrapping_add(pages));
                return self.make_own_slab(shape, slot, run, 32);
            }
        }
        self.make_with_care(slot.class, zone, ticket.usage, ticket.origin, taken)
    }

    /// [`Self::make_warp_slab`] in a page of this SM's home.
    #[inline(never)]
    fn make_at_home(self, class: Class, size: u32) -> u32 {
        let run = self.claim_home();
        self.make_own_slab(self.shape(), SizedClass { class, size }, run, 32)
    }

    /// The rest of [`Self::make_warp_slab`], for a ticket that is not plain or found pages `taken`.
    /// The ticket comes in parts so that it stays in registers.
    #[inline(never)]
    fn make_with_care(
        self,
        class: Class,
        zone: u32,
        usage: Usage,
        origin: Origin,
        taken: u64,
    ) -> u32 {
        let (shape, bytes) = (self.steady_shape(), 32 * class.size());
        let ticket = Survey {
            zone,
            usage,
            origin,
        };
        let (pages, load) = (shape.pages_for(bytes), ticket.slab_load(shape));
        let is_hasty = policy::may_be_hasty(shape, bytes);
        let refusal = if load.is_tight() & policy::is_snug(shape, bytes) {
            CROWDED
        } else {
            0
        };
        if taken != 0 {
            let (run, _) = ticket.plain_run(shape, pages);
            self.refund(zone, pages);
            self.roll_back(run, run.first, taken);
            return refusal;
        }
        let mut run = Run::NONE;
        if !load.allows_own_slab(shape, bytes) || is_hasty && self.should_recycle(class, load) {
            self.refund(zone, pages);
        } else {
            run = self.redeem_hasty(shape, ticket, pages);
        }
        if run.is_empty() {
            return refusal;
        }
        self.make_own_slab(
            self.shape(),
            SizedClass::of_class(Class(afresh(class.0))),
            run,
            32,
        )
    }
}
