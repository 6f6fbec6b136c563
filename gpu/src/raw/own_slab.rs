//! A slab of just one group's slots, which needs no cursor and so queues for none.

use super::class::SizedClass;
use super::gaps::Wanted;
use super::layout::Bin;
use super::pages::Run;
use super::policy::Load;
use super::records::{Descriptor, State};
use super::slabs::{Share, absent};
use super::{Class, Core, Shape, policy};
use crate::platform::{Machine, Op};

impl<M: Machine> Core<M> {
    /// Claims the pages for a slab of `bytes`, or none where that is unwise or fails.
    #[inline(always)]
    pub(super) fn claim_own(self, class: Class, bytes: u32) -> Run {
        let (shape, survey) = (self.steady_shape(), self.survey(self.any_zone()));
        let load = survey.slab_load(shape);
        if !self.admits_own_slab(shape, class, bytes, load) {
            return Run::NONE;
        }
        let ceiling = policy::own_slab_ceiling(shape, bytes, load.capacity);
        let wanted = Wanted::exactly(shape.pages_for(bytes), 1);
        self.claim_next(shape, survey, wanted, ceiling)
    }

    /// Whether a group should take a slab of its own for `bytes`, under `load`.
    #[inline(always)]
    pub(super) fn admits_own_slab(
        self,
        shape: Shape,
        class: Class,
        bytes: u32,
        load: Load,
    ) -> bool {
        load.allows_own_slab(shape, bytes) && !self.should_recycle(class, load)
    }

    /// Whether freed slots should serve `class` instead.
    #[inline(always)]
    pub(super) fn should_recycle(self, class: Class, load: Load) -> bool {
        load.prefers_recycling() && self.has_many_listed(class)
    }

    /// Makes a slab of `count` slots, at most 32, and returns its end, or 0 if `run` is empty. It needs
    /// no fence: no thread takes slots from so small a slab while all of them seem freed.
    #[inline(always)]
    pub(super) fn make_own_slab(
        self,
        shape: Shape,
        SizedClass { class, size }: SizedClass,
        run: Run,
        count: u32,
    ) -> u32 {
        if run.is_empty() {
            return 0;
        }
        let bin = Bin::new(Descriptor::NO_SHARD, class);
        let state = State::new(class, run.pages(), count, 1);
        self.0.store(shape.first_freed(run.first), absent(count));
        self.0.post(shape.state(run.first), Op::Add, state.0);
        let head = Descriptor::sized(size, bin, run.pages(), count);
        self.describe(shape, run, head, Share { rank: 0, lanes: 1 });
        run.end
    }
}
