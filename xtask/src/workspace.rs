//! Running cargo on as much of the workspace as this machine can build.

use crate::{root, shell, suite, tools};
use anyhow::{Context, Result};
use std::env;
use xshell::{Cmd, Shell, cmd};

/// One set of features for every command, so that each crate is compiled once.
const WITH_CUDA: &[&str] = &["--features=warpheap-suite/cuda"];
const WITHOUT_CUDA: &[&str] = &[
    "--no-default-features",
    "--exclude=warpheap-manual",
    "--exclude=warpheap-cpp-host",
];

pub struct Workspace {
    /// Programs that link libcuda start in it, even on a machine without a driver.
    pub sh: Shell,
    flags: &'static [&'static str],
}

impl Workspace {
    pub fn new() -> Result<Self> {
        if tools::cuda().is_err() {
            return Ok(Self {
                sh: shell()?,
                flags: WITHOUT_CUDA,
            });
        }
        let sh = suite::cuda_shell()?;
        if tools::gpu_arch().is_none() {
            stand_in_for_the_driver(&sh)?;
        }
        Ok(Self {
            sh,
            flags: WITH_CUDA,
        })
    }

    pub fn cargo(&self, subcommand: &str) -> Cmd<'_> {
        let flags = self.flags;
        cmd!(
            self.sh,
            "cargo {subcommand} --workspace --target-dir target {flags...}"
        )
    }
}

/// Offers the toolkit's stub under the driver's name. Every call to it says that there is no driver.
fn stand_in_for_the_driver(sh: &Shell) -> Result<()> {
    let toolkit = tools::cuda()?;
    let stub = ["lib64/stubs", "lib/stubs"]
        .map(|folder| toolkit.join(folder).join("libcuda.so"))
        .into_iter()
        .find(|stub| stub.exists())
        .with_context(|| {
            format!(
                "{} has no stubs/libcuda.so: install the whole toolkit",
                toolkit.display()
            )
        })?;
    let folder = sh.create_dir(root().join("target/stub"))?;
    sh.write_file(folder.join("libcuda.so.1"), sh.read_binary_file(stub)?)?;
    let others = env::var_os("LD_LIBRARY_PATH");
    let folders = others.iter().flat_map(env::split_paths).chain([folder]);
    sh.set_var("LD_LIBRARY_PATH", env::join_paths(folders)?);
    Ok(())
}
