//! Zeroing and copying blocks 16 bytes at a time. The compilers' own routines go byte by byte on a GPU.

use crate::platform::rolled;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// Every block is a whole number of these.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Unit(MaybeUninit<u64>, MaybeUninit<u64>);

/// Zeroes the units that hold the first `bytes` of `block`.
///
/// # Safety
///
/// The caller owns a block of at least `bytes` at `block`.
#[inline]
pub unsafe fn zero(block: NonNull<u8>, bytes: usize) {
    for index in 0..bytes.div_ceil(16) {
        // SAFETY: the unit is inside the block, and aligned.
        unsafe {
            block
                .cast::<Unit>()
                .add(index)
                .write(Unit(MaybeUninit::new(0), MaybeUninit::new(0)))
        };
        rolled(0);
    }
}

/// Copies the units that hold the first `bytes` of `from`.
///
/// # Safety
///
/// The caller owns two distinct blocks of at least `bytes`, at `from` and `to`.
#[inline]
pub unsafe fn copy(from: NonNull<u8>, to: NonNull<u8>, bytes: usize) {
    let (from, to, units) = (from.cast::<Unit>(), to.cast::<Unit>(), bytes.div_ceil(16));
    let mut index = 0;
    // SAFETY: every unit is inside its block, and aligned.
    unsafe {
        // Four loads in flight hide most of their latency.
        while index + 4 <= units {
            let read = |step| from.add(index + step).read();
            let (a, b, c, d) = (read(0), read(1), read(2), read(3));
            to.add(index).write(a);
            to.add(index + 1).write(b);
            to.add(index + 2).write(c);
            to.add(index + 3).write(d);
            rolled(0);
            index += 4;
        }
        while index < units {
            to.add(index).write(from.add(index).read());
            rolled(0);
            index += 1;
        }
    }
}
