//! The stress run: stamped and verified blocks in small heaps, under more demand than they can meet.

use crate::{
    AnyHeap, MIB, Machine, Place, Result, case,
    kernels::{
        launch::{Arg, Call},
        tests::stress::{MOST_HEAP_BYTES, Tally, request, stress, stress_drain, stress_take_all},
    },
    runner::Test,
};
use anyhow::{Context, ensure};
use std::time::{Duration, Instant};

/// What the table and the running threads would hold, in percent of the heap.
const DEMANDS: [u64; 3] = [50, 99, 800];
const HEAP_BYTES: [u64; 3] = [4 * MIB, 32 * MIB, MOST_HEAP_BYTES];
/// Large requests that fail each search the whole heap, so billions of operations need few of them.
const RARITIES: [u32; 2] = [1, 256];
const STREAMS: u32 = 4;
/// About the threads that a large GPU runs at once.
const MOST_THREADS: u64 = 1 << 18;

/// How long to go on.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Stamped allocations plus verified frees, in millions; refusals do not count
    #[arg(long, default_value_t = 10_000)]
    millions: u32,
    /// Stop after this long, with an error if there were too few operations
    #[arg(long, default_value_t = 300)]
    seconds: u32,
    /// Run on the CPU
    #[arg(long)]
    cpu: bool,
}

/// One heap under one demand.
#[derive(Clone, Copy, Debug)]
struct Phase {
    heap_bytes: u64,
    demand: u64,
    /// How many times rarer than usual the large requests are.
    rarity: u32,
}

/// When a phase ends: at whichever is reached first.
#[derive(Clone, Copy)]
struct Quota {
    operations: u64,
    time: Duration,
    /// The allocations of each thread in a launch.
    steps: u32,
}

/// Runs every phase for its share, then the fastest for what is missing.
pub fn run(options: &Options) -> Result<()> {
    let machine = Machine::new(if options.cpu { Place::Cpu } else { Place::Gpu })?;
    let wanted = u64::from(options.millions) * 1_000_000;
    let (limit, start) = (Duration::from_secs(options.seconds.into()), Instant::now());
    let mut phases = Vec::new();
    for rarity in RARITIES {
        for heap_bytes in HEAP_BYTES {
            phases.extend(DEMANDS.map(|demand| Phase {
                heap_bytes,
                demand,
                rarity,
            }));
        }
    }
    let share = Quota {
        operations: wanted / phases.len() as u64,
        time: limit / 3 / phases.len() as u32,
        steps: machine.pick(2, 16),
    };
    let (mut done, mut fastest) = (0, (0.0, phases[0]));
    for phase in phases {
        let begin = Instant::now();
        let operations = operations(&phase.run(&machine, share)?);
        let rate = operations as f64 / begin.elapsed().as_secs_f64();
        if rate > fastest.0 {
            fastest = (rate, phase);
        }
        done += operations;
    }
    if done < wanted {
        let rest = Quota {
            operations: wanted - done,
            time: limit.saturating_sub(start.elapsed()),
            ..share
        };
        done += operations(&fastest.1.run(&machine, rest)?);
    }
    println!("{done} operations in {:.1?}, and no fault", start.elapsed());
    ensure!(
        done >= wanted,
        "that is fewer than {wanted}: raise --seconds"
    );
    Ok(())
}

fn operations(tally: &[u64]) -> u64 {
    tally[Tally::STAMPED] + tally[Tally::VERIFIED]
}

fn mean_request(rarity: u32) -> u64 {
    const SAMPLES: u32 = 1 << 20;
    let size = |sample| {
        u64::from(
            request(sample, sample / 64, 0, rarity)
                .0
                .next_multiple_of(16),
        )
    };
    (0..SAMPLES).map(size).sum::<u64>() / u64::from(SAMPLES)
}

