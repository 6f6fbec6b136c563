//! Allocation by a warp: lanes that want the same class form a group, whose leader acts for all.

use super::layout::{Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::records::{Cursor, Descriptor, Slots};
use super::supply::{Group, Outcome, Step};
use super::{Class, Core, policy};
use crate::platform::{Machine, Purpose, afresh, bits, last_lane};

/// An offset that no block has. It stands for `None` where that would go through memory.
const FAILED: u64 = u64::MAX;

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
        let mut old = Cursor::EMPTY;
        if machine.lane() == leader {
            let (group, bytes) = (Group { bin, count }, count * class.size());
            old = if policy::may_take_own_slab(shape, bytes) {
                self.draw_own_slab(group, bytes)
            } else {
                self.draw(group)
            };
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
        let mut step = Step::after_draw(old);
        loop {
            peers &= lanes;
            step = self.poll(bin, lanes, step);
            let mut outcome = Outcome::nothing(Step::Wait);
            if self.rank(peers) == 0 && step != Step::Wait {
                let group = Group {
                    bin: Bin(afresh(bin.0)),
                    count: afresh(peers).count_ones(),
                };
                outcome = self.step(group, step);
            }
            // Extends the leader's acquire, and the slab that it made, to its lanes.
            machine.sync(lanes);
            peers = afresh(peers);
            let Outcome { slots, next } = self.broadcast(lanes, outcome, peers.trailing_zeros());
            let (rank, found) = (self.rank(peers), slots.mask.count_ones());
            let done = rank < found || next == Step::Fail;
            lanes = machine.ballot(lanes, !done);
            if rank < found {
                return self.slot_offset(
                    bin.class(),
                    slots.end,
                    slots.back - bits::nth(slots.mask, rank),
                );
            }
            if done {
                let count = if rank == 0 { peers.count_ones() } else { 0 };
                self.record_failure(size.into(), bin.class().size().into(), count);
                return FAILED;
            }
            // Where freed slots are scattered, smaller groups find them side by side.
            if next == Step::Recycle && found != 0 {
                let width = 1 << found.ilog2();
                peers &= ((1 << width) - 1) << (machine.lane() & !(width - 1));
            }
            step = next;
        }
    }

    /// Waits until some of `lanes` has a step to take, and returns this one's. The loop is tight, as
    /// it runs beside the refill that it waits for.
    #[inline(always)]
    fn poll(self, bin: Bin, lanes: u32, mut step: Step) -> Step {
        loop {
            if step == Step::Wait && !Cursor(self.0.load(bin.cursor())).is_refilling() {
                step = Step::Draw;
            }
            if self.0.ballot(lanes, step != Step::Wait) != 0 {
                return step;
            }
            self.0.pause(POLL_NANOSECONDS);
        }
    }

    /// The `outcome` of lane `from`.
    #[inline(always)]
    fn broadcast(self, lanes: u32, Outcome { slots, next }: Outcome, from: u32) -> Outcome {
        let shuffle = |value| self.0.shuffle(lanes, value, from);
        let rest = shuffle(next as u32 | slots.back << 3);
        let next = match rest & 7 {
            0 => Step::Draw,
            1 => Step::Wait,
            2 => Step::Refill,
            3 => Step::Restock,
            4 => Step::Recycle,
            5 => Step::Scavenge,
            _ => Step::Fail,
        };
        let slots = Slots {
            end: shuffle(slots.end),
            back: rest >> 3,
            mask: shuffle(slots.mask),
        };
        Outcome { slots, next }
    }

    /// A block of whole pages. Each lane acts for itself.
    #[inline(never)]
    fn alloc_run(self, size: u64, align: u64) -> u64 {
        let shape = self.steady_shape();
        let (pages, align) = shape.run_for(size, align);
        let survey = self.survey(RUN_ZONE);
        if let Some(ceiling) = survey.origin.capacity().checked_sub(pages) {
            let (wanted, mut run) = (Wanted::exactly(pages, align), Run::NONE);
            if survey.used(shape) <= ceiling {
                run = self.claim_next(shape, survey, wanted, ceiling);
            }
            if run.is_empty() {
                run = self.obtain(true, wanted, true);
            }
            if !run.is_empty() {
                self.0
                    .store(self.shape().descriptor(run.first), Descriptor::run(pages).0);
                return self.shape().offset(run.first);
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
