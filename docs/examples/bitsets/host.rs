//! Checks each block's table against one counted on whole numbers.

use anyhow::ensure;
use warpheap_suite::{
    Grid, MIB, Machine, Result,
    demo::Options,
    kernels::{examples::bitsets::*, random::hash},
};

pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let blocks = machine.pick(8, 512);
    let random = |len, seed| Vec::from_iter((0..len as u32).map(|i| hash(i, seed) as u8));
    let (sets, mask) = (random(blocks * SETS * SET_BYTES, 0), random(SET_BYTES, 1));
    let heap = machine.heap(8 * MIB)?;
    let (input, mask_input) = (machine.buffer(&sets)?, machine.buffer(&mask)?);
    let mut tables = machine.zeroed(blocks * ENTRIES)?;
    let grid = Grid::cooperative(blocks as u32, SETS as u32);
    machine.launch(
        &heap,
        grid,
        bitsets(input.view(), mask_input.view(), tables.buf()),
    )?;

    for (sets, table) in sets
        .chunks(SETS * SET_BYTES)
        .zip(tables.read()?.chunks(ENTRIES))
    {
        ensure!(
            table == plain_table(sets, &mask),
            "a table is wrong: {table:?}"
        );
    }
    println!(
        "{blocks} blocks each staged {SETS} bit vectors; their tables match a plain CPU loop."
    );
    options.draw_map(&heap)?;
    heap.audit_empty()
}

fn plain_table(sets: &[u8], mask: &[u8]) -> [u64; ENTRIES] {
    let number = |set: &[u8]| {
        set.iter()
            .fold(0, |bits, &byte| bits << 8 | u128::from(byte))
    };
    let (sets, mask) = (
        Vec::from_iter(sets.chunks(SET_BYTES).map(number)),
        number(mask),
    );
    let mut table = [0; ENTRIES];
    for a in &sets {
        for b in &sets {
            table[(a & b & mask).count_ones() as usize] += 1;
        }
    }
    table
}
