//! Evaluates evolved neural networks. Each has a shape of its own, so no fixed array fits them all.

use crate::{Buf, View, kernel};
use warpheap::{Heap, HeapBox, SliceHandle};

/// The sensor readings of each network.
pub const INPUTS: usize = 390;
/// How often signals cross every link; the networks may have cycles.
const STEPS: usize = 4;

/// A network's shape. Its last node is its output.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Network {
    /// How many nodes it has, besides the inputs.
    pub nodes: u32,
    /// Where its links start in the list of all links.
    pub first_link: u32,
    /// How many links it has.
    pub links: u32,
}

/// A weighted connection.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Link {
    /// An input, or from [`INPUTS`] on a node.
    pub from: u32,
    /// A node.
    pub to: u32,
    /// Its strength.
    pub weight: f32,
}

impl Network {
    /// The sizes of the arrays that [`evaluate`](Self::evaluate) needs.
    pub fn lengths(self) -> [usize; 4] {
        let (nodes, links) = (self.nodes as usize, self.links as usize);
        [INPUTS, nodes, nodes, links]
    }

    /// The output, given four zeroed arrays. They may be any slices.
    pub fn evaluate(self, links: &[Link], arrays: [&mut [f32]; 4]) -> f32 {
        let [inputs, values, sums, signals] = arrays;
        let links = &links[self.first_link as usize..][..self.links as usize];
        for (index, input) in inputs.iter_mut().enumerate() {
            *input = ((index as u32 + self.first_link) % 17) as f32 / 8.0 - 1.0;
        }
        for _ in 0..STEPS {
            for (signal, link) in signals.iter_mut().zip(links) {
                let from = link.from as usize;
                *signal = link.weight * inputs.get(from).unwrap_or_else(|| &values[from - INPUTS]);
            }
            for (signal, link) in signals.iter().zip(links) {
                sums[link.to as usize] += signal;
            }
            for (value, sum) in values.iter_mut().zip(&mut *sums) {
                (*value, *sum) = (*sum / (1.0 + sum.max(-*sum)), 0.0);
            }
        }
        values[values.len() - 1]
    }

    /// All four arrays or none: those already taken are freed when a later one fails.
    fn arrays(self, heap: Heap<'_>) -> Option<[HeapBox<'_, [f32]>; 4]> {
        let [a, b, c, d] = self.lengths();
        let zeros = |len| heap.slice(len, 0.0);
        Some([zeros(a)?, zeros(b)?, zeros(c)?, zeros(d)?])
    }
}

kernel! {
    /// Each thread evaluates one network. If `forget` is set, it leaks one of its arrays.
    pub fn neat_evaluate(t, heap, networks: View<'a, Network>, links: View<'a, Link>, outputs: Buf<'a, f32>, forget: u32) {
        let network = networks[t.index()];
        let Some([mut a, mut b, mut c, mut d]) = network.arrays(heap) else { return };
        outputs.set(t.index(), network.evaluate(&links, [&mut a, &mut b, &mut c, &mut d]));
        if forget != 0 {
            core::mem::forget(b);
        }
    }
}

kernel! {
    /// Each thread takes its arrays and keeps them past the launch.
    pub fn neat_hold(t, heap, networks: View<'a, Network>, held: Buf<'a, [SliceHandle<f32>; 4]>) {
        if let Some(arrays) = networks[t.index()].arrays(heap) {
            held.set(t.index(), arrays.map(|array| array.into_handle()));
        }
    }
}

kernel! {
    /// Frees what [`neat_hold`] kept.
    pub fn neat_release(t, heap, held: View<'a, [SliceHandle<f32>; 4]>) {
        for handle in &held[t.index()] {
            // SAFETY: each handle is used once.
            drop(unsafe { handle.into_box(heap) });
        }
    }
}
