//! `cargo xtask verify`: at length, what `cargo xtask test` runs a quick share of. It needs no CUDA.

use crate::{shell, tally::Tally};
use anyhow::Result;
use xshell::cmd;

/// Of each of the host's property tests, which otherwise run 256.
const HOST_CASES: &str = "5000";

pub fn run() -> Result<()> {
    let (sh, mut tally) = (shell()?, Tally::new(false));
    let test = |flags: &str| cmd!(sh, "cargo test --release --no-fail-fast").args(flags.split(' '));
    tally.tests("loom, the warp simulator and the model", || {
        let tests = test("--package warpheap-verify");
        Ok(tests.env("WARPHEAP_VERIFY", "long").into())
    });
    tally.tests("damaged files and sizing", || {
        let tests =
            test("--package warpheap-host --no-default-features --test files --test sizing");
        Ok(tests.env("PROPTEST_CASES", HOST_CASES).into())
    });
    tally.check("mutants", || {
        Ok(cmd!(sh, "cargo run --package warpheap-verify --bin mutants").run()?)
    });
    tally.finish()
}
