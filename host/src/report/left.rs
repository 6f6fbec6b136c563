//! What a launch left allocated.

use super::Report;
use crate::bytes::Count;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// The blocks that one report has beyond an earlier one. It prints as a sentence.
///
/// ```
/// let cpu = warpheap_host::CpuHeap::new(8 << 20)?;
/// let before = cpu.report();
/// std::mem::forget(cpu.heap().slice(16, 0u8));
/// let left = cpu.report().left_since(&before);
/// assert_eq!(left.blocks, 1);
/// println!("{left}");
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Left {
    /// How many more blocks there are, over the sizes that have more.
    pub blocks: u64,
    /// Their bytes, counting whole blocks.
    pub bytes: u64,
    /// For each of those sizes, how many more.
    pub by_size: BTreeMap<u64, u64>,
}

impl Report {
    /// What has been left allocated since `earlier`. Freeing older blocks of one size does not hide
    /// new ones of another. See [`Left`] for an example.
    pub fn left_since(&self, earlier: &Report) -> Left {
        let counts = |report: &Report| -> BTreeMap<u64, u64> {
            report
                .classes
                .iter()
                .map(|class| (class.block_bytes, class.live_blocks))
                .collect()
        };
        let (mut by_size, before) = (counts(self), counts(earlier));
        by_size.retain(|size, count| {
            *count = count.saturating_sub(before.get(size).copied().unwrap_or(0));
            *count > 0
        });
        Left {
            blocks: by_size.values().sum(),
            bytes: by_size.iter().map(|(size, count)| size * count).sum(),
            by_size,
        }
    }
}

impl fmt::Display for Left {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} bytes left allocated in {}",
            self.bytes,
            Count(self.blocks, "block")
        )?;
        let mut separator = ":";
        for (size, count) in &self.by_size {
            write!(out, "{separator} {count} of {size} bytes")?;
            separator = ",";
        }
        Ok(())
    }
}
