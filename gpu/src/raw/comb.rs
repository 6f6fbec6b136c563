//! The search for runs in a crowded page map. Lanes each comb a share of the map and deal out the gaps
//! that they find, so it is read once and they do not race for one gap. What it leaves unserved goes on
//! to the search in `exhaustion`.

use super::Core;
use super::layout::RUN_ZONE;
use super::listing::NO_PAGE;
use super::pages::{Run, Wanted};
use super::zones::below;
use crate::platform::{Machine, Purpose, bits, last_lane};

/// How many words of the map a lane reads before the lanes compare their finds.
const LOOKS: u32 = 16;
/// How many pages it follows a gap for, beyond the least that will do.
const SPAN: u32 = 512;
/// The most pages of a run whose search starts at random.
const SHORT: u32 = 64;
/// So few lanes have shares too long to read.
const FEW: u32 = 8;

impl<M: Machine> Core<M> {
    /// Claims and charges `pages` for a block, if the heap is crowded and has a gap for them.
    #[inline(always)]
    pub(super) fn comb(self, pages: u32) -> Run {
        let load = self.load(self.survey(self.any_zone()));
        if !load.is_crowded() | (load.runs > load.capacity - pages) || self.known_full(pages) {
            return Run::NONE;
        }
        let machine = self.0;
        let lanes = machine.same_heap(machine.gather(Purpose::Comb));
        // Warps start apart, unless that could split the only gap for a long run.
        let start = if pages > SHORT {
            0
        } else if lanes.count_ones() <= FEW {
            self.likely_gap()
        } else {
            below(machine.noise(), load.capacity)
        };
        machine.converge(lanes);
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
                gap = self.next_gap(from, least, least * needy.count_ones());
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

    /// From `least` to `most` free pages not far after `from`, or else an empty run where to go on.
    #[inline(always)]
    fn next_gap(self, from: u32, least: u32, most: u32) -> Run {
        // Such a gap has pages in this many groups in a row, so one of every so many tells.
        let stride = (least / 64).max(1);
        let first = self.past_full_groups(from, stride, LOOKS, false);
        let capacity = self.capacity();
        if first >= capacity.min((from / 64 + stride * LOOKS) * 64) {
            return Run::new(first.min(capacity), 0);
        }
        let end = capacity.min(first + stride * 64 + least + SPAN);
        let wanted = Wanted {
            least,
            most,
            align: 1,
        };
        match self.find(Run { first, end }, wanted, false) {
            gap if !gap.is_empty() => gap,
            _ if end == capacity => Run::new(end, 0),
            _ => Run::new(end - least, 0),
        }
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
