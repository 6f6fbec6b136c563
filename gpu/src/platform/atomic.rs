//! Atomic integers for a kernel's own data, in any memory.
//!
//! Both Rust-to-PTX compilers drop the orderings of `core::sync::atomic`; these keep theirs.
//! `load` acquires, `store` releases, `swap` and `compare_exchange` do both, and the `fetch_`
//! operations order nothing else. A GPU has no atomic instructions for a thread's stack, which no
//! other thread can reach, so there they are plain accesses.

use bytemuck::Zeroable;
use core::cell::UnsafeCell;
#[cfg(target_arch = "nvptx64")]
use core::ops::{BitAnd, BitOr, BitXor};

/// One atomic operation on `$word`: a PTX instruction, the value that it leaves, and what `core`
/// calls it.
#[cfg(target_arch = "nvptx64")]
macro_rules! operation {
    ($word:expr, $register:ident, $ptx:expr, [$($operand:ident),*], $after:expr, |$_core:ident| $_cpu:expr) => {{
        let word = $word.0.get();
        // SAFETY: the word is valid, aligned, and only ever accessed atomically while shared.
        unsafe {
            update_on_stack(word, $after).unwrap_or_else(|| {
                let before;
                core::arch::asm!($ptx, out($register) before, in(reg64) word as u64, $(in($register) $operand),*);
                before
            })
        }
    }};
}

