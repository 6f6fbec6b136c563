//! Describes shapes as plain data, and checks the areas that the device's objects give.

use anyhow::ensure;
use warpheap_suite::{
    MIB, Machine, Result,
    demo::{Options, uniform},
    kernels::{examples::shapes::*, random::hash},
};

const THREADS: u32 = 10_000;

pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let describe = |index| Description {
        kind: hash(index, 0) % 3,
        radius: 1.0 + uniform(index, 1) as f32,
        sides: [2, 3].map(|side| uniform(index, side) as f32),
    };
    let descriptions = Vec::from_iter((0..THREADS * SHAPES_PER_THREAD as u32).map(describe));
    let heap = machine.heap(8 * MIB)?;
    let (input, mut areas) = (
        machine.buffer(&descriptions)?,
        machine.zeroed(THREADS as usize)?,
    );
    machine.launch(&heap, THREADS, shapes(input.view(), areas.buf()))?;

    for (scene, area) in descriptions.chunks(SHAPES_PER_THREAD).zip(areas.read()?) {
        let expected: f32 = scene.iter().map(plain_area).sum();
        ensure!(
            (area - expected).abs() < 1e-3,
            "an area is {area}, not {expected}"
        );
    }
    println!(
        "{} trait objects gave the areas of a plain CPU loop.",
        descriptions.len()
    );
    options.draw_map(&heap)?;
    heap.audit_empty()
}

fn plain_area(shape: &Description) -> f32 {
    let circle = std::f32::consts::PI * shape.radius.powi(2);
    let rectangle = shape.sides[0] * shape.sides[1];
    [circle, rectangle, circle - rectangle][shape.kind as usize]
}
