//! The examples, whose files are under `docs/examples/`.

use crate::{Machine, Place, Result, runner::Test};
use anyhow::Context;
use std::path::PathBuf;

/// An example's host program. It checks its own result.
type Example = fn(&Machine, &Options) -> Result<()>;

/// Every example. Each is also a test.
const EXAMPLES: &[(&str, Example)] = &[];

/// What an example is told.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct Options {
    /// The example
    #[arg(default_value = "histogram")]
    pub name: String,
    /// Run on the CPU even if there is a GPU
    #[arg(long)]
    pub cpu: bool,
    /// Draw the heap's pages in this SVG file
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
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
