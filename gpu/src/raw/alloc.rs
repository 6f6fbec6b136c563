//! Allocation by a warp: lanes that want the same class form a group, whose leader acts for all.

use super::layout::Bin;
use super::pages::Wanted;
use super::records::{Cursor, Descriptor, Slots};
use super::supply::{Group, Outcome, Step};
use super::{Class, Core, policy};
use crate::platform::{Machine, Purpose, afresh, last_lane};

/// An offset that no block has. It stands for `None` where that would go through memory.
const FAILED: u64 = u64::MAX;

/// Stands for the cursor of a group that did not draw from it, and takes a slab of its own.
const UNDRAWN: Cursor = Cursor(u32::MAX as u64);

/// How long a warp sleeps when all its groups wait, so that polling does not crowd out the refill.
const POLL_NANOSECONDS: u32 = 200;

impl<M: Machine> Core<M> {
    /// The offset of a new block of `size` bytes, aligned to the power of two `align`.
    #[inline(always)]
    pub fn alloc(self, size: u64, align: u64) -> Option<u64> {
        let offset = match Class::for_request(self.steady_shape(), size, align) {
            Some(class) => self.alloc_slot(class, size as u32),
            None => self.alloc_run(size, align),
        };
        (offset != FAILED).then_some(offset)
    }

    #[inline(always)]
    fn alloc_slot(self, class: Class, size: u32) -> u64 {
        let (machine, shape) = (self.0, self.steady_shape());
        let bin = Bin::new(machine.home() & (shape.shards() - 1), class);
        let lanes = machine.gather(Purpose::Alloc);
        let peers = machine.matching(lanes, bin.0) & machine.same_heap(lanes);
        let (leader, count) = (last_lane(peers), peers.count_ones());
        let mut old = UNDRAWN;
        if (machine.lane() == leader) & !policy::takes_own_slab(shape, class, count) {
            old = self.draw(Group { bin, count });
        }
        // Extends the leader's acquire to its lanes.
        machine.sync(lanes);
        let old = Cursor(self.shuffle_word(lanes, old.0, leader));
        let rank = self.rank(peers);
        let served = rank < old.remaining();
        let unserved = machine.ballot(lanes, !served);
        if served {
            self.slot_offset(class, old.end(), old.remaining() - rank)
        } else {
            self.alloc_slowly(size, bin, unserved, peers, old)
        }
    }

    /// Runs steps until every one of `lanes` has a slot or has failed.
    ///
    /// The lanes stay together and no step waits, so none spins while a sibling owes a refill.
    #[inline(never)]
    fn alloc_slowly(self, size: u32, bin: Bin, mut lanes: u32, mut peers: u32, old: Cursor) -> u64 {
        let machine = self.0;
        let mut step = if old == UNDRAWN {
            Step::Own
        } else {
            Outcome::drawn(old, 0).next
        };
        loop {
            peers &= lanes;
            if machine.ballot(lanes, step != Step::Wait) == 0 {
                machine.pause(POLL_NANOSECONDS);
            }
            let mut outcome = 0;
            if self.rank(peers) == 0 {
                outcome = pack(self.step(
                    Group {
                        bin: Bin(afresh(bin.0)),
                        count: afresh(peers).count_ones(),
                    },
                    step,
                ));
            }
            // Extends the leader's acquire, and the slab that it made, to its lanes.
            machine.sync(lanes);
            peers = afresh(peers);
            let Outcome { slots, next } =
                unpack(self.shuffle_word(lanes, outcome, peers.trailing_zeros()));
            let rank = self.rank(peers);
            let done = rank < slots.count || next == Step::Fail;
            lanes = machine.ballot(lanes, !done);
            if rank < slots.count {
                return self.slot_offset(bin.class(), slots.end, slots.back - rank);
            }
            if done {
                let count = if rank == 0 { peers.count_ones() } else { 0 };
                self.record_failure(size.into(), bin.class().size().into(), count);
                return FAILED;
            }
            // Where freed slots are scattered, lanes find them faster each for itself.
            if next == Step::Recycle && slots.count != 0 && 2 * slots.count < peers.count_ones() {
                peers = machine.lanes_below() + 1;
            }
            step = next;
        }
    }

    /// A block of whole pages. Each lane acts for itself.
    #[inline(never)]
    fn alloc_run(self, size: u64, align: u64) -> u64 {
        let shape = self.steady_shape();
        let (pages, align) = shape.run_for(size, align);
        if pages <= shape.sure_pages() || pages <= self.capacity() {
            let claim = self.obtain(
                true,
                Wanted {
                    least: pages,
                    most: pages,
                    align,
                },
                true,
            );
            if claim.pages != 0 {
                self.0.store(
                    self.shape().descriptor(claim.first),
                    Descriptor::run(pages).0,
                );
                return self.shape().offset(claim.first);
            }
        }
        self.record_failure(size, self.shape().offset(pages), 1);
        FAILED
    }

    /// How many of `lanes` come before this one.
    #[inline(always)]
    fn rank(self, lanes: u32) -> u32 {
        (lanes & self.0.lanes_below()).count_ones()
    }

    #[inline(always)]
    pub(super) fn shuffle_word(self, lanes: u32, word: u64, from: u32) -> u64 {
        let low = self.0.shuffle(lanes, word as u32, from);
        u64::from(self.0.shuffle(lanes, (word >> 32) as u32, from)) << 32 | u64::from(low)
    }

    #[inline(always)]
    fn slot_offset(self, class: Class, end: u32, back: u32) -> u64 {
        self.steady_shape().offset(end) - u64::from(back * class.size())
    }
}

#[inline(always)]
fn pack(Outcome { slots, next }: Outcome) -> u64 {
    let rest = next as u32 | slots.count << 3 | slots.back << 9;
    u64::from(rest) << 32 | u64::from(slots.end)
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
            end: word as u32,
            back: rest >> 9,
            count: rest >> 3 & 63,
        },
        next,
    }
}
