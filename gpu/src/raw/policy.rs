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
/// Below this a heap has few blocks of each class, so their numbers swing widely and need more room.
const SMALL_HEAP_PAGES: u32 = 4096;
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

    /// Whether cursors may take far more than they know to be needed.
    #[inline(always)]
    pub fn allows_boldness(self) -> bool {
        !self.prefers_recycling() & (self.slabs < bold_ceiling(self.capacity))
    }
}

/// Whether places picked at random are likely to be free.
#[inline(always)]
pub fn is_worth_probing(used: u32, capacity: u32) -> bool {
    used < capacity - capacity / 16
}

/// Cursors may speculate boldly while slabs take at most this many pages. One live block pins such a
/// slab, so this much may be lost to the bound on waste.
#[inline(always)]
pub fn bold_ceiling(capacity: u32) -> u32 {
    capacity / 8
}

/// How far into its `share` of the heap a zone's tickets may get while `used` pages are in use. A
/// longer lap meets fewer survivors of the last one, but scatters them further.
#[inline(always)]
pub fn reach(runs: bool, used: u32, share: u32) -> u32 {
    if runs {
        used + used / 4
    } else {
        used + share / 8
    }
}

/// Whether a group that wants `bytes` in all may take a slab of its own, with no cursor to queue for.
#[inline(always)]
pub fn may_take_own_slab(shape: Shape, bytes: u32) -> bool {
    bytes >= shape.page_bytes() - shape.page_bytes() / SNUG_FRACTION
}

/// It does so while slabs take at most this many pages: a loose fit needs a nearly empty heap.
#[inline(always)]
pub fn own_slab_ceiling(shape: Shape, bytes: u32, capacity: u32) -> u32 {
    let unused = bytes.wrapping_neg() & (shape.page_bytes() - 1);
    if unused * (SNUG_FRACTION - 1) <= bytes {
        capacity
    } else {
        capacity / 32
    }
}

/// Whether a group of `count` tries another shard before it waits for a refill. A small group would
/// hold up the rest of its warp, and takes little from its neighbour.
#[inline(always)]
pub fn may_borrow(shape: Shape, count: u32, cursor: Cursor) -> bool {
    // Borrowers go on without waiting, so only this keeps a stalled cursor's balance from wrapping.
    let bounded = cursor.overdrawn() < 1 << 24;
    (shape.shards() > 1) & (count <= 8) & cursor.is_proven() & bounded
}

/// What is known of the demand on a cursor.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The lanes in the group that refills it.
    pub count: u32,
    /// All the lanes that have drawn past its end.
    pub waiting: u32,
    /// Whether it has used up a slab before.
    pub proven: bool,
}

/// The pages of a cursor's next slab.
#[inline(always)]
pub fn cursor_slab_pages(
    shape: Shape,
    class: Class,
    demand: Demand,
    load: Load,
    bold: bool,
) -> u32 {
    let limit =
        ((MAX_SLAB_SLOTS * class.size().min(1 << 16)) >> shape.page_shift()).min(MAX_SLAB_PAGES);
    let pages_for = |slots: u32| {
        shape.pages_for(
            slots
                .saturating_mul(class.size())
                .min(limit << shape.page_shift()),
        )
    };
    // A warp's 32 lanes share half of what is spare, whatever classes they want.
    let spare = if bold {
        bold_ceiling(load.capacity) - load.slabs
    } else {
        0
    };
    let budget =
        ((load.free() >> SPECULATION_SHIFT) + spare / 64 * demand.count) >> shape.shard_shift();
    let groups = if demand.proven {
        LATER_GROUPS
    } else {
        FIRST_GROUPS
    };
    let needed = pages_for(demand.waiting.max(demand.count));
    let hoped = pages_for(groups * demand.count + 2 * demand.waiting);
    // In a tight heap a slab is small, so that it is soon empty and free for another class.
    let (mut pages, tail_fraction) = if load.is_tight() {
        (needed, TIGHT_TAIL_FRACTION)
    } else {
        (hoped.min(needed + budget), TAIL_FRACTION)
    };
    while pages < limit {
        let bytes = pages << shape.page_shift();
        if (bytes - slots_in(shape, class, pages) * class.size()) * tail_fraction <= bytes {
            break;
        }
        pages += 1;
    }
    pages
}

/// The slots of a cursor's slab. A large one has whole warps' worth, so that a warp which frees
/// what it drew frees all the slots of one reference.
#[inline(always)]
pub fn cursor_slab_slots(shape: Shape, class: Class, pages: u32) -> u32 {
    match slots_in(shape, class, pages) {
        slots @ 2048.. => slots & !31,
        slots => slots,
    }
}
