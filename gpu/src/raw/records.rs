//! What the bits of each kind of metadata word mean. All zeros is a fresh heap.

use super::layout::Bin;
use super::{Class, Shape};

/// The most pages in a slab.
pub const MAX_SLAB_PAGES: u32 = 64;
/// The most slots in a slab.
pub const MAX_SLAB_SLOTS: u32 = 8192;

#[inline(always)]
fn field(word: u64, first: u32, width: u32) -> u32 {
    (word >> first) as u32 & ((1 << width) - 1)
}

/// What a page holds. It is constant while any block on the page lives. Pages that are free, or
/// inside a run, have a descriptor of zero.
///
/// It spells out all that a free needs, in whole bytes, since a free is bound by its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub u64);

impl Descriptor {
    /// In place of a shard, for a slab that no cursor gives out.
    pub const NO_SHARD: u32 = 128;
    /// What to subtract to get from one page of a slab to the next.
    pub const NEXT_PAGE: u64 = 1 << 56;

    /// The first page of a slab.
    #[inline(always)]
    pub fn slab(bin: Bin, pages: u32, slots: u32) -> Self {
        let (low, high) = (
            bin.0 | bin.class().size() << 12,
            slots | pages << 16 | pages << 24,
        );
        Self(u64::from(high) << 32 | u64::from(low))
    }

    /// The first page of a block of whole pages.
    #[inline(always)]
    pub fn run(pages: u32) -> Self {
        Self(u64::from(pages) << 32)
    }

    #[inline(always)]
    pub fn is_slab(self) -> bool {
        self.0 as u32 != 0
    }

    #[inline(always)]
    pub fn bin(self) -> Bin {
        Bin(field(self.0, 0, 16))
    }

    /// Whether the slab's slots come from its bin's cursor.
    #[inline(always)]
    pub fn has_cursor(self) -> bool {
        self.bin().shard() & Self::NO_SHARD == 0
    }

    #[inline(always)]
    pub fn slot_size(self) -> u32 {
        field(self.0, 16, 16) * 16
    }

    #[inline(always)]
    pub fn slots(self) -> u32 {
        field(self.0, 32, 16)
    }

    #[inline(always)]
    pub fn slab_pages(self) -> u32 {
        field(self.0, 48, 8)
    }

    /// The pages from the start of this one to the slab's end.
    #[inline(always)]
    pub fn pages_to_end(self) -> u32 {
        field(self.0, 56, 8)
    }

    /// The pages of the run that starts here, or 0. Not for a slab.
    #[inline(always)]
    pub fn run_pages(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The slots in a slab of `pages`.
#[inline(always)]
pub fn slots_in(shape: Shape, class: Class, pages: u32) -> u32 {
    (pages << shape.page_shift())
        .checked_div(class.size())
        .unwrap_or(0)
}

/// Pages that have been claimed, and what was charged for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub first: u32,
    pub pages: u32,
    pub zone: u32,
    /// More than `pages` where a stripe's end cut the claim short.
    pub charge: u32,
}

/// A slab's reference count, under a tag that says how to dissolve the slab.
///
/// A word of slots that are not all freed holds one reference, and so does a thread that looks
/// inside. That thread adds its reference before it knows whether a slab is there, so this word
/// is never overwritten: it changes only by addition, or by a swap from a count of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub u64);

impl State {
    #[inline(always)]
    pub fn new(class: Class, claim: Claim, references: u32) -> Self {
        let tag = class.0 | claim.pages << 8 | claim.charge << 16 | claim.zone << 24;
        Self(u64::from(tag) << 32 | u64::from(references))
    }

    #[inline(always)]
    pub fn references(self) -> u32 {
        self.0 as u32
    }

    /// Class 0 if no slab starts here.
    #[inline(always)]
    pub fn class(self) -> Class {
        Class(field(self.0, 32, 8))
    }

    #[inline(always)]
    pub fn claim(self, first: u32) -> Claim {
        let byte = |first| field(self.0, first, 8);
        Claim {
            first,
            pages: byte(40),
            charge: byte(48),
            zone: byte(56),
        }
    }
}

/// Gives out the slots of a fresh slab, for one bin.
///
/// The low half is the page at which the slab ends. The high half counts the slots that remain, and
/// a group subtracts its size from that. Slots are packed against the slab's end, so the count also
/// says where the next one is. It goes negative by the lanes that wait for a refill, and wraps
/// harmlessly while the cursor is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub u64);

impl Cursor {
    /// Nothing on offer: whoever draws next refills it.
    pub const EMPTY: Self = Self(0);
    const CLOSED: u32 = 1 << 31;
    /// Closed, because freed slots should be used before more pages are.
    pub const RECYCLING: Self = Self(Self::CLOSED as u64 | 1 << 30);
    /// Closed, because no pages were to be had.
    pub const STARVED: Self = Self(Self::CLOSED as u64 | 1 << 29);
    /// Why it is closed. The thread that clears these bits refills it, while others wait.
    pub const REASONS: u64 = 3 << 29;

    #[inline(always)]
    pub fn offer(end: u32, slots: u32) -> Self {
        Self(u64::from(slots) << 32 | u64::from(end))
    }

    /// What to add to draw `count` slots.
    #[inline(always)]
    pub fn draw(count: u32) -> u64 {
        u64::from(count.wrapping_neg()) << 32
    }

    /// The page after the slab's last. No page has the number that a closed cursor gives.
    #[inline(always)]
    pub fn end(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn balance(self) -> i32 {
        if self.end() < Self::CLOSED {
            (self.0 >> 32) as i32
        } else {
            0
        }
    }

    /// The slots still on offer.
    #[inline(always)]
    pub fn remaining(self) -> u32 {
        self.balance().max(0) as u32
    }

    /// The lanes that have drawn past the end, and so wait for the refill.
    #[inline(always)]
    pub fn overdrawn(self) -> u32 {
        self.balance().min(0).unsigned_abs()
    }

    /// Whether some thread has the duty to refill it.
    #[inline(always)]
    pub fn is_refilling(self) -> bool {
        self.balance() < 0 || self.end() == Self::CLOSED
    }

    /// Whether it is closed for the same reason as `closed`.
    #[inline(always)]
    pub fn is(self, closed: Self) -> bool {
        self.end() == closed.end()
    }

    /// Whether the slot that is `back` slots before page `end` is still on offer, and so has never
    /// been issued.
    #[inline(always)]
    pub fn withholds(self, end: u32, back: u32) -> bool {
        (self.end() == end) & (back as i32 <= (self.0 >> 32) as i32)
    }
}

/// The pages charged to a zone of slabs, under a generation that advances whenever a search for
/// pages could newly succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage(pub u64);

impl Usage {
    /// What to add to advance the generation.
    pub const ADVANCE: u64 = 1 << 32;

    #[inline(always)]
    pub fn new(generation: u32, pages: u32) -> Self {
        Self(u64::from(generation) << 32 | u64::from(pages))
    }

    #[inline(always)]
    pub fn pages(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// Consecutive slots of one slab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    /// The page after the slab's last.
    pub end: u32,
    /// How many slots before `end` the first one starts.
    pub back: u32,
    pub count: u32,
}

impl Slots {
    pub const NONE: Self = Self {
        end: 0,
        back: 0,
        count: 0,
    };
}
