//! A slab of just one group's slots, which needs no cursor and so queues for none.

use super::layout::Bin;
use super::pages::{Run, Wanted};
use super::records::{Cursor, Descriptor};
use super::slabs::Share;
use super::steps::Group;
use super::{Core, Shape, policy};
use crate::platform::{Machine, afresh, bits, rolled};

/// How many places a group tries before it turns to the cursor, and how many of those at home.
const TRIES: u32 = 6;
/// A home is split into this many columns, so that warps which start together seldom collide.
const COLUMNS: u32 = 4;

impl<M: Machine> Core<M> {
    /// Makes a slab of the group's slots, and returns a cursor that offers them.
    /// Where that is unwise or fails, it draws from the real one.
    #[inline(always)]
    pub(super) fn draw_own_slab(self, group: Group) -> Cursor {
        let mut tried = 0;
        while tried < TRIES {
            let bytes = group.count * group.bin.class().size();
            let run = self.place_own_slab(Bin(afresh(group.bin.0)), bytes, &mut tried);
            if !run.is_empty() {
                let (shape, class) = (self.shape(), group.bin.class());
                let bin = Bin::new(Descriptor::NO_SHARD, class);
                self.write_slab(shape, bin, run, group.count, Share::ALL);
                self.open_slab(shape, class, run, group.count);
                return Cursor::offer(run.end, group.count);
            }
            tried = afresh(tried) + 1;
        }
        self.draw(group)
    }

    /// Tries one place: at home, or else a ticket's. It uses up the tries if neither will do.
    #[inline(always)]
    fn place_own_slab(self, bin: Bin, bytes: u32, tried: &mut u32) -> Run {
        let shape = self.shape();
        let pages = shape.pages_for(bytes);
        if !policy::is_snug(shape, bytes) {
            let vacancy = self.vacancy(shape, bin.shard(), pages);
            if vacancy.is_empty() {
                *tried = TRIES;
                return Run::NONE;
            }
            return self.claim_charged(shape, vacancy);
        }
        let survey = self.survey(self.0.noise() & (shape.zones() - 1));
        let (used, capacity) = (survey.used(shape), survey.origin.capacity());
        if policy::prefers_recycling(used, capacity) && self.sample_listing(bin.class()) {
            *tried = TRIES;
            return Run::NONE;
        }
        self.claim_next(shape, survey, Wanted::exactly(pages, 1), capacity)
    }

    /// The lowest free run of `pages` in this warp's column of the shard's home. Scratch that comes
    /// and goes then stays on few pages, which are likely to be in the cache.
    #[inline(always)]
    fn vacancy(self, shape: Shape, shard: u32, pages: u32) -> Run {
        let home = shape.home(shard);
        if home.end > shape.sure_pages() {
            return Run::NONE;
        }
        let map = self.0.load(shape.page_map(home.first / 64));
        let mut run = Run::new(home.first + self.0.seat() % COLUMNS * pages, pages);
        while run.end <= home.end && map != u64::MAX {
            if map & bits::run(run.first % 64, pages) == 0 {
                return run;
            }
            run = Run::new(rolled(run.first) + COLUMNS * pages, pages);
        }
        Run::NONE
    }
}
