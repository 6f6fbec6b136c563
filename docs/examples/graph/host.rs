//! Streams edges into a graph, deletes some, searches it, and reads its lists back.

pub mod device_graph;
mod edge_list;

use anyhow::{Context, ensure};
use device_graph::Graph;
use std::{collections::VecDeque, fs::File, io::BufReader};
use warpheap_suite::{MIB, Machine, Result, demo::Options, kernels::examples::graph::*};

/// The launches over which the edges arrive.
pub const BATCHES: u32 = 16;
/// The mean degree of a generated graph.
pub const DEGREE: u32 = 16;

pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let edges = match &options.file {
        Some(path) => (File::open(path).map_err(Into::into))
            .and_then(|file| edge_list::read(BufReader::new(file)))
            .with_context(|| format!("cannot read {}", path.display()))?,
        None => {
            let count = options.edges.unwrap_or(machine.pick(200_000, 1_000_000));
            Vec::from_iter((0..count).map(|index| power_law_edge(index, count.div_ceil(DEGREE))))
        }
    };
    let vertices = edges.as_flattened().iter().max().map_or(1, |last| last + 1);
    // A list has at most twice the room that it needs, and holds its old block while it moves.
    let mut heap = machine.heap(16 * MIB + 20 * edges.len() as u64 + 32 * u64::from(vertices))?;
    let mut graph = Graph::new(machine, &mut heap, vertices)?;
    for batch in edges.chunks(edges.len().div_ceil(BATCHES as usize)) {
        graph.insert(machine.buffer(batch)?.view(), batch.len() as u32)?;
    }
    graph.delete_doomed()?;
    let (levels, lists) = (graph.search()?, graph.read()?);

    let expected = plain_lists(&edges, vertices);
    for (vertex, (list, expected)) in lists.iter().zip(&expected).enumerate() {
        let mut sorted = list.to_vec();
        sorted.sort_unstable();
        ensure!(sorted == *expected, "vertex {vertex} has a wrong list");
    }
    ensure!(levels == plain_search(&expected), "the search is wrong");
    println!(
        "{vertices} vertices and {} edges, of which {} were kept.\n\
         From the first vertex the search reached {}, the farthest in {} steps.\n\
         The lists and the search match plain CPU code.",
        edges.len(),
        lists.values.len(),
        levels.iter().filter(|&&level| level != 0).count(),
        levels.iter().max().map_or(0, |level| level - 1),
    );
    options.draw_map(graph.heap)?;
    graph.free()?;
    heap.audit_empty()
}

fn plain_lists(edges: &[Edge], vertices: u32) -> Vec<Vec<u32>> {
    let mut lists = vec![Vec::new(); vertices as usize];
    for &[from, to] in edges.iter().filter(|&&edge| !is_doomed(edge)) {
        lists[from as usize].push(to);
    }
    lists.iter_mut().for_each(|list| list.sort_unstable());
    lists
}

fn plain_search(lists: &[Vec<u32>]) -> Vec<u32> {
    let mut levels = vec![0; lists.len()];
    let mut queue = VecDeque::from([0]);
    levels[0] = 1;
    while let Some(vertex) = queue.pop_front() {
        for &next in &lists[vertex] {
            if levels[next as usize] == 0 {
                levels[next as usize] = levels[vertex] + 1;
                queue.push_back(next as usize);
            }
        }
    }
    levels
}
