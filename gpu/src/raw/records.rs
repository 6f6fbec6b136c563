//! What the bits of each kind of metadata word mean. All zeros is a fresh heap.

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub u64);

impl Descriptor {
    /// Page `index` of a slab of `pages`, which the cursor of `shard` gives out, if any does.
    #[inline(always)]
    pub fn slab(class: Class, pages: u32, index: u32, shard: Option<u32>) -> Self {
        let shard = shard.map_or(0, |shard| shard + 1);
        Self(u64::from(class.0 | pages << 8 | index << 16 | shard << 24))
    }

    /// The first page of a block of whole pages.
    #[inline(always)]
    pub fn run(pages: u32) -> Self {
        Self(u64::from(pages) << 32)
    }

    /// The slab's class, if this page is in a slab.
    #[inline(always)]
    pub fn class(self) -> Option<Class> {
        Some(Class(field(self.0, 0, 8))).filter(|class| class.0 != 0)
    }

    #[inline(always)]
    pub fn slab_pages(self) -> u32 {
        field(self.0, 8, 8)
    }

    #[inline(always)]
    pub fn index(self) -> u32 {
        field(self.0, 16, 8)
    }

    #[inline(always)]
    pub fn shard(self) -> Option<u32> {
        field(self.0, 24, 8).checked_sub(1)
    }

    /// The pages of the run that starts here, or 0.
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

/// Gives out the slots of a fresh slab by ticket, for one class in one shard.
///
/// The ticket is in the top bits, where it wraps harmlessly while the cursor is closed. While it is
/// open, each thread overdraws it at most once and then waits, so 22 bits outlast any GPU's
/// resident threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub u64);

impl Cursor {
    /// Nothing on offer: whoever draws next refills it.
    pub const EMPTY: Self = Self(0);
    const CLOSED: u64 = 1 << 39;
    /// Closed, because freed slots should be used before more pages are.
    pub const RECYCLING: Self = Self(Self::CLOSED | 1 << 40);
    /// Closed, because no pages were to be had.
    pub const STARVED: Self = Self(Self::CLOSED | 1 << 41);
    /// Why it is closed. The thread that clears these bits refills it, while others wait.
    pub const REASONS: u64 = 3 << 40;

    #[inline(always)]
    pub fn offer(page: u32, slots: u32, taken: u32) -> Self {
        Self(u64::from(page) | u64::from(slots) << 25 | Self::tickets(taken))
    }

    /// What to add to draw `count` tickets.
    #[inline(always)]
    pub fn tickets(count: u32) -> u64 {
        u64::from(count) << 42
    }

    #[inline(always)]
    pub fn page(self) -> u32 {
        field(self.0, 0, 25)
    }

    #[inline(always)]
    pub fn slots(self) -> u32 {
        field(self.0, 25, 14)
    }

    #[inline(always)]
    pub fn ticket(self) -> u32 {
        field(self.0, 42, 22)
    }

    /// The slots still on offer. A closed cursor has none.
    #[inline(always)]
    pub fn remaining(self) -> u32 {
        self.slots().saturating_sub(self.ticket())
    }

    /// The lanes that have drawn past the end, and so wait for the refill.
    #[inline(always)]
    pub fn overdrawn(self) -> u32 {
        if self.0 & Self::CLOSED == 0 {
            self.ticket().saturating_sub(self.slots())
        } else {
            0
        }
    }

    /// Whether some thread has the duty to refill it.
    #[inline(always)]
    pub fn is_refilling(self) -> bool {
        self.overdrawn() != 0 || self.0 & (Self::CLOSED | Self::REASONS) == Self::CLOSED
    }

    /// Whether it is closed for the same reason as `closed`.
    #[inline(always)]
    pub fn is(self, closed: Self) -> bool {
        self.0 & closed.0 == closed.0
    }

    /// Whether `slot` of the slab at `page` is still on offer, and so has never been issued.
    #[inline(always)]
    pub fn withholds(self, page: u32, slot: u32) -> bool {
        self.page() == page && self.ticket() <= slot && slot < self.slots()
    }
}

/// The pages charged to a zone of slabs, under a generation that advances whenever a search for
/// pages could newly succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage(pub u64);

impl Usage {
    /// What to add to advance the generation.
    pub const ADVANCE: u64 = 1 << 28;

    #[inline(always)]
    pub fn pages(self) -> u32 {
        field(self.0, 0, 28)
    }

    /// The generation, in place.
    #[inline(always)]
    pub fn generation(self) -> u64 {
        self.0 & !(Self::ADVANCE - 1)
    }
}

/// Consecutive slots of one slab.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots {
    /// The slab's first page.
    pub page: u32,
    pub first: u32,
    pub count: u32,
}
