//! What the allocator's PTX must and must not hold, whichever compiler made it.
//!
//! The `global` module has probes: kernels that call the allocator and do nothing else.

pub mod functions;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail, ensure};
use functions::{Functions, Instruction};
use std::{fs, path::Path};

/// The module that has the probes.
pub const MODULE: &str = "global";

const ACQUIRE: &[&str] = &["acquire", "acq_rel"];
const RELEASE: &[&str] = &["release", "acq_rel"];

struct Probe {
    kernel: &'static str,
    /// The ordering that its fast path, which is inlined into the kernel, must have.
    ordering: Option<&'static [&'static str]>,
    /// Whether all the global memory that it touches is metadata.
    only_metadata: bool,
}

const PROBES: [Probe; 4] = [
    Probe {
        kernel: "probe_alloc",
        ordering: Some(ACQUIRE),
        only_metadata: true,
    },
    Probe {
        kernel: "probe_free",
        ordering: Some(RELEASE),
        only_metadata: true,
    },
    Probe {
        kernel: "probe_resize",
        ordering: None,
        only_metadata: false,
    },
    Probe {
        kernel: "probe_global",
        ordering: None,
        only_metadata: false,
    },
];

/// Checks the PTX file of [`MODULE`].
pub fn check(file: &Path) -> Result<()> {
    check_text(&fs::read_to_string(file)?).with_context(|| format!("checking {}", file.display()))
}

fn check_text(ptx: &str) -> Result<()> {
    let functions = Functions::parse(ptx);
    for probe in PROBES {
        probe.check(&functions).context(probe.kernel)?;
    }
    for (caller, callee) in functions.calls() {
        ensure!(
            !["malloc", "free"].contains(&callee) || functions.body(callee).is_ok(),
            "`{caller}` calls the driver's `{callee}`"
        );
    }
    Ok(())
}

impl Probe {
    fn check(&self, functions: &Functions) -> Result<()> {
        for (name, body) in functions.reachable(self.kernel)? {
            ensure!(!name.contains("panic"), "it can call `{name}`");
            for instruction in body {
                if let Some(fault) = self.fault(instruction) {
                    bail!("`{instruction}` in `{name}` {fault}");
                }
            }
        }
        if let Some(ordering) = self.ordering {
            let body = functions.body(self.kernel)?;
            ensure!(
                body.iter().any(|i| i.has(ordering) && !i.has(&["red"])),
                "its fast path has no {}",
                ordering[0]
            );
            ensure!(
                body.iter().any(|i| i.has(&["bar"]) && i.has(&["warp"])),
                "its fast path has no warp barrier to extend the leader's ordering to its lanes"
            );
            let gathers = |pair: &[Instruction]| {
                pair[0].has(&["activemask"]) && pair[1].to_string().ends_with("%lanemask_eq")
            };
            ensure!(
                body.windows(2).any(gathers),
                "its lanes come from a bare `activemask`, which the assembler mishandles"
            );
        }
        Ok(())
    }

    fn fault(&self, instruction: &Instruction) -> Option<&'static str> {
        let has = |names| instruction.has(names);
        let ordered = has(&["relaxed", "acquire", "release", "acq_rel", "sc"]);
        let must_order = has(&["atom", "red", "fence"])
            || self.only_metadata && has(&["ld", "st"]) && has(&["global"]);
        if has(&["trap", "brkpt"]) {
            Some("ends the context")
        } else if has(&["nc", "ldu"]) {
            Some("reads through a cache that is outside the memory model")
        } else if self.only_metadata && has(&["ld"]) && has(&["local"]) {
            Some("reads the stack")
        } else if must_order && !ordered {
            Some("states no ordering")
        } else if ordered && !has(&["gpu", "sys"]) {
            Some("does not have the whole GPU as its scope")
        } else if has(&["bar", "barrier"]) && !has(&["warp"]) {
            Some("waits for the whole block")
        } else {
            None
        }
    }
}
