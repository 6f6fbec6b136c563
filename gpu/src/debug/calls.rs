//! The heap's calls, with the checks.

use super::guarded::State;
use super::incident::{Incident, Kind};
use super::quarantine::{self, Leaving};
use super::site::Site;
use super::{Guarded, PADDING};
use crate::Heap;
use core::alloc::Layout;
use core::panic::Location;
use core::ptr::NonNull;

/// [`Heap::alloc`], called at `location`.
#[inline(never)]
pub fn alloc(heap: Heap<'_>, layout: Layout, location: &Location<'_>) -> Option<NonNull<u8>> {
    let (call, size) = (Site::here(heap, location), layout.size() as u64);
    let Some(start) = core_alloc(heap, size + PADDING, layout.align() as u64) else {
        let failure = Incident::new(Kind::Failed, 0);
        Incident {
            size,
            call,
            ..failure
        }
        .report(heap);
        return None;
    };
    let bytes = heap.core().block_size(start.as_ptr() as u64)?;
    // SAFETY: the block is new, and has the padding.
    unsafe { Guarded::arm(heap, start, bytes, size, call) };
    Some(start)
}

/// [`Heap::free`], called at `location`.
///
/// # Safety
/// As for [`Heap::free`].
#[inline(never)]
pub unsafe fn free(heap: Heap<'_>, start: NonNull<u8>, location: &Location<'_>) {
    let inspect = |block: &Guarded<'_>| {
        // SAFETY: it is given only blocks that this thread alone is about to free.
        if let Some(incident) = unsafe { block.damage() } {
            report(heap, incident, location);
        }
    };
    let owned = |block: &Guarded<'_>| block.state == State::Damaged || block.retire();
    let Some(block) = Guarded::at(heap, start).filter(owned) else {
        refuse(heap, start, location);
        return;
    };
    inspect(&block);
    if block.state == State::Damaged {
        return core_free(heap, start);
    }
    // SAFETY: this thread retired the block.
    match unsafe { quarantine::exchange(heap, &block) } {
        Leaving::Same if block.release() => core_free(heap, start),
        Leaving::Oldest(oldest) => {
            let Some(oldest) = Guarded::at(heap, oldest) else {
                return;
            };
            // A live one is not the block that went in: the host has written over the ring.
            if oldest.state == State::Damaged || oldest.release() {
                inspect(&oldest);
                core_free(heap, oldest.start);
            }
        }
        _ => {}
    }
}

/// Counts and logs a bad free, and gives the `None` that [`Heap::realloc`] then returns.
#[cold]
#[inline(never)]
pub fn refuse(heap: Heap<'_>, start: NonNull<u8>, location: &Location<'_>) -> Option<NonNull<u8>> {
    heap.core().record_bad_frees(start.as_ptr() as u64, 1);
    let incident = match Guarded::at(heap, start) {
        Some(block) => block.incident(Kind::BadFree),
        None => Incident::new(Kind::BadFree, offset_in(heap, start)),
    };
    report(heap, incident, location);
    None
}

#[cold]
fn report(heap: Heap<'_>, incident: Incident, location: &Location<'_>) {
    let call = Site::here(heap, location);
    Incident { call, ..incident }.report(heap);
}

/// [`Heap::usable_size`]: exactly what was asked for, since the canary comes next.
#[inline]
pub fn usable_size(heap: Heap<'_>, start: NonNull<u8>) -> Option<usize> {
    let block = Guarded::at(heap, start)?;
    (block.state != State::Freed).then_some(block.size as usize)
}

#[inline(never)]
pub(super) fn core_alloc(heap: Heap<'_>, size: u64, align: u64) -> Option<NonNull<u8>> {
    heap.core_alloc(size, align)
}

#[inline(never)]
fn core_free(heap: Heap<'_>, start: NonNull<u8>) {
    heap.core().free(start.as_ptr() as u64);
}

/// A pointer's distance from the base, wrapping.
#[inline]
pub(super) fn offset_in(heap: Heap<'_>, pointer: NonNull<u8>) -> u64 {
    pointer
        .addr()
        .get()
        .wrapping_sub(heap.core().0.base().addr()) as u64
}
