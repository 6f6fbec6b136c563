//! The workloads on which every allocator is measured.

use super::{
    Counters,
    allocator::{self, free, take},
    marks::Mark,
};
use crate::{
    Buf, Thread, kernel,
    random::{Sizes, hash},
};
use core::ptr::NonNull;
use warpheap::{Heap, platform::rolled};

const CHURN_STEPS: u32 = 64;
const CHURN_LIVE: u32 = 4;
const SINGLE_PAIRS: u32 = 10_000;
const MOST_DOUBLINGS: u32 = 12;

/// Stores a block's address, or 0. A plain store, as the peers were measured with.
#[inline(always)]
pub(super) fn keep(slots: Buf<'_, u64>, slot: u32, block: Option<NonNull<u8>>) {
    let address = block.map_or(0, |block| block.as_ptr() as u64);
    // SAFETY: in any launch, each slot belongs to one thread.
    unsafe { slots.at(slot as usize).write(address) }
}

/// The block that [`keep`] stored.
#[inline(always)]
pub(super) fn kept(slots: Buf<'_, u64>, slot: u32) -> Option<NonNull<u8>> {
    // SAFETY: as in `keep`.
    NonNull::new(unsafe { slots.at(slot as usize).read() } as *mut u8)
}

#[inline(always)]
fn free_slot(heap: Heap<'_>, slots: Buf<'_, u64>, slot: u32) {
    if let Some(block) = kept(slots, slot) {
        // SAFETY: the benchmark frees each slot once after filling it.
        unsafe { free(heap, block) }
    }
}

kernel! {
    /// One thread readies the allocator for a round.
    pub fn rewind(_t, heap) {
        allocator::rewind(heap);
    }
}

kernel! {
    /// Each thread allocates `size` bytes.
    pub fn fixed(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, size: u32) {
        keep(slots, t.id(), take(heap, counters, size));
    }
}

kernel! {
    /// Each thread allocates a size of its own.
    pub fn mixed(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, sizes: Sizes) {
        keep(slots, t.id(), take(heap, counters, sizes.draw(t.id(), 0)));
    }
}

kernel! {
    /// Each thread frees its own slot's block.
    pub fn free_own(t, heap, slots: Buf<'a, u64>) {
        free_slot(heap, slots, t.id());
    }
}

kernel! {
    /// Each thread frees another's block. With a power of two of them this is a permutation.
    pub fn free_other(t, heap, slots: Buf<'a, u64>) {
        free_slot(heap, slots, t.id().wrapping_mul(40503).wrapping_add(1) & (t.count() - 1));
    }
}

#[inline(always)]
fn churn_steps<const CHECK: bool>(
    t: Thread<'_>,
    heap: Heap<'_>,
    counters: Buf<'_, u64>,
    sizes: Sizes,
) {
    let mark = |block, step| Mark {
        block,
        size: sizes.draw(t.id(), step),
        id: t.id().wrapping_mul(CHURN_STEPS).wrapping_add(step),
    };
    let mut live = [None; CHURN_LIVE as usize];
    // The last steps only free.
    for step in 0..CHURN_STEPS + CHURN_LIVE {
        let [oldest, b, c, d] = live;
        if let Some(block) = oldest {
            // SAFETY: this thread allocated the block at that step.
            unsafe {
                if CHECK {
                    mark(block, step - CHURN_LIVE).visit(false, counters, 0, 1);
                }
                free(heap, block);
            }
        }
        let new = if step < CHURN_STEPS {
            take(heap, counters, sizes.draw(t.id(), step))
        } else {
            None
        };
        if let Some(block) = new {
            // SAFETY: the block is this thread's, and holds a word at least.
            unsafe {
                if CHECK {
                    mark(block, step).visit(true, counters, 0, 1);
                } else {
                    block.cast().write_volatile(mark(block, step).id);
                }
            }
        }
        live = [b, c, d, new];
    }
}

kernel! {
    /// 64 times, each thread frees the oldest of its four blocks and allocates another.
    pub fn churn(t, heap, counters: Buf<'a, u64>, sizes: Sizes) {
        churn_steps::<false>(t, heap, counters, sizes);
    }
}

kernel! {
    /// [`churn`] with the overlap check.
    pub fn churn_checked(t, heap, counters: Buf<'a, u64>, sizes: Sizes) {
        churn_steps::<true>(t, heap, counters, sizes);
    }
}

