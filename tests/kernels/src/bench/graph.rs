//! The graph example's growing lists on bare `alloc` and `free`, so that any allocator can run them.

use super::{
    Counters,
    allocator::{free, take},
    standard::copy_quads,
};
use crate::{Buf, View, kernel, random::hash};
use core::ptr::NonNull;

/// A vertex's list.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RawList {
    address: u64,
    len: u32,
    room: u32,
}

kernel! {
    /// A thread for each vertex: lengthens its list, at least doubling its room if it must move.
    pub fn raw_grow(t, heap, counters: Buf<'a, u64>, lists: Buf<'a, RawList>, pending: View<'a, u32>) {
        let more = pending[t.index()];
        if more == 0 {
            return;
        }
        let mut list = lists.get(t.index());
        if list.len + more > list.room {
            let room = (list.len + more).max(2 * list.room).next_multiple_of(4);
            let Some(new) = take(heap, counters, room * 4) else { return };
            if let Some(old) = NonNull::new(list.address as *mut u8) {
                // SAFETY: both blocks are this thread's, and hold the elements in whole units.
                unsafe {
                    copy_quads(old.cast(), new.cast(), list.len.div_ceil(4));
                    free(heap, old);
                }
            }
            (list.address, list.room) = (new.as_ptr() as u64, room);
        }
        list.len += more;
        lists.set(t.index(), list);
    }
}

kernel! {
    /// A thread for each edge: takes one of the new places in its list.
    pub fn raw_place(t, _heap, edges: View<'a, [u32; 2]>, lists: View<'a, RawList>, pending: Buf<'a, u32>) {
        let [from, to] = edges[t.index()];
        let list = lists[from as usize];
        if let Some(index) = list.len.checked_sub(pending.add(from as usize, u32::MAX)) {
            // SAFETY: the index is inside the list, and the countdown gave it to this thread alone.
            unsafe { (list.address as *mut u32).add(index as usize).write(to) };
        }
    }
}

/// What an edge adds to a graph's checksum.
pub fn checksum([from, to]: [u32; 2]) -> u64 {
    hash(from, to).into()
}

kernel! {
    /// A thread for each vertex: adds its edges' checksums to [`Counters::BYTES`].
    pub fn raw_checksum(t, _heap, counters: Buf<'a, u64>, lists: View<'a, RawList>) {
        let list = lists[t.index()];
        // SAFETY: every element of the list was placed.
        let to = |index| unsafe { (list.address as *const u32).add(index).read() };
        let sum = (0..list.len as usize).map(|index| checksum([t.id(), to(index)])).sum();
        counters.add(Counters::BYTES, sum);
    }
}

kernel! {
    /// A thread for each vertex: frees its list.
    pub fn raw_free(t, heap, lists: View<'a, RawList>) {
        if let Some(block) = NonNull::new(lists[t.index()].address as *mut u8) {
            // SAFETY: each list is freed once.
            unsafe { free(heap, block) }
        }
    }
}
