//! Counting what passed, failed and was skipped, over many programs.

use crate::tools;
use anyhow::{Context, Result, ensure};
use std::{
    fmt,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::Instant,
};

/// The error of a run whose summary already names its failures.
#[derive(Debug)]
pub struct Failed;

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("some checks failed")
    }
}

impl std::error::Error for Failed {}

/// The results so far. A failure does not stop the checks after it.
#[derive(Default)]
pub struct Tally {
    /// Whether skipping anything but a run on the GPU is a failure.
    strict: bool,
    passed: usize,
    failed: Vec<String>,
    skipped: Vec<String>,
}

impl Tally {
    pub fn new(strict: bool) -> Self {
        Self {
            strict,
            ..Self::default()
        }
    }

    /// Runs something that counts as one test.
    pub fn check(&mut self, name: &str, check: impl FnOnce() -> Result<()>) {
        match announced(name, check) {
            Ok(()) => self.passed += 1,
            Err(_) => self.failed.push(name.into()),
        }
    }

    /// As [`Self::check`], unless a tool that it needs is missing.
    pub fn check_with(
        &mut self,
        tools: &Result<()>,
        name: &str,
        check: impl FnOnce() -> Result<()>,
    ) {
        match tools {
            Ok(()) => self.check(name, check),
            Err(missing) => self.skip(&format!("{name}: {missing:#}")),
        }
    }

    /// As [`Self::check`], if there is a GPU.
    pub fn check_on_gpu(&mut self, name: &str, check: impl FnOnce() -> Result<()>) {
        let name = format!("gpu::{name}");
        match tools::gpu_arch() {
            Some(_) => self.check(&name, check),
            None => self.skip(&name),
        }
    }

    /// Notes something that did not run.
    pub fn skip(&mut self, name: &str) {
        if self.strict && !name.starts_with("gpu::") {
            self.failed
                .push(format!("{name} (only a run on the GPU may be skipped)"));
        } else {
            self.skipped.push(name.into());
        }
    }

    /// Runs a program that prints as `cargo test` does, and counts each of its tests.
    pub fn tests(&mut self, name: &str, command: impl FnOnce() -> Result<Command>) {
        let (passed_before, failed_before) = (self.passed, self.failed.len());
        let result = announced(name, || {
            let mut child = command()?.stdout(Stdio::piped()).spawn()?;
            let output = BufReader::new(child.stdout.take().context("no pipe")?);
            for line in output.split(b'\n') {
                let line = String::from_utf8_lossy(&line?).into_owned();
                println!("{line}");
                self.count(&line);
            }
            let status = child.wait()?;
            ensure!(status.success(), "it failed ({status})");
            ensure!(self.passed > passed_before, "it ran no test");
            Ok(())
        });
        if result.is_err() && self.failed.len() == failed_before {
            self.failed.push(name.into());
        }
    }

    fn count(&mut self, line: &str) {
        let test = line
            .strip_prefix("test ")
            .and_then(|rest| rest.split_once(" ... "));
        if let Some((name, outcome)) = test {
            if outcome.starts_with("ignored") {
                self.skip(name.trim_end());
            } else if outcome.ends_with("FAILED") {
                self.failed.push(name.trim_end().into());
            }
        } else if let Some(summary) = line.strip_prefix("test result: ") {
            let passed = summary
                .split(' ')
                .nth(1)
                .and_then(|n| n.parse::<usize>().ok());
            self.passed += passed.unwrap_or(0);
        }
    }

    /// Prints the summary, and fails if anything did.
    pub fn finish(self) -> Result<()> {
        println!();
        for (label, names) in [("skipped", &self.skipped), ("FAILED", &self.failed)] {
            for name in names {
                println!("{label}: {name}");
            }
        }
        let (passed, failed, skipped) = (self.passed, self.failed.len(), self.skipped.len());
        println!("{passed} passed, {failed} failed, {skipped} skipped");
        ensure!(failed == 0, Failed);
        Ok(())
    }
}

fn announced(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    println!("\n=== {name}");
    let start = Instant::now();
    let result = work();
    match &result {
        Ok(()) => println!("=== {name}: done in {:.0?}", start.elapsed()),
        Err(error) => println!("=== {name}: error: {error:#}"),
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(strict: bool) -> (usize, Vec<String>, Vec<String>) {
        let mut tally = Tally::new(strict);
        let output = "test a ... ok
test cpu::slow   ... 1.5s FAILED
test gpu::b ... ignored
test c ... ignored, too slow
test result: FAILED. 1 passed; 1 failed; 2 ignored; 0 measured";
        output.lines().for_each(|line| tally.count(line));
        (tally.passed, tally.failed, tally.skipped)
    }

    #[test]
    fn a_skipped_test_is_named_and_never_passes() {
        let (passed, failed, skipped) = counted(false);
        assert_eq!(passed, 1);
        assert_eq!(failed, ["cpu::slow"]);
        assert_eq!(skipped, ["gpu::b", "c"]);
    }

    #[test]
    fn a_strict_run_may_skip_only_the_gpu() {
        let (_, failed, skipped) = counted(true);
        assert_eq!((failed.len(), skipped), (2, vec!["gpu::b".to_owned()]));
    }

    #[test]
    fn a_program_that_runs_no_test_or_dies_fails() {
        for program in ["true", "false"] {
            let mut tally = Tally::new(false);
            tally.tests(program, || Ok(Command::new(program)));
            assert_eq!(tally.failed, [program]);
        }
    }
}
