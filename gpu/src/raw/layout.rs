//! Which metadata word holds what.
//!
//! From the base downward: the header, the zones' peaks, a row for each shard, and then one group
//! for every 64 pages. Growing a heap appends groups, and moves nothing.

use super::{Class, Shape};
use crate::platform::{Word, afresh, bits, intact};
use static_assertions::const_assert_eq;

/// Changes whenever a word moves or changes its meaning, since saved heaps hold this layout.
/// Those of earlier releases must then be migrated; `host/tests/released` keeps one of each.
pub const VERSION: u32 = 1;

/// The words in a cache line. Words that are written often get a line to themselves.
const LINE: u32 = 16;

/// The number of pages.
pub const CAPACITY: Word = Word(0);
/// The heap's identity, which handles carry. The host sets it.
pub const STAMP: Word = Word(1);
/// The address of mapped host memory that survives a trap, or 0. The host sets it.
pub const BEACON: Word = Word(2);
/// The first of the words, up to the end of the line, that layers above the core may use.
pub const SPARE: Word = Word(3);
/// The shortest run of pages known to be missing, and the generation in which it was.
pub const NO_RUN: Word = Word(LINE);
/// The number of bad frees.
pub const BAD_FREES: Word = Word(LINE + 1);
/// The address given to the latest bad free.
pub const LAST_BAD_FREE: Word = Word(LINE + 2);
/// Always zero: the descriptor of every page that does not exist.
pub const NOTHING: Word = Word(LINE + 3);
/// The page at which a search last found a gap. It is a hint, so any value will do.
pub const LAST_GAP: Word = Word(LINE + 4);

/// Failures are counted in this many places, so that failing threads do not queue on one word.
pub const FAILURE_STRIPES: u32 = 8;

/// A figure about failed allocations.
#[derive(Clone, Copy, Debug)]
pub enum Failures {
    /// How many found too few free pages.
    Full,
    /// How many found enough free pages, but not side by side.
    Fragmented,
    /// How many were larger than the whole heap, or aligned beyond its base.
    TooLarge,
    /// The bytes of the blocks that the first two kinds would have had.
    Bytes,
    /// The largest size asked for.
    Largest,
    /// The complement of the smallest size asked for, so that zero means none.
    NotSmallest,
}

pub const fn failures(stripe: u32, figure: Failures) -> Word {
    Word((2 + stripe) * LINE + figure as u32)
}

/// The words from [`CAPACITY`] to the last failure figure.
pub const HEADER_WORDS: u32 = (2 + FAILURE_STRIPES) * LINE;

/// The zone that counts blocks of whole pages. Slabs are counted in zones from 0 up.
pub const RUN_ZONE: u32 = 16;

/// The most pages that a zone has had charged.
pub const fn zone_peak(zone: u32) -> Word {
    Word(HEADER_WORDS + zone * LINE)
}

/// The pages charged to a zone, and its tickets. Zones lie in the rows' unused lines, since
/// neighbouring lines queue for the same part of the cache.
pub const fn zone_usage(zone: u32) -> Word {
    let line = if zone == RUN_ZONE {
        ROW - LINE
    } else {
        zone * 8 * ROW + ROW / 2 - LINE
    };
    Word(FIXED_WORDS + line)
}

/// Where a zone's tickets start, and a copy of [`CAPACITY`], so that placing a slab reads no word
/// that the whole GPU reads.
pub const fn zone_origin(zone: u32) -> Word {
    Word(zone_usage(zone).0 + 1)
}

/// A zone's part of the heap's generation.
pub const fn zone_generation(zone: u32) -> Word {
    Word(zone_usage(zone).0 + 2)
}

/// The words before the first cursor: the header and the peaks.
pub const FIXED_WORDS: u32 = zone_peak(RUN_ZONE + 1).0;
const_assert_eq!(FIXED_WORDS, 432);

/// The page map's word, padded to a sector.
const GROUP_HEAD: u32 = 4;

/// A shard's row holds its cursors, and in its second half one summary word for each class.
pub const ROW: u32 = 256;

/// A class in a shard, as its cursor's place in the rows. A shard's cursors lie together, so a warp
/// of mixed sizes touches few sectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bin(pub u32);

impl Bin {
    #[inline(always)]
    pub fn new(shard: u32, class: Class) -> Self {
        Self(shard * ROW + class.0)
    }

    #[inline(always)]
    pub fn shard(self) -> u32 {
        self.0 / ROW
    }

    /// The class, for the fast paths.
    #[inline(always)]
    pub fn steady_class(self) -> Class {
        Class(self.0 % ROW)
    }

    /// The class, such that what is computed from it is computed here and now.
    #[inline(always)]
    pub fn class(self) -> Class {
        Self(afresh(self.0)).steady_class()
    }

