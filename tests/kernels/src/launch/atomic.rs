//! Accesses that may race. Each needs a valid, aligned address that nothing accesses otherwise.

use bytemuck::Pod;
use warpheap::atomic::{AtomicU32, AtomicU64};

/// An integer with atomic operations: `u32` or `u64`.
pub trait Word: Pod {
    /// The atomic type of the same layout.
    type Atomic;
    fn add(word: &Self::Atomic, value: Self) -> Self;
    fn swap(word: &Self::Atomic, value: Self) -> Self;
    fn compare_swap(word: &Self::Atomic, old: Self, new: Self) -> Self;
}

macro_rules! word {
    ($type:ty, $atomic:ty) => {
        impl Word for $type {
            type Atomic = $atomic;

            #[inline]
            fn add(word: &$atomic, value: Self) -> Self {
                word.fetch_add(value)
            }

            #[inline]
            fn swap(word: &$atomic, value: Self) -> Self {
                word.swap(value)
            }

            #[inline]
            fn compare_swap(word: &$atomic, old: Self, new: Self) -> Self {
                let (Ok(before) | Err(before)) = word.compare_exchange(old, new);
                before
            }
        }
    };
}

word!(u32, AtomicU32);
word!(u64, AtomicU64);

pub use place::{load, store};

#[cfg(target_os = "cuda")]
mod place {
    use super::Pod;

    #[inline]
    pub unsafe fn load<T: Pod>(at: *mut T) -> T {
        // SAFETY: the module's rule. In PTX a volatile access is a relaxed atomic one.
        unsafe { at.read_volatile() }
    }

    #[inline]
    pub unsafe fn store<T: Pod>(at: *mut T, value: T) {
        // SAFETY: as in `load`.
        unsafe { at.write_volatile(value) }
    }
}

#[cfg(not(target_os = "cuda"))]
#[allow(clippy::disallowed_types, reason = "never compiled for the GPU")]
mod place {
    use super::Pod;
    use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

    /// Copies in the widest pieces that `T` is aligned to, so an address has one access width.
    unsafe fn copy<T>(from: *mut T, to: *mut T) {
        macro_rules! pieces {
            ($atomic:ty) => {
                for i in 0..size_of::<T>() / size_of::<$atomic>() {
                    // SAFETY: the module's rule; the piece is inside the value, and aligned.
                    let [from, to] = [from, to].map(|at| unsafe { &*at.cast::<$atomic>().add(i) });
                    to.store(from.load(Relaxed), Relaxed);
                }
            };
        }
        match align_of::<T>() {
            8.. => pieces!(AtomicU64),
            4 => pieces!(AtomicU32),
            _ => pieces!(AtomicU8),
        }
    }

    pub unsafe fn load<T: Pod>(at: *mut T) -> T {
        let mut value = T::zeroed();
        // SAFETY: the module's rule, and any bytes make a `Pod`.
        unsafe { copy(at, &raw mut value) };
        value
    }

    pub unsafe fn store<T: Pod>(at: *mut T, mut value: T) {
        // SAFETY: the module's rule, and a `Pod` has no padding.
        unsafe { copy(&raw mut value, at) }
    }
}
