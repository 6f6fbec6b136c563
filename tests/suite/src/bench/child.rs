//! Cells that each get a process of their own, with a time limit: those of another program, and
//! those of CUDA's malloc, whose heap can be sized only once and which takes minutes over some.

use super::{
    Options,
    cell::{Cell, Run},
    row::{self, Row, Status},
};
use crate::{MIB, Machine, Place, Result};
use anyhow::Context;
use std::{env, path::Path, process::Command, time::Duration};
use wait_timeout::ChildExt;

const BUILTIN: &str = "builtin";
/// Ample for any cell, so that only a hang reaches it.
const PROGRAM_SECONDS: u64 = 20;

pub(super) fn measure_builtin(cell: &Cell, options: &Options) -> Result<()> {
    let mut child = Command::new(env::current_exe()?);
    child.args(["bench", cell.workload.name, "--child"]);
    for (key, value) in settings(cell, options) {
        let dashes = if key.len() == 1 { "-" } else { "--" };
        child.arg(format!("{dashes}{}={value}", key.replace('_', "-")));
    }
    measure(BUILTIN, cell, child, options.builtin_seconds)
}

/// The child's side of [`measure_builtin`].
pub(super) fn measure_builtin_here(cell: &Cell, options: &Options) -> Result<()> {
    let machine = Machine::new(Place::Gpu)?;
    machine.set_driver_heap(cell.heap_bytes())?;
    machine.load_module("bench", &machine.module_file("bench-builtin")?)?;
    // Every kernel takes a warpheap heap, which these ignore.
    let run = Run::new(&machine, cell, MIB, options.budget())?;
    row::print(BUILTIN, &run.rows()?)
}

pub(super) fn measure_program(program: &Path, cell: &Cell, options: &Options) -> Result<()> {
    let mut child = Command::new(std::path::absolute(program)?);
    child.arg(cell.workload.name);
    child.args(settings(cell, options).map(|(key, value)| format!("{key}={value}")));
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    measure(&name, cell, child, PROGRAM_SECONDS)
}

fn settings(cell: &Cell, options: &Options) -> [(&'static str, u64); 5] {
    [
        ("n", cell.threads.into()),
        ("size", cell.size.into()),
        ("then", cell.then.into()),
        ("heap_mib", cell.heap_mib.into()),
        ("budget_ms", options.budget_ms),
    ]
}

/// The child prints its own rows. If it does not finish, rows that say so are printed for it.
fn measure(name: &str, cell: &Cell, mut command: Command, seconds: u64) -> Result<()> {
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let status = match child.wait_timeout(Duration::from_secs(seconds))? {
        Some(exit) if exit.success() => return Ok(()),
        Some(_) => Status::Crash,
        None => {
            child.kill()?;
            child.wait()?;
            Status::Timeout(seconds)
        }
    };
    let rows = (0..cell.workload.rows.len()).map(|index| Row {
        status,
        ..Row::of(cell, index)
    });
    row::print(name, &rows.collect::<Vec<_>>())
}
