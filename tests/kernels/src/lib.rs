//! The kernels of the tests, examples and benchmarks. Each is written once, with [`kernel!`], and
//! runs under upstream rustc, under rust-cuda and on the CPU.
#![no_std]
// `cuda_builder` adds a second `no_std`.
#![cfg_attr(target_feature = "compute_50", allow(unused_attributes))]
#![cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
#![cfg_attr(target_os = "cuda", feature(abi_ptx, asm_experimental_arch))]
// Which unstable features a build uses depends on its compiler and module.
#![cfg_attr(target_os = "cuda", allow(unused_features))]

pub mod driver_heap;
pub mod launch;
pub mod random;
pub mod stamp;

#[cfg(any(feature = "bench", not(target_os = "cuda")))]
pub mod bench;
#[cfg(any(feature = "debug", not(target_os = "cuda")))]
pub mod debug;
#[cfg(any(feature = "examples", not(target_os = "cuda")))]
pub mod examples;
#[cfg(any(feature = "global", not(target_os = "cuda")))]
pub mod global;
#[cfg(any(feature = "tests", not(target_os = "cuda")))]
pub mod tests;

pub use launch::{Buf, GridArena, OtherHeap, Thread, View};

/// Under rust-cuda, which alone sets `compute_50`, `cuda_std` has the handler.
#[cfg(all(target_os = "cuda", not(target_feature = "compute_50")))]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `trap` ends the kernel and does not return.
    unsafe { core::arch::asm!("trap;", options(noreturn)) }
}
