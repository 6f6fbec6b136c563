//! Two kernels whose threads each build a list of a length that they cannot know beforehand.

use cuda_std::prelude::*;
use warpheap::Heap;

// From here on `Box`, `Vec`, `String` and `format!` use the heap that the host attaches.
warpheap::global_allocator!();

fn divisors(n: u32) -> impl Iterator<Item = u32> {
    (1..=n).filter(move |&divisor| n.is_multiple_of(divisor))
}

/// Writes the middle divisor of each of 1 to `count`. A thread that runs out writes nothing, and
/// the host is told.
///
/// # Safety
/// `output` must have room for `count` values.
#[kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn middle_divisors(heap: Heap<'_>, output: *mut u32, count: u32) {
    let index = thread::index_1d();
    if index >= count {
        return;
    }
    let mut list = heap.vec::<u32>();
    for divisor in divisors(index + 1) {
        let Ok(()) = list.push(divisor) else { return };
    }
    // SAFETY: each thread has an element of its own.
    unsafe { *output.add(index as usize) = list[list.len() / 2] };
}

/// Writes how many characters it takes to list the divisors of each of 1 to `count`.
///
/// # Safety
/// `output` must have room for `count` values.
#[kernel]
pub unsafe fn listing_lengths(output: *mut u32, count: u32) {
    let index = thread::index_1d();
    if index >= count {
        return;
    }
    let words: Vec<String> = divisors(index + 1).map(|d| format!("{d}")).collect();
    // SAFETY: each thread has an element of its own.
    unsafe { *output.add(index as usize) = words.join(", ").len() as u32 };
}
