//! A few pages for each SM, which its warps use over and over for slabs of their own.
//!
//! While blocks come and go, warps queue for the few hot pages. So scratch memory keeps to pages that
//! are still in the L2 cache.

use super::layout::RUN_ZONE;
use super::pages::Run;
use super::zones::STRIPE;
use super::{Core, Shape};
use crate::platform::{Machine, Op, Order, bits, rolled};

/// The homes at the start of each zone. Each has a word of the page map, and uses its low half.
const IN_ZONE: u32 = 8;
/// The first so many pages of a home are hot. The L2 cache holds what all SMs touch of theirs.
const HOT: u32 = 20;
/// A warp takes another page once it has seen every hot one in use so many times in a row.
const PATIENCE: u32 = 6;
/// A warp that has lost so many races goes elsewhere.
const TRIES: u32 = 256;

impl Shape {
    /// Whether there is a shard for nearly every SM. Such a heap has a stripe for every zone.
    #[inline(always)]
    pub fn has_homes(self) -> bool {
        self.shard_shift() == 7
    }

    /// Whether a warp's own slab of `bytes` may lie in a home.
    #[inline(always)]
    pub fn suits_homes(self, bytes: u32) -> bool {
        self.has_homes() & (bytes <= self.page_bytes())
    }

    /// The pages at the start of `zone` that are homes. Its tickets leave them for last.
    #[inline(always)]
    pub fn homes_in(self, zone: u32) -> u32 {
        if self.has_homes() & (zone != RUN_ZONE) {
            64 * IN_ZONE
        } else {
            0
        }
    }
}

impl<M: Machine> Core<M> {
    /// Claims and charges a page of this SM's home, unless all are in use. The heap must have homes.
    #[inline(always)]
    pub(super) fn claim_home(self) -> Run {
        let shape = self.steady_shape();
        let shard = self.0.home() & (shape.shards() - 1);
        let (zone, mut tries) = (shard / IN_ZONE, 0);
        let group = zone * (STRIPE / 64) + shard % IN_ZONE;
        let mut taken = self.0.load(shape.page_map(group)) as u32;
        if taken == u32::MAX {
            return Run::NONE;
        }
        // Charged while it queues, the page is held for one wait less.
        let usage = self.take_ticket(zone, 0, 1);
        let mut stalls = 0;
        while (taken != u32::MAX) & (tries < TRIES) {
            let free = !taken & !(u32::MAX << HOT);
            stalls = if free == 0 { stalls + 1 } else { 0 };
            // With none free, trying any hot page is as good as a look.
            let start = bits::below(self.0.noise(), HOT);
            let mut index = (start + free.rotate_right(start).trailing_zeros()) % 32;
            if stalls > PATIENCE {
                index = taken.trailing_ones();
            }
            // Acquires what the page's last owner wrote.
            let before = self.0.update(
                self.shape().page_map(group),
                Op::Or,
                u64::from(1u32 << index),
                Order::Acquire,
            );
            if before as u32 >> index & 1 == 0 {
                self.note_peak(zone, usage.pages().wrapping_add(1));
                return Run::new(group * 64 + index, 1);
            }
            (taken, tries) = (before as u32, rolled(tries) + 1);
        }
        self.refund(zone, 1);
        Run::NONE
    }
}
