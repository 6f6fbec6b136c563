//! What the benchmark calls, in a build without the `cuda` feature.

use super::Machine;
use crate::Result;
use anyhow::bail;
use std::path::{Path, PathBuf};

impl Machine {
    pub(crate) fn kernels_are_from_rust_cuda() -> bool {
        false
    }

    pub(crate) fn module_file(&self, module: &str) -> Result<PathBuf> {
        bail!("the module `{module}` needs a GPU")
    }

    pub(crate) fn load_module(&self, _: &str, file: &Path) -> Result<()> {
        bail!("{} needs a GPU", file.display())
    }

    pub(crate) fn set_driver_heap(&self, _: u64) -> Result<()> {
        bail!("CUDA's malloc needs a GPU")
    }
}
