//! A hashbrown map in a kernel, through `allocator-api2`. It is in this module because hashbrown
//! links `alloc`, and so needs a global allocator even though it never calls it.

use crate::{Buf, kernel, random::hash};
use core::hash::{BuildHasherDefault, Hasher};
use hashbrown::HashMap;

/// The word that a thread sees at `step`.
pub fn word(thread: u32, step: u32) -> u32 {
    hash(thread, step) % (1 + thread % 90)
}

/// The words that each thread counts.
pub const WORDS: u32 = 100;

#[derive(Default)]
struct Multiplier(u64);

impl Hasher for Multiplier {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

kernel! {
    /// Each thread counts words, and writes how many differ and the sum of the squared counts.
    pub fn count_words(t, heap, results: Buf<'a, [u32; 2]>) {
        let mut counts = HashMap::with_hasher_in(BuildHasherDefault::<Multiplier>::new(), heap);
        for step in 0..WORDS {
            // Without this, a full heap would trap in `entry`.
            let Ok(()) = counts.try_reserve(1) else { return };
            *counts.entry(word(t.id(), step)).or_insert(0) += 1;
        }
        results.set(t.index(), [counts.len() as u32, counts.values().map(|n| n * n).sum()]);
    }
}