    /// The same class in a shard that follows from `turn`, so that the groups in a queue spread out.
    #[inline(always)]
    pub fn elsewhere(self, shape: Shape, turn: u32) -> Self {
        Self(self.0 ^ (((bits::scramble(turn) | 1) & (shape.shards() - 1)) * ROW))
    }

    /// The same class in the shard that this one shares with 15 others while pages are scarce.
    #[inline(always)]
    pub fn joint(self, shape: Shape) -> Self {
        Self(self.0 & ((shape.shards().div_ceil(16) * ROW) - 1))
    }

    #[inline(always)]
    pub fn cursor(self) -> Word {
        Word(FIXED_WORDS - 1 + self.0)
    }
}

impl Shape {
    #[inline(always)]
    pub fn summary_shift(self) -> u32 {
        self.shard_shift().saturating_sub(1)
    }

    /// How many summary words each class has.
    #[inline(always)]
    pub fn summaries(self) -> u32 {
        1 << self.summary_shift()
    }

    /// Bit `b` stands for the groups `index + summaries * (b + 64 * n)`, for every `n`.
    #[inline(always)]
    pub fn summary(self, index: u32, class: Class) -> Word {
        Word(Bin::new(index, class).cursor().0 + ROW / 2)
    }

    /// Whether there are several summary words, and so a [`Self::directory`] of them.
    #[inline(always)]
    pub fn has_directory(self) -> bool {
        self.shard_shift() > 1
    }

    /// One bit for each summary word of `class` that is not zero. It lies where the next one would.
    #[inline(always)]
    pub fn directory(self, class: Class) -> Word {
        self.summary(self.summaries(), class)
    }

    /// The word that is zero only if `class` has no listed slab.
    #[inline(always)]
    pub fn index_top(self, class: Class) -> Word {
        self.summary(self.summaries() & !1, class)
    }

    /// The summary word's index and the bit that stand for `group`.
    #[inline(always)]
    pub fn summary_place(self, group: u32) -> (u32, u64) {
        (
            group & (self.summaries() - 1),
            1 << ((group >> self.summary_shift()) % 64),
        )
    }

    /// A page has one bit for every 16 bytes; this is the logarithm of that many words.
    #[inline(always)]
    fn slot_words_shift(self) -> u32 {
        self.page_shift() - 10
    }

    /// The words of a group before its slots' bits.
    #[inline(always)]
    fn group_front(self) -> u32 {
        intact(GROUP_HEAD + 128 + 1 + self.classes())
    }

    #[inline(always)]
    fn first_group(self) -> u32 {
        FIXED_WORDS + intact(ROW << self.shard_shift())
    }

    /// The words from one group to the next.
    #[inline(always)]
    pub fn group_words(self) -> u32 {
        intact(self.group_front() + (64 << self.slot_words_shift()))
    }

    /// One bit for each page of `group`, set while the page is taken. The group starts here.
    #[inline(always)]
    pub fn page_map(self, group: u32) -> Word {
        Word(self.first_group() + group * self.group_words())
    }

    /// What a page holds.
    #[inline(always)]
    pub fn descriptor(self, page: u32) -> Word {
        Word(self.page_map(page / 64).0 + GROUP_HEAD + page % 64)
    }

    /// The references to the slab that starts at `page`.
    #[inline(always)]
    pub fn state(self, page: u32) -> Word {
        Word(self.descriptor(page).0 + 64)
    }

    /// One bit for each page of `group` that starts a slab of `class` with freed slots.
    #[inline(always)]
    pub fn listing(self, group: u32, class: Class) -> Word {
        Word(self.page_map(group).0 + GROUP_HEAD + 128 + class.0)
    }

    /// How many words lie side by side from [`Self::freed`] on.
    #[inline(always)]
    pub fn freed_together(self, page: u32, index: u32) -> u32 {
        let in_group = 64 << self.slot_words_shift();
        in_group - (((page << self.slot_words_shift()) + index) & (in_group - 1))
    }

    /// [`Self::freed`] for the first slots, in a form that shares its arithmetic with [`Self::state`].
    #[inline(always)]
    pub fn first_freed(self, page: u32) -> Word {
        Word(
            self.page_map(page / 64).0
                + self.group_front()
                + ((page % 64) << self.slot_words_shift()),
        )
    }

    /// The "freed" bits of slots `64 * index` and up, in the slab that starts at `page`.
    #[inline(always)]
    pub fn freed(self, page: u32, index: u32) -> Word {
        let among_all = (page << self.slot_words_shift()) + index;
        let fronts = (among_all >> (self.slot_words_shift() + 6)) + 1;
        Word(self.first_group() + fronts * self.group_front() + among_all)
    }
}
