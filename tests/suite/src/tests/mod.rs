//! The end-to-end tests, one file for each topic.

mod cpp;
mod exhaustion;
mod global;
mod harness;
mod held;
mod raw_calls;
mod warps;

use crate::runner::Test;

pub(crate) fn all() -> Vec<Test> {
    let mut all = Vec::new();
    all.extend(global::tests());
    all.extend(harness::tests());
    all.extend(warps::tests());
    all.extend(raw_calls::tests());
    all.extend(exhaustion::tests());
    all.extend(cpp::tests());
    all.extend(crate::stress::tests());
    all.extend(crate::demo::tests());
    all.extend(crate::bench::tests());
    all
}
