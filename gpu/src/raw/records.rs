//! What the bits of each kind of metadata word mean. All zeros is a fresh heap.

use super::layout::Bin;
use super::{Class, Shape};
use crate::platform::afresh;

/// The most pages in a slab: those of a warp's 32 largest slots.
pub const MAX_SLAB_PAGES: u32 = 240;
/// The most slots in a slab: whole words of them, counted in 16 bits.
pub const MAX_SLAB_SLOTS: u32 = 65472;

#[inline(always)]
fn field(word: u64, first: u32, width: u32) -> u32 {
    (word >> first) as u32 & ((1 << width) - 1)
}

/// What a page holds. While any block on the page lives, only trimming changes it. Pages that are
/// free, or inside a run, have a descriptor of zero.
///
/// It spells out all that a free needs, in whole bytes, since a free is bound by its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub u64);

impl Descriptor {
    /// In place of a shard, for a slab that no cursor gives out.
    pub const NO_SHARD: u32 = 128;

    /// The first page of a slab.
    #[inline(always)]
    pub fn slab(bin: Bin, pages: u32, slots: u32) -> Self {
        Self::sized(bin.steady_class().size(), bin, pages, slots)
    }

    /// The same, for a caller that has the class's `size` at hand.
    #[inline(always)]
    pub fn sized(size: u32, bin: Bin, pages: u32, slots: u32) -> Self {
        let (low, high) = (bin.0 | size << 12, slots | pages << 16 | pages << 24);
        Self(u64::from(high) << 32 | u64::from(low))
    }

