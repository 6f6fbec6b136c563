//! The host's side of a graph that lives in a heap.

use warpheap_host::{ReadHandles, Slices};
use warpheap_suite::{
    AnyHeap, Buffer, Machine, Result,
    kernels::{View, examples::graph::*},
    on_heap,
};

pub struct Graph<'a> {
    machine: &'a Machine,
    pub heap: &'a mut AnyHeap,
    vertices: u32,
    lists: Buffer<List>,
    pending: Buffer<u32>,
}

impl<'a> Graph<'a> {
    pub fn new(machine: &'a Machine, heap: &'a mut AnyHeap, vertices: u32) -> Result<Self> {
        Ok(Self {
            machine,
            heap,
            vertices,
            lists: machine.zeroed(vertices as usize)?,
            pending: machine.zeroed(vertices as usize)?,
        })
    }

    /// Adds a batch of `count` edges.
    pub fn insert(&mut self, edges: View<'_, Edge>, count: u32) -> Result<()> {
        let Self {
            machine,
            heap,
            vertices,
            lists,
            pending,
        } = self;
        machine.launch(heap, count, graph_count(edges, pending.buf()))?;
        machine.launch(heap, *vertices, graph_grow(lists.buf(), pending.view()))?;
        machine.launch(heap, count, graph_place(edges, lists.view(), pending.buf()))
    }

    pub fn delete_doomed(&mut self) -> Result<()> {
        self.machine
            .launch(self.heap, self.vertices, graph_delete(self.lists.buf()))
    }

    /// Searches breadth first from vertex 0, and returns each vertex's level.
    pub fn search(&self) -> Result<Vec<u32>> {
        let (machine, lists) = (self.machine, self.lists.view());
        let mut levels = machine.zeroed(self.vertices as usize)?;
        let mut queue = machine.zeroed(self.vertices as usize)?;
        let mut queued = machine.zeroed(1)?;
        machine.launch(self.heap, 1, graph_start(levels.buf(), queued.buf()))?;
        let mut frontier = 0..1;
        while !frontier.is_empty() {
            let call = graph_visit(
                lists,
                levels.buf(),
                queue.buf(),
                queued.buf(),
                frontier.start,
            );
            machine.launch(self.heap, frontier.end - frontier.start, call)?;
            frontier = frontier.end..queued.read()?[0];
        }
        levels.read()
    }

    /// Copies out every list, after [`Self::delete_doomed`] has left none null.
    pub fn read(&mut self) -> Result<Slices<u32>> {
        let handles = self.lists.read()?;
        Ok(on_heap!(&mut *self.heap, heap => heap.slices(&handles))?)
    }

    pub fn free(self) -> Result<()> {
        self.machine
            .launch(self.heap, self.vertices, graph_free(self.lists.view()))
    }
}
