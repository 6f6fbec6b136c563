//! The examples, whose files are under `docs/examples/`.

#[path = "../../../docs/examples/bitsets/host.rs"]
mod bitsets;
#[path = "../../../docs/examples/graph/host.rs"]
pub(crate) mod graph;
#[path = "../../../docs/examples/histogram/host.rs"]
mod histogram;
#[path = "../../../docs/examples/matrices/host.rs"]
mod matrices;
#[path = "../../../docs/examples/neat/host.rs"]
mod neat;
#[path = "../../../docs/examples/shapes/host.rs"]
mod shapes;

use crate::{AnyHeap, Machine, Place, Result, kernels::random::hash, runner::Test};
use anyhow::Context;
use std::path::PathBuf;

/// An example's host program. It checks its own result.
type Example = fn(&Machine, &Options) -> Result<()>;

/// Every example. Each is also a test.
const EXAMPLES: &[(&str, Example)] = &[
    ("histogram", histogram::run),
    ("neat", neat::run),
    ("matrices", matrices::run),
    ("shapes", shapes::run),
    ("bitsets", bitsets::run),
    ("graph", graph::run),
];

/// What an example is told.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct Options {
    /// The example: histogram, neat, matrices, shapes, bitsets or graph
    #[arg(default_value = "histogram")]
    pub name: String,
    /// Run on the CPU even if there is a GPU
    #[arg(long)]
    pub cpu: bool,
    /// Draw the heap's pages in this SVG file
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// For `graph`: an edge list in SNAP's text form
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// For `graph`: generate this many edges
    #[arg(long, conflicts_with = "file", value_parser = clap::value_parser!(u32).range(1..1 << 31))]
    pub edges: Option<u32>,
}

impl Options {
    /// Writes the picture that `--map` asks for.
    pub fn draw_map(&self, heap: &AnyHeap) -> Result<()> {
        let Some(file) = &self.map else { return Ok(()) };
        let svg = crate::on_heap!(heap, heap => warpheap_host::HostHeap::map(heap))?.to_svg();
        std::fs::write(file, svg)
            .with_context(|| format!("cannot write the map to {}", file.display()))
    }
}

/// A repeatable random number from 0 to 1.
pub fn uniform(index: u32, draw: u32) -> f64 {
    f64::from(hash(index, draw)) / f64::from(u32::MAX)
}

/// Runs one example, on the GPU if there is one.
pub fn run(options: &Options) -> Result<()> {
    let found = EXAMPLES.iter().find(|(name, _)| *name == options.name);
    let (_, example) = found.with_context(|| {
        let names: Vec<_> = EXAMPLES.iter().map(|(name, _)| *name).collect();
        format!(
            "there is no example `{}`: choose from {}",
            options.name,
            names.join(", ")
        )
    })?;
    anyhow::ensure!(
        options.name == "graph" || (options.file.is_none() && options.edges.is_none()),
        "--file and --edges are for `graph`: run `demo graph`"
    );
    let place = match Place::why_no_gpu()? {
        _ if options.cpu => Place::Cpu,
        None => Place::Gpu,
        Some(reason) => {
            println!("No GPU ({reason}), so the same kernel runs on a CpuHeap.");
            Place::Cpu
        }
    };
    example(&Machine::new(place)?, options)
}

pub(crate) fn tests() -> impl Iterator<Item = Test> {
    EXAMPLES.iter().map(|&(name, example)| {
        Test::new("examples", name, move |machine| {
            example(machine, &Options::default())
        })
    })
}
