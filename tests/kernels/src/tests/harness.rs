//! Kernels that test the harness itself.

use crate::{Buf, View, kernel};

kernel! {
    /// Writes `input[i] * factor` to `output[i]`, and counts the threads.
    pub fn harness_scale(t, _heap, factor: u32, input: View<'a, u64>, output: Buf<'a, u64>, count: Buf<'a, u32>) {
        output.set(t.index(), input[t.index()] * u64::from(factor));
        count.add(0, 1);
    }
}

kernel! {
    /// Reverses the thread indices of each block, through shared memory.
    pub fn harness_reverse(t, _heap, output: Buf<'a, u32>) {
        let shared = t.shared().cast::<u32>();
        // SAFETY: each thread writes a word of its own, and reads only after the barrier.
        let mirrored = unsafe {
            shared.add(t.in_block()).write(t.id());
            t.sync_block();
            shared.add(t.block_size() - 1 - t.in_block()).read()
        };
        output.set(t.index(), mirrored);
    }
}
