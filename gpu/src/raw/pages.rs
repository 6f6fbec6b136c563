//! The page map: claiming and returning runs of pages.

use super::{Core, Shape, layout};
use crate::platform::{Machine, Op, Order, afresh, bits, rolled};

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

    /// Whether one word of the page map has all its pages.
    #[inline(always)]
    pub fn is_in_one_word(self) -> bool {
        self.end <= next_group(self.first)
    }

    /// The bits of this run in the page map's word for `page`, from that page on.
    #[inline(always)]
    fn mask_from(self, page: u32) -> u64 {
        bits::run(page % 64, (self.end - page).min(64))
    }
}

/// The first page of the next group.
#[inline(always)]
pub fn next_group(page: u32) -> u32 {
    (page | 63) + 1
}

impl<M: Machine> Core<M> {
    /// Takes all of `run`, which is not empty, or none of it.
    #[inline(always)]
    pub(super) fn claim(self, shape: Shape, run: Run) -> bool {
        // The first word is outside the loop, since the assembler lets a warp fall apart at any loop
        // that reads metadata.
        let (mut page, mut taken) = (run.first, self.claim_word(shape, run, run.first));
        if (taken == 0) & !run.is_in_one_word() {
            loop {
                page = rolled(next_group(page));
                taken = self.claim_word(shape, run, page);
                if (taken != 0) | (next_group(afresh(page)) >= run.end) {
                    break;
                }
            }
        }
        if taken != 0 {
            self.roll_back(run, afresh(page), taken);
        }
        taken == 0
    }

    /// Undoes a claim of `run` that found the bits `taken` set in the word of `page`.
    #[inline(always)]
    pub(super) fn roll_back(self, run: Run, page: u32, taken: u64) {
        let mask = run.mask_from(page);
        if taken != mask || page != run.first {
            self.0
                .post(self.shape().page_map(page / 64), Op::And, !(mask ^ taken));
            self.clear(Run {
                first: run.first,
                end: page,
            });
            // The bits that we held for a moment may have misled a search.
            self.advance(self.shape(), page);
        }
    }

    /// Sets the bits of `run` in the word of `page`, and returns those that were set already.
    #[inline(always)]
    pub(super) fn claim_word(self, shape: Shape, run: Run, page: u32) -> u64 {
        let (word, mask) = (shape.page_map(page / 64), run.mask_from(page));
        // Acquires what the pages' last owner wrote.
        self.0.update(word, Op::Or, mask, Order::Acquire) & mask
    }

    /// Clears the bits of `run`, before anything that this thread does next.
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
        self.0.fence();
    }

    /// Gives `run` back, and refunds it to `zone`.
    #[inline(always)]
    pub(super) fn surrender(self, shape: Shape, run: Run, zone: u32) {
        // Releases the pages' contents and cleared descriptors to their next owner.
        self.0.fence();
        self.refund(zone, run.pages());
        self.clear(run);
        self.advance(shape, run.first);
    }

    /// [`Self::clear`] for a lane that has its warp to itself: lanes that took both branches would
    /// wait twice.
    #[inline(always)]
    pub(super) fn clear_alone(self, shape: Shape, run: Run) {
        if run.is_in_one_word() {
            // Cheaper than a fence, and as good against a conclusive look.
            let word = shape.page_map(run.first / 64);
            self.0
                .update(word, Op::And, !run.mask_from(run.first), Order::Acquire);
        } else {
            self.clear(run);
        }
    }

    /// Starts a new generation, because a search could now find `page`.
    #[inline(always)]
    pub(super) fn advance(self, shape: Shape, page: u32) {
        self.0
            .post(layout::zone_generation(shape.zone_of(page)), Op::Add, 1);
    }
}
