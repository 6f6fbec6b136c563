//! How large to make slabs, within the records' limits, and when to prefer freed slots.

use super::records::{Cursor, MAX_SLAB_PAGES, MAX_SLAB_SLOTS, slots_in};
use super::{Class, Shape};

/// A cursor's first slab aims to serve this many groups like the one that makes it.
const FIRST_GROUPS: u32 = 64;
/// And its later ones this many.
const LATER_GROUPS: u32 = 512;
/// What one class's cursors take on speculation is at most 2^-this of the free pages, unless bold.
const SPECULATION_SHIFT: u32 = 9;
/// A cursor's slab gets more pages until the end that holds no slot is at most 1/this of it.
const TAIL_FRACTION: u32 = 32;
/// The same in a tight heap.
const TIGHT_TAIL_FRACTION: u32 = 8;
/// A slab of at least this many pages is wide. A sweep trims all but some 15 pages of what a slab has
/// not issued, so a wide one pins little for its size.
const WIDE_PAGES: u32 = 60;
/// Below this a heap has few blocks of each class, so their numbers swing widely and need more room.
const SMALL_HEAP_PAGES: u32 = 4096;
/// The most pages that a cursor takes on speculation while they are scarce.
const SCARCE_PAGES: u32 = 4;
/// The most lanes of a small group.
const SMALL_GROUP: u32 = 8;
/// The most pages of a ticket that is taken in haste.
const HASTY_PAGES: u32 = 8;
/// A group's own slab is snug if it leaves at most 1/this of its pages unused.
const SNUG_FRACTION: u32 = 16;

/// The pages of a heap, and about how many are in use.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub slabs: u32,
    pub runs: u32,
    pub capacity: u32,
}

impl Load {
    #[inline(always)]
    fn free(self) -> u32 {
        self.capacity
            .saturating_sub(self.slabs.saturating_add(self.runs))
    }

    /// Whether freed slots should be used before fresh pages, which are faster. They are once half
    /// of the heap is taken, so that a few survivors cannot pin the rest of it.
    #[inline(always)]
    pub fn prefers_recycling(self) -> bool {
        self.free() < self.capacity.div_ceil(2)
    }

    /// Whether every freed slot of a class must be used before it gets more pages. The last few are
    /// slow to find, but a class seldom gives back what it once got.
    #[inline(always)]
    pub fn is_tight(self) -> bool {
        let small = self.capacity < SMALL_HEAP_PAGES;
        self.free() < self.capacity / if small { 2 } else { 4 }
    }

    /// Whether places picked at random are unlikely to be free.
    #[inline(always)]
    pub fn is_crowded(self) -> bool {
        self.free() <= self.capacity / 16
    }

    /// Whether a group of `count` should share a cursor with other shards. Small groups come in many
    /// classes, and a page for each cursor of each may be more than is free. What a slab left of a whole
    /// warp is a small group too, but then many lanes are `waiting`.
    #[inline(always)]
    pub fn prefers_joining(self, shape: Shape, count: u32, waiting: u32) -> bool {
        (count <= SMALL_GROUP) & (waiting < 32) & self.is_scarce(shape)
    }

    /// Whether there are fewer free pages than cursors.
    #[inline(always)]
    fn is_scarce(self, shape: Shape) -> bool {
        self.free() < shape.classes() << shape.shard_shift()
    }

    /// The pages that a cursor takes on speculation in a tight heap. While pages are scarce, few cursors
    /// serve all shards and each refill is a search, so they take their share of what is free.
    #[inline(always)]
    fn tight_budget(self, shape: Shape) -> u32 {
        let share = self.free() >> (shape.shard_shift().max(4) + 3);
        if self.is_scarce(shape) {
            share.min(SCARCE_PAGES)
        } else {
            0
        }
    }

    /// Whether a group may take a slab of its own for `bytes`.
    #[inline(always)]
    pub fn allows_own_slab(self, shape: Shape, bytes: u32) -> bool {
        self.slabs <= own_slab_ceiling(shape, bytes, self.capacity)
    }

