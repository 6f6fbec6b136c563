//! What the host does with a heap: launches, sizes, growth, files, reports and debug checks.

mod debugging;
#[cfg(feature = "cuda")]
mod devices;
#[cfg(feature = "cuda")]
mod driver_heap;
mod growth;
#[cfg(feature = "cuda")]
mod launching;
mod lists;
mod reports;
mod saving;
mod sizing;

use crate::{Result, gpu_case, runner::Test};
use warpheap_host::{Error, Faults};

pub(super) fn tests() -> Vec<Test> {
    let mut all = Vec::new();
    all.extend(reports::tests());
    all.extend(sizing::tests());
    all.extend(growth::tests());
    all.extend(saving::tests());
    all.extend(debugging::tests());
    all.extend([
        gpu_case!(a_checked_launch_tells_each_fault_once in launching),
        gpu_case!(an_asynchronous_launch_is_checked_later in launching),
        gpu_case!(a_graph_replays_through_growth in launching),
        gpu_case!(wrong_arguments_and_shapes_are_refused in launching),
        gpu_case!(bad_modules_are_refused in launching),
        gpu_case!(a_launch_grows_the_heap_by_itself in launching),
    ]);
    all.extend([
        gpu_case!(bad_sizes_and_devices_are_refused in devices),
        gpu_case!(dropping_returns_all_memory in devices),
        gpu_case!(a_heap_may_take_the_whole_card in devices),
        gpu_case!(host_threads_do_not_interfere in devices),
        gpu_case!(contexts_do_not_interfere in devices),
    ]);
    all.extend([
        gpu_case!(a_clamp_is_an_error in driver_heap).alone(),
        gpu_case!(a_description_suffices_for_malloc in driver_heap).alone(),
        gpu_case!(a_heap_lives_inside_the_drivers in driver_heap).alone(),
    ]);
    all
}

/// The faults that a check must have returned.
#[track_caller]
fn faults_of(checked: warpheap_host::Result<()>) -> Result<Faults> {
    match checked {
        Err(Error::Faults(faults)) => Ok(*faults),
        other => anyhow::bail!(
            "expected faults at {}, got {other:?}",
            std::panic::Location::caller()
        ),
    }
}

#[track_caller]
fn assert_says(text: impl std::fmt::Display, phrases: &[&str]) {
    let text = text.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in: {text}");
    }
}
