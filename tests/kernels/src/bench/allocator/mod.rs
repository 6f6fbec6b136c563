//! The allocator under test, which a feature chooses, so that the workloads are written once.

#[cfg_attr(
    all(target_os = "cuda", feature = "bench-builtin"),
    path = "builtin.rs"
)]
#[cfg_attr(all(target_os = "cuda", feature = "bench-bump"), path = "bump.rs")]
mod chosen;

pub(super) use chosen::{free, rewind};

use crate::Buf;
use core::ptr::NonNull;
use warpheap::Heap;

/// What the kernels of a round count, indexed by the constants here.
pub struct Counters;

impl Counters {
    /// Allocations that gave nothing.
    pub const FAILED: usize = 0;
    /// Blocks whose contents changed under their owner.
    pub const CORRUPT: usize = 1;
    /// Blocks that were not aligned to 16.
    pub const MISALIGNED: usize = 2;
    /// The bytes that a fill asked for and got.
    pub const BYTES: usize = 3;
    /// How many counters there are.
    pub const LEN: usize = 4;
}

/// Allocates `size` bytes aligned to 16, and counts a failure.
#[inline(always)]
pub(super) fn take(heap: Heap<'_>, counters: Buf<'_, u64>, size: u32) -> Option<NonNull<u8>> {
    let block = chosen::alloc(heap, size);
    if block.is_none() {
        counters.add(Counters::FAILED, 1);
    }
    block
}
