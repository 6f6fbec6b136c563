//! Why no PTX was made.

use std::{fmt, io, path::PathBuf};

/// Why no PTX was made. `Debug` prints the message too, since that is what a build script's
/// `main` shows.
///
/// ```
/// let error = warpheap_build::Ptx::new("no/such/folder").build().unwrap_err();
/// assert!(error.to_string().contains("has no Cargo.toml"));
/// ```
#[non_exhaustive]
pub enum Error {
    /// The folder holds no crate.
    NoCrate(PathBuf),
    /// The architecture is not `sm_75` or newer.
    Arch(String),
    /// The toolchain lacks these rustup components.
    MissingComponents(Vec<&'static str>),
    /// There is no folder to build in.
    NoTargetDir,
    /// A program could not be started, or a file could not be read.
    Io(PathBuf, io::Error),
    /// The compiler rejected the crate in this folder, and has printed why.
    Compile(PathBuf),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCrate(dir) => write!(
                f,
                "{} has no Cargo.toml: name the kernel crate's folder, relative to this package",
                dir.display()
            ),
            Self::Arch(arch) => write!(
                f,
                "`{arch}` is not a supported architecture: name sm_75 or a newer one, such as sm_90"
            ),
            Self::MissingComponents(names) => write!(
                f,
                "this Rust toolchain cannot make PTX: run `rustup component add {}` \
                 (llvm-bitcode-linker may need a nightly), or set {} to a toolchain that has them",
                names.join(" "),
                crate::Toolchain::VARIABLE,
            ),
            Self::NoTargetDir => {
                f.write_str("OUT_DIR is not set: outside a build script, call `Ptx::target_dir`")
            }
            Self::Io(path, cause) => write!(f, "cannot use {}: {cause}", path.display()),
            Self::Compile(dir) => write!(
                f,
                "{} did not compile for the GPU: see the compiler's messages above",
                dir.display()
            ),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
