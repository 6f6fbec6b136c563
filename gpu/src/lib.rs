//! A checked allocator that GPU kernels call instead of `malloc` and `new`.
//!
//! The host makes a heap with `warpheap-host` and passes its [`Heap`] to the kernel. The same code
//! runs on CPU threads, so device code can be unit-tested without a GPU.
#![no_std]
// `cuda_builder` adds a second `no_std`.
#![cfg_attr(target_feature = "compute_50", allow(unused_attributes))]
#![cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]
// For the one symbol that rust-cuda lacks; see `global/hooks.rs`.
#![cfg_attr(
    target_feature = "compute_50",
    feature(linkage, rustc_attrs),
    allow(internal_features)
)]

#[cfg(all(feature = "std", not(target_arch = "nvptx64")))]
extern crate std;

mod arenas;
#[doc(hidden)]
pub mod beacon;
mod containers;
#[cfg(any(feature = "debug", not(target_arch = "nvptx64")))]
#[doc(hidden)]
pub mod debug;
#[doc(hidden)]
pub mod global;
mod handle;
mod heap;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod raw;
mod units;

#[doc(hidden)]
pub use arenas::ArenaParts;
pub use arenas::{Arena, BlockArena, Bump, LaunchArena};
pub use bytemuck;
pub use containers::{HeapBox, HeapVec, IntoIter, OutOfMemory};
pub use handle::{Handle, HandleError, SliceHandle};
pub use heap::Heap;
#[doc(inline)]
pub use platform::{atomic, block::Block};
