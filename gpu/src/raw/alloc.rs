//! Allocation by a warp: lanes that want the same class form a group, whose leader acts for all.

use super::pages::Wanted;
use super::records::{Cursor, Descriptor, Slots};
use super::supply::{Group, Outcome, Step};
use super::{Class, Core, Fit, layout, policy};
use crate::platform::{Machine, Purpose};

/// An offset that no block has. It stands for `None` where that would go through memory.
const FAILED: u64 = u64::MAX;

/// The value of a cursor that was not drawn from, because the group takes a slab of its own.
const UNDRAWN: Cursor = Cursor(Cursor::RECYCLING.0 | Cursor::STARVED.0);

impl<M: Machine> Core<M> {
    /// The offset of a new block of `size` bytes, aligned to the power of two `align`.
    #[inline(always)]
    pub fn alloc(self, size: u64, align: u64) -> Option<u64> {
        let offset = match Fit::of(self.shape(), size, align) {
            Fit::Slot(class) => self.alloc_slot(class, size as u32),
            _ => self.alloc_run(size, align),
        };
        (offset != FAILED).then_some(offset)
    }

    #[inline(always)]
    fn alloc_slot(self, class: Class, size: u32) -> u64 {
        let machine = self.0;
        let lanes = machine.gather(Purpose::Alloc);
        let peers = machine.matching(lanes, class.0) & machine.same_heap(lanes);
        let shard = machine.home() & (self.shape().shards() - 1);
        let group = Group {
            class,
            shard,
            count: peers.count_ones(),
        };
        let rank = self.rank(peers);
        let mut old = UNDRAWN;
        if rank == 0 && !policy::takes_own_slab(self.shape(), class, group.count) {
            old = self.draw(group);
        }
        // Extends the leader's acquire to its lanes.
        machine.sync(lanes);
        let old = Cursor(self.shuffle_word(lanes, old.0, peers.trailing_zeros()));
        let served = rank < old.remaining();
        let unserved = machine.ballot(lanes, !served);
        if unserved != 0 {
            // The refill is owed to the cursor that the leader drew from, wherever a lane is now.
            let shard = machine.shuffle(lanes, shard, peers.trailing_zeros());
            if !served {
                let step = if old == UNDRAWN {
                    Step::Own
                } else {
                    Outcome::drawn(old, 0).next
                };
                return self.alloc_slowly(size, class, shard, unserved, peers, step);
            }
        }
        self.slot_offset(class, old.page(), old.ticket() + rank)
    }

    /// Runs steps until every one of `lanes` has a slot or has failed.
    ///
    /// The lanes stay together and no step waits, so none spins while a sibling owes a refill.
    #[inline(never)]
    fn alloc_slowly(
        self,
        size: u32,
        class: Class,
        shard: u32,
        mut lanes: u32,
        mut peers: u32,
        mut step: Step,
    ) -> u64 {
        let machine = self.0;
        loop {
            peers &= lanes;
            let group = Group {
                class,
                shard,
                count: peers.count_ones(),
            };
            let mut outcome = Outcome::nothing(step);
            if self.rank(peers) == 0 {
                outcome = self.step(group, step);
            }
            // Extends the leader's acquire, and the slab that it made, to its lanes.
            machine.sync(lanes);
            let Outcome { slots, next } =
                unpack(self.shuffle_word(lanes, pack(outcome), peers.trailing_zeros()));
            let rank = self.rank(peers);
            let done = rank < slots.count || next == Step::Fail;
            lanes = machine.ballot(lanes, !done);
            if rank < slots.count {
                return self.slot_offset(class, slots.page, slots.first + rank);
            }
            if done {
                let count = if rank == 0 { peers.count_ones() } else { 0 };
                self.record_failure(size.into(), class.size().into(), count);
                return FAILED;
            }
            // Where freed slots are scattered, lanes find them faster each for itself.
            if next == Step::Recycle && slots.count != 0 && 2 * slots.count < peers.count_ones() {
                peers = 1 << machine.lane();
            }
            step = next;
        }
    }

    /// A block of whole pages. Each lane acts for itself.
    #[inline(never)]
    fn alloc_run(self, size: u64, align: u64) -> u64 {
        let shape = self.shape();
        let Fit::Run { pages, align } = Fit::of(shape, size, align) else {
            self.record_failure(size, u64::MAX, 1);
            return FAILED;
        };
        if (pages <= shape.sure_pages() || pages <= self.capacity())
            && let Some(claim) = self.claim_pages(
                layout::RUN_ZONE,
                Wanted {
                    least: pages,
                    most: pages,
                    align,
                },
            )
        {
            self.0
                .store(shape.descriptor(claim.first), Descriptor::run(pages).0);
            return shape.offset(claim.first);
        }
        self.record_failure(size, shape.offset(pages), 1);
        FAILED
    }

    /// How many of `lanes` come before this one.
    #[inline(always)]
    fn rank(self, lanes: u32) -> u32 {
        (lanes & ((1 << self.0.lane()) - 1)).count_ones()
    }

    #[inline(always)]
    pub(super) fn shuffle_word(self, lanes: u32, word: u64, from: u32) -> u64 {
        let low = self.0.shuffle(lanes, word as u32, from);
        u64::from(self.0.shuffle(lanes, (word >> 32) as u32, from)) << 32 | u64::from(low)
    }

    #[inline(always)]
    fn slot_offset(self, class: Class, page: u32, slot: u32) -> u64 {
        self.shape().offset(page) + u64::from(slot * class.size())
    }
}

#[inline(always)]
fn pack(Outcome { slots, next }: Outcome) -> u64 {
    let rest = next as u32 | slots.count << 3 | slots.first << 9;
    u64::from(rest) << 32 | u64::from(slots.page)
}

#[inline(always)]
fn unpack(word: u64) -> Outcome {
    let rest = (word >> 32) as u32;
    let next = match rest & 7 {
        0 => Step::Draw,
        1 => Step::Wait,
        2 => Step::Refill,
        3 => Step::Own,
        4 => Step::Recycle,
        5 => Step::Scavenge,
        _ => Step::Fail,
    };
    Outcome {
        slots: Slots {
            page: word as u32,
            first: rest >> 9,
            count: rest >> 3 & 63,
        },
        next,
    }
}