    /// How far a cursor may go beyond what it knows to be needed.
    #[inline(always)]
    pub fn daring(self, shape: Shape, demand: Demand) -> Daring {
        // Speculation counts in the peak, by which heaps are sized, so it stays a share of what is in
        // use. Nor may it alone make the heap prefer freed slots, which are slower.
        let room = if demand.listed {
            self.slabs
                .min(self.free().saturating_sub(self.capacity / 2))
                / 2
        } else {
            self.slabs.min(self.free()) / 8
        };
        let wide = room >> shape.shard_shift();
        let can_be_wide = wide.min(most_slab_pages(shape, demand.class)) >= WIDE_PAGES;
        if demand.proven & demand.is_from_whole_warps() & can_be_wide {
            Daring {
                pages: wide,
                ceiling: self.slabs + 2 * room,
            }
        } else if !self.prefers_recycling() & (self.slabs < bold_ceiling(self.capacity)) {
            // A warp's 32 lanes share half of what is spare, whatever classes they want.
            let spare = bold_ceiling(self.capacity) - self.slabs;
            Daring {
                pages: (spare / 64 * demand.count) >> shape.shard_shift(),
                ceiling: bold_ceiling(self.capacity),
            }
        } else {
            self.caution()
        }
    }

    /// No further than any cursor may.
    #[inline(always)]
    pub fn caution(self) -> Daring {
        Daring {
            pages: 0,
            ceiling: self.capacity,
        }
    }
}

/// Pages that a cursor may take on speculation, while slabs take at most `ceiling` pages.
#[derive(Clone, Copy, Debug)]
pub struct Daring {
    pub pages: u32,
    pub ceiling: u32,
}

/// The pages that any cursor may take on speculation.
#[inline(always)]
pub fn modest_pages(shape: Shape, load: Load) -> u32 {
    load.free() >> (SPECULATION_SHIFT + shape.shard_shift())
}

/// Cursors may speculate boldly while slabs take at most this many pages. One live block may pin such a
/// slab, so this much may be lost to the bound on waste.
#[inline(always)]
pub fn bold_ceiling(capacity: u32) -> u32 {
    capacity / 8
}

/// How far into its `share` of the heap a zone's tickets may get while `used` pages are in use. A
/// longer lap meets fewer survivors of the last one, but scatters them further, so it leaves half of the
/// heap alone for as long as it can.
#[inline(always)]
pub fn reach(runs: bool, used: u32, share: u32) -> u32 {
    if runs {
        used + used / 4
    } else {
        (used + share / 8).max((4 * used).min(share / 2))
    }
}

/// Longer runs than this go to the lowest gap, to keep the rest whole. In a crowded heap that gap is
/// slow to find, and there is little to keep.
#[inline(always)]
pub fn longest_guessed_run(is_crowded: bool) -> u32 {
    if is_crowded { 64 } else { 8 }
}

/// Whether a group that wants `bytes` in all may take a slab of its own, with no cursor to queue for.
#[inline(always)]
pub fn may_take_own_slab(shape: Shape, bytes: u32) -> bool {
    bytes >= shape.page_bytes() - shape.page_bytes() / SNUG_FRACTION
}

/// Whether a whole warp may: it also has its home to try.
#[inline(always)]
pub fn warp_may_take_own_slab(shape: Shape, size: u32) -> bool {
    let parts = if shape.has_homes() {
        SNUG_FRACTION / 2 + 1
    } else {
        SNUG_FRACTION - 1
    };
    size >= shape.page_bytes() / (32 * SNUG_FRACTION) * parts
}

/// Whether a slab of `bytes` leaves little of its pages unused.
#[inline(always)]
pub fn is_snug(shape: Shape, bytes: u32) -> bool {
    let unused = bytes.wrapping_neg() & (shape.page_bytes() - 1);
    unused * (SNUG_FRACTION - 1) <= bytes
}

/// Whether a warp takes the ticket for its slab before it knows that it may have one. A ticket that is
/// then refused leaves a gap, so that must be rare and short.
#[inline(always)]
pub fn may_be_hasty(shape: Shape, bytes: u32) -> bool {
    is_snug(shape, bytes) & (bytes <= HASTY_PAGES << shape.page_shift())
}

/// A group takes its own slab while slabs take at most this many pages: a loose fit needs a nearly
/// empty heap.
#[inline(always)]
pub fn own_slab_ceiling(shape: Shape, bytes: u32, capacity: u32) -> u32 {
    if is_snug(shape, bytes) {
        capacity
    } else {
        capacity / 32
    }
}

