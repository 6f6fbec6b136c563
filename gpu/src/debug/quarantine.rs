//! Freed blocks wait here, so that a stale pointer still finds its own block and not a new one.
//!
//! Each range of sizes has a ring, in which a new block pushes out the oldest. The rings' lengths
//! bound the bytes that wait, with no count of them to keep.

use super::area::{TIERS, tier_shift};
use super::{Area, Guarded, calls};
use crate::Heap;
use core::ptr::NonNull;

/// A word of a ring: a waiting block's offset and size, in units of 16 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Held(pub u64);

impl Held {
    const OFFSET_BITS: u32 = 40;

    #[inline]
    fn new(offset: u64, bytes: u64) -> Self {
        Self((offset / 16) | ((bytes / 16) << Self::OFFSET_BITS))
    }

    #[inline]
    fn offset(self) -> u64 {
        16 * (self.0 % (1 << Self::OFFSET_BITS))
    }

    /// The whole block's bytes; zero for an empty word.
    #[inline]
    pub fn bytes(self) -> u64 {
        16 * (self.0 >> Self::OFFSET_BITS)
    }
}

/// Poisons a block and makes it wait. One that is too large for any ring does not wait.
///
/// # Safety
/// The caller has retired the block.
#[inline]
pub unsafe fn exchange(heap: Heap<'_>, block: &Guarded<'_>) -> Leaving {
    let tier = (0..TIERS).find(|&tier| block.bytes <= 1 << tier_shift(tier));
    let (Some(area), Some(tier)) = (Area::existing(heap), tier) else {
        return Leaving::Same;
    };
    if area.entries(tier) == 0 {
        return Leaving::Same;
    }
    let new = Held::new(calls::offset_in(heap, block.start), block.bytes);
    // SAFETY: the caller's promise, and both words are inside the heap's area.
    let old = unsafe {
        block.poison();
        let turn = area.word(heap, area.counter(tier)).fetch_add(1);
        let index = area.ring_start(tier) + (turn & (area.entries(tier) - 1));
        // Releases the poison to the thread that will look at it.
        Held(area.word(heap, index).swap(new.0))
    };
    match NonNull::new(heap.core().0.base().wrapping_add(old.offset() as usize)) {
        Some(start) if old.bytes() != 0 => Leaving::Oldest(start),
        _ => Leaving::Nothing,
    }
}

/// Which block the core gets back.
pub enum Leaving {
    /// The ring had room.
    Nothing,
    /// The block did not go in.
    Same,
    Oldest(NonNull<u8>),
}
