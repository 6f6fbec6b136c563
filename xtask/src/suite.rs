//! Building and starting the program that holds the tests, examples and benchmark.

use crate::{
    kernels::{Backend, Target},
    root, shell, tools,
};
use anyhow::Result;
use std::{path::PathBuf, process::Command};
use xshell::{Shell, cmd};

/// A shell in which crates that use `cust` link.
pub fn cuda_shell() -> Result<Shell> {
    let sh = shell()?;
    sh.set_var("CUDA_LIBRARY_PATH", tools::cuda()?);
    Ok(sh)
}

/// Builds the program: optimised and stripped for a GPU, or quickly for the CPU alone.
pub fn build(for_gpu: bool) -> Result<PathBuf> {
    if for_gpu {
        crate::service::refresh()?;
    }
    let (sh, flags, folder): (_, &[_], _) = if for_gpu {
        (
            cuda_shell()?,
            &["--features=cuda", "--profile=bundle"],
            "bundle",
        )
    } else {
        (shell()?, &[], "debug")
    };
    cmd!(
        sh,
        "cargo build --package warpheap-suite --target-dir target {flags...}"
    )
    .run()?;
    Ok(root().join("target").join(folder).join("warpheap-suite"))
}

/// Runs one of the program's commands, with `modules` built for this machine's GPU if it has one.
pub fn run(command: &str, modules: &[&str], backend: Backend, args: &[String]) -> Result<()> {
    let needs_no_gpu = args
        .iter()
        .any(|arg| ["--cpu", "--help", "-h"].contains(&arg.as_str()));
    let ptx = root().join("target/ptx");
    let program = match tools::gpu_arch().filter(|_| !needs_no_gpu) {
        None => build(false)?,
        Some(arch) => {
            let target = Target { backend, arch };
            for module in modules {
                target.build(module, &ptx)?;
            }
            build(true)?
        }
    };
    // In the user's own folder, which their file names are relative to.
    let status = Command::new(program)
        .arg(command)
        .args(args)
        .env("WARPHEAP_PTX", ptx)
        .status()?;
    anyhow::ensure!(status.success(), "the {command} failed ({status})");
    Ok(())
}
