//! The kernels of the benchmark.

mod allocator;
pub mod graph;
pub mod marks;
pub mod standard;

pub use allocator::Counters;

// These run only on warpheap.
#[cfg(not(any(feature = "bench-builtin", feature = "bench-bump")))]
pub mod lasting;
#[cfg(not(any(feature = "bench-builtin", feature = "bench-bump")))]
pub mod sweep;
#[cfg(not(any(feature = "bench-builtin", feature = "bench-bump")))]
pub mod wear;
#[cfg(not(any(feature = "bench-builtin", feature = "bench-bump")))]
pub mod wrappers;
