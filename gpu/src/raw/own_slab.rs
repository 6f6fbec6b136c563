//! A slab of just one group's slots, which needs no cursor and so queues for none.

use super::layout::Bin;
use super::pages::{Run, Wanted};
use super::policy::Load;
use super::records::Descriptor;
use super::slabs::Share;
use super::{Class, Core, policy};
use crate::platform::Machine;

impl<M: Machine> Core<M> {
    /// Claims the pages for a slab of `bytes`, or none where that is unwise or fails.
    #[inline(always)]
    pub(super) fn claim_own(self, class: Class, bytes: u32) -> Run {
        let shape = self.steady_shape();
        let survey = self.survey(self.0.noise() & (shape.zones() - 1));
        let (used, capacity) = (survey.used(shape), survey.origin.capacity());
        let load = Load {
            slabs: used,
            runs: 0,
            capacity,
        };
        let ceiling = policy::own_slab_ceiling(shape, bytes, capacity);
        if used > ceiling || (load.prefers_recycling() && self.sample_listing(class)) {
            return Run::NONE;
        }
        let wanted = Wanted::exactly(shape.pages_for(bytes), 1);
        self.claim_next(shape, survey, wanted, ceiling)
    }

    /// Does a share of making a slab of `count` slots from `run`.
    #[inline(always)]
    pub(super) fn make_own_slab(self, class: Class, run: Run, count: u32, share: Share) {
        let (shape, bin) = (self.steady_shape(), Bin::new(Descriptor::NO_SHARD, class));
        self.write_slab(shape, bin, run, count, share);
        if share.rank == 0 {
            self.open_slab(shape, class, run, count);
        }
    }
}
