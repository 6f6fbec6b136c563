//! The kernels of the tests, one file for each topic.

pub mod blocks;
pub mod harness;
pub mod raw_calls;
pub mod stress;
