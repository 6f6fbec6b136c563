//! The kernels of the tests, one file for each topic.

pub mod arenas;
pub mod blocks;
pub mod containers;
pub mod handles;
pub mod harness;
pub mod lists;
pub mod raw_calls;
pub mod stress;
pub mod verdict;
