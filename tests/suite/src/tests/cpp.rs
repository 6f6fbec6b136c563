//! The CUDA C++ programs, which `cargo xtask` builds in `cpp` beside the PTX folder.

use crate::{Machine, Result, case, machine::ptx_folder, runner::Test};
use anyhow::{Context, ensure};
use std::process::Command;

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(the_header_passes_its_tests).on_gpu(),
        case!(the_example_agrees_with_the_cpu).on_gpu(),
    ]
}

fn run(name: &str) -> Result<()> {
    let program = ptx_folder()?.with_file_name("cpp").join(name);
    let status = Command::new(&program).status();
    let status = status.with_context(|| {
        format!(
            "cannot start {}: `cargo xtask bundle` builds it",
            program.display()
        )
    })?;
    ensure!(status.success(), "it failed ({status})");
    Ok(())
}

fn the_header_passes_its_tests(_: &Machine) -> Result<()> {
    run("tests")
}

fn the_example_agrees_with_the_cpu(_: &Machine) -> Result<()> {
    run("example")
}
