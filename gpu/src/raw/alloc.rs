//! Allocation by a warp: lanes that want the same class form a group, whose leader acts for all.

use super::exhaustion::Aim;
use super::layout::{Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::records::{Cursor, Descriptor};
use super::steps::Group;
use super::{Class, Core, policy};
use crate::platform::{Machine, Purpose, last_lane};

/// An offset that no block has. It stands for `None` where that would go through memory.
pub const FAILED: u64 = u64::MAX;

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
        let (leader, count, slot_size) = (last_lane(peers), peers.count_ones(), class.size());
        let mut old = Cursor::EMPTY;
        if (machine.lane() == leader) & !policy::may_take_own_slab(shape, count * slot_size) {
            old = self.draw(Group { bin, count });
        }
        // Extends the leader's acquire to its lanes.
        machine.sync(lanes);
        let old = Cursor(self.shuffle_word(lanes, old.0, leader));
        let rank = self.rank(peers);
        if machine.ballot(lanes, rank >= old.remaining()) == 0 {
            shape.slot_offset(slot_size, old.end(), old.remaining() - rank)
        } else {
            self.alloc_slowly(size, bin, lanes, peers, old)
        }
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
                run = self.obtain(Aim::block(align), pages, pages);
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
    pub(super) fn rank(self, lanes: u32) -> u32 {
        (lanes & self.0.lanes_below()).count_ones()
    }

    #[inline(always)]
    pub(super) fn shuffle_word(self, lanes: u32, word: u64, from: u32) -> u64 {
        let low = self.0.shuffle(lanes, word as u32, from);
        u64::from(self.0.shuffle(lanes, (word >> 32) as u32, from)) << 32 | u64::from(low)
    }
}
