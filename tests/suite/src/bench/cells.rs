//! The list of workloads. To add one, write its kernels in the kernel crate's `bench` folder, a
//! function like those in `standard.rs`, and an entry here.

use super::{
    Options,
    cell::{Cell, Run, Workload},
    fill, graph,
    row::Status,
    standard, sweep, wear, wrappers,
};
use crate::{Machine, Result, runner::Test};
use anyhow::ensure;
use std::time::Duration;

const MILLION: u32 = 1 << 20;

/// What most workloads have in common.
const USUAL: Workload = Workload {
    name: "mixed",
    rows: &["mixed.alloc", "mixed.free"],
    standard: true,
    threads: &[MILLION],
    sizes: &[],
    has_second_size: false,
    heap_mib: 16384,
    measure: standard::mixed,
};

const WORKLOADS: &[Workload] = &[
    Workload {
        name: "fixed",
        rows: &["fixed.alloc", "fixed.free"],
        threads: &[16384, MILLION],
        sizes: &[16, 64, 256, 1024, 4096, 8192],
        measure: standard::fixed,
        ..USUAL
    },
    USUAL,
    Workload {
        name: "churn",
        rows: &["churn"],
        threads: &[MILLION / 4],
        measure: standard::churn,
        ..USUAL
    },
    Workload {
        name: "scratch",
        rows: &["scratch"],
        sizes: &[1200],
        measure: standard::scratch,
        ..USUAL
    },
    Workload {
        name: "grow",
        rows: &["grow.alloc", "grow.free"],
        threads: &[MILLION / 4],
        measure: standard::grow,
        ..USUAL
    },
    Workload {
        name: "large",
        rows: &["large.alloc", "large.free"],
        threads: &[2048],
        measure: standard::large,
        ..USUAL
    },
    Workload {
        name: "single",
        rows: &["single"],
        threads: &[1],
        sizes: &[64],
        measure: standard::single,
        ..USUAL
    },
    Workload {
        name: "fill",
        rows: &["fill", "refill"],
        threads: &[16384],
        sizes: &[48, 1200, 4104, 0],
        has_second_size: true,
        heap_mib: 2048,
        measure: fill::fill_and_refill,
        ..USUAL
    },
    Workload {
        name: "refuse",
        rows: &["refuse.filling", "refuse.full"],
        standard: false,
        sizes: &[2048],
        heap_mib: 256,
        measure: fill::refuse,
        ..USUAL
    },
    Workload {
        name: "init",
        rows: &["init"],
        standard: false,
        measure: standard::init,
        ..USUAL
    },
];

fn workloads() -> impl Iterator<Item = &'static Workload> {
    [
        WORKLOADS,
        sweep::WORKLOADS,
        wrappers::WORKLOADS,
        graph::WORKLOADS,
        super::host::WORKLOADS,
    ]
    .into_iter()
    .flatten()
}

pub(super) fn named(name: &str) -> &'static Workload {
    let found = workloads().find(|workload| workload.name == name);
    found.expect("it is in the list")
}

/// The cells that the options ask for.
pub(super) fn select(options: &Options) -> Result<Vec<Cell>> {
    if options.workloads == ["sweep"] {
        return Ok(sweep::cells());
    }
    let answers_to = |workload: &Workload, name: &String| {
        name == workload.name || (name == "standard" && workload.standard)
    };
    for name in &options.workloads {
        let names: Vec<_> = workloads().map(|workload| workload.name).collect();
        let known = workloads().any(|workload| answers_to(workload, name));
        ensure!(
            known,
            "there is no workload `{name}`: choose sweep alone, or from standard, {}",
            names.join(", ")
        );
    }
    let given_or =
        |given: &[u32], usual: &[u32]| if given.is_empty() { usual } else { given }.to_vec();
    let mut cells = Vec::new();
    for workload in workloads() {
        let named = options
            .workloads
            .iter()
            .any(|name| answers_to(workload, name));
        if !named && !options.workloads.is_empty() {
            continue;
        }
        let sizes = match workload.sizes {
            [] => vec![0],
            usual => given_or(&options.size, usual),
        };
        let then = options.then.filter(|_| workload.has_second_size);
        for heap_mib in given_or(&options.heap_mib, &[workload.heap_mib]) {
            for threads in given_or(&options.n, workload.threads) {
                cells.extend(sizes.iter().map(|&size| Cell {
                    workload,
                    threads,
                    size,
                    then: then.unwrap_or(size),
                    heap_mib,
                }));
            }
        }
    }
    Ok(cells)
}

/// Each workload, small, as a test that it runs to a clean result.
pub(crate) fn tests() -> impl Iterator<Item = Test> {
    workloads()
        .map(|workload| {
            Test::new("bench", workload.name, move |machine: &Machine| {
                let size = workload.sizes.first().copied().unwrap_or_default();
                let threads = (workload.threads[0] / 128).clamp(1, 512);
                let heap_mib = workload.heap_mib / 64;
                let cell = Cell {
                    workload,
                    threads,
                    size,
                    // A refill starts from an empty heap, so only it has room for other sizes.
                    then: if workload.name == "fill" { 0 } else { size },
                    heap_mib,
                };
                let run = Run::new(machine, &cell, cell.heap_bytes(), Duration::MAX)?;
                let rows = run.rows()?;
                assert_eq!(rows.len(), workload.rows.len());
                for row in rows {
                    assert_eq!(row.status, Status::Ok, "{row}");
                }
                run.heap.audit_empty()
            })
        })
        .chain(wear::tests())
}
