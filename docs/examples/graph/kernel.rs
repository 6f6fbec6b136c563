//! A graph whose vertices each own a growing list of the vertices that they point to.
//!
//! A batch of edges goes in without locks, in three launches: count each vertex's new edges, grow
//! each list once, and let each edge write itself into the new room.

use crate::{Buf, View, kernel, random::hash};
use warpheap::{Heap, HeapVec, SliceHandle};

/// From one vertex to another.
pub type Edge = [u32; 2];
/// A vertex's list between launches; null until its first edge.
pub type List = SliceHandle<u32>;

/// An edge of a random graph whose degrees follow a power law.
pub fn power_law_edge(index: u32, vertices: u32) -> Edge {
    let vertex = |end| {
        let uniform = u64::from(hash(index, end));
        ((((uniform * uniform) >> 32) * u64::from(vertices)) >> 32) as u32
    };
    [vertex(0), vertex(1)]
}

/// Whether [`graph_delete`] deletes the edge: about one in eight.
pub fn is_doomed([from, to]: Edge) -> bool {
    hash(from, to) & 7 == 0
}

/// Lends a vertex's list to `change`.
///
/// # Safety
/// No other thread uses that list in this launch.
unsafe fn edit(
    heap: Heap<'_>,
    lists: Buf<'_, List>,
    vertex: usize,
    change: impl FnOnce(&mut HeapVec<'_, u32>),
) {
    // SAFETY: the table owns the list, and its handle is replaced below.
    let mut list = unsafe { lists.get(vertex).into_vec(heap) }.unwrap_or(heap.vec());
    change(&mut list);
    lists.set(vertex, list.into_handle());
}

kernel! {
    /// A thread for each edge: counts the edges that each vertex is about to get.
    pub fn graph_count(t, _heap, edges: View<'a, Edge>, pending: Buf<'a, u32>) {
        pending.add(edges[t.index()][0] as usize, 1);
    }
}

kernel! {
    /// A thread for each vertex: lengthens its list.
    pub fn graph_grow(t, heap, lists: Buf<'a, List>, pending: View<'a, u32>) {
        let more = pending[t.index()] as usize;
        if more != 0 {
            // SAFETY: each thread has one vertex. A failure ends the launch with an error.
            unsafe { edit(heap, lists, t.index(), |list| _ = list.resize(list.len() + more, 0)) };
        }
    }
}

kernel! {
    /// A thread for each edge: takes one of the new places in its list.
    pub fn graph_place(t, heap, edges: View<'a, Edge>, lists: View<'a, List>, pending: Buf<'a, u32>) {
        let [from, to] = edges[t.index()];
        let from_end = pending.add(from as usize, u32::MAX) as usize;
        if let Ok(list) = lists[from as usize].resolve(heap)
            && let Some(index) = list.len().checked_sub(from_end)
        {
            // SAFETY: the index is inside the list, and the countdown gave it to this thread alone.
            unsafe { list.cast::<u32>().add(index).write(to) };
        }
    }
}

kernel! {
    /// A thread for each vertex: deletes its doomed edges.
    pub fn graph_delete(t, heap, lists: Buf<'a, List>) {
        // SAFETY: each thread has one vertex.
        unsafe { edit(heap, lists, t.index(), |list| list.retain(|&to| !is_doomed([t.id(), to]))) };
    }
}

kernel! {
    /// A thread for each vertex in the queue from `first` on: queues its unseen neighbours. A
    /// vertex's level is its distance from the start plus one, and 0 until it is seen.
    pub fn graph_visit(t, heap, lists: View<'a, List>, levels: Buf<'a, u32>, queue: Buf<'a, u32>, queued: Buf<'a, u32>, first: u32) {
        let vertex = queue.get(first as usize + t.index()) as usize;
        let level = levels.get(vertex) + 1;
        // SAFETY: no list changes during a search.
        for &next in unsafe { lists[vertex].get(heap) }.unwrap_or_default() {
            if levels.get(next as usize) == 0 && levels.compare_swap(next as usize, 0, level) == 0 {
                queue.set(queued.add(0, 1) as usize, next);
            }
        }
    }
}

kernel! {
    /// One thread: starts a search at vertex 0.
    pub fn graph_start(_t, _heap, levels: Buf<'a, u32>, queued: Buf<'a, u32>) {
        levels.set(0, 1);
        queued.set(0, 1);
    }
}

kernel! {
    /// A thread for each vertex: frees its list.
    pub fn graph_free(t, heap, lists: View<'a, List>) {
        // SAFETY: each handle is used once.
        drop(unsafe { lists[t.index()].into_box(heap) });
    }
}