kernel! {
    /// Each thread allocates, writes and reads back the first and last word, and frees.
    pub fn scratch(t, heap, counters: Buf<'a, u64>, size: u32) {
        let Some(block) = take(heap, counters, size) else { return };
        // SAFETY: the block is this thread's, and the host asks for two words at least.
        unsafe {
            let first = block.cast::<u32>();
            let last = first.add(size as usize / 4 - 1);
            first.write_volatile(t.id());
            last.write_volatile(!t.id());
            if (first.read_volatile() != t.id()) | (last.read_volatile() != !t.id()) {
                counters.add(Counters::CORRUPT, 1);
            }
            free(heap, block);
        }
    }
}

kernel! {
    /// [`scratch`] with the overlap check.
    pub fn scratch_checked(t, heap, counters: Buf<'a, u64>, size: u32) {
        let Some(block) = take(heap, counters, size) else { return };
        let mark = Mark { block, size, id: t.id() + 1 };
        // SAFETY: the block is this thread's.
        unsafe {
            mark.visit(true, counters, 0, 1);
            mark.visit(false, counters, 0, 1);
            free(heap, block);
        }
    }
}

/// The 16-byte element of a growing array.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Quad(pub u32, pub u32, pub u32, pub u32);

kernel! {
    /// Each thread doubles an array k times, where k is j or more with probability 2^-j. Each
    /// time it allocates, copies the old half, fills the new half and frees the old array.
    pub fn grow(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, sized: Buf<'a, u32>, first_size: u32) {
        let last_size = first_size << hash(t.id(), 0).leading_zeros().min(MOST_DOUBLINGS);
        let id = t.id() + 1;
        let (mut array, mut len, mut size) = (None::<NonNull<Quad>>, 0, first_size);
        while size <= last_size {
            let Some(next) = take(heap, counters, size) else { break };
            let (next, next_len) = (next.cast::<Quad>(), size / 16);
            // SAFETY: both arrays are this thread's, and hold `len` and `next_len` elements.
            unsafe {
                if let Some(old) = array {
                    copy_quads(old, next, len);
                }
                fill_quads(next.add(len as usize), next_len - len, Quad(id, id, id, id));
                if let Some(old) = array {
                    free(heap, old.cast());
                }
            }
            (array, len, size) = (Some(next), next_len, size * 2);
        }
        keep(slots, t.id(), array.map(NonNull::cast));
        // SAFETY: the entry is this thread's.
        unsafe { sized.at(t.index()).write(len * 16) };
    }
}

/// Four stores to a turn. Left to itself, rustc unrolls this so far that the kernel takes twice the
/// registers of the one that the peers were measured with.
#[inline(always)]
unsafe fn fill_quads(to: NonNull<Quad>, len: u32, quad: Quad) {
    let mut i = 0;
    // SAFETY: the caller owns `len` elements at that address.
    unsafe {
        while i + 4 <= len {
            i = rolled(i);
            (0..4).for_each(|k| to.add(i as usize + k).write(quad));
            i += 4;
        }
        while i < len {
            i = rolled(i);
            to.add(i as usize).write(quad);
            i += 1;
        }
    }
}

/// Four loads in flight at a time, in loops that are not unrolled, as the peers were measured with.
#[inline(always)]
pub(super) unsafe fn copy_quads(from: NonNull<Quad>, to: NonNull<Quad>, len: u32) {
    let (from, to, mut i) = (from.cast::<u128>(), to.cast::<u128>(), 0);
    // SAFETY: the caller owns `len` elements at each address.
    unsafe {
        while i + 4 <= len {
            i = rolled(i);
            let (from, to) = (from.add(i as usize), to.add(i as usize));
            let quads = [0, 1, 2, 3].map(|k| from.add(k).read());
            (0..4).for_each(|k| to.add(k).write(quads[k]));
            i += 4;
        }
        while i < len {
            i = rolled(i);
            to.add(i as usize).write(from.add(i as usize).read());
            i += 1;
        }
    }
}

kernel! {
    /// 10,000 times: allocates, writes a word and frees.
    pub fn single(_t, heap, counters: Buf<'a, u64>, size: u32) {
        for pair in 0..SINGLE_PAIRS {
            if let Some(block) = take(heap, counters, size) {
                // SAFETY: the block is this thread's, and the host asks for a word at least.
                unsafe {
                    block.cast().write_volatile(pair);
                    free(heap, block);
                }
            }
        }
    }
}

kernel! {
    /// Steps `from..to` of a fill. A thread stops for good at its first failure.
    pub fn fill(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, sizes: Sizes, from: u32, to: u32) {
        let slot = |step| step * t.count() + t.id();
        if from > 0 && kept(slots, slot(from - 1)).is_none() {
            return;
        }
        let mut bytes = 0;
        for step in from..to {
            let size = sizes.draw(t.id(), step);
            let Some(block) = take(heap, counters, size) else { break };
            keep(slots, slot(step), Some(block));
            bytes += u64::from(size);
        }
        counters.add(Counters::BYTES, bytes);
    }
}
