//! Finding the compilers, and fetching those that are missing.

use crate::shell;
use anyhow::{Context, Result, anyhow};
use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};
use warpheap_build::{Error, Toolchain};
use xshell::cmd;

const RUST: CondaEnvironment = CondaEnvironment {
    folder: "rust-1.96.0",
    packages: &["rust=1.96.0", "rust-src=1.96.0"],
};

const CUDA: CondaEnvironment = CondaEnvironment {
    folder: "cuda-13.0",
    packages: &[
        "cuda-version=13.0",
        "cuda-nvcc-impl",
        "cuda-nvvm-impl",
        "cuda-cudart-dev",
        "cuda-driver-dev",
    ],
};

/// A Rust toolchain that can make PTX.
pub fn rust() -> Result<Toolchain> {
    static FOUND: LazyLock<Result<Toolchain>> = LazyLock::new(find_rust);
    FOUND
        .as_ref()
        .cloned()
        .map_err(|error| anyhow!("{error:#}"))
}

/// The folder of a CUDA toolkit.
pub fn cuda() -> Result<&'static Path> {
    static FOUND: LazyLock<Result<PathBuf>> = LazyLock::new(find_cuda);
    FOUND.as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// The first GPU's architecture, such as `sm_90`, if there is a GPU with a driver.
pub fn gpu_arch() -> Option<String> {
    let sh = shell().ok()?;
    let query = cmd!(
        sh,
        "nvidia-smi --query-gpu=compute_cap --format=csv,noheader"
    );
    let capabilities = query.ignore_stderr().read().ok()?;
    Some(format!(
        "sm_{}",
        capabilities.lines().next()?.replace('.', "")
    ))
}

fn find_rust() -> Result<Toolchain> {
    let components = match Toolchain::find() {
        Err(Error::MissingComponents(names)) if env::var_os(Toolchain::VARIABLE).is_none() => names,
        result => return Ok(result?),
    };
    if !RUST.is_installed()? {
        let (sh, components) = (shell()?, &components);
        if cmd!(sh, "rustup component add {components...}")
            .run()
            .is_ok()
        {
            return Ok(Toolchain::find()?);
        }
        eprintln!("rustup cannot add them; trying conda-forge");
    }
    Ok(Toolchain::at(
        RUST.install()
            .context(Error::MissingComponents(components))?,
    )?)
}

fn find_cuda() -> Result<PathBuf> {
    let is_toolkit = |folder: &PathBuf| folder.join("bin/ptxas").is_file();
    if let Some(named) = env::var_os("CUDA_PATH").map(PathBuf::from) {
        anyhow::ensure!(
            is_toolkit(&named),
            "CUDA_PATH is {}, which has no bin/ptxas: unset it, or name a CUDA toolkit",
            named.display()
        );
        return Ok(named);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let above_path = env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned()));
    let usual = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from);
    match above_path.chain(usual).find(is_toolkit) {
        Some(installed) => Ok(installed),
        None => CUDA
            .install()
            .context("there is no CUDA toolkit: install 12.8 or newer and set CUDA_PATH"),
    }
}

/// Packages from conda-forge, in a folder of the user's cache.
struct CondaEnvironment {
    folder: &'static str,
    packages: &'static [&'static str],
}

impl CondaEnvironment {
    /// Written last, so that an interrupted installation is made again.
    const COMPLETE: &str = ".complete";

    fn prefix(&self) -> Result<PathBuf> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = cache.context("there is no cache folder: set XDG_CACHE_HOME")?;
        Ok(cache.join("warpheap").join(self.folder))
    }

    fn is_installed(&self) -> Result<bool> {
        Ok(self.prefix()?.join(Self::COMPLETE).exists())
    }

    fn install(&self) -> Result<PathBuf> {
        let (sh, prefix, packages) = (shell()?, self.prefix()?, self.packages);
        if !self.is_installed()? {
            sh.remove_path(&prefix)?;
            eprintln!("Fetching {} into {}", packages.join(" "), prefix.display());
            // Standard output is kept clean for the benchmark's CSV.
            cmd!(sh, "micromamba create --quiet --yes --prefix {prefix} --override-channels --channel conda-forge {packages...}")
                .ignore_stdout()
                .run()
                .context("or install micromamba, with which this is fetched from conda-forge")?;
            fs::write(prefix.join(Self::COMPLETE), "")?;
        }
        Ok(prefix)
    }
}
