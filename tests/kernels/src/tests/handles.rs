//! Structures that outlive a launch.

use crate::{Buf, View, kernel};
use warpheap::{Handle, HandleError};

/// A link of a list in the heap.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    /// The rest of the list, or null.
    pub next: Handle<Node>,
    /// What this link holds.
    pub value: u64,
}

kernel! {
    /// Each thread puts `value` plus its number at the front of its list.
    pub fn list_push(t, heap, heads: Buf<'a, Handle<Node>>, value: u64) {
        let node = Node { next: heads.get(t.index()), value: value + u64::from(t.id()) };
        if let Some(node) = heap.boxed(node) {
            heads.set(t.index(), node.into_handle());
        }
    }
}

kernel! {
    /// Each thread adds up and frees the list of a thread at the other end of the grid.
    pub fn list_consume(t, heap, heads: View<'a, Handle<Node>>, sums: Buf<'a, u64>) {
        let list = heads.len() - 1 - t.index();
        let (mut next, mut sum) = (heads[list], 0);
        // SAFETY: each list is one thread's, and each of its handles is used once.
        while let Ok(node) = unsafe { next.into_box(heap) } {
            (next, sum) = (node.next, sum + node.value);
        }
        sums.set(list, sum);
    }
}

/// A number for what resolving a handle gave.
pub fn outcome(error: Option<HandleError>) -> u32 {
    error.map_or(0, |error| error as u32 + 1)
}

kernel! {
    /// Writes the [`outcome`] of each handle.
    pub fn handle_outcomes(t, heap, handles: View<'a, Handle<Node>>, outcomes: Buf<'a, u32>) {
        outcomes.set(t.index(), outcome(handles[t.index()].resolve(heap).err()));
    }
}
