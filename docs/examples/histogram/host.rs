//! Runs the pair histogram, then holds every thread's scratch at once in 8 MiB.

use anyhow::ensure;
use warpheap_suite::{
    MIB, Machine, Result,
    demo::{Options, uniform},
    kernels::examples::histogram::*,
};

const MOLECULES: u32 = 6000;
const BOX_SIDE: f64 = 10_000.0;
/// Also the default size of CUDA's own heap.
const HEAP_BYTES: u64 = 8 * MIB;

pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let heap = machine.heap(HEAP_BYTES)?;
    let molecules = Vec::from_iter((0..MOLECULES).map(molecule));
    let (input, mut sums) = (machine.buffer(&molecules)?, machine.zeroed(BINS * ORDERS)?);
    machine.launch(&heap, MOLECULES, pair_histogram(input.view(), sums.buf()))?;

    let expected = plain_histogram(&molecules);
    for (index, (sum, expected)) in sums.read()?.into_iter().zip(&expected).enumerate() {
        let sum = sum as i64 as f64 / ONE;
        ensure!(
            (sum - expected).abs() < 1e-4,
            "sum {index} is {sum}, not {expected}"
        );
    }
    let pairs: f64 = expected.iter().step_by(ORDERS).sum();
    println!("{MOLECULES} molecules, {pairs} close pairs: the histogram matches a plain CPU loop.");

    println!("\nHolding all {MOLECULES} arrays of {ORDERS} f64 at once in 8 MiB:");
    if machine.is_gpu() {
        let mut held = machine.zeroed(MOLECULES as usize)?;
        machine.launch(&heap, MOLECULES, hold_malloc(held.buf()))?;
        show(
            "CUDA's malloc",
            held.read()?.iter().filter(|&&block| block != 0).count(),
        );
        machine.launch(&heap, MOLECULES, release_malloc(held.view()))?;
    }
    let mut held = machine.zeroed(MOLECULES as usize)?;
    machine.launch(&heap, MOLECULES, hold_scratch(held.buf()))?;
    let report = heap.report()?;
    show("warpheap", report.live_blocks as usize);
    println!("\n{report}");
    options.draw_map(&heap)?;
    machine.launch(&heap, MOLECULES, release_scratch(held.view()))?;
    heap.audit_empty()
}

fn show(allocator: &str, held: usize) {
    let percent = (held * ORDERS * size_of::<f64>()) as u64 * 100 / HEAP_BYTES;
    let refused = MOLECULES as usize - held;
    println!("  {allocator:13} {held:4} held, {refused:4} refused, {percent}% of the heap used");
}

fn molecule(index: u32) -> Molecule {
    let direction = [0, 1, 2].map(|axis| uniform(index, axis) - 0.5);
    let length = direction.iter().map(|x| x * x).sum::<f64>().sqrt();
    let [x, y, z] = [3, 4, 5].map(|axis| (uniform(index, axis) * BOX_SIDE) as u16);
    Molecule {
        dipole: direction.map(|x| x / length),
        position: [x, y, z, 0],
    }
}

fn plain_histogram(molecules: &[Molecule]) -> Vec<f64> {
    let (mut sums, mut p) = (vec![0.0; BINS * ORDERS], [0.0; ORDERS]);
    for (index, mine) in molecules.iter().enumerate() {
        for (bin, cosine) in molecules[..index]
            .iter()
            .filter_map(|other| mine.pair(other))
        {
            legendre(cosine, &mut p);
            for (sum, value) in sums[bin * ORDERS..].iter_mut().zip(p) {
                *sum += value;
            }
        }
    }
    sums
}
