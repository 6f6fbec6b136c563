//! The index of slabs that have freed slots: for each class a bit for each page, under summary
//! words, under a directory.
//!
//! A bit may be set for nothing, but is never lost. Whoever frees changes each level with an acquire
//! before the one above. Whoever clears a bit then takes a conclusive look underneath.

use super::{Class, Core, Shape};
use crate::platform::bits::below;
use crate::platform::{Machine, Op, Order, Words, afresh, bits};

/// A page that no heap has.
pub const NO_PAGE: u32 = u32::MAX;

impl Shape {
    /// Whether the `top` of an index shows many slabs. A crowd that went for the last few would queue
    /// for them, and chase each new one that a free lists.
    #[inline(always)]
    fn lists_many(self, top: u64) -> bool {
        bits::count(top) > self.summaries() * 3 / 4
    }
}

/// The directory that the summary words of `class` call for, in a heap at rest.
pub fn needed_directory(words: impl Words, shape: Shape, class: Class) -> u64 {
    let bit = |index| u64::from(words.load(shape.summary(index, class)) != 0) << index;
    (0..shape.summaries()).map(bit).sum()
}

/// Works out the directories in a copy of the metadata, whatever they held.
pub fn rebuild_directories(metadata: &mut [u64], shape: Shape) {
    if shape.has_directory() {
        for class in (1..=shape.classes()).map(Class) {
            let place = metadata.len() - 1 - shape.directory(class).0 as usize;
            metadata[place] = needed_directory(&*metadata, shape, class);
        }
    }
}

impl<M: Machine> Core<M> {
    /// Whether `class` has so many listed slabs that they are worth a search while there are pages.
    #[inline(always)]
    pub(super) fn has_many_listed(self, class: Class) -> bool {
        let shape = self.shape();
        shape.lists_many(self.0.load(shape.index_top(class)))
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
        let word = shape.summary(index, class);
        if (self.0.update(word, Op::Or, bit, Order::Acquire) == 0) & shape.has_directory() {
            self.enter_in_directory(class, index);
        }
    }

    #[inline(always)]
    fn enter_in_directory(self, class: Class, index: u32) {
        self.0
            .post(self.shape().directory(class), Op::Or, 1 << index);
    }

    /// Clears a slab's bit. If it was set, the caller looks at the slab conclusively, and lists it
    /// again if it has freed slots. Of a crowd, only one has to.
    #[inline(always)]
    pub(super) fn unlist(self, class: Class, page: u32) -> bool {
        let (word, bit) = (self.shape().listing(page / 64, class), 1 << (page % 64));
        let was_set = self.0.update(word, Op::And, !bit, Order::Relaxed) & bit != 0;
        if was_set {
            self.0.fence();
        }
        was_set
    }

    /// Clears the `bit` of a summary word, and the word's own in the directory if that leaves it zero.
    /// If `bit` was set, the caller looks under it conclusively.
    #[inline(always)]
    fn unsummarise(self, class: Class, index: u32, bit: u64) -> bool {
        let summary = || self.shape().summary(afresh(index), class);
        let old = self.0.update(summary(), Op::And, !bit, Order::Relaxed);
        let (was_set, is_zero) = (old & bit != 0, old & !bit == 0);
        let leaves_directory = is_zero & self.shape().has_directory();
        if leaves_directory {
            self.0
                .post(self.shape().directory(class), Op::And, !(1 << index));
        }
        if was_set | leaves_directory {
            self.0.fence();
        }
        if leaves_directory && self.0.look(summary(), true) != 0 {
            self.enter_in_directory(class, afresh(index));
        }
        was_set
    }

    /// A listed page at random, or [`NO_PAGE`] if there is none, or few and it does not want
    /// `the_last`. Clears the bits that it finds nothing under.
    #[inline(always)]
    pub(super) fn pick_listed(self, class: Class, the_last: bool) -> u32 {
        let (mut group, mut cleared) = (NO_PAGE, false);
        loop {
            if group == NO_PAGE {
                group = self.pick_group(class, the_last);
                if group == NO_PAGE {
                    return NO_PAGE;
                }
            }
            let (shape, capacity) = (self.shape(), self.capacity());
            let pages = self.0.look(shape.listing(group, class), cleared);
            if pages != 0 {
                if cleared {
                    self.summarise(class, group);
                }
                return group * 64 + bits::next_from(pages, self.0.noise());
            }
            let sharing = 64 << shape.summary_shift();
            if (group + sharing) * 64 < capacity {
                group += sharing;
            } else {
                let (index, bit) = shape.summary_place(group);
                cleared = !cleared && self.unsummarise(class, index, bit);
                group = if cleared {
                    group & (sharing - 1)
                } else {
                    NO_PAGE
                };
            }
        }
    }

    /// The first group that a summary bit at random stands for, or [`NO_PAGE`] if none is set. A word that
    /// is in the directory for nothing gives its first group, so that it is taken out.
    #[inline(always)]
    fn pick_group(self, class: Class, the_last: bool) -> u32 {
        let (shape, noise) = (self.shape(), self.0.noise());
        let mut index = noise & (shape.summaries() - 1);
        // Where most words have bits, the first try spares the wait for the directory.
        let mut groups = self.0.load(shape.summary(index, class));
        let words = self.0.load(shape.index_top(class));
        if (words == 0) | !the_last & !shape.lists_many(words) {
            return NO_PAGE;
        }
        if groups == 0 {
            index = bits::next_from(words, index) & (shape.summaries() - 1);
            groups = self.0.load(shape.summary(index, class));
        }
        index + ((bits::next_from(groups, noise >> 8) % 64) << shape.summary_shift())
    }
}
