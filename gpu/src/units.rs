//! Zeroing and copying blocks 16 bytes at a time. The compilers' own routines go byte by byte on a GPU.
//!
//! A unit is half a sector of the GPU's cache. A loop that stores one at a time waits for each to
//! leave its registers, so other warps' stores come between the halves. On the H100 such a loop took
//! up to twice as long as one with bursts of four.

use crate::platform::{afresh, rolled};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// Every block is a whole number of these.
#[repr(C, align(16))]
pub struct Unit(Part, Part, Part, Part);

/// As wide as a GPU's register. Packing narrow elements into wider parts makes the assembler put
/// every unit of a burst through the same registers.
type Part = MaybeUninit<u32>;

/// A unit's contents. Moved part by part they stay in registers, and make one 16-byte access; a
/// whole `Unit` would go through the stack.
pub type Parts = (Part, Part, Part, Part);

impl Unit {
    pub const UNINIT: Self = Self(
        Part::uninit(),
        Part::uninit(),
        Part::uninit(),
        Part::uninit(),
    );

    #[inline(always)]
    pub fn get(&self) -> Parts {
        (self.0, self.1, self.2, self.3)
    }

    #[inline(always)]
    pub fn set(&mut self, parts: Parts) {
        (self.0, self.1, self.2, self.3) = parts;
    }
}

/// The units that are stored back to back.
pub const BURST: usize = 4;

/// Stores a burst in order of address. Left alone, the compilers shuffle and scatter the stores.
///
/// # Safety
///
/// The caller owns [`BURST`] units at `to`.
#[inline(always)]
pub unsafe fn store_burst(to: *mut Unit, [a, b, c, d]: [Parts; BURST]) {
    // SAFETY: the caller's promise.
    unsafe {
        // The assembler cannot tell that the odd units miss the even ones, so it keeps their order;
        // nor that the loop runs once, so it has all four ready before the first.
        let odd = to.add(afresh(1) as usize);
        loop {
            (*to).set(a);
            (*odd).set(b);
            (*to.add(2)).set(c);
            (*odd.add(2)).set(d);
            if afresh(1) != 0 {
                break;
            }
        }
    }
}

/// # Safety
///
/// [`BURST`] units at `from` can be read.
#[inline(always)]
unsafe fn load_burst(from: *const Unit) -> [Parts; BURST] {
    // SAFETY: the caller's promise.
    let load = |step| unsafe { (*from.add(step)).get() };
    [load(0), load(1), load(2), load(3)]
}

/// Moves `value` to the start of `block`, and writes nothing past it.
///
/// # Safety
///
/// The caller owns a block at `block` that fits a `T`, which has a size.
#[inline(always)]
pub unsafe fn place<T>(block: NonNull<u8>, value: T) {
    /// Tells the compiler the alignment of a block.
    #[repr(C, align(16))]
    struct Aligned<T>(MaybeUninit<T>);

    let value = Aligned(MaybeUninit::new(value));
    let (from, to) = (
        (&raw const value).cast::<Unit>(),
        block.cast::<Unit>().as_ptr(),
    );
    let bursts = size_of::<T>() / size_of::<[Unit; BURST]>();
    // SAFETY: both sides are aligned and hold a `T`. Units may hold padding and pointers.
    unsafe {
        if bursts == 0 {
            (*to.cast::<Aligned<T>>()).0 = value.0;
            return;
        }
        for burst in 0..bursts {
            store_burst(to.add(burst * BURST), load_burst(from.add(burst * BURST)));
        }
        let (mut done, units) = (bursts * BURST, size_of::<T>() / size_of::<Unit>());
        while done < units {
            (*to.add(done)).set((*from.add(done)).get());
            done += 1;
        }
        let rest = size_of::<T>() % size_of::<Unit>();
        core::hint::assert_unchecked(to.addr() % size_of::<Unit>() == 0);
        core::ptr::copy_nonoverlapping(from.add(done).cast::<u8>(), to.add(done).cast(), rest);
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
    let (to, units) = (block.cast::<Unit>().as_ptr(), bytes.div_ceil(16));
    let zeros = [Part::new(0); 4].into();
    let mut index = 0;
    // SAFETY: every unit is inside the block, and aligned.
    unsafe {
        while index + BURST <= units {
            store_burst(to.add(index), [zeros; BURST]);
            index += rolled(BURST as u32) as usize;
        }
        while index < units {
            (*to.add(index)).set(zeros);
            index += rolled(1) as usize;
        }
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
        while index + BURST <= units {
            let burst = load_burst(from.add(index).as_ptr());
            store_burst(to.add(index).as_ptr(), burst);
            rolled(0);
            index += BURST;
        }
        while index < units {
            to.add(index).as_mut().set(from.add(index).as_ref().get());
            rolled(0);
            index += 1;
        }
    }
}
