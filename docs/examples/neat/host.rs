//! Runs out of memory and lives to tell, evaluates the networks, and then finds a leak.

use anyhow::{bail, ensure};
use warpheap_host::HostHeap;
use warpheap_suite::{
    MIB, Machine, Result,
    demo::{Options, uniform},
    kernels::{examples::neat::*, random::hash},
    on_heap,
};

const NETWORKS: u32 = 8192;

pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let (shapes, all_links) = evolve();
    let (networks, links) = (machine.buffer(&shapes)?, machine.buffer(&all_links)?);
    let mut heap = machine.heap(8 * MIB)?;

    let mut held = machine.zeroed(shapes.len())?;
    let Err(error) = machine.launch(&heap, NETWORKS, neat_hold(networks.view(), held.buf())) else {
        bail!("all the arrays cannot fit in 8 MiB, yet the launch reported nothing");
    };
    let refused = held
        .read()?
        .iter()
        .filter(|arrays| arrays[0].is_null())
        .count();
    println!("Holding all {NETWORKS} networks in 8 MiB, {refused} threads got None:\n{error:#}\n");
    ensure!(
        refused as u64 == heap.report()?.failed,
        "the report disagrees"
    );
    machine.launch(&heap, NETWORKS, neat_release(held.view()))?;
    heap.audit_empty()?;

    on_heap!(&mut heap, heap => heap.grow(32 * MIB))?;
    let mut outputs = machine.zeroed(shapes.len())?;
    let call = neat_evaluate(networks.view(), links.view(), outputs.buf(), 0);
    machine.launch(&heap, NETWORKS, call)?;
    for (network, output) in shapes.iter().zip(outputs.read()?) {
        let mut arrays = network.lengths().map(|len| vec![0.0; len]);
        let expected = network.evaluate(&all_links, arrays.each_mut().map(Vec::as_mut_slice));
        ensure!(
            (output - expected).abs() < 1e-4,
            "an output is {output}, not {expected}"
        );
    }
    heap.audit_empty()?;
    println!("In the same heap, grown to 32 MiB, every output matches a plain CPU loop.\n");

    let call = neat_evaluate(networks.view(), links.view(), outputs.buf(), 1);
    machine.launch(&heap, NETWORKS, call)?;
    let report = heap.report()?;
    println!("With one array forgotten in each thread, the report shows the leak:\n{report}");
    ensure!(
        report.live_blocks == u64::from(NETWORKS),
        "the leak is miscounted"
    );
    options.draw_map(&heap)?;
    heap.audit()
}

fn evolve() -> (Vec<Network>, Vec<Link>) {
    let (mut networks, mut all_links) = (Vec::new(), Vec::new());
    for index in 0..NETWORKS {
        let nodes = 1 + hash(index, 0) % 40;
        let (first_link, links) = (all_links.len() as u32, nodes * (2 + hash(index, 1) % 4));
        all_links.extend((first_link..first_link + links).map(|link| Link {
            from: match hash(link, 2) % 2 {
                0 => hash(link, 3) % INPUTS as u32,
                _ => INPUTS as u32 + hash(link, 3) % nodes,
            },
            to: link % nodes,
            weight: uniform(link, 4) as f32 * 2.0 - 1.0,
        }));
        networks.push(Network {
            nodes,
            first_link,
            links,
        });
    }
    (networks, all_links)
}
