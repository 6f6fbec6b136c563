//! The PTX that `warpheap-host` carries, so that its users need no PTX toolchain.
//!
//! Compilers differ in their output, so a file is judged by its first line, which holds a checksum
//! of the sources that it was made from.

use crate::{
    kernels::{self, OLDEST_ARCH},
    ptxas, root, shell,
};
use anyhow::{Result, ensure};
use std::path::PathBuf;

const CRATE: &str = "host/service";
/// Each is a feature of the crate.
const MODULES: [&str; 2] = ["inspect", "claim"];
/// The kernels' own sources, and those that say how a heap is laid out.
const SOURCE_FOLDERS: [&str; 2] = ["host/service/src", "gpu/src/raw"];
const SOURCE_FILES: [&str; 2] = ["host/src/cuda/service/wire.rs", "gpu/src/platform/bits.rs"];

fn file(module: &str) -> PathBuf {
    root().join(format!("host/src/cuda/service/{module}.ptx"))
}

fn first_line() -> Result<String> {
    let sh = shell()?;
    let mut sources = SOURCE_FILES.map(PathBuf::from).to_vec();
    for folder in SOURCE_FOLDERS {
        sources.extend(sh.read_dir(folder)?);
    }
    let mut checksum = crc32fast::Hasher::new();
    for source in sources
        .iter()
        .filter(|path| path.extension() == Some("rs".as_ref()))
    {
        // By lines, since a checkout may have either line end.
        for line in sh.read_file(source)?.lines() {
            checksum.update(line.as_bytes());
        }
    }
    let checksum = checksum.finalize();
    Ok(format!(
        "// Written by `cargo xtask service` from sources with the checksum {checksum:08x}."
    ))
}

fn is_current() -> Result<bool> {
    let (sh, line) = (shell()?, first_line()?);
    let current = |module| {
        sh.read_file(file(module))
            .is_ok_and(|ptx| ptx.starts_with(&line))
    };
    Ok(MODULES.into_iter().all(current))
}

/// Fails if a source has changed since the files were written.
pub fn check() -> Result<()> {
    ensure!(
        is_current()?,
        "the PTX in host/src/cuda/service is older than its sources: run `cargo xtask service`, and commit it"
    );
    Ok(())
}

/// Writes the files again.
pub fn write() -> Result<()> {
    let (sh, line) = (shell()?, first_line()?);
    for module in MODULES {
        let built = kernels::upstream(CRATE, OLDEST_ARCH)?
            .feature(module)
            .build()?;
        ptxas::assemble(&built, OLDEST_ARCH)?;
        sh.write_file(file(module), format!("{line}\n{}", sh.read_file(built)?))?;
    }
    eprintln!("Wrote the PTX in host/src/cuda/service");
    Ok(())
}

/// Writes the files if they are stale, since a program built with them would misread heaps.
pub fn refresh() -> Result<()> {
    if is_current()? { Ok(()) } else { write() }
}
