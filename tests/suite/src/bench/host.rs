//! What the host's own calls cost. These rows are wall-clock time, not a kernel's.

use super::{
    cell::{Run, Workload},
    method::{Round, timed},
    row::Row,
};
use crate::{Result, kernels::bench::standard as kernels};
use std::time::Duration;

/// How many launches a round averages over.
const LAUNCHES: u32 = 200;

/// The pause before `make`. The driver's time depends on how long ago memory was returned to it.
const SETTLE: Duration = Duration::from_millis(150);

const MAKE: Workload = Workload {
    name: "make",
    rows: &["make", "make.drop", "make.after-drop"],
    standard: false,
    threads: &[1],
    sizes: &[],
    has_second_size: false,
    heap_mib: 16384,
    measure: make,
};

pub(super) const WORKLOADS: &[Workload] = &[
    MAKE,
    Workload {
        name: "launch",
        rows: &["launch.plain", "launch.checked"],
        threads: &[256],
        measure: launch,
        ..MAKE
    },
    Workload {
        name: "report",
        rows: &["report"],
        threads: &[1 << 20],
        sizes: &[16, 2048, 14_000],
        measure: report,
        ..MAKE
    },
];

/// Making a heap on an idle device, dropping it, and making another at once.
fn make(run: &Run<'_>) -> Result<Vec<Row>> {
    let make = || timed(|| run.machine.heap(run.cell.heap_bytes()));
    run.measure(|_| {
        std::thread::sleep(run.machine.pick(Duration::ZERO, SETTLE));
        let (heap, making) = make()?;
        let ((), dropping) = timed(move || {
            drop(heap);
            Ok(())
        })?;
        Ok([making, dropping, make()?.1])
    })
}

/// The mean time of a launch and its wait.
fn per_launch(mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    let ((), total) = timed(|| (0..LAUNCHES).try_for_each(|_| launch()))?;
    Ok(total / f64::from(LAUNCHES))
}

/// A kernel that does next to nothing, launched and waited for: by the driver alone, and checked.
fn launch(run: &Run<'_>) -> Result<Vec<Row>> {
    let (m, threads, idle) = (run.machine, run.cell.threads, kernels::rewind());
    run.measure(|_| match &run.heap {
        #[cfg(feature = "cuda")]
        crate::AnyHeap::Gpu(heap) => m.with_launch(threads, idle, |launch, args| {
            let plain = per_launch(|| {
                // SAFETY: `kernel!` made the entry point and the call from one parameter list.
                unsafe { launch.enqueue((heap.to_bits(), args.0))? };
                Ok(m.gpu().synchronize()?)
            })?;
            // SAFETY: as above.
            Ok([
                plain,
                per_launch(|| Ok(unsafe { heap.launch(launch, args) }?))?,
            ])
        }),
        heap => Ok([
            per_launch(|| m.time(heap, threads, idle).map(drop))?,
            per_launch(|| m.launch(heap, threads, idle))?,
        ]),
    })
}

/// The report of a heap in which each thread holds a block.
fn report(run: &Run<'_>) -> Result<Vec<Row>> {
    let mut slots = run.machine.zeroed(run.cell.threads as usize)?;
    run.measure(|Round { counters, .. }| {
        run.time(kernels::fixed(counters, slots.buf(), run.cell.size))?;
        let (report, time) = timed(|| run.heap.report())?;
        let served = slots.read()?.iter().filter(|&&block| block != 0).count();
        anyhow::ensure!(
            report.live_blocks == served as u64,
            "{served} blocks are live:\n{report}"
        );
        run.time(kernels::free_own(slots.buf()))?;
        Ok([time])
    })
}
