//! Building with whatever rust-cuda the user has set up.

use crate::shell;
use anyhow::{Context, Result, ensure};
use std::{env, path::Path};
use xshell::{Shell, cmd};

const BUILDER: &str = "tests/rust-cuda";
/// The example project, as a user would write it.
const EXAMPLE: &str = "docs/examples/rust-cuda";

/// Names the folder of the nightly that rust-cuda pins, which is too old to run xtask itself.
const NIGHTLY: &str = "WARPHEAP_NIGHTLY";

const NOT_SET_UP: &str = "\
rust-cuda is not set up: cuda_builder resolves to its 2022 release, which makes PTX only with a
2021 nightly. Name your checkout of rust-cuda in Cargo's config.toml,

    [patch.crates-io]
    cuda_builder.path = \"RUST_CUDA/crates/cuda_builder\"
    cuda_std.path = \"RUST_CUDA/crates/cuda_std\"
    cust.path = \"RUST_CUDA/crates/cust\"

and the folder of the nightly that it pins in WARPHEAP_NIGHTLY. docs/rust-cuda.md has the steps.";

/// Compiles a module of the kernels, for cuda_builder's default architecture.
pub fn build(module: &str, ptx: &Path) -> Result<()> {
    let (sh, flags) = project(BUILDER)?;
    Ok(cmd!(sh, "cargo run {flags...} -- {module} {ptx}")
        .ignore_stdout()
        .run()?)
}

/// Builds the example project into the program `out/rust-cuda-example`.
pub fn build_example(out: &Path) -> Result<()> {
    let out = shell()?.create_dir(out)?;
    let (sh, flags) = project(EXAMPLE)?;
    cmd!(
        sh,
        "cargo rustc {flags...} --target-dir target -- -Cstrip=symbols"
    )
    .run()?;
    Ok(sh.copy_file("target/debug/rust-cuda-example", out)?)
}

/// Lints the example's kernel crate against `cuda_std` for the host. That needs no rust-cuda.
pub fn check_example() -> Result<()> {
    let sh = shell()?;
    let kernels = format!("--manifest-path={EXAMPLE}/kernels/Cargo.toml");
    Ok(cmd!(
        sh,
        "cargo clippy {kernels} --target-dir target -- -Dwarnings"
    )
    .run()?)
}

/// A shell in a project that uses cuda_builder, and the flags with which cargo builds it.
fn project(folder: &str) -> Result<(Shell, Option<&'static str>)> {
    let sh = shell()?;
    sh.change_dir(folder);
    let nightly = env::var_os(NIGHTLY)
        .with_context(|| format!("{NIGHTLY} is not set: see docs/rust-cuda.md"))?;
    let bin = Path::new(&nightly).join("bin");
    ensure!(
        bin.join("cargo").is_file(),
        "{NIGHTLY} is {}, which has no bin/cargo",
        nightly.display()
    );
    let outer = env::var_os("PATH").unwrap_or_default();
    sh.set_var(
        "PATH",
        env::join_paths([bin].into_iter().chain(env::split_paths(&outer)))?,
    );
    // Cargo prints a package's source in brackets, unless that is the registry.
    let builder = cmd!(sh, "cargo tree --quiet --package cuda_builder --depth 0").read()?;
    ensure!(builder.contains('('), NOT_SET_UP);
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let is_built =
        env::split_paths(&libraries).any(|dir| dir.join("librustc_codegen_nvvm.so").exists());
    Ok((
        sh,
        (!is_built).then_some("--features=cuda_builder/rustc_codegen_nvvm"),
    ))
}
