//! Numbered lists behind handles, for the tests of what the host does to a heap.

use crate::{Buf, View, kernel};
use core::alloc::Layout;
use warpheap::SliceHandle;

/// A thread's list.
pub type List = SliceHandle<u32>;

/// What place `index` of list `id` holds.
#[inline]
pub fn element(id: usize, index: usize) -> u32 {
    (id as u32)
        .wrapping_mul(0x9e37_79b1)
        .wrapping_add(index as u32)
}

kernel! {
    /// Does nothing.
    pub fn lists_idle(_t, _heap) {}
}

kernel! {
    /// Each thread keeps a list of `len` elements, or a null handle if there is no room.
    pub fn lists_keep(t, heap, lists: Buf<'a, List>, len: u32) {
        let list = heap.slice_with(len as usize, |index| element(t.index(), index));
        lists.set(t.index(), list.map_or(List::NULL, |list| list.into_handle()));
    }
}

kernel! {
    /// Counts the lists that can be reached and hold what they should.
    pub fn lists_verify(t, heap, lists: View<'a, List>, intact: Buf<'a, u32>) {
        // SAFETY: the lists are allocated, and nothing writes to them.
        if let Ok(list) = unsafe { lists[t.index()].get(heap) }
            && list.iter().enumerate().all(|(index, &value)| value == element(t.index(), index))
        {
            intact.add(0, 1);
        }
    }
}

kernel! {
    /// Frees the lists whose number is not a multiple of `spared`; all of them if that is 0.
    pub fn lists_free(t, heap, lists: View<'a, List>, spared: u32) {
        if spared == 0 || !t.id().is_multiple_of(spared) {
            // SAFETY: the list is allocated, and its handle is not used again.
            drop(unsafe { lists[t.index()].into_box(heap) });
        }
    }
}

kernel! {
    /// Moves each list into a new one of `len` elements. It wipes and frees the old one even if there
    /// is no room, so it can run again only if all that is undone.
    pub fn lists_lengthen(t, heap, old: View<'a, List>, new: Buf<'a, List>, len: u32) {
        // SAFETY: the list is allocated, and its handle is not used again.
        let Ok(mut short) = (unsafe { old[t.index()].into_box(heap) }) else { return };
        let value = |index| short.get(index).copied().unwrap_or(element(t.index(), index));
        let long = heap.slice_with(len as usize, value);
        short.iter_mut().for_each(|value| *value = 0);
        new.set(t.index(), long.map_or(List::NULL, |list| list.into_handle()));
    }
}

kernel! {
    /// Each thread holds two blocks of `scratch` bytes while it leaks two of `kept` bytes.
    pub fn lists_described(_t, heap, scratch: [u32; 2], kept: [u32; 2]) {
        let take = |bytes: u32| heap.slice_uninit::<u8>(bytes as usize);
        let _held = (take(scratch[0]), take(scratch[1]));
        core::mem::forget((take(kept[0]), take(kept[1])));
    }
}

kernel! {
    /// Frees a pointer into the middle of a block, and then the block.
    pub fn lists_free_inside(_t, heap) {
        if let Some(block) = heap.alloc(Layout::new::<[u8; 64]>()) {
            // SAFETY: no block starts at the first pointer, and the second is not used again.
            unsafe {
                heap.free(block.add(16));
                heap.free(block);
            }
        }
    }
}
