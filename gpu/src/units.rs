//! Zeroing and copying blocks 16 bytes at a time. The compilers' own routines go byte by byte on a GPU.

use crate::platform::rolled;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// Every block is a whole number of these.
#[repr(C, align(16))]
pub struct Unit(MaybeUninit<u64>, MaybeUninit<u64>);

/// A unit's contents. Moved half by half they stay in registers, and make one 16-byte access; a
/// whole `Unit` would go through the stack.
pub type Halves = (MaybeUninit<u64>, MaybeUninit<u64>);

impl Unit {
    #[inline(always)]
    fn get(&self) -> Halves {
        (self.0, self.1)
    }

    #[inline(always)]
    pub fn set(&mut self, (low, high): Halves) {
        (self.0, self.1) = (low, high);
    }
}

/// Zeroes the units that hold the first `bytes` of `block`.
///
/// # Safety
///
/// The caller owns a block of at least `bytes` at `block`.
#[inline]
pub unsafe fn zero(block: NonNull<u8>, bytes: usize) {
    if cfg!(feature = "debug") {
        // SAFETY: the caller's promise. The rest of the last unit is a canary.
        return unsafe { block.write_bytes(0, bytes) };
    }
    for index in 0..bytes.div_ceil(16) {
        // SAFETY: the unit is inside the block, and aligned.
        unsafe {
            block
                .cast::<Unit>()
                .add(index)
                .as_mut()
                .set((MaybeUninit::new(0), MaybeUninit::new(0)))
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
    if cfg!(feature = "debug") {
        // SAFETY: the caller's promise. The rest of the last unit is a canary.
        return unsafe { from.copy_to_nonoverlapping(to, bytes) };
    }
    let (from, to, units) = (from.cast::<Unit>(), to.cast::<Unit>(), bytes.div_ceil(16));
    let mut index = 0;
    // SAFETY: every unit is inside its block, and aligned.
    unsafe {
        // Four loads in flight hide most of their latency.
        while index + 4 <= units {
            let read = |step| from.add(index + step).as_ref().get();
            let (a, b, c, d) = (read(0), read(1), read(2), read(3));
            to.add(index).as_mut().set(a);
            to.add(index + 1).as_mut().set(b);
            to.add(index + 2).as_mut().set(c);
            to.add(index + 3).as_mut().set(d);
            rolled(0);
            index += 4;
        }
        while index < units {
            to.add(index).as_mut().set(from.add(index).as_ref().get());
            rolled(0);
            index += 1;
        }
    }
}
