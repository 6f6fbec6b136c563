//! The headers and library for CUDA C++, and the programs that test them.

use crate::{inline_ptx, kernels, root, shell, suite, tools};
use anyhow::{Context, Result, ensure};
use std::path::{self, Path, PathBuf};
use xshell::cmd;

/// A kernel takes as many registers as the hungriest function that it may call. Without a limit
/// the assembler gives the slow path about 100, and so a quarter of an SM's threads could run.
/// With this one 1,536 can, as in Rust; with 32 the slow path spills four times as much.
const REGISTERS: &str = "40";

/// The functions that kernels inline. As a call, each would save up to 24 registers in local memory
/// for the sake of its rare paths.
const INLINED: [&str; 3] = [
    "warpheap_device_malloc",
    "warpheap_device_aligned_malloc",
    "warpheap_device_free",
];

/// Each program's name and sources.
const PROGRAMS: [(&str, &[&str]); 2] = [
    ("tests", &["tests/cpp/tests.cu", "tests/cpp/nodes.cu"]),
    ("example", &["docs/examples/cpp/example.cu"]),
];

const DENY_WARNINGS: [&str; 2] = ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"];

/// What to build.
#[derive(clap::Args)]
pub struct Options {
    /// The GPU architecture, such as sm_90 [default: this machine's]
    #[arg(long)]
    arch: Option<String>,
    /// The folder
    #[arg(long, default_value = "target/warpheap-cpp")]
    out: PathBuf,
}

/// `cargo xtask cpp`.
pub fn run(Options { arch, out }: Options) -> Result<()> {
    let arch = arch.or_else(tools::gpu_arch);
    build_kit(
        &arch.context("this machine has no GPU: name one, as in `--arch sm_90`")?,
        &out,
    )?;
    eprintln!("Wrote {}", out.display());
    Ok(())
}

/// Writes the headers, the device's code as `warpheap.ptx` and `warpheap.o`, and the host's library.
fn build_kit(arch: &str, out: &Path) -> Result<()> {
    let (sh, nvcc) = (suite::cuda_shell()?, tools::cuda()?.join("bin/nvcc"));
    let out = sh.create_dir(out)?;
    for header in sh.read_dir("cpp/include")? {
        sh.copy_file(header, &out)?;
    }
    let ptx = sh.read_file(kernels::upstream("cpp/device", arch)?.build()?)?;
    let split = inline_ptx::split(&ptx, &INLINED)?;
    sh.write_file(out.join("warpheap_inline.cuh"), split.header)?;
    sh.write_file(out.join("warpheap.ptx"), split.module)?;
    // With the suite's features, so that the two share one build of their dependencies.
    let packages = [
        "--package=warpheap-cpp-host",
        "--package=warpheap-suite",
        "--features=warpheap-suite/cuda",
    ];
    cmd!(
        sh,
        "cargo build --lib --profile=bundle --target-dir target {packages...}"
    )
    .run()?;
    sh.copy_file(
        "target/bundle/libwarpheap_cpp_host.a",
        out.join("libwarpheap.a"),
    )?;
    sh.change_dir(out);
    Ok(cmd!(
        sh,
        "{nvcc} -arch={arch} -maxrregcount={REGISTERS} -dc warpheap.ptx"
    )
    .run()?)
}

/// Builds the tests and the example in `out`, and `workloads` if a benchmark's source is given.
pub fn build_programs(arch: &str, workloads: Option<&Path>, out: &Path) -> Result<()> {
    let workloads = workloads.map(path::absolute).transpose()?;
    if let Some(source) = &workloads {
        ensure!(
            source.is_file(),
            "{} is not a file: name the benchmark's .cu source",
            source.display()
        );
    }
    let (sh, kit) = (shell()?, root().join("target/cpp-kit").join(arch));
    build_kit(arch, &kit)?;
    let (nvcc, out) = (tools::cuda()?.join("bin/nvcc"), sh.create_dir(out)?);
    let link = |name: &str, inputs: &[&str]| {
        cmd!(
            sh,
            "{nvcc} -O3 -std=c++17 -arch={arch} -rdc=true -I{kit} {inputs...} {kit}/warpheap.o {kit}/libwarpheap.a"
        )
        .args(["-Xlinker=--gc-sections,--strip-all", "-o"])
        .arg(out.join(name))
        .run()
    };
    for (name, sources) in PROGRAMS {
        link(name, &[sources, &DENY_WARNINGS].concat())?;
    }
    if let Some(source) = workloads {
        let source = source.to_string_lossy();
        link(
            "workloads",
            &[
                "-DNDEBUG",
                "-Itests/cpp",
                "-DADAPTER=<adapter.cuh>",
                &source,
            ],
        )?;
    }
    Ok(())
}

/// Builds the programs for the suite, and runs the tests that need no GPU.
pub fn check() -> Result<()> {
    let (sh, out) = (shell()?, root().join("target/cpp"));
    let arch = tools::gpu_arch().unwrap_or(kernels::NEWEST_ARCH.into());
    build_programs(&arch, None, &out)?;
    Ok(cmd!(sh, "{out}/tests no-gpu").run()?)
}
