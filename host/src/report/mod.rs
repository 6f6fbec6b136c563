//! What a heap holds, as plain data.

mod count;
mod left;
mod map;
mod svg;
mod table;

pub(crate) use count::Holding;
pub use left::Left;
pub use map::{MapCell, PageMap};

use serde::{Deserialize, Serialize};

/// A heap's use and failures. It prints as a table.
///
/// ```
/// let cpu = warpheap_host::CpuHeap::new(8 << 20)?;
/// let block = cpu.heap().slice(100, 0u8);
/// let report = cpu.report();
/// assert_eq!((report.live_blocks, report.failed), (1, 0));
/// println!("{report}");
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The heap's size, metadata included.
    pub heap_bytes: u64,
    /// The bytes that blocks are cut from.
    pub capacity_bytes: u64,
    /// The size of a page.
    pub page_bytes: u64,
    /// Blocks that are allocated.
    pub live_blocks: u64,
    /// Their bytes, counting whole blocks.
    pub live_bytes: u64,
    /// The bytes of the pages that hold a live block.
    pub held_bytes: u64,
    /// A bound on the most bytes of pages ever taken at once.
    pub peak_bytes: u64,
    /// The bytes in the longest run of pages without a live block.
    pub largest_free_run: u64,
    /// Allocations that got `None`: the sum of the next three.
    pub failed: u64,
    /// Those that found too little free memory.
    pub failed_full: u64,
    /// Those that found enough free memory, but not in one piece.
    pub failed_fragmented: u64,
    /// Those that were larger than the whole heap, or aligned beyond 4096.
    pub failed_too_large: u64,
    /// The smallest size that failed, or 0.
    pub smallest_failed: u64,
    /// The largest size that failed, or 0.
    pub largest_failed: u64,
    /// Frees of a pointer that was not a live block.
    pub bad_frees: u64,
    /// Blocks found written past their end, with the `debug` feature.
    pub overruns: u64,
    /// Blocks found written after being freed, with the `debug` feature.
    pub writes_after_free: u64,
    /// The bytes that the `debug` feature keeps: its tables, and freed blocks whose reuse it delays.
    pub debug_bytes: u64,
    /// A heap size with room for the peak and for what failed.
    pub recommended_bytes: u64,
    /// Each block size that has live blocks, smallest first.
    pub classes: Vec<ClassUse>,
}

/// The live blocks of one size.
///
/// ```
/// let cpu = warpheap_host::CpuHeap::new(8 << 20)?;
/// let block = cpu.heap().slice(100, 0u8);
/// assert!(cpu.report().classes[0].block_bytes >= 100);
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClassUse {
    /// The size of each block.
    pub block_bytes: u64,
    /// How many are allocated.
    pub live_blocks: u64,
    /// The bytes of the pages that they lie in.
    pub held_bytes: u64,
}

impl Report {
    /// The report as a JSON object with the same field names.
    ///
    /// ```
    /// let json = warpheap_host::CpuHeap::new(1 << 20)?.report().to_json();
    /// assert!(json.contains(r#""live_blocks": 0"#));
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("numbers and lists are valid JSON")
    }
}
