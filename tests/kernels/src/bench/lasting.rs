//! Allocations that outlast their launch: handles beside raw pointers, and the launch arena.

use super::{
    Counters,
    allocator::{free, take},
    standard::{Quad, keep, kept},
    wrappers::fill_quads,
};
use crate::{Buf, GridArena, View, kernel, random::Sizes};
use core::ptr::NonNull;
use warpheap::{Bump, SliceHandle};

kernel! {
    /// Each thread fills a new block with its number, and keeps the address.
    pub fn pointer_make(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, size: u32) {
        let (block, id) = (take(heap, counters, size), t.id());
        if let Some(block) = block {
            // SAFETY: the block is new, and the host asks for a multiple of 16 bytes.
            unsafe { fill_quads(block.cast(), size as usize / 16, |_| Quad(id, id, id, id)) };
        }
        keep(slots, t.id(), block);
    }
}

kernel! {
    /// Each thread checks the first word of [`pointer_make`], and frees.
    pub fn pointer_take(t, heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>) {
        let Some(block) = kept(slots, t.id()) else { return };
        // SAFETY: the block is this thread's, and freed once.
        unsafe {
            if block.cast::<u32>().read() != t.id() {
                counters.add(Counters::CORRUPT, 1);
            }
            free(heap, block);
        }
    }
}

kernel! {
    /// [`pointer_make`] with a handle.
    pub fn handle_make(t, heap, counters: Buf<'a, u64>, handles: Buf<'a, SliceHandle<u32>>, size: u32) {
        let handle = heap.slice(size as usize / 4, t.id()).map(|words| words.into_handle());
        if handle.is_none() {
            counters.add(Counters::FAILED, 1);
        }
        // SAFETY: the entry is this thread's. A plain store, as `keep` makes.
        unsafe { handles.at(t.index()).write(handle.unwrap_or_default()) };
    }
}

kernel! {
    /// [`pointer_take`] with a handle.
    pub fn handle_take(t, heap, counters: Buf<'a, u64>, handles: View<'a, SliceHandle<u32>>) {
        // SAFETY: each handle is used once.
        let Ok(words) = (unsafe { handles[t.index()].into_box(heap) }) else { return };
        if words.first() != Some(&t.id()) {
            counters.add(Counters::CORRUPT, 1);
        }
    }
}

kernel! {
    /// Each thread stores a pointer and allocates nothing: the floor for [`arena_take`].
    pub fn store_only(t, _heap, slots: Buf<'a, u64>) {
        keep(slots, t.id(), NonNull::new(slots.at(t.index()).cast()));
    }
}

kernel! {
    /// Each thread takes a size from the launch arena, and keeps the address.
    pub fn arena_take(t, _heap, counters: Buf<'a, u64>, slots: Buf<'a, u64>, arena: GridArena<'a>, sizes: Sizes) {
        let bytes = arena.0.slice_uninit::<u8>(sizes.draw(t.id(), 0) as usize);
        if bytes.is_none() {
            counters.add(Counters::FAILED, 1);
        }
        keep(slots, t.id(), bytes.map(|bytes| NonNull::from(bytes).cast()));
    }
}
