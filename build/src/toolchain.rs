//! The compiler that makes the PTX.

use crate::Error;
use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

/// A Rust toolchain with everything that compiling for the GPU needs.
///
/// ```no_run
/// let toolchain = warpheap_build::Toolchain::find()?;
/// println!("compiling kernels with {}", toolchain.sysroot().display());
/// # Ok::<(), warpheap_build::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Toolchain {
    sysroot: PathBuf,
}

impl Toolchain {
    /// The environment variable that names a toolchain other than the one that is running.
    ///
    /// ```
    /// assert_eq!(warpheap_build::Toolchain::VARIABLE, "WARPHEAP_TOOLCHAIN");
    /// ```
    pub const VARIABLE: &str = "WARPHEAP_TOOLCHAIN";

    /// The toolchain in the folder that [`Self::VARIABLE`] names, or else the one that is running.
    /// See [`Toolchain`] for an example.
    pub fn find() -> Result<Self, Error> {
        match env::var_os(Self::VARIABLE) {
            Some(root) => Self::at(root),
            None => Self::of(env::var_os("RUSTC").unwrap_or("rustc".into()).as_ref()),
        }
    }

    /// The toolchain whose compiler is `root/bin/rustc`.
    ///
    /// ```
    /// assert!(warpheap_build::Toolchain::at("no/such/folder").is_err());
    /// ```
    pub fn at(root: impl AsRef<Path>) -> Result<Self, Error> {
        Self::of(&root.as_ref().join("bin/rustc"))
    }

    fn of(rustc: &Path) -> Result<Self, Error> {
        let print = |what| {
            let output = Command::new(rustc).args(["--print", what]).output();
            let output = output.map_err(|cause| Error::Io(rustc.into(), cause))?;
            Ok(PathBuf::from(
                String::from_utf8_lossy(&output.stdout).trim(),
            ))
        };
        let sysroot = print("sysroot")?;
        let tools = print("target-libdir")?.with_file_name("bin");
        let tool = |name| tools.join(name).with_extension(env::consts::EXE_EXTENSION);
        let missing: Vec<_> = [
            ("rust-src", sysroot.join("lib/rustlib/src/rust/library")),
            ("llvm-tools", tool("llc")),
            (
                "llvm-bitcode-linker",
                tool("self-contained/llvm-bitcode-linker"),
            ),
        ]
        .into_iter()
        .filter_map(|(component, path)| (!path.exists()).then_some(component))
        .collect();
        if missing.is_empty() {
            Ok(Self { sysroot })
        } else {
            Err(Error::MissingComponents(missing))
        }
    }

    /// The folder that holds the toolchain's `bin` and `lib`. See [`Toolchain`] for an example.
    pub fn sysroot(&self) -> &Path {
        &self.sysroot
    }

    /// This toolchain's cargo, free of the settings that an outer cargo made for the host.
    pub(crate) fn cargo(&self) -> Command {
        let bin = self.sysroot.join("bin");
        let mut cargo = Command::new(bin.join("cargo"));
        let outer = env::var_os("PATH").unwrap_or_default();
        let path = [bin.clone()].into_iter().chain(env::split_paths(&outer));
        cargo
            .env("PATH", env::join_paths(path).unwrap_or(outer.clone()))
            .env("RUSTC", bin.join("rustc"))
            // Kernel entries, inline PTX and building `core` are all unstable.
            .env("RUSTC_BOOTSTRAP", "1")
            // Under `cargo clippy` this is the outer toolchain's driver.
            .env_remove("RUSTC_WORKSPACE_WRAPPER");
        cargo
    }
}
