//! Blocks of more than a page, which each lane claims for itself.

use super::alloc::FAILED;
use super::class::SizedClass;
use super::exhaustion::Aim;
use super::gaps::Wanted;
use super::layout::RUN_ZONE;
use super::pages::Run;
use super::records::Descriptor;
use super::{Class, Core, Shape, policy};
use crate::platform::{Gathering, Machine, Purpose, afresh, last_lane};

/// More lanes than this that want one class do better to share a slab.
const FEW: u32 = 4;

impl<M: Machine> Core<M> {
    /// A run, or a slab of one slot, in a ticket's pages; or [`FAILED`], which refuses nothing yet.
    /// Both kinds take the same steps, so a warp that wants both waits for memory only once.
    #[inline(never)]
    pub(super) fn alloc_pages(self, size: u64, align: u64) -> u64 {
        let shape = self.steady_shape();
        let class = Class::for_request(shape, size, align).unwrap_or(Class(0));
        let is_run = class.0 == 0;
        let lanes = self.0.gather(Purpose::Pages);
        let peers = self.0.matching(lanes, class.0) & self.0.same_heap(lanes);
        let (zone, (pages, align)) = if is_run {
            (RUN_ZONE, shape.run_for(size, align))
        } else if peers.count_ones() <= FEW {
            (self.any_zone(), (shape.pages_for(class.size()), 1))
        } else {
            return FAILED;
        };
        let mut survey = self.survey(zone);
        let load = survey.slab_load(shape);
        let (ceiling, is_wise) = if is_run {
            (load.capacity.wrapping_sub(pages), pages <= load.capacity)
        } else {
            (
                policy::own_slab_ceiling(shape, class.size(), load.capacity),
                !load.prefers_recycling(),
            )
        };
        let is_admitted = is_wise & (load.slabs <= ceiling);
        if is_run {
            // A crowd would queue to start the tickets over, so one lane does.
            if is_admitted & (self.lead_count(peers) != 0) {
                survey.origin = self.rewind(shape, survey, pages);
            }
            survey.origin.0 =
                Gathering::of(self.0, peers).shuffle(survey.origin.0, last_lane(peers));
        }
        if !is_admitted {
            return FAILED;
        }
        let run = self.claim_next(shape, survey, Wanted::exactly(pages, align), ceiling);
        if is_run | run.is_empty() {
            return self.make_run(self.shape(), run);
        }
        let (shape, slot) = (self.shape(), SizedClass::of_class(Class(afresh(class.0))));
        self.make_own_slab(shape, slot, run, 1);
        self.slot_address(shape, slot.size, run.end, 1)
    }

    /// A run from wherever its pages are free, or [`FAILED`].
    #[inline(never)]
    pub(super) fn search_run(self, size: u64, align: u64) -> u64 {
        let (pages, align) = self.steady_shape().run_for(size, align);
        if pages > self.capacity() {
            return FAILED;
        }
        let mut run = Run::NONE;
        if align == 1 {
            run = self.comb(pages);
        }
        if run.is_empty() {
            run = self.obtain(Aim::Block { align }, pages);
        }
        self.make_run(self.shape(), run)
    }

    /// Makes a block of `run`, unless it is empty.
    #[inline(always)]
    fn make_run(self, shape: Shape, run: Run) -> u64 {
        if run.is_empty() {
            return FAILED;
        }
        self.0
            .store(shape.descriptor(run.first), Descriptor::run(run.pages()).0);
        self.base() + shape.offset(run.first)
    }
}
