//! The kernels of the benchmark.

mod allocator;
pub mod marks;
pub mod standard;

pub use allocator::Counters;

#[cfg(not(all(
    target_os = "cuda",
    any(feature = "bench-builtin", feature = "bench-bump")
)))]
pub mod sweep;
#[cfg(not(all(
    target_os = "cuda",
    any(feature = "bench-builtin", feature = "bench-bump")
)))]
pub mod wear;
