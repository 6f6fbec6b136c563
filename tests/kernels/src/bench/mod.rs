//! The kernels of the benchmark.

mod allocator;
pub mod marks;
pub mod standard;

pub use allocator::Counters;
