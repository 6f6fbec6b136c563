//! Reading the page map for gaps: free pages in a row. Nothing here claims one.

use super::pages::{Run, next_group};
use super::{Core, layout};
use crate::platform::bits::{self, below};
use crate::platform::{Machine, Stretch, afresh};

/// How many words of the map one step of a search reads while they are full.
pub const LOOKS: u32 = 16;
/// How many pages it follows a gap for, beyond the least that will do.
const SPAN: u32 = 512;

/// A run of pages to look for.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// The fewest pages that will do.
    pub least: u32,
    /// The most to take.
    pub most: u32,
    /// The first page is a multiple of this power of two.
    pub align: u32,
}

impl Wanted {
    #[inline(always)]
    pub fn exactly(pages: u32, align: u32) -> Self {
        Self {
            least: pages,
            most: pages,
            align,
        }
    }

    /// Such a gap has pages in this many groups in a row, so one of every so many tells.
    #[inline(always)]
    fn stride(self) -> u32 {
        (self.least / 64).max(1)
    }
}

impl<M: Machine> Core<M> {
    /// The first page of a group at random.
    #[inline(always)]
    pub(super) fn any_group(self, capacity: u32) -> u32 {
        below(self.0.noise(), capacity) & !63
    }

    /// The first page of the group in which a search last succeeded.
    #[inline(always)]
    pub(super) fn last_gap(self, capacity: u32) -> u32 {
        (self.0.load(layout::LAST_GAP) as u32).min(capacity) & !63
    }

    #[inline(always)]
    pub(super) fn note_gap(self, page: u32) {
        self.0.store(layout::LAST_GAP, page.into());
    }

    /// Moves `page` on while full groups leave no room for what is `wanted`, by at most [`LOOKS`] strides.
    /// Says too whether it stopped where there may be some.
    #[inline(always)]
    pub(super) fn past_full_groups(
        self,
        page: u32,
        capacity: u32,
        wanted: &impl Fn() -> Wanted,
        conclusive: bool,
    ) -> (u32, bool) {
        let groups = capacity.div_ceil(64).saturating_sub(page / 64);
        let (step, mut full) = (wanted().stride(), 0);
        if groups >= step {
            let words = Stretch {
                first: self.shape().page_map(page / 64 + step - 1),
                stride: self.shape().group_words() * step,
                count: groups.checked_div(step).unwrap_or(0).min(LOOKS),
            };
            full = self.0.leading(words, true, conclusive).0;
        }
        let page = afresh(page);
        (
            page.max((page / 64 + full * wanted().stride()) * 64),
            full < LOOKS,
        )
    }

    /// The first gap not far after `from`, or else an empty run where to go on, which is further, or
    /// the capacity.
    #[inline(always)]
    pub(super) fn next_gap(
        self,
        from: u32,
        capacity: impl Fn() -> u32,
        wanted: impl Fn() -> Wanted,
        conclusive: bool,
    ) -> Run {
        let (first, is_open) = self.past_full_groups(from, capacity(), &wanted, conclusive);
        if !is_open {
            return Run::new(first, 0);
        }
        let capacity = capacity();
        let end = capacity.min(first + wanted().stride() * 64 + wanted().least + SPAN);
        let gap = self.find(Run { first, end }, wanted(), conclusive);
        if gap.is_empty() && gap.first + wanted().least > capacity {
            return Run::new(capacity, 0);
        }
        gap
    }

    /// The first gap inside `within` that is long enough, or else an empty run at the first page where
    /// one may yet start. Each word of the map costs a wait, so it gives up where full groups begin.
    #[inline(always)]
    pub(super) fn find(self, within: Run, wanted: Wanted, conclusive: bool) -> Run {
        let aligned = |page: u32| (page + wanted.align - 1) & !(wanted.align - 1);
        // Every page from `first` to `page` is free.
        let mut first = aligned(within.first);
        let mut page = first;
        while page < within.end {
            let group_end = next_group(page).min(within.end);
            let map = self.0.look(self.shape().page_map(page / 64), conclusive);
            if (map == u64::MAX) & (page == first) & page.is_multiple_of(64) {
                return Run::new(group_end, 0);
            }
            while page < group_end {
                page = (page + bits::lowest(map >> (page % 64))).min(group_end);
                let blocked = page < group_end || page == within.end;
                if page - first >= if blocked { wanted.least } else { wanted.most } {
                    return Run::new(first, (page - first).min(wanted.most));
                }
                if page < group_end {
                    page = aligned((page + bits::lowest(!map >> (page % 64))).min(group_end));
                    first = page;
                }
            }
        }
        Run::new(first, 0)
    }
}
