//! Workloads that leave a heap worn: thinned out, or aged by replacing blocks at random.

use super::{
    Counters,
    allocator::{free, take},
    standard::{keep, kept},
};
use crate::{
    Buf, kernel,
    random::{Sizes, hash},
    stamp::Stamp,
};

/// The lists of [`age`]: 4 to 4,095 bytes.
pub const LIST_SIZES: Sizes = Sizes::octaves(4, 10);

kernel! {
    /// Frees all but `percent` of the slots' blocks, in runs of `run` slots chosen at random.
    pub fn thin_out(t, heap, slots: Buf<'a, u64>, percent: u32, run: u32) {
        if hash(t.id() / run, 0) % 100 >= percent && let Some(block) = kept(slots, t.id()) {
            // SAFETY: the block is live, and its slot is cleared.
            unsafe { free(heap, block) };
            keep(slots, t.id(), None);
        }
    }
}

kernel! {
    /// Half of the threads, and all in round 0, replace their list by one of another size.
    pub fn age(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, sized: Buf<'a, u32>, round: u32) {
        if round != 0 && hash(!t.id(), round) & 1 == 0 {
            return;
        }
        let stamp = |block, size| Stamp { block, size, id: hash(t.id(), size) };
        if let Some(block) = kept(slots, t.id()) {
            // SAFETY: an earlier round allocated and stamped it, and its slot is replaced below.
            unsafe {
                if !stamp(block, sized.get(t.index())).is_intact() {
                    counters.add(Counters::CORRUPT, 1);
                }
                free(heap, block);
            }
        }
        let size = LIST_SIZES.draw(t.id(), round);
        let block = take(heap, counters, size);
        if let Some(block) = block {
            // SAFETY: the block is new.
            unsafe { stamp(block, size).write() };
        }
        keep(slots, t.id(), block);
        sized.set(t.index(), size);
    }
}
