//! The end-to-end tests, one file for each topic.

mod arenas;
mod containers;
mod cpp;
mod exhaustion;
mod global;
mod handles;
mod harness;
mod hash_map;
mod held;
mod host;
mod raw_calls;
mod verdicts;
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
    all.extend(containers::tests());
    all.extend(arenas::tests());
    all.extend(handles::tests());
    all.extend(hash_map::tests());
    all.extend(host::tests());
    all.extend(crate::stress::tests());
    all.extend(crate::demo::tests());
    all.extend(crate::bench::tests());
    all
}
