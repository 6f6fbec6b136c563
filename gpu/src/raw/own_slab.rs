//! A slab of just one group's slots, which needs no cursor and so queues for none.

use super::layout::Bin;
use super::pages::Wanted;
use super::policy::Load;
use super::records::{Cursor, Descriptor};
use super::slabs::Share;
use super::{Class, Core, policy};
use crate::platform::Machine;

impl<M: Machine> Core<M> {
    /// Makes a slab of `count` slots, and returns a cursor that offers them. It is empty where
    /// that is unwise or fails.
    #[inline(always)]
    pub(super) fn make_own_slab(self, class: Class, count: u32) -> Cursor {
        // The bounds always hold. Knowing them, the compiler drops the code for larger slabs.
        let (shape, count) = (self.steady_shape(), count.clamp(1, 32));
        let bytes = count * class.size();
        let survey = self.survey(self.0.noise() & (shape.zones() - 1));
        let (used, capacity) = (survey.used(shape), survey.origin.capacity());
        let load = Load {
            slabs: used,
            runs: 0,
            capacity,
        };
        let ceiling = policy::own_slab_ceiling(shape, bytes, capacity);
        if used > ceiling || (load.prefers_recycling() && self.sample_listing(class)) {
            return Cursor::EMPTY;
        }
        let wanted = Wanted::exactly(shape.pages_for(bytes), 1);
        let run = self.claim_next(shape, survey, wanted, ceiling);
        if run.is_empty() {
            return Cursor::EMPTY;
        }
        let bin = Bin::new(Descriptor::NO_SHARD, class);
        self.write_slab(shape, bin, run, count, Share::ALL);
        self.open_slab(shape, class, run, count);
        Cursor::offer(run.end, count)
    }
}
