//! Host code that is written once and runs kernels on the CPU or on a GPU.

// The examples' files name this crate as any user of it would.
extern crate self as warpheap_suite;

pub mod bench;
pub mod demo;
mod machine;
pub mod runner;
pub mod stress;
mod tests;

pub use anyhow::Result;
pub use machine::{AnyArena, AnyHeap, Buffer, Grid, Machine, Place};
pub use warpheap_kernels as kernels;

/// A mebibyte.
pub const MIB: u64 = 1 << 20;
/// A gibibyte.
pub const GIB: u64 = 1 << 30;
