//! The index of slabs that have freed slots: for each class a bit for each page, under a summary.
//!
//! A bit may be set for nothing, but is never lost. Whoever frees changes each level with an acquire
//! before the one above. Whoever clears a bit then takes a conclusive look underneath.

use super::{Class, Core, Shape, layout};
use crate::platform::bits::below;
use crate::platform::{Machine, Op, Order, Stretch, Word, bits};

/// A page that no heap has.
pub const NO_PAGE: u32 = u32::MAX;

/// How far a search has come: the summary word that it is at, under how many it has yet to see.
#[derive(Clone, Copy, Debug)]
pub struct Search(u32);

impl Search {
    pub const OVER: Self = Self(0);

    #[inline(always)]
    fn words_left(self) -> u32 {
        self.0 >> 8
    }

    #[inline(always)]
    fn pass_words(&mut self, words: u32) {
        self.0 = self.0 + words - (words << 8);
    }
}

impl<M: Machine> Core<M> {
    /// Whether one summary word, at random, shows any slab of `class`.
    #[inline(always)]
    pub(super) fn sample_listing(self, class: Class) -> bool {
        let index = self.0.noise() & (self.shape().summaries() - 1);
        self.0.load(self.shape().summary(index, class)) != 0
    }

    /// A listed page in the group that `choice` picks, or [`NO_PAGE`]. As `share` grows it passes
    /// evenly over them all.
    #[inline(always)]
    pub(super) fn sample_listed(self, class: Class, choice: u32, share: u32) -> u32 {
        let shape = self.shape();
        let index = choice & (shape.summaries() - 1);
        let groups = self.0.load(shape.summary(index, class));
        if groups == 0 {
            return NO_PAGE;
        }
        let group = index + (bits::next_from(groups, choice >> 8) << shape.summary_shift());
        match self.0.load(shape.listing(group, class)) {
            0 => NO_PAGE,
            pages => group * 64 + bits::select(pages, below(share, bits::count(pages))),
        }
    }

    /// Whether any summary word shows a slab of `class`.
    #[inline(always)]
    pub(super) fn any_listed(self, class: Class) -> bool {
        let words = Stretch {
            first: self.shape().summary(0, class),
            stride: layout::ROW,
            count: self.shape().summaries(),
        };
        self.0.leading(words, false, false).1 != 0
    }

    /// Makes the freed slots of the slab at `page` findable.
    #[inline(always)]
    pub(super) fn list(self, shape: Shape, class: Class, page: u32) {
        let word = shape.listing(page / 64, class);
        if self
            .0
            .update(word, Op::Or, 1 << (page % 64), Order::Acquire)
            == 0
        {
            self.summarise(class, page / 64);
        }
    }

    #[inline(always)]
    fn summarise(self, class: Class, group: u32) {
        let shape = self.shape();
        let (index, bit) = shape.summary_place(group);
        self.0.post(shape.summary(index, class), Op::Or, bit);
    }

    /// Clears a slab's bit. If it was set, the caller looks at the slab conclusively, and lists it
    /// again if it has freed slots.
    #[inline(always)]
    pub(super) fn unlist(self, class: Class, page: u32) -> bool {
        self.withdraw(self.shape().listing(page / 64, class), 1 << (page % 64))
    }

    /// Whether `bit` was set. Of a crowd, only one has to look again.
    #[inline(always)]
    fn withdraw(self, word: Word, bit: u64) -> bool {
        let was_set = self.0.update(word, Op::And, !bit, Order::Relaxed) & bit != 0;
        if was_set {
            self.0.fence();
        }
        was_set
    }

    #[inline(always)]
    pub(super) fn start_search(self) -> Search {
        Search(self.shape().summaries() << 8 | self.0.noise() & 0x7f)
    }

    /// A listed page at random, or [`NO_PAGE`] once `search` is over.
    /// Clears the summary's bits that it finds nothing under.
    #[inline(always)]
    pub(super) fn pick_listed(self, class: Class, search: &mut Search) -> u32 {
        let (mut group, mut cleared) = (NO_PAGE, false);
        loop {
            let shape = self.shape();
            if group == NO_PAGE {
                if search.words_left() == 0 {
                    return NO_PAGE;
                }
                let index = search.0 & (shape.summaries() - 1);
                let groups = self.0.load(shape.summary(index, class));
                if groups == 0 {
                    let words = Stretch {
                        first: shape.summary(index, class),
                        stride: layout::ROW,
                        count: search.words_left().min(shape.summaries() - index),
                    };
                    search.pass_words(self.0.leading(words, false, false).0);
                    continue;
                }
                group = index + (bits::next_from(groups, self.0.noise()) << shape.summary_shift());
            }
            let pages = self.0.look(shape.listing(group, class), cleared);
            if pages != 0 {
                if cleared {
                    self.summarise(class, group);
                }
                return group * 64 + bits::next_from(pages, self.0.noise());
            }
            let sharing = 64 << shape.summary_shift();
            if (group + sharing) * 64 < self.capacity() {
                group += sharing;
            } else if cleared {
                (group, cleared) = (NO_PAGE, false);
            } else {
                let (index, bit) = shape.summary_place(group);
                cleared = self.withdraw(shape.summary(index, class), bit);
                group = if cleared {
                    group & (sharing - 1)
                } else {
                    NO_PAGE
                };
            }
        }
    }
}
