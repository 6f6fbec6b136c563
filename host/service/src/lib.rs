//! The kernels that `warpheap-host` launches by itself. `cargo xtask service` turns them
//! into the PTX that it carries.
#![no_std]
#![cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
#![cfg_attr(target_os = "cuda", feature(abi_ptx, asm_experimental_arch))]

#[cfg(all(target_os = "cuda", feature = "claim"))]
mod claim;
#[cfg(all(target_os = "cuda", feature = "inspect"))]
mod inspect;

#[cfg(target_os = "cuda")]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `trap` ends the kernel and does not return.
    unsafe { core::arch::asm!("trap;", options(noreturn)) }
}
