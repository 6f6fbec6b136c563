//! A child process that runs tests on request, so that a trap, crash or hang loses only one.
//! It lives on between passing tests, because opening a GPU takes longer than most of them.

use crate::{Machine, Place, Result, tests};
use anyhow::{Context, anyhow, bail};
use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

/// The line that ends a passing test's output. A failing test ends the process instead.
const PASSED: &str = "\u{6}passed";

/// The child's side: runs each test that standard input names.
pub fn serve(place: Place) -> Result<()> {
    let machine = Machine::new(place)?;
    let tests = tests::all();
    for name in io::stdin().lines() {
        let name = name?;
        let test = tests.iter().find(|test| test.name == name);
        test.and_then(|test| test.body.as_ref())
            .context("no such test")?(&machine)?;
        println!("\n{PASSED}");
    }
    Ok(())
}

/// The parent's side.
pub(super) struct Worker {
    pub(super) place: Place,
    child: Child,
    lines: Receiver<String>,
}

impl Worker {
    pub(super) fn start(place: Place) -> Result<Self> {
        let (output, writer) = io::pipe()?;
        let child = Command::new(env::current_exe()?)
            .args(["worker", place.name()])
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        let mut output = BufReader::new(output).lines().map_while(Result::ok);
        thread::spawn(move || output.try_for_each(|line| sender.send(line)));
        Ok(Self {
            place,
            child,
            lines,
        })
    }

    /// Runs a test, and returns what it printed; so does the error.
    pub(super) fn run(&mut self, name: &str, timeout: Duration) -> Result<String> {
        // If the child has gone, its output below says why.
        _ = writeln!(
            self.child.stdin.as_ref().context("no pipe to the worker")?,
            "{name}"
        );
        let deadline = Instant::now() + timeout;
        let mut printed = String::new();
        loop {
            match self
                .lines
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok(line) if line == PASSED => return Ok(printed),
                Ok(line) => printed += &(line + "\n"),
                Err(RecvTimeoutError::Timeout) => bail!("{printed}stopped after {timeout:?}"),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(anyhow!("{printed}({})", self.child.wait()?));
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
