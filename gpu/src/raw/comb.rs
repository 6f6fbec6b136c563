//! The search for runs in a crowded page map. Lanes each comb a share of the map and deal out the gaps
//! that they find, so it is read once and they do not race for one gap. What it leaves unserved goes on
//! to the search in `exhaustion`.

use super::gaps::Wanted;
use super::layout::RUN_ZONE;
use super::listing::NO_PAGE;
use super::pages::Run;
use super::{Core, policy};
use crate::platform::{Machine, Purpose, afresh, bits, last_lane};

/// So few lanes have shares too long to read.
const FEW: u32 = 8;

impl<M: Machine> Core<M> {
    /// Claims and charges `pages` for a block, if the heap is crowded and has a gap for them.
    #[inline(always)]
    pub(super) fn comb(self, pages: u32) -> Run {
        let machine = self.0;
        let mut lanes = machine.same_heap(machine.gather(Purpose::Comb));
        if lanes.count_ones() <= FEW {
            return Run::NONE;
        }
        let load = self.load(self.survey(self.any_zone()));
        let combs =
            load.is_crowded() & (load.runs <= load.capacity - pages) && !self.known_full(pages);
        machine.converge(lanes);
        lanes = machine.ballot(lanes, combs);
        if !combs {
            return Run::NONE;
        }
        // Warps start apart, unless that could split the only gap for a long run.
        let start = if pages > policy::longest_guessed_run(true) {
            0
        } else {
            self.any_group(load.capacity)
        };
        let mut left = load.capacity.checked_div(lanes.count_ones()).unwrap_or(0) + 1;
        let mut from = machine.shuffle(lanes, start, last_lane(lanes)) + self.rank(lanes) * left;
        let mut first = NO_PAGE;
        loop {
            let needy = machine.ballot(lanes, first == NO_PAGE);
            if needy == 0 || machine.ballot(lanes, left != 0) == 0 {
                break;
            }
            let least = machine.shuffle(lanes, pages, last_lane(needy));
            from = from.checked_rem(self.capacity()).unwrap_or(0);
            let mut gap = Run::new(from, 0);
            if left != 0 {
                let wanted = || Wanted {
                    least: afresh(least),
                    most: least * afresh(needy).count_ones(),
                    align: 1,
                };
                gap = self.next_gap(from, || self.capacity(), wanted, false);
            }
            machine.converge(lanes);
            let (givers, mut next) = (machine.ballot(lanes, !gap.is_empty()), gap.first);
            if givers != 0 {
                let takers = machine.ballot(lanes, (first == NO_PAGE) & (pages <= least));
                let dealt = self.deal(lanes, takers, givers, gap, least);
                if dealt != NO_PAGE && self.claim(self.shape(), Run::new(dealt, pages)) {
                    self.charge(RUN_ZONE, pages);
                    self.note_gap(dealt);
                    first = dealt;
                }
                // Givers look again where they were, and one moves on so that the time is bounded.
                next += u32::from(machine.lane() == givers.trailing_zeros());
            }
            (left, from) = (left.saturating_sub(next - from), next);
            machine.converge(lanes);
        }
        Run::new(first, if first == NO_PAGE { 0 } else { pages })
    }

    /// Where `pages` start for this lane, if it is one of `takers`, or [`NO_PAGE`]. Each takes the front of
    /// one giver's `gap`, and those that are left over share the rest of the first's.
    #[inline(always)]
    fn deal(self, lanes: u32, takers: u32, givers: u32, gap: Run, pages: u32) -> u32 {
        let rank = self.rank(takers);
        let piece = (rank + 1).saturating_sub(givers.count_ones());
        let giver = bits::nth(givers, if piece == 0 { rank } else { 0 });
        let first = self.0.shuffle(lanes, gap.first, giver) + piece * pages;
        let fits = first + pages <= self.0.shuffle(lanes, gap.end, giver);
        if fits & (takers >> self.0.lane() & 1 == 1) {
            first
        } else {
            NO_PAGE
        }
    }
}
