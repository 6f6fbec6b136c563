//! How large to make slabs, and when to prefer freed slots. Only speed and waste depend on this.

use super::records::{MAX_SLAB_PAGES, MAX_SLAB_SLOTS, slots_in};
use super::{Class, Shape};

/// A cursor's slab aims to serve this many groups like the one that makes it.
const GROUPS_PER_SLAB: u32 = 128;
/// What one class's cursors take on speculation is at most 2^-this of the free pages.
pub const SPECULATION_SHIFT: u32 = 9;
/// A cursor that lanes are queueing for may speculate this many times as much.
pub const CONTENDED_FACTOR: u32 = 8;
/// A cursor's slab gets more pages until the end that holds no slot is at most 1/this of it.
pub const TAIL_FRACTION: u32 = 32;
/// A group takes a slab of its own if it leaves at most 1/this of the slab unused.
pub const OWN_SLAB_SLACK: u32 = 16;

/// Whether freed slots should be used before fresh pages, which are faster. They are once an eighth
/// of the heap is taken, so that a few survivors cannot pin the rest of it.
#[inline(always)]
pub fn prefers_recycling(free_pages: u32, capacity: u32) -> bool {
    capacity - free_pages > capacity / 8
}

/// Whether `count` slots fill whole pages well enough to be a slab, with no cursor to queue for.
#[inline(always)]
pub fn takes_own_slab(shape: Shape, class: Class, count: u32) -> bool {
    let bytes = class.size() * count;
    let unused = bytes.wrapping_neg() & (shape.page_bytes() - 1);
    unused * (OWN_SLAB_SLACK - 1) <= bytes
}

/// The pages of a group's own slab.
#[inline(always)]
pub fn own_slab_pages(shape: Shape, class: Class, count: u32) -> u32 {
    shape.pages_for(class.size() * count).min(MAX_SLAB_PAGES)
}

/// The pages of a cursor's next slab, for a group of `count` lanes, with `waiting` lanes in all
/// queueing for it.
#[inline(always)]
pub fn cursor_slab_pages(
    shape: Shape,
    class: Class,
    count: u32,
    waiting: u32,
    free_pages: u32,
) -> u32 {
    let limit =
        ((MAX_SLAB_SLOTS * class.size().min(1 << 16)) >> shape.page_shift()).min(MAX_SLAB_PAGES);
    let pages_for = |slots: u32| {
        let bytes = u64::from(slots) * u64::from(class.size());
        shape.pages_for(bytes.min(shape.offset(limit)) as u32)
    };
    let mut budget = free_pages >> (SPECULATION_SHIFT + shape.shard_shift());
    if waiting > count {
        budget = (free_pages * CONTENDED_FACTOR) >> (SPECULATION_SHIFT + shape.shard_shift());
    }
    let needed = pages_for(waiting.max(count));
    let hoped = pages_for(GROUPS_PER_SLAB * count + 2 * waiting);
    let mut pages = hoped.min(needed + budget);
    while pages < limit {
        let bytes = pages << shape.page_shift();
        if (bytes - slots_in(shape, class, pages) * class.size()) * TAIL_FRACTION <= bytes {
            break;
        }
        pages += 1;
    }
    pages
}
