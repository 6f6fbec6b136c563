//! Adding to a counter once for a whole warp.

use super::atomic::AtomicU64;
use super::{Machine, Native, Purpose, last_lane};
use core::ptr::NonNull;

/// A machine for its warp operations alone, whose "same heap" means this counter.
#[inline(always)]
fn warp_at(counter: &AtomicU64) -> Native {
    Native(NonNull::from(counter).cast())
}

/// The SM that runs this thread. It is only a hint.
#[inline(always)]
pub fn multiprocessor() -> u32 {
    Native(NonNull::dangling()).home()
}

/// `counter.fetch_add(amount)`, with one atomic for all lanes that use the same counter.
#[inline(always)]
pub fn add_for_warp(counter: &AtomicU64, amount: u64) -> u64 {
    add_for_lanes(warp_at(counter), amount, |total| counter.fetch_add(total))
}

/// One lane passes the sum of the amounts to `add`. Each gets its result, plus the amounts of the
/// lanes below it.
#[inline(always)]
pub fn add_for_lanes(warp: impl Machine, amount: u64, add: impl FnOnce(u64) -> u64) -> u64 {
    if amount > u64::from(u32::MAX / 32) {
        return add(amount);
    }
    let amount = amount as u32;
    let lanes = warp.same_heap(warp.gather(Purpose::Arena));
    let (leader, below) = (last_lane(lanes), warp.lanes_below());
    let share = |voters: u32, each: u32| {
        (
            (voters & below).count_ones() * each,
            voters.count_ones() * each,
        )
    };

    let (mut before, mut total) = (0, 0);
    if warp.ballot(lanes, amount != warp.shuffle(lanes, amount, leader)) == 0 {
        (before, total) = share(lanes, amount);
    } else if lanes & lanes.wrapping_add(1) == 0 {
        // The lanes are neighbours from 0 up. Only the last needs the total, which its sum is.
        total = amount;
        for step in 0..5 {
            let (lane, distance) = (warp.lane(), 1 << step);
            let earlier = warp.shuffle(lanes, total, lane.saturating_sub(distance));
            total += if lane >= distance { earlier } else { 0 };
        }
        before = total - amount;
    } else {
        // A prefix sum by shuffles needs neighbouring lanes. One vote a bit serves any subset.
        let mut bit = 1;
        while warp.ballot(lanes, amount >= bit) != 0 {
            let (more_before, more) = share(warp.ballot(lanes, amount & bit != 0), bit);
            (before, total, bit) = (before + more_before, total + more, bit * 2);
        }
    }

    let first = if warp.lane() == leader {
        add(total.into())
    } else {
        0
    };
    // Through `Gathering`, the compiler copies these into both arms above, and the warp stays in pieces.
    let low = warp.shuffle(lanes, first as u32, leader);
    let high = warp.shuffle(lanes, (first >> 32) as u32, leader);
    (u64::from(high) << 32 | u64::from(low)) + u64::from(before)
}
