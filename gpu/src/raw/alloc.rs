//! Allocation by a warp: lanes that want the same class form a group, whose leader acts for all.

use super::class::{SizedClass, padded};
use super::layout::Bin;
use super::party::Drawn;
use super::records::Cursor;
use super::{Class, Core, Fit, Shape, policy};
use crate::platform::{ALL_LANES, Gathering, Machine, Purpose};
use core::num::NonZero;

/// An address that no block has. It stands for `None` where that would go through memory.
pub const FAILED: u64 = 0;

impl<M: Machine> Core<M> {
    /// The address of a new block of `size` bytes, aligned to the power of two `align`.
    #[inline(always)]
    pub fn alloc(self, size: u64, align: u64) -> Option<NonZero<u64>> {
        let address = self.try_alloc(size, align);
        if address == FAILED {
            self.refuse(size, align);
        }
        NonZero::new(address)
    }

    #[inline(always)]
    fn try_alloc(self, size: u64, align: u64) -> u64 {
        let shape = self.steady_shape();
        let bytes = padded(shape, size, align);
        if bytes > shape.page_bytes() {
            let address = self.alloc_pages(size, align);
            if address != FAILED {
                return address;
            }
            if bytes > shape.largest_slot() {
                return self.search_run(size, align);
            }
        }
        let (slot, lanes) = (SizedClass::of(bytes), self.0.gather(Purpose::Alloc));
        if lanes == ALL_LANES && self.0.all_same(self.base() | u64::from(slot.class.0)) {
            self.alloc_as_one(slot)
        } else {
            self.alloc_in_groups(slot, lanes)
        }
    }

    /// Counts a failure, once for all lanes that want the same class.
    #[inline(never)]
    fn refuse(self, size: u64, align: u64) {
        let (shape, lanes) = (self.steady_shape(), self.0.gather(Purpose::Refusal));
        let fit = Fit::of(shape, size, align);
        let key = match fit {
            Fit::Slot(class) => class.0,
            _ => !self.0.lane(),
        };
        let peers = self.0.matching(lanes, key) & self.0.same_heap(lanes);
        let bytes = fit.bytes(shape).unwrap_or(u64::MAX);
        self.record_failure(size, bytes, self.lead_count(peers));
    }

    /// The bin of `class` in this thread's shard.
    #[inline(always)]
    pub(super) fn own_bin(self, shape: Shape, class: Class) -> Bin {
        Bin::new(self.0.home() & (shape.shards() - 1), class)
    }

    #[inline(always)]
    fn alloc_in_groups(self, slot: SizedClass, lanes: u32) -> u64 {
        let (machine, bin) = (self.0, self.own_bin(self.steady_shape(), slot.class));
        let (peers, drawn) = match Gathering::alone(machine, lanes) {
            Some(alone) => (lanes, self.draw_first(alone, lanes, bin, slot.size)),
            None => {
                let peers = machine.matching(lanes, bin.0) & machine.same_heap(lanes);
                let warp = Gathering::of(machine, lanes);
                (peers, self.draw_first(warp, peers, bin, slot.size))
            }
        };
        if drawn.serves_all {
            self.drawn_address(self.steady_shape(), slot.size, drawn)
        } else {
            self.alloc_slowly(bin, lanes, peers, drawn.old)
        }
    }

    /// Groups draw, unless they may take a slab of their own.
    #[inline(always)]
    fn draw_first(self, warp: Gathering<M>, peers: u32, bin: Bin, size: u32) -> Drawn {
        let party = self.party(warp, peers);
        let own = policy::may_take_own_slab(self.steady_shape(), party.count * size);
        self.draw_together(party, bin, !own, Cursor::EMPTY)
    }
}
