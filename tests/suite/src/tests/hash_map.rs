//! The heap as the allocator of another crate's collection.

use crate::{MIB, Machine, Result, case, kernels::global::hash_map::*, runner::Test};
use std::collections::BTreeMap;

pub(super) fn tests() -> Vec<Test> {
    vec![case!(hashbrown_counts_words).upstream_only()]
}

fn hashbrown_counts_words(m: &Machine) -> Result<()> {
    let (heap, mut results) = (m.heap(16 * MIB)?, m.zeroed(2000)?);
    m.launch(&heap, 2000, count_words(results.buf()))?;
    for (thread, result) in (0..).zip(results.read()?) {
        let mut counts = BTreeMap::new();
        for step in 0..WORDS {
            *counts.entry(word(thread, step)).or_insert(0) += 1;
        }
        let squares = counts.values().map(|n| n * n).sum();
        assert_eq!(result, [counts.len() as u32, squares], "thread {thread}");
    }
    assert_ne!(heap.report()?.peak_bytes, 0);
    heap.audit_empty()
}
