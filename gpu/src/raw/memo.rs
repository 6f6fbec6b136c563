//! The generation, and the memo of a failed search, which keeps failing cheap.

use super::layout::RUN_ZONE;
use super::records::{Memo, Usage};
use super::{BATCH, Core, layout};
use crate::platform::{Machine, Word, rolled};

impl<M: Machine> Core<M> {
    /// The sum of the low halves of one word of each zone of slabs.
    #[inline(always)]
    fn total(self, word: impl Fn(u32) -> Word) -> u32 {
        let (mut first, mut total) = (0, 0u32);
        while first < self.shape().zones() {
            let (zone, zones) = (rolled(first), self.shape().zones());
            let read = |zone| {
                if zone < zones {
                    self.0.load(word(zone)) as u32
                } else {
                    0
                }
            };
            total = (zone..zone + BATCH)
                .map(read)
                .fold(total, u32::wrapping_add);
            first = zone + BATCH;
        }
        total
    }

    /// The pages that slabs and runs have taken, and those that calls in flight are trying to.
    #[inline(always)]
    pub(super) fn used_pages(self) -> u32 {
        let runs = Usage(self.0.load(layout::zone_usage(RUN_ZONE)));
        self.total(layout::zone_usage).saturating_add(runs.pages())
    }

    /// A number that advances whenever a search for pages could newly succeed.
    #[inline(always)]
    pub(super) fn generation(self) -> u32 {
        self.total(layout::zone_generation)
    }

    /// Whether a search found no run of `pages`, with every cursor emptied, and nothing has come
    /// back since.
    #[inline(always)]
    pub(super) fn known_full(self, pages: u32) -> bool {
        let memo = Memo(self.0.load(layout::NO_RUN));
        if memo.pages() == 0 || memo.pages() > pages {
            return false;
        }
        let current = memo.generation() == self.generation();
        if !current {
            // Or the generation would wrap round to it.
            self.0.store(layout::NO_RUN, 0);
        }
        current
    }
}
