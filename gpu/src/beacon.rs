//! Notes for the host in mapped host memory, which stays readable after a trap ends the context.

use crate::Heap;
use crate::atomic::AtomicU64;
use crate::platform::{Machine, Native, Word, Words};
use crate::raw::layout;

/// The beacon's word at which the log of the debug checks starts.
pub const LOG: usize = 2;
/// The beacon's word that is nonzero once an allocation has failed.
pub const FAILED: usize = 0;
/// The beacon's word with the size that the first failed allocation asked for.
pub const FAILED_SIZE: usize = 1;

/// The metadata word that is nonzero once the note is written. The host zeroes it to get another.
pub const TURN: Word = layout::SPARE;

/// Notes that an allocation of `size` bytes failed, unless an earlier failure is noted.
///
/// Threads that fail together all write: one that left it to another could trap first.
#[cold]
pub(crate) fn note_failure(heap: Heap<'_>, size: u64) {
    // SAFETY: the bits are those of a live heap.
    let machine = unsafe { Native::new(heap.to_bits()) };
    let beacon = machine.load(layout::BEACON) as *const [AtomicU64; LOG];
    // SAFETY: the host keeps the beacon, if there is one, for as long as the heap.
    if let Some(beacon) = unsafe { beacon.as_ref() }
        && machine.load(TURN) == 0
    {
        beacon[FAILED_SIZE].publish(size);
        beacon[FAILED].publish(1);
        machine.store(TURN, 1);
    }
}
