//! Runs every test in each place, and names those that cannot run here.

mod test;
mod worker;

pub use test::Test;
pub use worker::serve;

use crate::{Machine, Place, Result, tests};
use libtest_mimic::{Arguments, Trial};
use std::{
    sync::Mutex,
    time::{Duration, Instant},
};
use worker::Worker;

/// A test that takes longer than this counts as hung.
const GPU_TIMEOUT: Duration = Duration::from_secs(30);
/// CPU tests share their cores with whatever else is running.
const CPU_TIMEOUT: Duration = Duration::from_secs(300);
/// A test that takes longer than this has its time printed.
const SLOW: Duration = Duration::from_secs(1);

static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

/// Which tests to run. Their names begin with `cpu::` or `gpu::`.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    libtest: Arguments,
}

/// Runs the tests, by default one at a time.
pub fn run(Options { mut libtest }: Options) -> Result<()> {
    libtest.test_threads.get_or_insert(1);
    let no_gpu = Place::why_no_gpu()?;
    if let Some(reason) = &no_gpu {
        println!("No GPU ({reason}): each gpu:: test is skipped, and shown as ignored.");
    }
    let mut trials = Vec::new();
    for place in [Place::Cpu, Place::Gpu] {
        for test in tests::all()
            .into_iter()
            .filter(|test| test.places.contains(&place))
        {
            let unbuilt = test.upstream_only && Machine::kernels_are_from_rust_cuda();
            let skipped = place == Place::Gpu && (no_gpu.is_some() || unbuilt);
            trials.push(trial(test, place, libtest.nocapture).with_ignored_flag(skipped));
        }
    }
    let conclusion = libtest_mimic::run(&libtest, trials);
    idle().clear();
    anyhow::ensure!(!conclusion.has_failed(), "{} failed", conclusion.num_failed);
    Ok(())
}

fn trial(Test { name, alone, .. }: Test, place: Place, show_output: bool) -> Trial {
    let timeout = match place {
        Place::Cpu => CPU_TIMEOUT,
        Place::Gpu => GPU_TIMEOUT,
    };
    Trial::test(format!("{}::{name}", place.name()), move || {
        let start = Instant::now();
        let reused = if alone { None } else { idle().pop() };
        let reused = reused.filter(|worker| worker.place == place);
        let mut worker = reused.map_or_else(|| Worker::start(place), Ok)?;
        let printed = worker.run(&name, timeout)?;
        if show_output {
            print!("{}", printed.trim_start());
        }
        if start.elapsed() > SLOW {
            print!("{:.1?} ", start.elapsed());
        }
        if !alone {
            idle().push(worker);
        }
        Ok(())
    })
}

fn idle() -> std::sync::MutexGuard<'static, Vec<Worker>> {
    IDLE.lock().expect("nothing panics while holding the lock")
}
