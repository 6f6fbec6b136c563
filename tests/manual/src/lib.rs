//! Every code sample of the README and the manual is tested, in one of two ways.
//!
//! - A `rust` block is a doc test of this crate, and may use `?`; `rust,no_run` is only compiled.
//!   `<!-- setup: CODE -->` above the block runs first.
//! - A block under `<!-- from: FILE -->` must be consecutive lines of that file, which other tests
//!   compile. This is for kernel entry points and C++.

include!(concat!(env!("OUT_DIR"), "/samples.rs"));
