//! A lane's place in its group, and the draw that a group makes together.

use super::layout::Bin;
use super::records::Cursor;
use super::slabs::Share;
use super::steps::Group;
use super::{Core, Shape, policy};
use crate::platform::{ALL_LANES, Gathering, Machine, afresh, last_lane, rolled};

/// A group, as one of its lanes sees it.
#[derive(Clone, Copy, Debug)]
pub struct Party<M> {
    /// The group's lanes, and all others that keep in step with them.
    pub warp: Gathering<M>,
    pub count: u32,
    /// How many of its lanes come before this one.
    pub rank: u32,
    /// Its last lane.
    pub leader: u32,
    /// Whether the compiler knows that it is the whole warp.
    is_whole: bool,
}

impl<M: Machine> Party<M> {
    /// Tells each lane the cursor that its leader found.
    #[inline(always)]
    pub fn tell(self, old: Cursor) -> Drawn {
        let Self {
            warp, rank, leader, ..
        } = self;
        // Extends the leader's acquire to its lanes.
        warp.sync();
        let old = Cursor(warp.shuffle(old.0, leader));
        Drawn {
            old,
            rank,
            serves_all: if self.is_whole {
                old.offers(31)
            } else {
                !warp.any(!old.offers(rank))
            },
        }
    }

    /// This lane's part in writing a slab.
    #[inline(always)]
    pub fn writer(self) -> Share {
        Share {
            rank: self.rank,
            lanes: self.count,
        }
    }

    #[inline(always)]
    pub fn leads(self) -> bool {
        self.rank + 1 == self.count
    }
}

/// What a lane has after a draw.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    /// The cursor as its group found it.
    pub old: Cursor,
    rank: u32,
    /// Whether each lane of each group has a slot.
    pub serves_all: bool,
}

impl<M: Machine> Core<M> {
    /// The group `peers` of `warp`.
    #[inline(always)]
    pub(super) fn party(self, warp: Gathering<M>, peers: u32) -> Party<M> {
        let (count, rank, leader) = if warp.is_alone() {
            (1, 0, 0)
        } else {
            (peers.count_ones(), self.rank(peers), last_lane(peers))
        };
        Party {
            warp,
            count,
            rank,
            leader,
            is_whole: false,
        }
    }

    /// The group that is a whole warp.
    #[inline(always)]
    pub(super) fn whole_party(self) -> Party<M> {
        Party {
            warp: Gathering::of(self.0, ALL_LANES),
            count: 32,
            rank: self.0.lane(),
            leader: 31,
            is_whole: true,
        }
    }

    /// The address of the lane's slot, which it must have.
    #[inline(always)]
    pub(super) fn drawn_address(
        self,
        shape: Shape,
        size: u32,
        Drawn { old, rank, .. }: Drawn,
    ) -> u64 {
        self.slot_address(shape, size, old.end(), old.surely_remaining() - rank)
    }

    /// The size of the group `peers` for its leader, and 0 for its other lanes.
    #[inline(always)]
    pub(super) fn lead_count(self, peers: u32) -> u32 {
        let peers = afresh(peers);
        if peers >> self.0.lane() == 1 {
            peers.count_ones()
        } else {
            0
        }
    }

    /// How many of `lanes` come before this one.
    #[inline(always)]
    pub(super) fn rank(self, lanes: u32) -> u32 {
        (lanes & self.0.lanes_below()).count_ones()
    }

    /// Each group that `wants` to draws from `bin`. The others keep their `old` cursor.
    #[inline(always)]
    pub(super) fn draw_together(
        self,
        party: Party<M>,
        bin: Bin,
        wants: bool,
        mut old: Cursor,
    ) -> Drawn {
        let count = party.count;
        if wants & party.leads() {
            old = self.draw(Group { bin, count });
        }
        party.tell(old)
    }

    /// Each group that has found `old` being refilled draws from other shards, until it finds one that
    /// is not. Returns its last bin too.
    #[inline(always)]
    pub(super) fn borrow(self, party: Party<M>, mut bin: Bin, old: Cursor) -> (Bin, Drawn) {
        let (shape, mut drawn) = (
            self.steady_shape(),
            Drawn {
                old,
                rank: party.rank,
                serves_all: false,
            },
        );
        let mut borrows = policy::borrows(shape) + u32::from(old == Cursor::UNDRAWN);
        loop {
            let wants = policy::may_borrow(drawn.old) & (borrows != 0);
            if !party.warp.any(wants) {
                return (bin, drawn);
            }
            if wants {
                bin = bin.elsewhere(shape, drawn.old.overdrawn() + borrows);
                borrows -= 1;
            }
            drawn = self.draw_together(party, Bin(rolled(bin.0)), wants, drawn.old);
        }
    }
}
