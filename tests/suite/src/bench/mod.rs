//! The benchmark: times workloads on each allocator, and prints one line of CSV for each kernel.

mod blocks;
mod cell;
mod cells;
mod child;
mod fill;
mod graph;
mod host;
mod method;
mod row;
mod standard;
mod sweep;
mod wear;
mod wrappers;

pub(crate) use cells::tests;

use crate::{Machine, Place, Result};
use anyhow::Context;
use cell::{Cell, Run};
use clap::ValueEnum;
use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

/// What to measure. Lists are separated by commas, and every combination is run.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The workloads; `standard` is those that the peers were measured on, and `sweep` a search for
    /// cliffs, whose cells are fixed [default: all]
    #[arg(value_delimiter = ',')]
    workloads: Vec<String>,
    /// The allocators
    #[arg(
        short,
        long,
        value_delimiter = ',',
        default_value = "warpheap,bump,builtin"
    )]
    allocators: Vec<Allocator>,
    /// Thread counts, in place of each workload's own
    #[arg(short, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    n: Vec<u32>,
    /// Request sizes in bytes, in place of each workload's own; in a fill or a worn heap, 0 is mixed
    #[arg(long, value_delimiter = ',')]
    size: Vec<u32>,
    /// The request size of a refill, or of what is timed in a worn heap [default: that which filled it]
    #[arg(long)]
    then: Option<u32>,
    /// Heap sizes in MiB, in place of each workload's own
    #[arg(long, value_delimiter = ',')]
    heap_mib: Vec<u32>,
    /// Builds of warpheap's `bench` module to compare (.ptx or .cubin); rows take the file's name
    #[arg(long, value_delimiter = ',')]
    ptx: Vec<PathBuf>,
    /// Time this program instead. It gets `WORKLOAD n=N size=S then=S heap_mib=M budget_ms=T` for
    /// each standard cell, and prints its rows
    #[arg(long, value_name = "FILE", conflicts_with_all = ["allocators", "ptx", "cpu", "audit"])]
    program: Option<PathBuf>,
    /// No round of a cell is begun that would end after this many milliseconds
    #[arg(long, default_value_t = 1500)]
    budget_ms: u64,
    /// The process that times one cell on CUDA's malloc is stopped after this many seconds
    #[arg(long, default_value_t = 3)]
    builtin_seconds: u64,
    /// Audit warpheap's heap after each cell
    #[arg(long)]
    audit: bool,
    /// Run warpheap on the CPU: this checks a workload, and says nothing of its speed
    #[arg(long)]
    cpu: bool,
    /// This process is the one that times a cell on CUDA's malloc
    #[arg(long, hide = true)]
    child: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Allocator {
    Warpheap,
    /// warpheap with its `debug` feature
    Debug,
    /// One counter and no free: a floor
    Bump,
    /// CUDA's malloc
    Builtin,
}

/// Runs the benchmark. It fails if warpheap gave a wrong result.
pub fn run(options: &Options) -> Result<()> {
    let cells = cells::select(options)?;
    if options.child {
        return child::measure_builtin_here(&cells[0], options);
    }
    if !options.cpu
        && let Some(reason) = Place::why_no_gpu()?
    {
        anyhow::bail!(
            "the benchmark needs a GPU ({reason}): `cargo xtask bundle` packs it for another machine"
        );
    }
    writeln!(io::stdout(), "{}", row::HEADER)?;
    if let Some(program) = &options.program {
        let mut standard = cells.iter().filter(|cell| cell.workload.standard);
        return standard.try_for_each(|cell| child::measure_program(program, cell, options));
    }
    let machine = Machine::new(if options.cpu { Place::Cpu } else { Place::Gpu })?;
    let wanted = |allocator| options.allocators.contains(&allocator);
    let is_bare = |cell: &&Cell| cell.workload.standard || cell.workload.name == graph::RAW.name;
    let bare = || cells.iter().filter(is_bare);
    let mut wrong = 0;
    if wanted(Allocator::Warpheap) {
        if options.ptx.is_empty() {
            wrong += measure_all(&machine, "warpheap", cells.iter(), options, options.audit)?;
        }
        for file in &options.ptx {
            machine.load_module("bench", file)?;
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            wrong += measure_all(&machine, &name, cells.iter(), options, options.audit)?;
        }
    }
    if wanted(Allocator::Builtin) && machine.is_gpu() {
        bare().try_for_each(|cell| child::measure_builtin(cell, options))?;
    }
    if wanted(Allocator::Debug) && machine.is_gpu() {
        machine.load_module("bench", &machine.module_file("bench-debug")?)?;
        wrong += measure_all(
            &machine,
            "warpheap-debug",
            cells.iter().filter(|cell| cell.workload.standard),
            options,
            options.audit,
        )?;
    }
    if wanted(Allocator::Bump) && machine.is_gpu() {
        machine.load_module("bench", &machine.module_file("bench-bump")?)?;
        measure_all(&machine, "bump", bare(), options, false)?;
    }
    anyhow::ensure!(
        wrong == 0,
        "{wrong} of warpheap's rows have an overlap or a misaligned block"
    );
    Ok(())
}

/// Measures each cell on a fresh heap, and returns how many rows show a wrong result.
fn measure_all<'a>(
    machine: &Machine,
    allocator: &str,
    cells: impl Iterator<Item = &'a Cell>,
    options: &Options,
    audit: bool,
) -> Result<usize> {
    let mut wrong = 0;
    for cell in cells {
        let measure = || {
            let run = Run::new(machine, cell, cell.heap_bytes(), options.budget())?;
            let rows = run.rows()?;
            row::print(allocator, &rows)?;
            if audit {
                run.heap.audit_empty()?;
            }
            Result::<_>::Ok(rows.iter().filter(|row| row.status.is_wrong()).count())
        };
        wrong += measure().with_context(|| format!("{allocator}, {cell}"))?;
    }
    Ok(wrong)
}

impl Options {
    fn budget(&self) -> Duration {
        Duration::from_millis(self.budget_ms)
    }
}
