//! The CPU as a machine: each thread is a warp of one lane.
#![allow(
    clippy::disallowed_types,
    clippy::disallowed_methods,
    reason = "never compiled for a GPU"
)]

use super::{Machine, Native, Op, Order, Word, Words};
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

/// `dividend / divisor` when that divides evenly and `dividend` is below 2^24; otherwise near it.
#[inline]
pub fn exact_quotient(dividend: u32, divisor: u32) -> u32 {
    dividend.checked_div(divisor).unwrap_or(0)
}

impl From<Order> for Ordering {
    #[inline]
    fn from(order: Order) -> Self {
        match order {
            Order::Relaxed => Self::Relaxed,
            Order::Acquire => Self::Acquire,
        }
    }
}

impl Native {
    #[inline]
    fn atomic(&self, word: Word) -> &AtomicU64 {
        // SAFETY: by the contract of `new` the word is live metadata, which is only ever accessed
        // atomically while the heap is shared.
        unsafe { AtomicU64::from_ptr(self.base().cast::<u64>().sub(word.0 as usize + 1)) }
    }
}

impl Words for Native {
    #[inline]
    fn load(self, word: Word) -> u64 {
        self.atomic(word).load(Ordering::Relaxed)
    }
}

impl Machine for Native {
    #[inline]
    fn bits(self) -> u64 {
        self.0.addr().get() as u64
    }

    #[inline]
    fn store(self, word: Word, value: u64) {
        self.atomic(word).store(value, Ordering::Relaxed);
    }

    #[inline]
    fn update(self, word: Word, op: Op, value: u64, order: Order) -> u64 {
        let (atomic, order) = (self.atomic(word), order.into());
        match op {
            Op::Add => atomic.fetch_add(value, order),
            Op::Or => atomic.fetch_or(value, order),
            Op::And => atomic.fetch_and(value, order),
            Op::Max => atomic.fetch_max(value, order),
            Op::Swap => atomic.swap(value, order),
        }
    }

    #[inline]
    fn replace(self, word: Word, expected: u64, new: u64, order: Order) -> u64 {
        let (Ok(old) | Err(old)) =
            self.atomic(word)
                .compare_exchange(expected, new, order.into(), order.into());
        old
    }

    #[inline]
    fn fence(self) {
        fence(Ordering::AcqRel);
    }

    /// Threads differ in where their stacks are.
    #[inline]
    fn home(self) -> u32 {
        let local = 0u8;
        ((&raw const local).addr() >> 21) as u32
    }

    #[inline]
    fn noise(self) -> u32 {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        super::bits::scramble(CALLS.fetch_add(1, Ordering::Relaxed))
    }

    #[inline]
    fn pause(self, _nanoseconds: u32) {
        #[cfg(feature = "std")]
        std::thread::yield_now();
        #[cfg(not(feature = "std"))]
        core::hint::spin_loop();
    }
}

/// On a CPU the compiler's loop transformations are welcome.
#[inline(always)]
pub fn rolled(counter: u32) -> u32 {
    counter
}

/// Whether any bit is set.
#[inline(always)]
pub fn any_bit(word: u64) -> bool {
    word != 0
}

/// The highest of `lanes`, or `u32::MAX` if there are none.
#[inline(always)]
pub fn last_lane(lanes: u32) -> u32 {
    31u32.wrapping_sub(lanes.leading_zeros())
}

/// A CPU has no shortage of registers to mind.
#[inline(always)]
pub fn afresh(value: u32) -> u32 {
    value
}

/// `value`. The GPU's version keeps the compiler from taking it apart.
#[inline(always)]
pub fn intact(value: u32) -> u32 {
    value
}

/// `value`. The GPU's version keeps what is computed from it inside a loop.
#[inline(always)]
pub fn in_place(value: u32) -> u32 {
    value
}
