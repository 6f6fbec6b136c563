//! Reading the words that only the host writes, between launches.

use super::{Native, Word};

impl Native {
    /// A plain load, which the SM's own cache may serve and the compiler may merge with another. An
    /// atomic one would make all of a grid's warps queue for the same line.
    #[inline(always)]
    pub fn load_unchanging(self, word: Word) -> u64 {
        // SAFETY: by the contract of `Native::new` the word is live metadata, and nothing writes
        // it while a `Heap` is in use.
        unsafe { self.base().cast::<u64>().sub(word.0 as usize + 1).read() }
    }
}
