//! The checks' own tables. They are a block of the heap, so a heap without checks pays nothing, and
//! one with them is saved and restored whole.

use super::once::{BUSY, DONE, once};
use super::site::FILE_TABLE_WORDS;
use super::{AREA, calls};
use crate::Heap;
use crate::atomic::AtomicU64;
use crate::platform::{Words, bits};
use core::ops::Range;

/// Freed blocks wait in one ring for each of this many ranges of size.
pub const TIERS: u32 = 8;
/// Each ring holds at most 2^-this of the heap.
const SHARE_SHIFT: u32 = 6;
const MOST_ENTRIES: u64 = 1 << 14;

/// The largest block of a tier: 256 bytes, 1 KiB, and so on up to 4 MiB.
#[inline]
pub fn tier_shift(tier: u32) -> u32 {
    8 + 2 * tier
}

/// Where the tables are and how large: the file names, a counter for each ring, then the rings.
#[derive(Clone, Copy, Debug)]
pub struct Area(u64);

impl Area {
    /// The area that the header word [`AREA`] names, if any.
    #[inline]
    pub fn from_word(word: u64) -> Option<Self> {
        (word > DONE).then_some(Self(word))
    }

    /// Whether the header word says that a call is making the area, for which others wait.
    #[inline]
    pub fn is_being_made(word: u64) -> bool {
        word == BUSY
    }

    /// The heap's area, made now if this is the first call. A heap that kernels without the checks
    /// have filled has none.
    #[inline]
    pub(super) fn of(heap: Heap<'_>) -> Option<Self> {
        Self::from_word(once(heap.core().0, AREA, || Self::make(heap)))
    }

    /// The heap's area, for a thread that has seen a checked block.
    #[inline]
    pub(super) fn existing(heap: Heap<'_>) -> Option<Self> {
        Self::from_word(heap.core().0.load(AREA))
    }

    #[cold]
    fn make(heap: Heap<'_>) -> u64 {
        let share = u64::from(bits::width(heap.data().len() as u64 >> SHARE_SHIFT) - 1);
        let bytes = Self(share).bytes();
        let Some(block) = calls::core_alloc(heap, bytes, 16) else {
            return DONE;
        };
        for index in 0..(bytes / 8) as usize {
            // SAFETY: the block is new, and has that size. Being volatile keeps the loop from
            // becoming a `memset`, which goes byte by byte while every other thread waits.
            unsafe { block.cast::<u64>().add(index).write_volatile(0) };
        }
        calls::offset_in(heap, block) << 8 | share
    }

    /// Where its block starts in the heap.
    #[inline]
    pub fn offset(self) -> u64 {
        self.0 >> 8
    }

    /// How much of its block it uses.
    #[inline]
    pub fn bytes(self) -> u64 {
        8 * self.rings().end
    }

    /// The indices of all the rings' words. Each is zero or a [`Held`](super::Held).
    #[inline]
    pub fn rings(self) -> Range<u64> {
        self.ring_start(0)..self.ring_start(TIERS)
    }

    /// The length of a ring: zero or a power of two.
    #[inline]
    pub(super) fn entries(self, tier: u32) -> u64 {
        (1u64 << (self.0 % 64) >> tier_shift(tier)).min(MOST_ENTRIES)
    }

    #[inline]
    pub(super) fn counter(self, tier: u32) -> u64 {
        FILE_TABLE_WORDS + u64::from(tier)
    }

    #[inline]
    pub(super) fn ring_start(self, tier: u32) -> u64 {
        self.counter(TIERS) + (0..tier).map(|lower| self.entries(lower)).sum::<u64>()
    }

    /// # Safety
    /// The area is this heap's, and `index` is inside it.
    #[inline]
    pub(super) unsafe fn word(self, heap: Heap<'_>, index: u64) -> &AtomicU64 {
        let at = (self.offset() + 8 * index) as usize;
        // SAFETY: the area's block is never freed, and once made is only accessed atomically.
        unsafe { &*heap.core().0.base().add(at).cast() }
    }
}
