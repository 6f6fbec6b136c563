//! Atomic integers for a kernel's own data, in global or shared memory.
//!
//! Both Rust-to-PTX compilers drop the orderings of `core::sync::atomic`; these keep theirs.
//! `load` acquires, `store` releases, `swap` and `compare_exchange` do both, and the `fetch_`
//! operations order nothing else. A GPU has no atomics on a thread's stack, so keep them in a
//! box, an arena or a buffer.

use bytemuck::Zeroable;
use core::cell::UnsafeCell;

/// One atomic operation on `$word`: a PTX instruction, or what `core` calls it.
#[cfg(target_arch = "nvptx64")]
macro_rules! operation {
    ($word:expr, $register:ident, $ptx:expr, [$($operand:ident),*], |$_core:ident| $_cpu:expr) => {{
        let before;
        // SAFETY: the word is valid, aligned, and only ever accessed atomically while shared.
        unsafe {
            core::arch::asm!($ptx, out($register) before, in(reg64) $word.0.get() as u64, $(in($register) $operand),*)
        };
        before
    }};
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! operation {
    ($word:expr, $_register:ident, $_ptx:expr, [$($_operand:ident),*], |$core:ident| $cpu:expr) => {{
        use core::sync::atomic::Ordering::*;
        let $core = $word.on_cpu();
        $cpu
    }};
}

macro_rules! fetch {
    ($atomic:ident, $int:ty, $register:ident, $($name:ident $ptx:literal $bits:literal $what:literal $after:literal;)*) => {$(
        #[doc = concat!($what, ", and returns what it held before.")]
        ///
        /// ```
        #[doc = concat!("let word = warpheap::atomic::", stringify!($atomic), "::new(6);")]
        #[doc = concat!("assert_eq!((word.", stringify!($name), "(3), word.load()), (6, ", $after, "));")]
        /// ```
        #[inline(always)]
        pub fn $name(&self, value: $int) -> $int {
            operation!(self, $register, concat!("atom.relaxed.gpu.", $ptx, $bits, " {}, [{}], {};"), [value], |word| word.$name(value, Relaxed))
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
                fetch_add "add.u" $bits "Adds `value`, wrapping" 9;
                fetch_and "and.b" $bits "Clears the bits that `value` lacks" 2;
                fetch_or "or.b" $bits "Sets the bits of `value`" 7;
                fetch_xor "xor.b" $bits "Flips the bits of `value`" 5;
                fetch_min "min.u" $bits "Lowers the word to `value` at most" 3;
                fetch_max "max.u" $bits "Raises the word to `value` at least" 6;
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
            |word| word.fetch_sub(1, AcqRel)
        );
        before == 1
    }
}

impl AtomicU64 {
    /// Reads a word that does not change during a launch, so that the SM's own cache may serve it.
    #[inline(always)]
    pub(crate) fn peek_unchanging(&self) -> u64 {
        operation!(self, reg64, "ld.u64 {}, [{}];", [], |word| word
            .load(Relaxed))
    }

    /// Writes a word of mapped host memory, and waits until the host can see it.
    #[inline(always)]
    pub(crate) fn publish(&self, value: u64) {
        let _: u64 = operation!(
            self,
            reg64,
            "st.relaxed.sys.u64 [{1}], {2}; fence.acq_rel.sys; // {0}",
            [value],
            |word| word.swap(value, AcqRel)
        );
    }
}
