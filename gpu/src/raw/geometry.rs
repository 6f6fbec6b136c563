//! How a heap of a given size is divided.

use super::layout;
use super::records::{Origin, Usage};
use crate::platform::{BASE_ALIGN, Word, bits};

/// The smallest heap.
pub const MIN_BYTES: u64 = 1 << 20;
/// The largest heap.
pub const MAX_BYTES: u64 = 1 << 40;
/// The most pages, so that sums of a few page numbers fit in 32 bits.
pub const MAX_PAGES: u32 = (1 << 25) - 1;
/// The pages that the largest slot needs.
pub const MAX_SLOT_PAGES: u32 = 8;

const MIN_PAGE_SHIFT: u32 = 10;
const MAX_SHARD_SHIFT: u32 = 7;

/// What a heap keeps for life, packed into the low bits of its base address so that no call has to
/// load it: the page size, the number of shards, and a number of pages that it has at least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(u32);

impl Shape {
    /// Pages of `2^page_shift` bytes (10 to 16), `2^shard_shift` shards (0 to 7), and `pages` pages.
    pub fn new(page_shift: u32, shard_shift: u32, pages: u32) -> Self {
        Self((page_shift - MIN_PAGE_SHIFT) | shard_shift << 3 | (pages | 1).ilog2() << 6)
    }

    /// The shape in a heap's `bits`.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits as u32 % BASE_ALIGN as u32)
    }

    #[inline(always)]
    pub fn page_shift(self) -> u32 {
        MIN_PAGE_SHIFT + (self.0 & 7)
    }

    #[inline(always)]
    pub fn page_bytes(self) -> u32 {
        1 << self.page_shift()
    }

    #[inline(always)]
    pub fn shard_shift(self) -> u32 {
        self.0 >> 3 & 7
    }

    /// How many cursors each class has.
    #[inline(always)]
    pub fn shards(self) -> u32 {
        1 << self.shard_shift()
    }

    #[inline(always)]
    pub fn zone_shift(self) -> u32 {
        self.shard_shift().saturating_sub(3)
    }

    /// How many counters share the work of placing slabs.
    #[inline(always)]
    pub fn zones(self) -> u32 {
        1 << self.zone_shift()
    }

    /// The zones of slabs, and that of runs.
    pub fn all_zones(self) -> impl Iterator<Item = u32> {
        (0..self.zones()).chain([layout::RUN_ZONE])
    }

    /// A number of pages that the heap surely has, since heaps never shrink.
    #[inline(always)]
    pub fn sure_pages(self) -> u32 {
        1 << (self.0 >> 6 & 31)
    }

    /// Seven and a half pages. Larger blocks lose at most a ninth by being whole pages.
    #[inline(always)]
    pub fn largest_slot(self) -> u32 {
        (2 * MAX_SLOT_PAGES - 1) * (self.page_bytes() / 2)
    }

    /// The number of classes, which is also the number of the largest.
    #[inline(always)]
    pub fn classes(self) -> u32 {
        8 * (self.page_shift() - 3) - 1
    }

    /// The offset of a page from the base, or the bytes in that many pages.
    #[inline(always)]
    pub fn offset(self, page: u32) -> u64 {
        u64::from(page) << self.page_shift()
    }

    /// The length and the alignment, in pages, of a run for a request. The length is more than any
    /// heap has if no heap can serve it.
    #[inline(always)]
    pub fn run_for(self, size: u64, align: u64) -> (u32, u32) {
        let last = (size.saturating_sub(1) >> self.page_shift()).min(MAX_PAGES.into()) as u32;
        let pages = if align > BASE_ALIGN as u64 {
            MAX_PAGES + 1
        } else {
            last + 1
        };
        (pages, (align as u32 >> self.page_shift()).max(1))
    }

    /// The pages that hold `bytes`.
    #[inline(always)]
    pub fn pages_for(self, bytes: u32) -> u32 {
        (bytes + self.page_bytes() - 1) >> self.page_shift()
    }
}

/// A heap's shape and its present size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub shape: Shape,
    pub pages: u32,
}

impl Geometry {
    /// The heap that takes at most `bytes` in all, if that is within the limits.
    pub fn new(bytes: u64) -> Option<Self> {
        let magnitude = bits::width(bytes).saturating_sub(1);
        let page_shift = match magnitude {
            ..=21 => 10,
            22 => 11,
            23..=25 => 12,
            26..=28 => 13,
            29..=31 => 14,
            32..=33 => 15,
            _ => 16,
        };
        // One page for each shard of a class is at most 1/1024 of the heap.
        let shard_shift = magnitude
            .saturating_sub(11 + page_shift)
            .min(MAX_SHARD_SHIFT);
        let Self { pages, .. } = Self::fill(Shape::new(page_shift, shard_shift, 1), bytes)?;
        Some(Self {
            shape: Shape::new(page_shift, shard_shift, pages),
            pages,
        })
    }

    /// This heap after growing to at most `bytes` in all. `None` if that is smaller than it is now,
    /// or needs more pages than a heap can have.
    pub fn grown(self, bytes: u64) -> Option<Self> {
        Self::fill(self.shape, bytes).filter(|grown| grown.pages >= self.pages)
    }

    fn fill(shape: Shape, bytes: u64) -> Option<Self> {
        if !(MIN_BYTES..=MAX_BYTES).contains(&bytes) || bytes > shape.offset(MAX_PAGES) {
            return None;
        }
        let (mut fits, mut too_many) = (0, (bytes >> shape.page_shift()) as u32);
        while too_many - fits > 1 {
            let pages = fits.midpoint(too_many);
            if (Self { shape, pages }).bytes() <= bytes {
                fits = pages;
            } else {
                too_many = pages;
            }
        }
        Some(Self { shape, pages: fits })
    }

    /// The words of metadata in use.
    pub fn metadata_words(self) -> u32 {
        self.shape.page_map(self.pages.div_ceil(64)).0
    }

    /// The bytes below the base: a multiple of [`BASE_ALIGN`].
    pub fn metadata_bytes(self) -> u64 {
        (u64::from(self.metadata_words()) * 8).next_multiple_of(BASE_ALIGN as u64)
    }

    /// The bytes above the base.
    pub fn data_bytes(self) -> u64 {
        self.shape.offset(self.pages)
    }

    /// All that the heap takes.
    pub fn bytes(self) -> u64 {
        self.metadata_bytes() + self.data_bytes()
    }

    /// The value that a kernel receives for this heap at `base`, a multiple of [`BASE_ALIGN`].
    pub fn heap_bits(self, base: u64) -> u64 {
        base | u64::from(self.shape.0)
    }

    /// The words to write over zeroed metadata to make a heap, and again after growing it.
    pub fn capacity_words(self) -> impl Iterator<Item = (Word, u64)> {
        let origins = self.shape.all_zones().map(move |zone| {
            let origin = Origin(self.pages.into()).moved(Usage(0), self.shape.homes_in(zone));
            (layout::zone_origin(zone), origin.0)
        });
        origins.chain([(layout::CAPACITY, self.pages.into()), (layout::NO_RUN, 0)])
    }
}
