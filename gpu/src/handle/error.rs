//! Why a handle is refused.

use core::fmt;

/// Why a handle names nothing in a heap.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// use warpheap::{Handle, HandleError};
/// assert_eq!(Handle::<u32>::NULL.resolve(heap), Err(HandleError::Null));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HandleError {
    /// The handle is all zeroes.
    Null,
    /// The handle is from another heap, or from before this one was reset.
    Foreign,
    /// The value would lie outside the heap.
    OutOfRange,
    /// The value would not be aligned for its type.
    Misaligned,
}

impl fmt::Display for HandleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "the handle is null: nothing was stored in it, perhaps because an allocation failed",
            Self::Foreign => "the handle is from another heap, or from before a reset: use it with the heap that made it, and discard handles on reset",
            Self::OutOfRange => "the handle points outside the heap: it was overwritten, or has the wrong type",
            Self::Misaligned => "the handle is not aligned for its type: it was overwritten, or has the wrong type",
        })
    }
}

impl core::error::Error for HandleError {}
