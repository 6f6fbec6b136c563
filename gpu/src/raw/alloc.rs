//! Allocation by a warp: lanes that want the same class form a group, whose leader acts for all.

use super::exhaustion::Aim;
use super::layout::{Bin, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::party::Drawn;
use super::records::Descriptor;
use super::{Class, Core, policy};
use crate::platform::{ALL_LANES, Gathering, Machine, Purpose};

/// An offset that no block has. It stands for `None` where that would go through memory.
pub const FAILED: u64 = u64::MAX;

impl<M: Machine> Core<M> {
    /// The offset of a new block of `size` bytes, aligned to the power of two `align`.
    #[inline(always)]
    pub fn alloc(self, size: u64, align: u64) -> Option<u64> {
        let offset = match Class::for_request(self.steady_shape(), size, align) {
            Some(class) => self.alloc_slot(class),
            None => self.alloc_run(size, align),
        };
        if offset == FAILED {
            self.refuse(size, align);
            return None;
        }
        Some(offset)
    }

    /// Counts a failure, once for all lanes that want the same class.
    #[inline(never)]
    fn refuse(self, size: u64, align: u64) {
        let (shape, lanes) = (self.steady_shape(), self.0.gather(Purpose::Refusal));
        let (bytes, key) = match Class::for_request(shape, size, align) {
            Some(class) => (class.size().into(), class.0),
            None => (shape.offset(shape.run_for(size, align).0), !self.0.lane()),
        };
        let peers = self.0.matching(lanes, key) & self.0.same_heap(lanes);
        self.record_failure(size, bytes, self.lead_count(peers));
    }

    #[inline(always)]
    fn alloc_slot(self, class: Class) -> u64 {
        let (machine, shape) = (self.0, self.steady_shape());
        let bin = Bin::new(machine.home() & (shape.shards() - 1), class);
        let lanes = machine.gather(Purpose::Alloc);
        let (peers, drawn) = match Gathering::alone(machine, lanes) {
            Some(alone) => (lanes, self.draw_first(alone, lanes, bin, class)),
            None => match machine.matching(lanes, bin.0) & machine.same_heap(lanes) {
                ALL_LANES => return self.alloc_as_one(bin, class),
                peers => (
                    peers,
                    self.draw_first(Gathering::of(machine, lanes), peers, bin, class),
                ),
            },
        };
        if drawn.serves_all {
            drawn.offset(shape, class)
        } else {
            self.alloc_slowly(bin, lanes, peers, drawn.old)
        }
    }

    /// Groups draw, unless they may take a slab of their own.
    #[inline(always)]
    fn draw_first(self, warp: Gathering<M>, peers: u32, bin: Bin, class: Class) -> Drawn {
        let party = self.party(warp, peers);
        let own = policy::may_take_own_slab(self.steady_shape(), party.count * class.size());
        self.draw_together(party, bin, !own)
    }

    /// A block of whole pages. Each lane acts for itself.
    #[inline(never)]
    fn alloc_run(self, size: u64, align: u64) -> u64 {
        let shape = self.steady_shape();
        let (pages, align) = shape.run_for(size, align);
        let survey = self.survey(RUN_ZONE);
        let Some(ceiling) = survey.origin.capacity().checked_sub(pages) else {
            return FAILED;
        };
        let (wanted, mut run) = (Wanted::exactly(pages, align), Run::NONE);
        if survey.used(shape) <= ceiling {
            run = self.claim_next(shape, survey, wanted, ceiling);
        }
        if run.is_empty() {
            run = self.obtain(Aim::block(align), pages, pages);
        }
        if run.is_empty() {
            return FAILED;
        }
        self.0
            .store(self.shape().descriptor(run.first), Descriptor::run(pages).0);
        self.shape().offset(run.first)
    }
}
