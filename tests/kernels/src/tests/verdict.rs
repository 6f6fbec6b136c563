//! Checks inside a kernel, where a failed assertion would end the context and say nothing.

use crate::{Buf, Thread};

/// What a thread writes when all its checks hold. Otherwise it writes the line that failed.
pub const PASSED: u32 = u32::MAX;

/// The error is a line number.
pub(super) type Verdict = Result<(), u32>;

pub(super) fn record(t: Thread<'_>, verdicts: Buf<'_, u32>, verdict: Verdict) {
    verdicts.set(t.index(), verdict.err().unwrap_or(PASSED));
}

/// Returns this line unless the condition holds.
macro_rules! check {
    ($condition:expr) => {
        $condition.then_some(()).ok_or(line!())?
    };
}

/// Unwraps an `Option`, or returns this line.
macro_rules! some {
    ($option:expr) => {
        $option.ok_or(line!())?
    };
}

pub(super) use {check, some};
