//! A folder that runs everything on a GPU machine with no Rust.

use crate::{
    cpp,
    kernels::{self, Target},
    ptxas, shell, suite,
};
use anyhow::Result;
use std::path::PathBuf;

const README: &str = "\
warpheap's tests, examples and benchmark. They need only an NVIDIA driver.

    ./warpheap-suite test gpu::
    ./warpheap-suite demo [NAME]
    ./warpheap-suite bench > run.csv

Each takes --help.
";

/// What to pack.
#[derive(clap::Args)]
pub struct Options {
    /// The PTX modules; all if none is named
    #[arg(value_parser = kernels::MODULES.to_vec())]
    modules: Vec<String>,
    #[command(flatten)]
    target: Target,
    /// The folder
    #[arg(long, default_value = "bundle")]
    out: PathBuf,
    /// A CUDA C++ benchmark to compile against tests/cpp/adapter.cuh, as cpp/workloads
    #[arg(long, value_name = "FILE.cu")]
    workloads: Option<PathBuf>,
}

/// Writes the folder, over an earlier one.
pub fn pack(
    Options {
        modules,
        target,
        out,
        workloads,
    }: &Options,
) -> Result<()> {
    let sh = shell()?;
    for module in kernels::or_all(modules) {
        let ptx = target.build(module, &out.join("ptx"))?;
        let usage = ptxas::assemble(&ptx, &target.arch)?;
        if module == "bench"
            && let Err(excess) = ptxas::check_fixed_kernel(&usage, target.backend)
        {
            eprintln!("warning: {excess}");
        }
    }
    if target.backend == kernels::Backend::RustCuda && modules.is_empty() {
        crate::rust_cuda::build_example(out)?;
    }
    if modules.is_empty() || workloads.is_some() {
        cpp::build_programs(&target.arch, workloads.as_deref(), &out.join("cpp"))?;
    }
    sh.copy_file(suite::build(true)?, out)?;
    sh.write_file(out.join("README.txt"), README)?;
    eprintln!("Packed {}", out.display());
    Ok(())
}
