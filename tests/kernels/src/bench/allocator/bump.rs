//! A reference floor: one atomic add for each warp on one counter, and no free. It takes over the
//! pages of an otherwise unused heap, and keeps its counter in the first.

use crate::Buf;
use core::{arch::asm, ptr::NonNull};
use warpheap::Heap;

const FIRST_BLOCK: u64 = 4096;
const NO_LANE: u32 = u32::MAX;

fn counter(heap: Heap<'_>) -> Buf<'_, u64> {
    // SAFETY: nothing else uses this heap's pages.
    unsafe { Buf::from_raw(heap.data().addr().get() as u64, 1) }
}

#[inline(always)]
fn shuffle(lanes: u32, value: u32, from: u32) -> u32 {
    let result;
    // SAFETY: all of `lanes` make the same calls in `alloc`.
    unsafe {
        asm!(
            "shfl.sync.idx.b32 {}, {}, {}, 31, {};",
            out(reg32) result, in(reg32) value, in(reg32) from, in(reg32) lanes,
        );
    }
    result
}

#[inline(always)]
pub fn alloc(heap: Heap<'_>, size: u32) -> Option<NonNull<u8>> {
    let (active, below): (u32, u32);
    // SAFETY: only reads the warp's state.
    unsafe {
        asm!("activemask.b32 {}; mov.u32 {}, %lanemask_lt;", out(reg32) active, out(reg32) below)
    };
    // With the lane's own bit, as the assembler mishandles a bare `activemask`; see `Machine::gather`.
    let lanes = active | below.wrapping_add(1);
    let highest = |mask: u32| 31u32.wrapping_sub(mask.leading_zeros());

    // A running total over any set of lanes, by pointer jumping.
    let units = size.div_ceil(16);
    let (mut total, mut previous) = (units, highest(lanes & below));
    let (lane, last) = (below.count_ones(), highest(lanes));
    for _ in 0..5 {
        // Reading from a lane outside the mask is undefined.
        let from = previous.min(last);
        let theirs = (shuffle(lanes, total, from), shuffle(lanes, previous, from));
        if previous != NO_LANE {
            (total, previous) = (total + theirs.0, theirs.1);
        }
    }

    let start = if lane == last {
        counter(heap).add(0, u64::from(total) * 16)
    } else {
        0
    };
    let [low, high] = [start as u32, (start >> 32) as u32].map(|half| shuffle(lanes, half, last));
    let end = (u64::from(high) << 32 | u64::from(low)) + u64::from(total) * 16;
    let data = heap.data();
    let block = data
        .cast::<u8>()
        .as_ptr()
        .wrapping_add((end - u64::from(units) * 16) as usize);
    NonNull::new(block).filter(|_| end <= data.len() as u64)
}

#[inline(always)]
pub unsafe fn free(_: Heap<'_>, _: NonNull<u8>) {}

pub fn rewind(heap: Heap<'_>) {
    counter(heap).set(0, FIRST_BLOCK);
}
