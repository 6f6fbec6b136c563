//! Kernels that take blocks, keep them between launches and give them back.

use crate::{
    Buf, OtherHeap, kernel,
    random::{Sizes, hash},
};
use core::{alloc::Layout, ptr::NonNull};
use warpheap::Heap;

/// A block that a test holds, with its owner's mark in its first and last byte; or all zeroes.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Held {
    /// Where it starts.
    pub address: u64,
    /// The bytes asked for; at least one.
    pub size: u64,
}

/// A layout with an alignment that is known to be a power of two.
#[inline(always)]
pub(super) fn layout(size: u64, align: u64) -> Layout {
    // SAFETY: the tests pass only powers of two, and sizes far below `isize::MAX`.
    unsafe { Layout::from_size_align_unchecked(size as usize, align as usize) }
}

impl Held {
    #[inline(always)]
    pub(super) fn take(heap: Heap<'_>, size: u64, align: u64, owner: u32) -> Self {
        let Some(block) = heap.alloc(layout(size, align)) else {
            return Self::default();
        };
        let held = Self {
            address: block.as_ptr() as u64,
            size,
        };
        for end in held.ends() {
            // SAFETY: both bytes are in the new block.
            unsafe { end.write_volatile(hash(owner, 0) as u8) };
        }
        held
    }

    #[inline(always)]
    fn ends(self) -> [*mut u8; 2] {
        [
            self.address as *mut u8,
            (self.address + self.size - 1) as *mut u8,
        ]
    }

    /// # Safety
    /// The block, if there is one, must be live, and is never used again.
    #[inline(always)]
    unsafe fn free(self, heap: Heap<'_>) {
        if let Some(block) = NonNull::new(self.address as *mut u8) {
            // SAFETY: the caller's promise.
            unsafe { heap.free(block) };
        }
    }
}

kernel! {
    /// About one thread in `one_in` takes a block; the others exit first.
    pub fn take_blocks(t, heap, table: Buf<'a, Held>, sizes: Sizes, one_in: u32) {
        if !hash(t.id(), 1).is_multiple_of(one_in) {
            return;
        }
        table.set(t.index(), Held::take(heap, sizes.draw(t.id(), 0).into(), 16, t.id()));
    }
}

kernel! {
    /// Each thread takes `size` bytes, aligned to a power of two of its own up to 4096.
    pub fn take_aligned(t, heap, table: Buf<'a, Held>, size: u64) {
        table.set(t.index(), Held::take(heap, size, 1 << (t.id() % 13), t.id()));
    }
}

kernel! {
    /// Counts the blocks whose marks have changed.
    pub fn count_damaged(t, _heap, table: Buf<'a, Held>, damaged: Buf<'a, u32>) {
        let held = table.get(t.index());
        // SAFETY: the table holds only live blocks.
        let is_marked = |end: *mut u8| unsafe { end.read_volatile() } == hash(t.id(), 0) as u8;
        if held.address != 0 && !held.ends().into_iter().all(is_marked) {
            damaged.add(0, 1);
        }
    }
}

kernel! {
    /// Each thread frees the block of the thread as far from the other end.
    pub fn free_mirrored(t, heap, table: Buf<'a, Held>) {
        let owner = table.len() - 1 - t.index();
        // SAFETY: the table holds only live blocks, and this one leaves it.
        unsafe { table.get(owner).free(heap) };
        table.set(owner, Held::default());
    }
}

kernel! {
    /// About half of the threads act: in one arm of an `if` those that hold a block free it, and
    /// in the other arm the rest take one.
    pub fn take_or_free(t, heap, table: Buf<'a, Held>, sizes: Sizes, round: u32) {
        if hash(t.id(), round + 2) & 1 == 0 {
            return;
        }
        let held = table.get(t.index());
        let next = if held.address != 0 {
            // SAFETY: the table holds only live blocks, and this one leaves it.
            unsafe { held.free(heap) };
            Held::default()
        } else {
            Held::take(heap, sizes.draw(t.id(), round).into(), 16, t.id())
        };
        table.set(t.index(), next);
    }
}

kernel! {
    /// At one call site, each lane frees the block that it holds in the heap that it picks, or
    /// else takes one there.
    pub fn toggle_in_two_heaps(t, heap, other: OtherHeap<'a>, table: Buf<'a, Held>, other_table: Buf<'a, Held>, sizes: Sizes) {
        let (heap, table) = if hash(t.id(), 1) & 1 == 0 { (heap, table) } else { (other.0, other_table) };
        let held = table.get(t.index());
        // SAFETY: the table holds only live blocks of this heap, and this one leaves it.
        unsafe { held.free(heap) };
        let next = match held.address {
            0 => Held::take(heap, sizes.draw(t.id(), 0).into(), 16, t.id()),
            _ => Held::default(),
        };
        table.set(t.index(), next);
    }
}

kernel! {
    /// Each thread takes blocks of 8 bytes or more until it is refused, links them into its chain,
    /// and adds up the bytes.
    pub fn chain_until_full(t, heap, chains: Buf<'a, u64>, sizes: Sizes, bytes: Buf<'a, u64>) {
        let (mut head, mut total) = (chains.get(t.index()), 0);
        for step in 0.. {
            let size = sizes.draw(t.id(), step).into();
            let Some(block) = heap.alloc(layout(size, 8)) else { break };
            // SAFETY: the new block holds a `u64`.
            unsafe { block.cast::<u64>().write(head) };
            (head, total) = (block.as_ptr() as u64, total + size);
        }
        chains.set(t.index(), head);
        bytes.add(0, total);
    }
}

kernel! {
    /// Each thread frees its chain.
    pub fn free_chains(t, heap, chains: Buf<'a, u64>) {
        let mut head = chains.swap(t.index(), 0);
        while let Some(block) = NonNull::new(head as *mut u8) {
            // SAFETY: each block of the chain is live, and starts with the next one's address.
            unsafe {
                head = block.cast::<u64>().read();
                heap.free(block);
            }
        }
    }
}
