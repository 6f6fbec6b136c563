//! Short bit vectors and a table of 8-byte entries in one block's shared memory. Carved out by
//! hand, the table would land at an odd offset and crash; the arena aligns it.

use crate::{Buf, View, kernel};
use warpheap::{BlockArena, Bump, atomic::AtomicU64};

/// The bytes of a bit vector.
pub const SET_BYTES: usize = 13;
/// The bit vectors of a block, and its threads.
pub const SETS: usize = 63;
/// One entry for each number of bits that two sets can have in common.
pub const ENTRIES: usize = SET_BYTES * 8 + 1;

/// The same function serves shared and global memory.
fn common_bits(a: &[u8], b: &[u8]) -> usize {
    a.iter()
        .zip(b)
        .map(|(a, b)| (a & b).count_ones() as usize)
        .sum()
}

kernel! {
    /// For each block's sets, counts the pairs by how many bits they have in common.
    pub fn bitsets(t, heap, sets: View<'a, u8>, mask: View<'a, u8>, tables: Buf<'a, u64>) {
        let (block, bytes) = (t.team(), &sets[t.block() * SETS * SET_BYTES..]);
        // Too small for every thread's own set as well: some of those spill to the heap.
        let memory = block.shared_memory::<2048>();
        // SAFETY: all threads come this way, and only the arena uses the shared memory.
        let arena = unsafe { BlockArena::new(block, memory, Some(heap)) };
        // SAFETY: all threads come this way, and get the same answers.
        let (Some(staged), Some(table)) = (unsafe {
            (
                arena.shared_slice_with(SETS * SET_BYTES, |i| bytes[i]),
                arena.shared_slice_with(ENTRIES, |_| AtomicU64::new(0)),
            )
        }) else { return };

        let mine = &staged[block.thread() * SET_BYTES..];
        if let Some(masked) = arena.slice_with(SET_BYTES, |i| mine[i] & mask[i]) {
            // The last set is read from global memory, and the others from shared.
            let others = staged.chunks(SET_BYTES).take(SETS - 1);
            for other in others.chain([&bytes[(SETS - 1) * SET_BYTES..]]) {
                table[common_bits(masked, other)].fetch_add(1);
            }
        }
        // SAFETY: all threads come this way.
        unsafe { block.sync() };
        for entry in (block.thread()..ENTRIES).step_by(SETS) {
            tables.set(t.block() * ENTRIES + entry, table[entry].load());
        }
    }
}
