//! Threads pass stamped blocks to each other through a table, so most are freed on another SM.

use crate::{Buf, kernel, random::hash, stamp::Stamp};
use core::{alloc::Layout, ptr::NonNull};
use warpheap::Heap;

/// The largest heap whose blocks fit in an `Entry`.
pub const MOST_HEAP_BYTES: u64 = 16 << 24;

/// What the kernels count, indexed by the constants here.
pub struct Tally;

impl Tally {
    /// Blocks that were allocated and stamped.
    pub const STAMPED: usize = 0;
    /// Blocks that were verified and freed.
    pub const VERIFIED: usize = 1;
    /// Allocations that gave nothing.
    pub const REFUSED: usize = 2;
    /// Blocks that were overwritten or misaligned.
    pub const WRONG: usize = 3;
    /// The address of one such block.
    pub const WRONG_ADDRESS: usize = 4;
    /// The size of one such block.
    pub const WRONG_SIZE: usize = 5;
    /// How many counters there are.
    pub const LEN: usize = 6;
}

/// The size and alignment that a thread asks for.
///
/// Half the warps ask for one size, which changes with the launch so that pages change class. In
/// the others, each doubling from 64 bytes to 1 MiB gets as many bytes, and half are smaller.
/// Only one in `rarity`, a power of two, of those from 8 KiB up stays that large.
#[inline]
pub fn request(thread: u32, launch: u32, step: u32, rarity: u32) -> (u32, u32) {
    let step = launch.wrapping_mul(0x1_0001).wrapping_add(step);
    if hash(thread / 32, !step) & 1 == 0 {
        return (1 + hash(launch, 0) % 512, 1);
    }
    let (random, more) = (hash(thread, step), hash(!thread, step));
    let base = match random.leading_zeros() {
        0 => 1 << (random % 6),
        8.. if hash(random, 0) & (rarity - 1) != 0 => 64,
        zeros => 32 << zeros.min(14),
    };
    let align = if more >> 24 == 0 {
        32 << (more >> 21)
    } else {
        1
    };
    (base + (more & (base - 1)) + (more >> 20 & 1), align)
}

/// A block in the table: 24 bits of offset, 20 of size and 20 of noise. Zero is no block.
#[derive(Clone, Copy)]
struct Entry(u64);

impl Entry {
    #[inline(always)]
    fn new(data: NonNull<u8>, block: NonNull<u8>, size: u32, noise: u32) -> Self {
        let unit = (block.addr().get() - data.addr().get()) as u64 / 16;
        Self(unit << 40 | u64::from(size - 1) << 20 | u64::from(noise >> 12 | 1))
    }

    #[inline(always)]
    fn stamp(self, data: NonNull<u8>) -> Stamp {
        Stamp {
            // SAFETY: the offset is that of a block.
            block: unsafe { data.add((self.0 >> 40) as usize * 16) },
            size: (self.0 >> 20) as u32 % (1 << 20) + 1,
            id: hash(self.0 as u32, (self.0 >> 32) as u32),
        }
    }
}

#[inline(always)]
fn record_wrong(tally: Buf<'_, u64>, stamp: Stamp) {
    if tally.add(Tally::WRONG, 1) == 0 {
        tally.set(Tally::WRONG_ADDRESS, stamp.block.addr().get() as u64);
        tally.set(Tally::WRONG_SIZE, stamp.size.into());
    }
}

/// Verifies and frees what a swap took from the table, and returns how many blocks that was.
#[inline(always)]
fn retire(heap: Heap<'_>, data: NonNull<u8>, tally: Buf<'_, u64>, taken: u64) -> u32 {
    if taken == 0 {
        return 0;
    }
    let stamp = Entry(taken).stamp(data);
    // SAFETY: the table holds live, stamped blocks, and only one swap can take each.
    unsafe {
        if !stamp.is_intact() {
            record_wrong(tally, stamp);
        }
        heap.free(stamp.block);
    }
    1
}

kernel! {
    /// `steps` times, each thread allocates and stamps a block, swaps it for any in the table, and
    /// verifies and frees that one.
    pub fn stress(t, heap, table: Buf<'a, u64>, tally: Buf<'a, u64>, launch: u32, steps: u32, rarity: u32) {
        let data = heap.data().cast::<u8>();
        let (mut stamped, mut verified) = (0, 0);
        for step in 0..steps {
            let (size, align) = request(t.id(), launch, step, rarity);
            let noise = hash(hash(launch, step), t.id());
            // SAFETY: the alignment is a power of two, and no `u32` overflows an `isize`.
            let layout = unsafe { Layout::from_size_align_unchecked(size as usize, align as usize) };
            let entry = heap.alloc(layout).map_or(0, |block| {
                let entry = Entry::new(data, block, size, noise);
                if block.addr().get() as u32 & (align.max(16) - 1) != 0 {
                    record_wrong(tally, Stamp { block, size, id: 0 });
                }
                // SAFETY: the block is new.
                unsafe { entry.stamp(data).write() };
                stamped += 1;
                entry.0
            });
            // In even steps a warp's blocks stay together, so that its frees merge.
            let place = match step % 2 {
                0 => hash(hash(launch, step), t.id() / 32) / 2 + t.id() % 32,
                _ => noise,
            };
            let taken = table.swap((place % table.len() as u32) as usize, entry);
            verified += retire(heap, data, tally, taken);
        }
        tally.add(Tally::STAMPED, stamped);
        tally.add(Tally::VERIFIED, verified.into());
        tally.add(Tally::REFUSED, u64::from(steps) - stamped);
    }
}

kernel! {
    /// Verifies and frees all that is left in the table.
    pub fn stress_drain(t, heap, table: Buf<'a, u64>, tally: Buf<'a, u64>) {
        if retire(heap, heap.data().cast(), tally, table.swap(t.index(), 0)) != 0 {
            tally.add(Tally::VERIFIED, 1);
        }
    }
}

kernel! {
    /// Takes the whole heap as one block, and says whether it could.
    pub fn stress_take_all(_t, heap, taken: Buf<'a, u32>) {
        taken.set(0, heap.slice_uninit::<u8>(heap.data().len()).is_some().into());
    }
}
