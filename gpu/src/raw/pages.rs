//! The page map: claiming, returning and finding runs of pages.

use super::records::Usage;
use super::{Core, layout};
use crate::platform::{Machine, Op, Order, bits, rolled};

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

/// Consecutive pages.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub first: u32,
    pub end: u32,
}

impl Run {
    pub const NONE: Self = Self { first: 0, end: 0 };

    #[inline(always)]
    pub fn new(first: u32, pages: u32) -> Self {
        Self {
            first,
            end: first + pages,
        }
    }

    #[inline(always)]
    pub fn pages(self) -> u32 {
        self.end - self.first
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.first == self.end
    }

    /// The bits of this run in the page map's word for `page`, from that page on.
    #[inline(always)]
    fn mask_from(self, page: u32) -> u64 {
        bits::run(page % 64, (self.end - page).min(64))
    }
}

/// The first page of the next group.
#[inline(always)]
fn next_group(page: u32) -> u32 {
    (page | 63) + 1
}

impl<M: Machine> Core<M> {
    /// Takes all of `run`, or none of it.
    #[inline(always)]
    pub(super) fn claim(self, run: Run) -> bool {
        let mut page = run.first;
        while page < run.end {
            page = rolled(page);
            let (word, mask) = (self.shape().page_map(page / 64), run.mask_from(page));
            // Acquires what the pages' last owner wrote.
            let taken = self.0.update(word, Op::Or, mask, Order::Acquire) & mask;
            if taken != 0 {
                if taken != mask || page != run.first {
                    self.0.post(word, Op::And, !(mask ^ taken));
                    self.clear(Run {
                        first: run.first,
                        end: page,
                    });
                    // The bits that we held for a moment may have misled a search.
                    self.advance(self.0.home() & (self.shape().zones() - 1), 0);
                }
                return false;
            }
            page = next_group(page);
        }
        true
    }

    #[inline(always)]
    fn clear(self, run: Run) {
        let mut page = run.first;
        while page < run.end {
            page = rolled(page);
            self.0.post(
                self.shape().page_map(page / 64),
                Op::And,
                !run.mask_from(page),
            );
            page = next_group(page);
        }
    }

    /// Gives `run` back, and refunds `charge` pages to a zone of slabs.
    #[inline(always)]
    pub(super) fn surrender(self, run: Run, zone: u32, charge: u32) {
        // Releases the pages' contents and cleared descriptors to their next owner.
        self.0.fence();
        self.clear(run);
        self.advance(zone, charge);
    }

    /// Starts a new generation, after everything that this thread has done so far.
    #[inline(always)]
    pub(super) fn advance(self, zone: u32, refund: u32) {
        self.0.fence();
        self.0.post(
            layout::zone_usage(zone),
            Op::Add,
            Usage::ADVANCE - u64::from(refund),
        );
    }

    /// The first free run inside `within` that is long enough, if any.
    #[inline(always)]
    pub(super) fn find(self, within: Run, wanted: Wanted) -> Run {
        let aligned = |page: u32| (page + wanted.align - 1) & !(wanted.align - 1);
        // Every page from `first` to `page` is free.
        let mut first = aligned(within.first);
        let mut page = first;
        while page < within.end {
            let group_end = next_group(page).min(within.end);
            let map = self.0.load(self.shape().page_map(page / 64));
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
        Run::NONE
    }
}
