//! A whole warp's search for a hole in a crowded page map. Its lanes look in 32 places at once.

use super::alloc::FAILED;
use super::class::SizedClass;
use super::gaps::Wanted;
use super::pages::Run;
use super::{Class, Core, policy};
use crate::platform::{ALL_LANES, Machine, afresh, last_lane, rolled};

/// How often the lanes look.
const TRIES: u32 = 6;
/// Holes of more pages than this are rare, so each lane looks further for one.
const COMMON_HOLE: u32 = 8;

impl<M: Machine> Core<M> {
    /// Gives the lanes whose `address` is [`FAILED`] slots of a slab that fills a hole, if it finds one.
    /// The slab's other slots are left as freed.
    #[inline(always)]
    pub(super) fn prospect(self, class: Class, address: &mut u64) {
        let class = || Class(afresh(class.0));
        let needy = self.0.ballot(ALL_LANES, *address == FAILED);
        let count = || afresh(needy).count_ones();
        let pages = || self.shape().pages_for(32 * class().size());
        let is_snug = policy::is_snug(self.shape(), 32 * class().size());
        let mut tries = 0;
        if !is_snug || self.0.ballot(ALL_LANES, self.known_full(pages())) != 0 {
            return;
        }
        while rolled(tries) < TRIES {
            let hole = self.any_hole(pages());
            self.0.converge(ALL_LANES);
            let finders = self.0.ballot(ALL_LANES, !hole.is_empty());
            let mut end = 0;
            if self.0.lane() == last_lane(finders) && self.claim(self.shape(), hole) {
                self.charge(self.shape().zone_of(hole.first), hole.pages());
                end = self.make_own_slab(self.shape(), SizedClass::of_class(class()), hole, 32);
                if count() < 32 {
                    self.give_back(class(), hole.first, 32, 32 - count());
                }
            }
            self.0.converge(ALL_LANES);
            // Extends the finder's claim to the other lanes.
            self.0.sync(ALL_LANES);
            end = self.0.shuffle(ALL_LANES, end, last_lane(finders | 1));
            if end != 0 {
                if *address == FAILED {
                    let back = 32 - self.rank(needy);
                    *address = self.slot_address(self.shape(), class().size(), end, back);
                }
                return;
            }
            tries += 1;
        }
    }

    /// The first `pages` free pages in a row near a group at random, unless a group's worth is free there:
    /// open ground is left to tickets, which keep it in one piece.
    #[inline(always)]
    fn any_hole(self, pages: u32) -> Run {
        let wanted = || Wanted {
            least: afresh(pages),
            most: afresh(pages) + 63,
            align: 1,
        };
        let capacity = self.capacity();
        let (mut first, mut span) = (self.any_group(capacity), 64);
        if pages > COMMON_HOLE {
            first = self.past_full_groups(first, capacity, &wanted, false).0;
            span += 2 * afresh(pages);
        }
        let end = (first + span).min(afresh(capacity));
        let gap = self.find(Run { first, end }, wanted(), false);
        let is_hole = (1..wanted().most.min(span)).contains(&gap.pages());
        Run::new(gap.first, if is_hole { pages } else { 0 })
    }
}
