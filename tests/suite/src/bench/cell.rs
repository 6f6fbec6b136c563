//! A workload, its parameters, and one run of it.

use super::row::Row;
use crate::{AnyHeap, MIB, Machine, Result};
use std::{
    fmt,
    time::{Duration, Instant},
};

/// A workload and the parameters that it is usually run with.
pub(super) struct Workload {
    pub name: &'static str,
    /// The name of each timed kernel's row.
    pub rows: &'static [&'static str],
    /// Whether it uses only `alloc` and `free`, and so runs on the other allocators too.
    pub standard: bool,
    pub threads: &'static [u32],
    /// Empty if the workload draws sizes of its own.
    pub sizes: &'static [u32],
    /// Whether it goes on to blocks of [`Cell::then`].
    pub has_second_size: bool,
    pub heap_mib: u32,
    pub measure: fn(&Run<'_>) -> Result<Vec<Row>>,
}

/// A workload with one value for each parameter.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub workload: &'static Workload,
    pub threads: u32,
    pub size: u32,
    /// The size of a refill, or of what is timed in a worn heap.
    pub then: u32,
    pub heap_mib: u32,
}

impl Cell {
    pub fn new(workload: &'static Workload, threads: u32, size: u32, heap_mib: u32) -> Self {
        Self {
            workload,
            threads,
            size,
            then: size,
            heap_mib,
        }
    }

    pub fn heap_bytes(&self) -> u64 {
        u64::from(self.heap_mib) * MIB
    }

    /// The CSV's `parameters` for one of the workload's rows.
    pub fn parameters(&self, row: &str) -> String {
        let size = |bytes| {
            if bytes == 0 {
                "mixed".into()
            } else {
                format!("{bytes}")
            }
        };
        let mut text = format!("heap_mib={}", self.heap_mib);
        if row != "init" {
            text = format!("n={} {text}", self.threads);
        }
        if !self.workload.sizes.is_empty() {
            text += &format!(" size={}", size(self.size));
        }
        if row == "refill" || self.then != self.size && row != "fill" {
            text += &format!(" then={}", size(self.then));
        }
        text
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.workload.name,
            self.parameters(self.workload.name)
        )
    }
}

/// A cell, with the fresh heap on which it is measured.
pub(super) struct Run<'a> {
    pub machine: &'a Machine,
    pub cell: &'a Cell,
    pub heap: AnyHeap,
    /// The time that making the heap took, and the device memory.
    pub setup: (Duration, u64),
    pub budget: Duration,
}

impl<'a> Run<'a> {
    pub fn new(
        machine: &'a Machine,
        cell: &'a Cell,
        heap_bytes: u64,
        budget: Duration,
    ) -> Result<Self> {
        let free_before = machine.free_device_bytes()?;
        let start = Instant::now();
        let heap = machine.heap(heap_bytes)?;
        let time = start.elapsed();
        let taken = free_before.saturating_sub(machine.free_device_bytes()?);
        Ok(Self {
            machine,
            cell,
            heap,
            setup: (time, taken),
            budget,
        })
    }

    pub fn rows(&self) -> Result<Vec<Row>> {
        (self.cell.workload.measure)(self)
    }
}
