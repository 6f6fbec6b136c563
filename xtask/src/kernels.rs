//! Compiling the kernels to PTX, with either compiler.

use crate::{root, rust_cuda, shell, tools};
use anyhow::Result;
use std::path::{Path, PathBuf};
use warpheap_build::Ptx;

/// The oldest architecture that warpheap runs on.
pub const OLDEST_ARCH: &str = "sm_75";
/// The architecture that the register limit and the benchmark's figures are for.
pub const NEWEST_ARCH: &str = "sm_90";

/// The PTX modules. Each is the kernel crate built with the feature of that name.
pub const MODULES: &[&str] = &[
    "tests",
    "examples",
    "global",
    "debug",
    "bench",
    "bench-debug",
    "bench-builtin",
    "bench-bump",
];

/// The modules that are named, or all if none is.
pub fn or_all(named: &[String]) -> Vec<&str> {
    match named {
        [] => MODULES.to_vec(),
        _ => named.iter().map(String::as_str).collect(),
    }
}

/// A compiler from Rust to PTX.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// rustc's own nvptx64 target
    #[default]
    Upstream,
    /// The rust-cuda that is set up on this machine, through cuda_builder
    RustCuda,
}

/// A compiler and a GPU architecture.
#[derive(clap::Args)]
pub struct Target {
    /// The compiler of the kernels
    #[arg(long, value_enum, default_value_t)]
    pub backend: Backend,
    /// The GPU architecture
    #[arg(long, default_value = NEWEST_ARCH)]
    pub arch: String,
}

impl Target {
    /// Builds `out/MODULE.ptx`.
    pub fn build(&self, module: &str, out: &Path) -> Result<PathBuf> {
        let sh = shell()?;
        let ptx = sh.create_dir(out)?.join(module).with_extension("ptx");
        // The suite prefers an assembled file, so none may outlive its PTX.
        for file in sh.read_dir(out)? {
            if file.file_prefix() == Some(module.as_ref())
                && file.extension() == Some("cubin".as_ref())
            {
                sh.remove_path(file)?;
            }
        }
        match self.backend {
            Backend::Upstream => {
                let built = upstream("tests/kernels", &self.arch)?
                    .feature(module)
                    .build()?;
                sh.copy_file(built, &ptx)?;
            }
            Backend::RustCuda => rust_cuda::build(module, &ptx)?,
        }
        Ok(ptx)
    }
}

/// The upstream build of one of the repository's crates.
pub fn upstream(folder: &str, arch: &str) -> Result<Ptx> {
    let ptx = Ptx::new(root().join(folder)).arch(arch);
    Ok(ptx
        .target_dir(root().join("target/gpu"))
        .toolchain(tools::rust()?))
}
