//! Workloads beyond the standard ones: idle lanes, alignments, resizing, and blocks put to use.

use super::{
    Counters,
    allocator::{free, take},
    standard::{keep, kept},
};
use crate::{Buf, Thread, kernel, random::hash, stamp::Stamp};
use core::alloc::Layout;

/// The warp's number, in the one lane of it that works.
#[inline(always)]
fn lone_lane(t: Thread<'_>) -> Option<u32> {
    let warp = t.id() / 32;
    (t.id() % 32 == hash(warp, 0) % 32).then_some(warp)
}

#[inline(always)]
fn layout(size: u32, align: u32) -> Layout {
    // SAFETY: the host passes a power of two, and no `u32` overflows an `isize`.
    unsafe { Layout::from_size_align_unchecked(size as usize, align as usize) }
}

kernel! {
    /// Stamps each slot's block, or checks the stamps if `write` is 0.
    pub fn stamp_slots(t, _heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, size: u32, align: u32, write: u32) {
        let Some(block) = kept(slots, t.id()) else { return };
        let stamp = Stamp { block, size, id: hash(t.id(), slots.at(0).addr() as u32) };
        if block.addr().get() as u32 & (align - 1) != 0 {
            counters.add(Counters::MISALIGNED, 1);
        }
        // SAFETY: the benchmark keeps only live blocks of this size in its slots.
        unsafe {
            if write != 0 {
                stamp.write();
            } else if !stamp.is_intact() {
                counters.add(Counters::CORRUPT, 1);
            }
        }
    }
}

kernel! {
    /// One lane of each warp allocates.
    pub fn sparse_alloc(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, size: u32) {
        if let Some(warp) = lone_lane(t) {
            keep(slots, warp, take(heap, counters, size));
        }
    }
}

kernel! {
    /// One lane of each warp frees.
    pub fn sparse_free(t, heap, slots: Buf<'a, u64>) {
        if let Some(block) = lone_lane(t).and_then(|warp| kept(slots, warp)) {
            // SAFETY: the benchmark frees each slot once after filling it.
            unsafe { free(heap, block) }
        }
    }
}

kernel! {
    /// Each thread allocates `size` bytes that are aligned to `size`, a power of two.
    pub fn aligned(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, size: u32) {
        let block = heap.alloc(layout(size, size));
        if block.is_none() {
            counters.add(Counters::FAILED, 1);
        }
        keep(slots, t.id(), block);
    }
}

kernel! {
    /// Each thread resizes a block by half at a time, from 16 bytes to `size`.
    pub fn resize(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, size: u32) {
        keep(slots, t.id(), None);
        let Some(mut block) = take(heap, counters, 16) else { return };
        let mut now = 16;
        // SAFETY: the block is this thread's, holds a word, and is replaced when it moves.
        unsafe {
            block.cast().write(t.id());
            while now < size {
                now = size.min(now + now / 2);
                let Some(moved) = heap.realloc(block, layout(now, 16)) else {
                    counters.add(Counters::FAILED, 1);
                    return heap.free(block);
                };
                block = moved;
            }
            if block.cast::<u32>().read_volatile() != t.id() {
                counters.add(Counters::CORRUPT, 1);
            }
        }
        keep(slots, t.id(), Some(block));
    }
}

kernel! {
    /// Points each slot at a thread's own `size` bytes of `array`.
    pub fn slice_array(t, _heap, slots: Buf<'a, u64>, array: Buf<'a, u128>, size: u32) {
        slots.set(t.index(), array.at(t.index() * (size as usize / 16)) as u64);
    }
}

kernel! {
    /// Each thread updates every word of its block.
    pub fn use_blocks(t, _heap, slots: Buf<'a, u64>, size: u32) {
        let Some(block) = kept(slots, t.id()) else { return };
        for i in 0..size as usize / 16 {
            // SAFETY: the block is this thread's, and any bits in it are integers.
            unsafe {
                let unit = block.cast::<u128>().add(i);
                unit.write(unit.read() ^ u128::from(t.id()));
            }
        }
    }
}

kernel! {
    /// Counts the threads whose block adjoins that of the next lane in the warp.
    pub fn count_neighbours(t, heap, slots: Buf<'a, u64>, size: u32, count: Buf<'a, u32>) {
        if t.id() % 32 != 31 && t.id() + 1 < t.count() {
            let distance = slots.get(t.index()).abs_diff(slots.get(t.index() + 1));
            if Some(distance as usize) == heap.rounded(layout(size, 16)) {
                count.add(0, 1);
            }
        }
    }
}
