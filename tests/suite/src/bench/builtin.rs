//! CUDA's malloc. Its heap can be sized only once in a process, and some cells take it minutes,
//! so each gets a process of its own, with a time limit.

use super::{
    Options,
    cell::{Cell, Run},
    row::{self, Row, Status},
};
use crate::{MIB, Machine, Place, Result};
use std::{env, process::Command, time::Duration};
use wait_timeout::ChildExt;

const NAME: &str = "builtin";

pub(super) fn measure_in_child(cell: &Cell, options: &Options) -> Result<()> {
    let Cell {
        workload,
        threads,
        size,
        then,
        heap_mib,
    } = cell;
    let arguments = format!(
        "bench {} --child -n {threads} --size {size} --then {then} --heap-mib {heap_mib} --budget-ms {}",
        workload.name, options.budget_ms
    );
    let mut child = Command::new(env::current_exe()?)
        .args(arguments.split(' '))
        .spawn()?;
    let status = match child.wait_timeout(Duration::from_secs(options.builtin_seconds))? {
        Some(exit) if exit.success() => return Ok(()),
        Some(_) => Status::Crash,
        None => {
            child.kill()?;
            child.wait()?;
            Status::Timeout(options.builtin_seconds)
        }
    };
    let rows = (0..workload.rows.len()).map(|index| Row {
        status,
        ..Row::of(cell, index)
    });
    row::print(NAME, &rows.collect::<Vec<_>>());
    Ok(())
}

pub(super) fn measure_here(cell: &Cell, options: &Options) -> Result<()> {
    let machine = Machine::new(Place::Gpu)?;
    machine.set_driver_heap(cell.heap_bytes())?;
    machine.load_module("bench", &machine.module_file("bench-builtin")?)?;
    // Every kernel takes a warpheap heap, which these ignore.
    let run = Run::new(&machine, cell, MIB, options.budget())?;
    row::print(NAME, &run.rows()?);
    Ok(())
}
