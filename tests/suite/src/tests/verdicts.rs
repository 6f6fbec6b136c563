//! Running a kernel that checks itself.

use crate::{
    Machine, Result,
    kernels::{Buf, tests::verdict::PASSED},
};

/// Gives `launch` a verdict for each of `threads`, and fails unless all of them passed.
pub(super) fn all_pass(
    machine: &Machine,
    threads: u32,
    launch: impl FnOnce(Buf<'_, u32>) -> Result<()>,
) -> Result<()> {
    let mut verdicts = machine.zeroed(threads as usize)?;
    launch(verdicts.buf())?;
    for (thread, line) in verdicts.read()?.into_iter().enumerate() {
        anyhow::ensure!(
            line == PASSED,
            "thread {thread} failed at line {line} of the kernel's file"
        );
    }
    Ok(())
}