/// If `word` is on this thread's stack, replaces it by `after` of it, and returns what it held.
///
/// # Safety
/// `word` is valid for writes.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
unsafe fn update_on_stack<T: Copy>(word: *mut T, after: impl FnOnce(T) -> T) -> Option<T> {
    let local: u32;
    // SAFETY: the test touches no memory, and a stack is private to its thread.
    unsafe {
        core::arch::asm!(
            "{{ .reg .pred p; isspacep.local p, {1}; selp.u32 {0}, 1, 0, p; }}",
            out(reg32) local, in(reg64) word as u64,
            options(pure, nomem, nostack),
        );
        (local != 0).then(|| word.replace(after(word.read())))
    }
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! operation {
    ($word:expr, $_register:ident, $_ptx:expr, [$($_operand:ident),*], $_after:expr, |$core:ident| $cpu:expr) => {{
        use core::sync::atomic::Ordering::*;
        let $core = $word.on_cpu();
        $cpu
    }};
}

macro_rules! fetch {
    ($atomic:ident, $int:ty, $register:ident, $($name:ident $plain:ident $ptx:literal $bits:literal $what:literal $after:literal;)*) => {$(
        #[doc = concat!($what, ", and returns what it held before.")]
        ///
        /// ```
        #[doc = concat!("let word = warpheap::atomic::", stringify!($atomic), "::new(6);")]
        #[doc = concat!("assert_eq!((word.", stringify!($name), "(3), word.load()), (6, ", $after, "));")]
        /// ```
        #[inline(always)]
        pub fn $name(&self, value: $int) -> $int {
            operation!(self, $register, concat!("atom.relaxed.gpu.", $ptx, $bits, " {}, [{}], {};"), [value], |old: $int| old.$plain(value), |word| word.$name(value, Relaxed))
        }
    )*};
}

macro_rules! atomic {
    ($atomic:ident, $int:ty, $register:ident, $bits:literal) => {
        #[doc = concat!("A `", stringify!($int), "` that all threads of a GPU can share.")]
        ///
        /// ```
        #[doc = concat!("let word = warpheap::atomic::", stringify!($atomic), "::new(1);")]
        /// word.store(2);
        /// assert_eq!(word.swap(3), 2);
        /// assert_eq!(word.compare_exchange(3, 4), Ok(3));
        /// assert_eq!(word.compare_exchange(3, 5), Err(4));
        /// assert_eq!((word.load(), word.peek()), (4, 4));
        /// ```
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $atomic(UnsafeCell<$int>);

        // SAFETY: every access through a shared reference is atomic.
        unsafe impl Sync for $atomic {}
        // SAFETY: it is an integer.
        unsafe impl Zeroable for $atomic {}

        impl $atomic {
            /// A word that holds `value`. See [the type](Self) for an example.
            #[inline(always)]
            pub const fn new(value: $int) -> Self {
                Self(UnsafeCell::new(value))
            }

            /// Reads, and sees what was written before a store that it reads from. See
            /// [the type](Self) for an example.
            #[inline(always)]
            pub fn load(&self) -> $int {
                operation!(
                    self,
                    $register,
                    concat!("ld.acquire.gpu.u", $bits, " {}, [{}];"),
                    [],
                    |old| old,
                    |word| word.load(Acquire)
                )
            }

            /// Reads without ordering anything else, which is cheaper. See [the type](Self) for
            /// an example.
            #[inline(always)]
            pub fn peek(&self) -> $int {
                operation!(
                    self,
                    $register,
                    concat!("ld.relaxed.gpu.u", $bits, " {}, [{}];"),
                    [],
                    |old| old,
                    |word| word.load(Relaxed)
                )
            }

            /// Writes, after all of this thread's earlier accesses. See [the type](Self) for an
            /// example.
            #[inline(always)]
            pub fn store(&self, value: $int) {
                self.swap(value);
            }

            /// Writes, and returns what it held before. See [the type](Self) for an example.
            #[inline(always)]
            pub fn swap(&self, value: $int) -> $int {
                operation!(
                    self,
                    $register,
                    concat!("atom.acq_rel.gpu.exch.b", $bits, " {}, [{}], {};"),
                    [value],
                    |_| value,
                    |word| word.swap(value, AcqRel)
                )
            }

            /// Writes `new` if it holds `old`. Either way, returns what it held. See
            /// [the type](Self) for an example.
            #[inline(always)]
            pub fn compare_exchange(&self, old: $int, new: $int) -> Result<$int, $int> {
                let before = operation!(
                    self,
                    $register,
                    concat!("atom.acq_rel.gpu.cas.b", $bits, " {}, [{}], {}, {};"),
                    [old, new],
                    |held| if held == old { new } else { held },
                    |word| {
                        word.compare_exchange(old, new, AcqRel, Acquire)
                            .unwrap_or_else(|before| before)
                    }
                );
                if before == old {
                    Ok(before)
                } else {
                    Err(before)
                }
            }

            fetch! {
                $atomic, $int, $register,
                fetch_add wrapping_add "add.u" $bits "Adds `value`, wrapping" 9;
                fetch_and bitand "and.b" $bits "Clears the bits that `value` lacks" 2;
                fetch_or bitor "or.b" $bits "Sets the bits of `value`" 7;
                fetch_xor bitxor "xor.b" $bits "Flips the bits of `value`" 5;
                fetch_min min "min.u" $bits "Lowers the word to `value` at most" 3;
                fetch_max max "max.u" $bits "Raises the word to `value` at least" 6;
            }

            #[cfg(not(target_arch = "nvptx64"))]
            #[allow(clippy::disallowed_types, reason = "never compiled for the GPU")]
            fn on_cpu(&self) -> &core::sync::atomic::$atomic {
                // SAFETY: the word is valid, aligned, and only accessed atomically while shared.
                unsafe { core::sync::atomic::$atomic::from_ptr(self.0.get()) }
            }
        }
    };
}

atomic!(AtomicU32, u32, reg32, "32");
atomic!(AtomicU64, u64, reg64, "64");

impl AtomicU32 {
    /// Subtracts one. True for the thread that reaches zero, which sees all that the others did.
    #[inline(always)]
    pub(crate) fn count_down(&self) -> bool {
        let before: u32 = operation!(
            self,
            reg32,
            "atom.acq_rel.gpu.add.s32 {}, [{}], -1;",
            [],
            |old| old - 1,
            |word| word.fetch_sub(1, AcqRel)
        );
        before == 1
    }
}

impl AtomicU64 {
    /// Reads a word that does not change during a launch, so that the SM's own cache may serve it.
    #[inline(always)]
    pub(crate) fn peek_unchanging(&self) -> u64 {
        operation!(self, reg64, "ld.u64 {}, [{}];", [], |old| old, |word| word
            .load(Relaxed))
    }

    /// Writes the word and orders nothing else.
    #[cfg(any(feature = "debug", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub(crate) fn poke(&self, value: u64) {
        let _: u64 = operation!(
            self,
            reg64,
            "st.relaxed.gpu.u64 [{1}], {2}; // {0}",
            [value],
            |_| value,
            |word| word.swap(value, Relaxed)
        );
    }

    /// Writes a word of mapped host memory, and waits until the host can see it.
    #[inline(always)]
    pub(crate) fn publish(&self, value: u64) {
        let _: u64 = operation!(
            self,
            reg64,
            "st.relaxed.sys.u64 [{1}], {2}; fence.acq_rel.sys; // {0}",
            [value],
            |_| value,
            |word| word.swap(value, AcqRel)
        );
    }
}
