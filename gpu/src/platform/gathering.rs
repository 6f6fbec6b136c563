//! Lanes that act together, with cheaper code for a whole warp and for a lone lane.
//!
//! Given a mask that is not a constant, the assembler checks it before each warp operation, which
//! takes longer than the operation.

use super::{Machine, afresh};

/// The mask of a whole warp.
pub const ALL_LANES: u32 = u32::MAX;

/// The warp operations of some lanes.
#[derive(Clone, Copy, Debug)]
pub struct Gathering<M> {
    machine: M,
    /// The lanes, this one among them.
    pub lanes: u32,
    /// Whether the compiler knows that there is only this one.
    alone: bool,
}

impl<M: Machine> Gathering<M> {
    #[inline(always)]
    pub fn of(machine: M, lanes: u32) -> Self {
        Self {
            machine,
            lanes,
            alone: false,
        }
    }

    /// This lane, if `lanes` has no other.
    #[inline(always)]
    pub fn alone(machine: M, lanes: u32) -> Option<Self> {
        (lanes & lanes.wrapping_sub(1) == 0).then_some(Self {
            machine,
            lanes,
            alone: true,
        })
    }

    #[inline(always)]
    pub fn is_alone(self) -> bool {
        self.alone
    }

    /// Whether any lane votes yes.
    #[inline(always)]
    pub fn any(self, vote: bool) -> bool {
        if self.alone {
            vote
        } else {
            self.machine.ballot(self.lanes, vote) != 0
        }
    }

    /// The `word` of lane `from`.
    #[inline(always)]
    pub fn shuffle(self, word: u64, from: u32) -> u64 {
        if self.alone {
            return word;
        }
        let half = |half| u64::from(self.machine.shuffle(self.lanes, half, from));
        half(word as u32) | half((word >> 32) as u32) << 32
    }

    /// The sum of `value` over the lanes up to and including this one. They must be neighbours from 0 up.
    #[inline(always)]
    pub fn running_sum(self, mut value: u32) -> u32 {
        let lane = afresh(self.machine.lane());
        // Rust 1.100 would keep an array of the distances in local memory.
        for distance in (0..5).map(|step| 1 << step) {
            let earlier = self
                .machine
                .shuffle(self.lanes, value, lane.saturating_sub(distance));
            value += if lane >= distance { earlier } else { 0 };
        }
        value
    }

    /// Orders the lanes' memory accesses before and after it.
    #[inline(always)]
    pub fn sync(self) {
        if !self.alone {
            self.machine.sync(self.lanes);
        }
    }
}
