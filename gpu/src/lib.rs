//! A checked allocator that GPU kernels call instead of `malloc` and `new`.
//!
//! The host makes a heap with `warpheap-host` and passes its [`Heap`] to the kernel. The same code
//! runs on CPU threads, so device code can be unit-tested without a GPU.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

#[cfg(all(feature = "std", not(target_arch = "nvptx64")))]
extern crate std;

mod heap;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod raw;
mod units;

pub use heap::Heap;
