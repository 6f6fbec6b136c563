//! The kernels of the tests, one file for each topic.

pub mod harness;
pub mod stress;
