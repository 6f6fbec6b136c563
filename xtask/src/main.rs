//! `cargo xtask`: every job of the project, on a machine that has only Rust.

mod bundle;
mod chart;
mod cpp;
mod inline_ptx;
mod kernels;
mod lint;
mod ptx_check;
mod ptxas;
mod rust_cuda;
mod service;
mod suite;
mod tally;
mod test;
mod tools;
mod trial;
mod verify;
mod workspace;

use anyhow::Result;
use clap::Parser;
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};
use xshell::Shell;

/// Builds, tests and packs warpheap. Missing compilers are fetched into a cache folder.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run an example: on the GPU if there is one, else on the CPU
    #[command(disable_help_flag = true)]
    Demo(Forwarded),
    /// Check everything; what cannot run here is named and counted as skipped
    Test(test::Options),
    /// Check only the format and the lints, for the host and the GPU
    Lint,
    /// Run the model checker, the warp simulator, the property tests and the mutants at length
    Verify,
    /// Time warpheap, CUDA's malloc and a bump allocator, and print CSV
    #[command(disable_help_flag = true)]
    Bench(Forwarded),
    /// Pass billions of stamped blocks between threads, and verify each
    #[command(disable_help_flag = true)]
    Stress(Forwarded),
    /// Draw the charts of the README and the manual from the measured CSV files
    Chart(chart::Options),
    /// Pack the tests, examples and benchmark for a GPU machine with no Rust
    Bundle(bundle::Options),
    /// Build and run a new user's project outside the checkout, from the packages and from git
    Trial,
    /// Build the headers and library for CUDA C++
    Cpp(cpp::Options),
    /// Write the PTX that the host crate carries, after a change to its sources or the core
    Service,
    /// Compile kernels to PTX and print the registers that each needs
    Ptx {
        /// The modules; all if none is named
        #[arg(value_parser = kernels::MODULES.to_vec())]
        modules: Vec<String>,
        #[command(flatten)]
        target: kernels::Target,
        /// Where to put the files
        #[arg(long, default_value = "target/ptx")]
        out: PathBuf,
    },
}

/// Arguments for the suite's program.
#[derive(clap::Args)]
struct Forwarded {
    /// The compiler of the kernels; this option comes first
    #[arg(long, value_enum, default_value_t)]
    backend: kernels::Backend,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

/// The top of the repository.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is a folder of the workspace")
}

/// A shell at the top of the repository.
fn shell() -> Result<Shell> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    Ok(shell)
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo(Forwarded { backend, args }) => {
            suite::run("demo", &["examples"], backend, &args)
        }
        Task::Bench(Forwarded { backend, args }) => suite::run(
            "bench",
            &[
                "bench",
                "bench-debug",
                "bench-builtin",
                "bench-bump",
                "examples",
            ],
            backend,
            &args,
        ),
        Task::Stress(Forwarded { backend, args }) => {
            suite::run("stress", &["tests"], backend, &args)
        }
        Task::Test(options) => test::run(&options),
        Task::Service => service::write(),
        Task::Lint => lint::run(),
        Task::Verify => verify::run(),
        Task::Cpp(options) => cpp::run(options),
        Task::Trial => trial::run(),
        Task::Chart(options) => chart::draw_all(options),
        Task::Bundle(options) => bundle::pack(&options),
        Task::Ptx {
            modules,
            target,
            out,
        } => {
            for module in kernels::or_all(&modules) {
                let ptx = target.build(module, &out)?;
                for kernel in ptxas::assemble(&ptx, &target.arch)? {
                    println!("{module}: {kernel}");
                }
                if module == ptx_check::MODULE {
                    ptx_check::check(&ptx)?;
                }
            }
            Ok(())
        }
    }
}

fn main() -> ExitCode {
    let result = run(Task::parse());
    if let Err(error) = &result
        && !error.is::<tally::Failed>()
    {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