/// How many other shards a group tries before it waits for a refill.
#[inline(always)]
pub fn borrows(shape: Shape) -> u32 {
    (shape.shards() + 6) / 8
}

/// Whether a group that found `cursor` tries another shard.
#[inline(always)]
pub fn may_borrow(cursor: Cursor) -> bool {
    // Borrowers go on without waiting, so only the bound keeps a stalled cursor's balance from wrapping.
    cursor.is_proven() & (1..1 << 24).contains(&cursor.overdrawn())
}

/// What is known of the demand on a cursor.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub class: Class,
    /// The lanes in the group that refills it.
    pub count: u32,
    /// All the lanes that have drawn past its end.
    pub waiting: u32,
    /// Whether it has used up a slab before.
    pub proven: bool,
    /// Whether the class has many slabs with freed slots.
    pub listed: bool,
}

impl Demand {
    /// The group may be what the last slab left of a whole warp. Then those behind it tell.
    #[inline(always)]
    fn is_from_whole_warps(self) -> bool {
        let behind = self.waiting.saturating_sub(self.count);
        (self.count == 32) | (behind >= 64) & behind.is_multiple_of(32)
    }
}

#[inline(always)]
fn most_slab_pages(shape: Shape, class: Class) -> u32 {
    ((MAX_SLAB_SLOTS * class.size().min(1 << 16)) >> shape.page_shift()).min(MAX_SLAB_PAGES)
}

/// The pages of a cursor's next slab, with `daring` more to spend on speculation than usual.
#[inline(always)]
pub fn cursor_slab_pages(shape: Shape, demand: Demand, load: Load, daring: u32) -> u32 {
    let (class, limit) = (demand.class, most_slab_pages(shape, demand.class));
    let pages_for = |slots: u32| {
        shape.pages_for(
            slots
                .saturating_mul(class.size())
                .min(limit << shape.page_shift()),
        )
    };
    // In a tight heap a slab is small, so that it is soon empty and free for another class.
    let (budget, tail_fraction) = if load.is_tight() {
        (load.tight_budget(shape), TIGHT_TAIL_FRACTION)
    } else {
        (modest_pages(shape, load) + daring, TAIL_FRACTION)
    };
    let needed = pages_for(demand.waiting.max(demand.count));
    let hoped = if demand.proven {
        // The smallest slots take little room, so up to 64 pages, for a whole warp, make refills rare.
        let least = limit.min(demand.count * demand.count / 16);
        pages_for(LATER_GROUPS * demand.count + 2 * demand.waiting).max(least)
    } else {
        pages_for(FIRST_GROUPS * demand.count + 2 * demand.waiting)
    };
    let mut pages = hoped.min(needed + budget);
    loop {
        let slots = slots_in(shape, class, pages);
        let unit = match pages {
            WIDE_PAGES.. if slots >= 512 => 64,
            _ if (demand.count == 32) & (slots >= 32) & !load.is_tight() => 32,
            _ => 1,
        };
        let (bytes, used) = (
            pages << shape.page_shift(),
            (slots & !(unit - 1)) * class.size(),
        );
        if (pages >= limit.min(WIDE_PAGES)) | ((bytes - used) * tail_fraction <= bytes) {
            return shape.pages_for(used);
        }
        pages += 1;
    }
}

/// The slots of a slab that a group of `count` makes for a cursor. Where it costs little, a large
/// slab has whole words, so that it can be trimmed, and a whole warp's has whole halves, so that no
/// warp is split between two slabs.
#[inline(always)]
pub fn cursor_slab_slots(shape: Shape, class: Class, pages: u32, count: u32) -> u32 {
    let slots = slots_in(shape, class, pages);
    // A slab that got fewer pages than it asked for may lose whole ones, which a small heap would miss.
    let is_cheap = |unit: u32| {
        let lost = slots % unit;
        let is_missed = (shape.zones() == 1) & (lost * class.size() >= shape.page_bytes());
        (lost * TAIL_FRACTION <= slots) & !is_missed
    };
    if (slots >= 512) & is_cheap(64) {
        slots & !63
    } else if (count == 32) & is_cheap(32) {
        slots & !31
    } else {
        slots
    }
}