impl Phase {
    /// Returns the [`Tally`], once the heap has been emptied and checked.
    fn run(self, machine: &Machine, quota: Quota) -> Result<Vec<u64>> {
        let heap = machine.heap(self.heap_bytes)?;
        let blocks = self.heap_bytes * self.demand / 100 / mean_request(self.rarity);
        // A running thread holds a block too, but a CPU runs only a few at once.
        let threads = (blocks / 3).min(MOST_THREADS);
        let slots = blocks - machine.pick(0, threads);
        let (mut table, mut tally) = (machine.zeroed(slots as usize)?, machine.zeroed(Tally::LEN)?);

        let (start, mut round) = (Instant::now(), 0);
        let mut counts = vec![0; Tally::LEN];
        while operations(&counts) < quota.operations
            && start.elapsed() < quota.time
            && counts[Tally::WRONG] == 0
        {
            let (table, counters) = (table.buf(), tally.buf());
            let threads = threads as u32 / STREAMS;
            let launch = |stream| round * STREAMS + stream;
            let call = |stream| stress(table, counters, launch(stream), quota.steps, self.rarity);
            launch_together(machine, &heap, threads, (0..STREAMS).map(call))?;
            (counts, round) = (tally.read()?, round + 1);
        }
        machine.time(&heap, slots as u32, stress_drain(table.buf(), tally.buf()))?;
        let counts = tally.read()?;
        println!(
            "{:3} MiB at {:3}%, rarity {:3}: {} stamped, {} verified and {} refused in {:.1?}",
            self.heap_bytes / MIB,
            self.demand,
            self.rarity,
            counts[Tally::STAMPED],
            counts[Tally::VERIFIED],
            counts[Tally::REFUSED],
            start.elapsed()
        );
        verify(machine, &heap, &counts).with_context(|| format!("{self:?}, round {round}"))?;
        Ok(counts)
    }
}

/// Runs the kernel on each of several streams at once; on the CPU, one after another.
fn launch_together<A: Arg>(
    machine: &Machine,
    heap: &AnyHeap,
    threads: u32,
    mut calls: impl Iterator<Item = Call<A>>,
) -> Result<()> {
    #[cfg(feature = "cuda")]
    if let AnyHeap::Gpu(heap) = heap {
        use warpheap_host::cust::stream::{Stream, StreamFlags};
        let streams = (0..STREAMS).map(|_| Stream::new(StreamFlags::DEFAULT, None));
        let streams = streams.collect::<Result<Vec<_>, _>>()?;
        for (stream, call) in streams.iter().zip(calls) {
            machine.with_launch(threads, call, |launch, args| {
                // SAFETY: `kernel!` made the entry point and the call from one parameter list.
                Ok(unsafe { heap.launch_async(launch.stream(stream), args) }?)
            })?;
        }
        return Ok(heap.check_expecting_none()?);
    }
    calls.try_for_each(|call| machine.time(heap, threads, call).map(drop))
}

fn verify(machine: &Machine, heap: &AnyHeap, counts: &[u64]) -> Result<()> {
    ensure!(
        counts[Tally::WRONG] == 0,
        "{} blocks were overwritten or misaligned, the first of {} bytes at {:#x}; audit: {:?}",
        counts[Tally::WRONG],
        counts[Tally::WRONG_SIZE],
        counts[Tally::WRONG_ADDRESS],
        heap.audit()
    );
    ensure!(
        counts[Tally::STAMPED] == counts[Tally::VERIFIED],
        "blocks were lost"
    );
    heap.audit_empty()?;
    let report = heap.report()?;
    ensure!(
        (report.bad_frees, report.failed) == (0, counts[Tally::REFUSED]),
        "the report disagrees with the kernels:\n{report}"
    );
    let mut taken = machine.zeroed(1)?;
    machine.time(heap, 1, stress_take_all(taken.buf()))?;
    ensure!(
        taken.read()? == [1],
        "the first capacity is not back:\n{report}"
    );
    Ok(())
}

pub(crate) fn tests() -> Vec<Test> {
    vec![case!(stamps_survive_every_demand)]
}

fn stamps_survive_every_demand(machine: &Machine) -> Result<()> {
    let quota = Quota {
        operations: machine.repeats(4000, 400_000),
        time: Duration::MAX,
        steps: 4,
    };
    for demand in DEMANDS {
        let heap_bytes = HEAP_BYTES[0];
        let counts = Phase {
            heap_bytes,
            demand,
            rarity: 1,
        }
        .run(machine, quota)?;
        ensure!(
            demand < 800 || counts[Tally::REFUSED] > 0,
            "the heap never ran out"
        );
    }
    Ok(())
}
