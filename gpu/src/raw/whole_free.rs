//! The free by a whole warp of 32 slots in a row, which is what a whole warp was given.

use super::Core;
use super::locate::Place;
use super::pages::Run;
use super::records::{Cursor, Descriptor, State};
use super::slabs::{HALF, absent};
use super::wind_up::{Duty, Remainder};
use crate::platform::{ALL_LANES, Gathering, Machine, Order, afresh_word};

impl<M: Machine> Core<M> {
    /// Whether a whole warp frees the 32 slots of one half, in order, and they are either its own
    /// slab or part of a cursor's.
    #[inline(always)]
    pub(super) fn frees_a_half(self, address: u64, slab: Descriptor, place: Place) -> bool {
        let lane = self.0.lane();
        let first = address.wrapping_sub((lane * slab.slot_size()).into());
        let in_order = place.is_slot & (place.slot(slab) % HALF == lane);
        let agrees = in_order & (slab.has_cursor() == (slab.slots() > HALF));
        // No slot starts at an odd address.
        self.0.all_same(first | u64::from(!agrees)) & agrees
    }

    /// Frees that half. Also says whether any lane has more to do.
    #[inline(always)]
    pub(super) fn free_half(self, slab: Descriptor, place: Place) -> (Remainder, bool) {
        let (warp, leads) = (Gathering::of(self.0, ALL_LANES), self.0.lane() == 0);
        let mut remainder = Remainder::only(Duty::NONE);
        // Puts what the lanes wrote to their blocks before their leader's release.
        warp.sync();
        if slab.slots() > HALF {
            if leads {
                let cursor = Cursor(self.0.load(slab.bin().cursor()));
                // Releases the slots' contents to their next owner, while the cursor is on its way.
                self.0.fence();
                let cursor = Cursor(afresh_word(cursor.0));
                // The same place, but the compiler now knows that it starts a half.
                let back = slab.slots().wrapping_sub(place.slot(slab) & !(HALF - 1));
                remainder = self.free_joined(slab, Place { back, ..place }, HALF, cursor);
            }
            return (remainder, warp.any(remainder.is_left()));
        }
        let run = Run {
            first: place.page(slab),
            end: place.end,
        };
        if leads {
            remainder = self.free_own_slab(slab, run);
        }
        // Puts the pages' return before the generation that announces it.
        warp.sync();
        let is_left = warp.any(remainder.duty != Duty::NONE);
        if !is_left {
            self.refund_and_advance(self.steady_shape().zone_of(run.first), slab.slab_pages());
        }
        (remainder, is_left)
    }

    /// Frees all of a warp's own slab and returns its pages, which the caller refunds. It leaves a duty
    /// instead if some slots are freed already or a thread is looking inside.
    #[inline(always)]
    fn free_own_slab(self, slab: Descriptor, run: Run) -> Remainder {
        let shape = self.steady_shape();
        let (bits, unfreed) = (shape.first_freed(run.first), absent(HALF));
        if self.0.replace(bits, unfreed, u64::MAX, Order::Relaxed) != unfreed {
            // Releases the contents of the slots that are still live.
            self.0.fence();
            return Remainder::put_off(HALF, 0);
        }
        if run.is_in_one_word() {
            self.0.zero(shape.descriptor(run.first), run.pages());
        } else {
            self.erase(shape, run);
        }
        let state = State::new(slab.bin().steady_class(), run.pages(), HALF, 1).0;
        let seen = self
            .0
            .replace(shape.state(run.first), state, 0, Order::Relaxed);
        // Releases the pages to their next owner, while the swap is on its way.
        self.0.fence();
        if afresh_word(seen) != state {
            return Remainder::only(Duty::end(run.first));
        }
        self.clear_alone(shape, run);
        Remainder::only(Duty::NONE)
    }
}
