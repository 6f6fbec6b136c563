//! `alloc`'s `Box`, `Vec` and `String` in kernels, on a heap that the host attaches to the module.

mod allocator;
mod hooks;

#[doc(hidden)]
pub use allocator::{GlobalHeap, layout_of_size};

/// Makes `Box`, `Vec`, `String` and `format!` allocate from a warpheap heap. Write it once in the
/// kernel crate; the host then attaches a heap with `warpheap_host::Module::attach`.
///
/// Under upstream rustc it is the `#[global_allocator]`. Under rust-cuda, where `cuda_std` has
/// that place, it takes over the `malloc` and `free` that `cuda_std` calls. On the CPU it does
/// nothing, so the same code allocates from the program's usual allocator.
///
/// `cuda_std` passes on only a size, from which the alignment is inferred. That is right for values
/// and arrays of any type that is aligned to 4096 at most, but not for a hand-made `Layout` whose
/// size is no multiple of its alignment.
///
/// When these types run out they trap, which ends the CUDA context. To recover instead, use
/// `try_reserve`, or [`HeapVec`](crate::HeapVec).
///
/// ```
/// extern crate alloc;
/// warpheap::global_allocator!();
///
/// fn divisors(n: u32) -> alloc::vec::Vec<u32> {
///     (1..=n).filter(|d| n % d == 0).collect()
/// }
/// # fn main() { assert_eq!(divisors(6), [1, 2, 3, 6]); }
/// ```
#[macro_export]
macro_rules! global_allocator {
    () => {
        $crate::install_global_heap!();
    };
}
