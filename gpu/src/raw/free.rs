//! The checked free. Lanes that free neighbouring slots share one atomic.

use super::Core;
use super::locate::Place;
use super::records::{Cursor, Descriptor};
use super::slabs::HALF;
use super::wind_up::{Duty, Remainder};
use crate::platform::{ALL_LANES, Gathering, Machine, Purpose, afresh_word, last_lane};

impl<M: Machine> Core<M> {
    /// Frees the live block at `address`, or counts a bad free.
    #[inline(always)]
    pub fn free(self, address: u64) {
        let lanes = self.0.gather(Purpose::Free);
        let slab = self.descriptor_at(address);
        // A lone lane and a half are cases of a group that compile to much less.
        let (remainder, is_rare) = if let Some(alone) = Gathering::alone(self.0, lanes) {
            // It gets here while the descriptor is on its way, unless the compiler merges the arms' starts.
            let slab = Descriptor(afresh_word(slab.0));
            // The cursor is on its way while the lane works out its place.
            let cursor = self.cursor_of(slab);
            let place = self.locate(address, slab);
            self.free_together(alone, slab, place, place.is_slot.into(), || cursor)
        } else {
            let (warp, place) = (Gathering::of(self.0, lanes), self.locate(address, slab));
            if lanes == ALL_LANES && self.frees_a_half(address, slab, place) {
                self.free_half(slab, place)
            } else {
                let count = self.join(warp, address, slab, place);
                self.free_together(warp, slab, place, count, || self.cursor_of(slab))
            }
        };
        if is_rare {
            let Remainder { duty, bad, detail } = remainder;
            self.wind_up(address, slab, duty, bad, detail);
        }
    }

    /// How many slots this lane frees: its own and those of the lanes that join it, or none if it
    /// joins another or has no slot.
    ///
    /// A lane joins the one before it if it frees the next slot in the same half. Two lanes with one
    /// pointer never join, so the word's old bits show that double free like any other.
    #[inline(always)]
    fn join(self, warp: Gathering<M>, address: u64, slab: Descriptor, place: Place) -> u32 {
        let earlier = self.0.lanes_below();
        let below = warp.lanes & earlier;
        let end = if place.is_slot {
            address + u64::from(slab.slot_size())
        } else {
            0
        };
        let follows = (warp.shuffle(end, last_lane(below)) == address) & (below != 0);
        let joins = follows & place.is_slot & !place.slot(slab).is_multiple_of(HALF);
        let later_leaders = self.0.ballot(warp.lanes, !joins) & !earlier << 1;
        let joined = warp.lanes & !below & later_leaders.wrapping_sub(1) & !later_leaders;
        if place.is_slot & !joins {
            joined.count_ones()
        } else {
            0
        }
    }

    /// Each lane frees `count` slots, given its slab's `cursor`. Also says whether any of them has more to do.
    #[inline(always)]
    fn free_together(
        self,
        warp: Gathering<M>,
        slab: Descriptor,
        place: Place,
        count: u32,
        cursor: impl FnOnce() -> Cursor,
    ) -> (Remainder, bool) {
        // Puts what the lanes wrote to their blocks before their leader's release.
        warp.sync();
        let mut remainder = Remainder::only(if place.is_slot { Duty::NONE } else { Duty::RUN });
        if count != 0 {
            let mut cursor = cursor();
            // The contents of a whole slab are released with its pages.
            if slab.has_cursor() | (count != slab.slots()) {
                // Releases the slots' contents to their next owner, while the cursor is on its way.
                self.0.fence();
            }
            if warp.is_alone() {
                cursor.0 = afresh_word(cursor.0);
            }
            remainder = self.free_joined(slab, place, count, cursor);
        }
        (remainder, warp.any(remainder.is_left()))
    }

    /// Frees `count` slots from `place` on, unless `cursor` still offers some of them.
    #[inline(always)]
    pub(super) fn free_joined(
        self,
        slab: Descriptor,
        place: Place,
        count: u32,
        cursor: Cursor,
    ) -> Remainder {
        let issued = place.issued(cursor);
        if issued >= count as i32 {
            return self.free_issued(slab, place, count);
        }
        let issued = issued.max(0) as u32;
        Remainder::put_off(issued, u32::MAX >> (HALF - count) & u32::MAX << issued)
    }
}
