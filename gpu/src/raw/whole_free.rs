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
        let (warp, lane) = (Gathering::of(self.0, ALL_LANES), self.0.lane());
        let first = address.wrapping_sub((lane * slab.slot_size()).into());
        let in_order = place.is_slot & (place.slot(slab) % HALF == lane);
        let is_usual = slab.has_cursor() == (slab.slots() > HALF);
        !warp.any(!in_order | !is_usual | (warp.shuffle(first, 0) != first))
    }

    /// Frees that half. Also says whether any lane has more to do.
    #[inline(always)]
    pub(super) fn free_half(self, slab: Descriptor, place: Place) -> (Remainder, bool) {
        let (warp, mut remainder) = (
            Gathering::of(self.0, ALL_LANES),
            Remainder::only(Duty::NONE),
        );
        // Puts what the lanes wrote to their blocks before their leader's release.
        warp.sync();
        if self.0.lane() == 0 {
            remainder = if slab.slots() > HALF {
                let cursor = Cursor(self.0.load(slab.bin().cursor()));
                // Releases the slots' contents to their next owner, while the cursor is on its way.
                self.0.fence();
                // The same place, but the compiler now knows that it starts a half.
                let back = slab.slots().wrapping_sub(place.slot(slab) & !(HALF - 1));
                self.free_joined(slab, Place { back, ..place }, HALF, cursor)
            } else {
                self.free_own_slab(
                    slab,
                    Run {
                        first: place.page(slab),
                        end: place.end,
                    },
                )
            };
        }
        let is_left = warp.any(remainder.is_left());
        if is_left && warp.any(remainder.duty == Duty::REFUND) {
            // Puts the pages' return before the generation that announces it.
            warp.sync();
            self.refund_and_advance(self.shape().zone_of(place.page(slab)), slab.slab_pages());
            return (remainder, false);
        }
        (remainder, is_left)
    }

    /// Frees all of a warp's own slab and returns its pages, unless some slots are freed already or a
    /// thread is looking inside.
    #[inline(always)]
    fn free_own_slab(self, slab: Descriptor, run: Run) -> Remainder {
        let shape = self.shape();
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
        Remainder::only(Duty::REFUND)
    }
}
