//! Assembling PTX, and what each kernel then needs.

use crate::{kernels::Backend, shell, tools};
use anyhow::{Context, Result, ensure};
use std::{fmt, path::Path};
use xshell::cmd;

/// More would keep an SM from running 1,536 threads.
const FIXED_KERNEL_REGISTERS: u32 = 40;

/// What one kernel needs.
#[derive(Debug, Default, PartialEq)]
pub struct Usage {
    name: String,
    registers: u32,
    stack_bytes: u32,
    /// Stores and loads, those of the functions that it calls included.
    spill_bytes: u32,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            registers,
            stack_bytes,
            spill_bytes,
        } = self;
        write!(
            f,
            "{name}: {registers} registers, {stack_bytes} B of stack, {spill_bytes} B of spills"
        )
    }
}

/// Assembles `NAME.ptx` into `NAME.ARCH.cubin` beside it.
pub fn assemble(ptx: &Path, arch: &str) -> Result<Vec<Usage>> {
    let (sh, ptxas) = (shell()?, tools::cuda()?.join("bin/ptxas"));
    let cubin = ptx.with_extension(format!("{arch}.cubin"));
    let output = cmd!(sh, "{ptxas} --verbose -arch={arch} {ptx} -o {cubin}")
        .ignore_status()
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "ptxas refused {} for {arch}:\n{log}",
        ptx.display()
    );
    Ok(parse(&log))
}

/// Prints what the benchmark's `fixed` kernel needs, and fails if that is too much. The limit on
/// registers is for the upstream build, which the allocator is tuned for.
pub fn check_fixed_kernel(kernels: &[Usage], backend: Backend) -> Result<()> {
    let fixed = kernels.iter().find(|kernel| kernel.name == "fixed");
    let fixed = fixed.context("ptxas reported no kernel named `fixed`")?;
    eprintln!("{fixed}");
    ensure!(fixed.spill_bytes == 0, "`fixed` must not spill");
    ensure!(
        fixed.registers <= FIXED_KERNEL_REGISTERS || backend == Backend::RustCuda,
        "`fixed` must need at most {FIXED_KERNEL_REGISTERS} registers"
    );
    Ok(())
}

fn parse(log: &str) -> Vec<Usage> {
    let sections = log.split("Compiling entry function '").skip(1);
    sections
        .map(|section| {
            let numbers_before = |label| {
                let before = section.match_indices(label).map(|(at, _)| &section[..at]);
                before.filter_map(|text| text.rsplit(' ').next()?.parse::<u32>().ok())
            };
            Usage {
                name: section.split('\'').next().unwrap_or_default().into(),
                registers: numbers_before(" registers").sum(),
                stack_bytes: numbers_before(" bytes stack frame").sum(),
                spill_bytes: numbers_before(" bytes spill").sum(),
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(registers: u32, callee_spills: u32) -> String {
        format!(
            "ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'fixed' for 'sm_90'
ptxas info    : Function properties for fixed
    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used {registers} registers, used 0 barriers
ptxas info    : Function properties for refill
    0 bytes stack frame, {callee_spills} bytes spill stores, 0 bytes spill loads"
        )
    }

    #[test]
    fn any_spill_fails_and_so_do_too_many_registers_upstream() {
        let passes = |log: &str| {
            [Backend::Upstream, Backend::RustCuda]
                .map(|backend| check_fixed_kernel(&parse(log), backend).is_ok())
        };
        assert_eq!(passes(&log(40, 0)), [true, true]);
        assert_eq!(passes(&log(41, 0)), [false, true]);
        assert_eq!(passes(&log(32, 4)), [false, false]);
        assert_eq!(passes(""), [false, false]);
    }
}
