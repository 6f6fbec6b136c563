//! The overlap check: each block is filled with its owner's number, and read back later.

use super::Counters;
use crate::{Buf, kernel, random::Sizes};
use core::ptr::NonNull;

/// A block, and the number that belongs in it.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub block: NonNull<u8>,
    pub size: u32,
    pub id: u32,
}

impl Mark {
    /// Writes the number over the block, or checks it. `lanes` threads share the work.
    ///
    /// # Safety
    /// The block must be live, and this lane's share of it used by no other thread.
    pub(super) unsafe fn visit(self, write: bool, counters: Buf<'_, u64>, lane: u32, lanes: u32) {
        let Self { block, size, id } = self;
        // SAFETY: the caller's promise; both ranges are inside the block.
        let intact = unsafe {
            visit_each(block.cast(), lane..size / 4, lanes, id, write)
                & visit_each(block, (size & !3) + lane..size, lanes, id as u8, write)
        };
        if !intact {
            counters.add(Counters::CORRUPT, 1);
        }
        if lane == 0 && block.addr().get() & 15 != 0 {
            counters.add(Counters::MISALIGNED, 1);
        }
    }
}

unsafe fn visit_each<T: Copy + PartialEq>(
    array: NonNull<T>,
    mut indices: core::ops::Range<u32>,
    stride: u32,
    value: T,
    write: bool,
) -> bool {
    let mut intact = true;
    while !indices.is_empty() {
        // SAFETY: the caller owns these elements.
        unsafe {
            let element = array.add(indices.start as usize);
            if write {
                element.write_volatile(value);
            } else {
                intact &= element.read_volatile() == value;
            }
        }
        indices.start += stride;
    }
    intact
}

/// Which blocks a table of slots holds: slot `i` is that of thread `i % threads` at step
/// `i / threads`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Table {
    /// How many slots are in use.
    pub count: u32,
    /// How many threads filled them.
    pub threads: u32,
    /// The sizes that they drew.
    pub sizes: Sizes,
}

impl Table {
    /// One slot for each thread.
    pub fn one_each(threads: u32, sizes: Sizes) -> Self {
        Self {
            count: threads,
            threads,
            sizes,
        }
    }
}

kernel! {
    /// Marks each slot's block, a warp to a slot, or checks the marks if `write` is 0. Sizes come
    /// from `sized` unless it is empty.
    pub fn mark_slots(t, _heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, sized: Buf<'a, u32>, table: Table, write: u32) {
        let mut slot = t.id() / 32;
        while slot < table.count {
            if let Some(block) = NonNull::new(slots.get(slot as usize) as *mut u8) {
                let size = if sized.is_empty() {
                    table.sizes.draw(slot % table.threads, slot / table.threads)
                } else {
                    sized.get(slot as usize)
                };
                // SAFETY: the benchmark keeps only live blocks of these sizes in its slots.
                unsafe { Mark { block, size, id: slot + 1 }.visit(write != 0, counters, t.id() % 32, 32) };
            }
            slot += t.count() / 32;
        }
    }
}
