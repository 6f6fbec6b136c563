//! Runs the end-to-end tests, the examples and the benchmark. `cargo xtask` builds and starts it.

use clap::Parser;
use std::{io, process::ExitCode};
use warpheap_suite::{bench, demo, runner, stress};

/// warpheap's tests, examples and benchmark. PTX is read from the folder that WARPHEAP_PTX names,
/// or else from `ptx` beside this program.
#[derive(Parser)]
enum Command {
    /// Run the tests
    Test(runner::Options),
    /// Run an example
    Demo(demo::Options),
    /// Time the allocators, and print CSV
    Bench(bench::Options),
    /// Pass billions of stamped blocks between threads, and verify each
    Stress(stress::Options),
    #[command(hide = true)]
    Worker { place: warpheap_suite::Place },
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Test(options) => runner::run(options),
        Command::Demo(options) => demo::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Stress(options) => stress::run(&options),
        Command::Worker { place } => runner::serve(place),
    };
    // Whoever closed the pipe, such as `head`, has all that they wanted.
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    if let Err(error) = &result
        && !error.downcast_ref().is_some_and(is_closed_pipe)
    {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
