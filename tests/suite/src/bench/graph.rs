//! The graph example, and reading results back. Each of these is several launches or a transfer,
//! so it is timed on the host. In a graph's cell, `n` is the number of edges.

use super::{
    blocks::BLOCKS,
    cell::{Run, Workload},
    method::{Round, timed},
    row::Row,
};
use crate::{
    Buffer, Result,
    demo::graph::{BATCHES, DEGREE, device_graph::Graph},
    kernels::{
        bench::{Counters, graph as raw, lasting},
        examples::graph::{Edge, graph_count, is_doomed, power_law_edge},
    },
    on_heap,
};
use anyhow::ensure;
use warpheap_host::{HostHeap, ReadHandles};

const GRAPH: Workload = Workload {
    name: "graph",
    rows: &[
        "graph.insert",
        "graph.delete",
        "graph.search",
        "graph.read",
        "graph.free",
    ],
    threads: &[1_000_000, 100_000_000],
    sizes: &[],
    heap_mib: 4096,
    measure: example,
    ..BLOCKS
};

/// Only inserting and freeing, with the bare calls, so that it also runs on CUDA's malloc.
pub(super) const RAW: Workload = Workload {
    name: "graph-raw",
    rows: &["graph-raw.insert", "graph-raw.free"],
    measure: bare,
    ..GRAPH
};

pub(super) const WORKLOADS: &[Workload] = &[
    GRAPH,
    RAW,
    Workload {
        name: "read",
        rows: &["read.one", "read.all", "read.again", "read.bytes"],
        sizes: &[16, 256],
        heap_mib: 1024,
        measure: read_back,
        ..BLOCKS
    },
];

/// A generated graph, in batches that are already on the device.
struct Input {
    vertices: u32,
    batches: Vec<(Buffer<Edge>, u32)>,
    /// Of the edges that `new` was asked to count.
    checksum: u64,
}

impl Input {
    fn new(run: &Run<'_>, counted: impl Fn(&Edge) -> bool) -> Result<Self> {
        let (edges, vertices) = (run.cell.threads, run.cell.threads.div_ceil(DEGREE));
        let (mut batches, mut checksum, step) = (Vec::new(), 0, edges.div_ceil(BATCHES));
        for first in (0..edges).step_by(step as usize) {
            let indices = first..edges.min(first + step);
            let batch = Vec::from_iter(indices.map(|index| power_law_edge(index, vertices)));
            checksum += batch
                .iter()
                .copied()
                .filter(&counted)
                .map(raw::checksum)
                .sum::<u64>();
            batches.push((run.machine.buffer(&batch)?, batch.len() as u32));
        }
        Ok(Self {
            vertices,
            batches,
            checksum,
        })
    }
}

fn example(run: &Run<'_>) -> Result<Vec<Row>> {
    let input = Input::new(run, |&edge| !is_doomed(edge))?;
    // Reading needs a heap to itself.
    let mut heap = run.machine.heap(run.cell.heap_bytes())?;
    let rows = run.measure(|Round { check, .. }| {
        let mut graph = Graph::new(run.machine, &mut heap, input.vertices)?;
        let mut batches = input.batches.iter();
        let ((), insert) =
            timed(|| batches.try_for_each(|(edges, n)| graph.insert(edges.view(), *n)))?;
        let ((), delete) = timed(|| graph.delete_doomed())?;
        let (_, search) = timed(|| graph.search())?;
        let (lists, read) = timed(|| graph.read())?;
        if check {
            let edges = (0..)
                .zip(lists.iter())
                .flat_map(|(from, list)| list.iter().map(move |&to| [from, to]));
            ensure!(
                edges.map(raw::checksum).sum::<u64>() == input.checksum,
                "the lists are wrong"
            );
        }
        Ok([insert, delete, search, read, timed(|| graph.free())?.1])
    })?;
    heap.audit_empty()?;
    Ok(rows)
}

fn bare(run: &Run<'_>) -> Result<Vec<Row>> {
    let Input {
        vertices,
        batches,
        checksum,
    } = Input::new(run, |_| true)?;
    let (machine, heap) = (run.machine, &run.heap);
    let mut pending = machine.zeroed(vertices as usize)?;
    run.measure(|Round { counters, .. }| {
        let mut lists = machine.zeroed(vertices as usize)?;
        let ((), insert) = timed(|| {
            batches.iter().try_for_each(|(edges, count)| {
                machine.launch(heap, *count, graph_count(edges.view(), pending.buf()))?;
                machine.launch(
                    heap,
                    vertices,
                    raw::raw_grow(counters, lists.buf(), pending.view()),
                )?;
                machine.launch(
                    heap,
                    *count,
                    raw::raw_place(edges.view(), lists.view(), pending.buf()),
                )
            })
        })?;
        let mut sums = machine.zeroed(Counters::LEN)?;
        machine.launch(heap, vertices, raw::raw_checksum(sums.buf(), lists.view()))?;
        ensure!(
            sums.read()?[Counters::BYTES] == checksum,
            "the lists are wrong"
        );
        Ok([
            insert,
            timed(|| machine.launch(heap, vertices, raw::raw_free(lists.view())))?.1,
        ])
    })
}

/// Reads one thread's slice, and then every thread's in one transfer: into new memory, and again
/// into the same. The last row is one plain copy of as many bytes into new memory.
fn read_back(run: &Run<'_>) -> Result<Vec<Row>> {
    let (machine, threads, size) = (run.machine, run.cell.threads, run.whole_units()?);
    let mut heap = machine.heap(run.cell.heap_bytes())?;
    let (mut handles, mut counters) = (
        machine.zeroed(threads as usize)?,
        machine.zeroed(Counters::LEN)?,
    );
    machine.launch(
        &heap,
        threads,
        lasting::handle_make(counters.buf(), handles.buf(), size),
    )?;
    let handles = handles.read()?;
    run.measure(|_| {
        let (first, one) = timed(|| Ok(on_heap!(&mut heap, heap => heap.slice(handles[0]))?))?;
        let (mut slices, all) = timed(|| Ok(on_heap!(&mut heap, heap => heap.slices(&handles))?))?;
        let ((), again) =
            timed(|| Ok(on_heap!(&mut heap, heap => heap.slices_into(&handles, &mut slices))?))?;
        let (_, bytes) = timed(|| {
            let mut bytes = vec![0; size_of_val(&*slices.values)];
            on_heap!(&mut heap, heap => heap.read(0, &mut bytes))?;
            Ok(bytes)
        })?;
        let numbered = slices.iter().map(|slice| slice[0]).eq(0..threads);
        ensure!(first[0] == 0 && numbered, "the slices are wrong");
        Ok([one, all, again, bytes])
    })
}