    /// The page of the same slab that lies `pages` later.
    #[inline(always)]
    pub fn later(self, pages: u32) -> Self {
        let high = ((self.0 >> 32) as u32).wrapping_sub(pages << 24);
        Self(u64::from(high) << 32 | self.0 & 0xffff_ffff)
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

/// The slots that fit in `pages`.
#[inline(always)]
pub fn slots_in(shape: Shape, class: Class, pages: u32) -> u32 {
    (pages << shape.page_shift())
        .checked_div(class.size())
        .unwrap_or(0)
}

/// A slab's reference count, under a tag that says how to dissolve the slab.
///
/// Each 32 slots that are not all freed hold one reference, and so does a thread that looks
/// inside. That thread adds its reference before it knows whether a slab is there, so this word
/// is never overwritten: it changes only by addition, or by the swap that retires the slab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub u64);

impl State {
    /// No slab, and no references.
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new(class: Class, pages: u32, slots: u32, references: u32) -> Self {
        let tag = slots | pages << 16 | class.0 << 24;
        Self(u64::from(tag) << 32 | u64::from(references))
    }

    /// The tag alone, such that what is computed from it is computed here and now.
    #[inline(always)]
    pub fn afresh(self) -> Self {
        Self(u64::from(afresh((self.0 >> 32) as u32)) << 32)
    }

    #[inline(always)]
    pub fn references(self) -> u32 {
        self.0 as u32
    }

    /// Class 0 if no slab starts here.
    #[inline(always)]
    pub fn class(self) -> Class {
        Class(field(self.0, 56, 8))
    }

    #[inline(always)]
    pub fn pages(self) -> u32 {
        field(self.0, 48, 8)
    }

    #[inline(always)]
    pub fn slots(self) -> u32 {
        field(self.0, 32, 16)
    }
}

/// Gives out the slots of a fresh slab, for one bin.
///
/// The low half is the page at which the slab ends. The high half counts the slots that remain, and
/// a group subtracts its size from that. Slots are packed against the slab's end, so the count also
/// says where the next one is. It goes negative by the lanes that draw past the end, and wraps
/// harmlessly while the cursor is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub u64);

impl Cursor {
    /// Nothing on offer: whoever draws next refills it.
    pub const EMPTY: Self = Self(0);
    /// Stands in for a draw that is yet to be made. It reads as a cursor that is being refilled.
    pub const UNDRAWN: Self = Self(Self::draw(1) | 1);
    const CLOSED: u32 = 1 << 31;
    /// Closed, because freed slots should be used before more pages are.
    pub const RECYCLING: Self = Self(Self::CLOSED as u64 | 1 << 30);
    /// Closed, because pages are scarce.
    pub const SPARING: Self = Self(Self::CLOSED as u64 | 3 << 29);
    /// Closed, because its refill found no pages.
    pub const STARVED: Self = Self(Self::CLOSED as u64 | 1 << 29);
    /// Closed no longer for any reason, and being refilled.
    pub const REOPENED: Self = Self(Self::CLOSED as u64);
    /// Why it is closed. The thread that clears these bits refills it, while others wait.
    pub const REASONS: u64 = 3 << 29;

    #[inline(always)]
    pub fn offer(end: u32, slots: u32) -> Self {
        Self(u64::from(slots) << 32 | u64::from(end))
    }

    /// What to add to draw `count` slots.
    #[inline(always)]
    pub const fn draw(count: u32) -> u64 {
        (count.wrapping_neg() as u64) << 32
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

    /// Whether more than `count` slots are on offer.
    #[inline(always)]
    pub fn offers(self, count: u32) -> bool {
        (self.end() < Self::CLOSED) & ((self.0 >> 32) as i32 > count as i32)
    }

    /// [`Self::remaining`], where that is known not to be 0.
    #[inline(always)]
    pub fn surely_remaining(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The lanes that have drawn past the end.
    #[inline(always)]
    pub fn overdrawn(self) -> u32 {
        self.balance().min(0).unsigned_abs()
    }

    /// Whether it has had a slab, or been closed, since it was last empty.
    #[inline(always)]
    pub fn is_proven(self) -> bool {
        self.end() != 0
    }

    /// Whether some thread has the duty to refill it.
    #[inline(always)]
    pub fn is_refilling(self) -> bool {
        self.balance() < 0 || self.is(Self::REOPENED)
    }

    /// Whether it neither offers slots nor is about to.
    #[inline(always)]
    pub fn is_idle(self) -> bool {
        (self.balance() == 0) & !self.is(Self::REOPENED)
    }

    /// Whether it is closed for the same reason as `closed`.
    #[inline(always)]
    pub fn is(self, closed: Self) -> bool {
        self.end() == closed.end()
    }

    /// How many slots at the end of the slab that ends at page `end` are still on offer, and so have
    /// never been issued. It is negative where lanes have drawn past the end.
    #[inline(always)]
    pub fn withheld(self, end: u32) -> i32 {
        if self.end() == end {
            (self.0 >> 32) as i32
        } else {
            0
        }
    }
}

/// The pages charged to a zone, under the pages of all its tickets so far, which wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage(pub u64);

impl Usage {
    /// What to add to take a ticket for `pages`.
    #[inline(always)]
    pub fn ticket(pages: u32) -> u64 {
        u64::from(pages) << 32
    }

    #[inline(always)]
    pub fn pages(self) -> u32 {
        self.0 as u32
    }

    /// These pages, under the tickets of `later`.
    #[inline(always)]
    pub fn with_tickets_of(self, later: Self) -> Self {
        Self(Self::ticket(later.tickets()) | u64::from(self.pages()))
    }

    #[inline(always)]
    fn tickets(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The heap's capacity, under the ticket that stands for a zone's first page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub u64);

impl Origin {
    #[inline(always)]
    pub fn capacity(self) -> u32 {
        self.0 as u32
    }

    /// How many pages into the zone its next ticket points.
    #[inline(always)]
    pub fn depth(self, usage: Usage) -> u32 {
        usage.tickets().wrapping_sub((self.0 >> 32) as u32)
    }

    /// The origin from which the next ticket points to `depth`.
    #[inline(always)]
    pub fn moved(self, usage: Usage, depth: u32) -> Self {
        Self(u64::from(usage.tickets().wrapping_sub(depth)) << 32 | u64::from(self.capacity()))
    }
}

/// The shortest run of pages that a search did not find, or 0, under the generation that it searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memo(pub u64);

impl Memo {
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

/// Some of 32 consecutive slots of one slab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    /// The page after the slab's last.
    pub end: u32,
    /// How many slots before `end` the first of the 32 starts.
    pub back: u32,
    pub mask: u32,
}

impl Slots {
    pub const NONE: Self = Self {
        end: 0,
        back: 0,
        mask: 0,
    };

    /// The first `count` of the last `back` slots, or all of them.
    #[inline(always)]
    pub fn consecutive(end: u32, back: u32, count: u32) -> Self {
        Self {
            end,
            back,
            mask: ((1u64 << back.min(count)) - 1) as u32,
        }
    }
}
