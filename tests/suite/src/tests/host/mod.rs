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

use crate::{Result, runner::Test};
use warpheap_host::{Error, Faults};

/// The tests of a topic whose file is built only with the `cuda` feature.
macro_rules! gpu_topic {
    ($topic:ident: $($name:ident $(.$option:ident())?),* $(,)?) => {
        [$({
            #[cfg(feature = "cuda")]
            let test = Test::new(stringify!($topic), stringify!($name), $topic::$name);
            #[cfg(not(feature = "cuda"))]
            let test = Test::unbuilt(stringify!($topic), stringify!($name));
            test.on_gpu()$(.$option())?
        }),*]
    };
}

pub(super) fn tests() -> Vec<Test> {
    let mut all = Vec::new();
    all.extend(reports::tests());
    all.extend(sizing::tests());
    all.extend(growth::tests());
    all.extend(saving::tests());
    all.extend(debugging::tests());
    all.extend(gpu_topic!(launching:
        a_checked_launch_tells_each_fault_once,
        an_asynchronous_launch_is_checked_later,
        a_graph_replays_through_growth,
        wrong_arguments_and_shapes_are_refused,
        bad_modules_are_refused,
        a_launch_grows_the_heap_by_itself,
    ));
    all.extend(gpu_topic!(devices:
        bad_sizes_and_devices_are_refused,
        dropping_returns_all_memory,
        a_heap_may_take_the_whole_card,
        host_threads_do_not_interfere,
        contexts_do_not_interfere,
    ));
    all.extend(gpu_topic!(driver_heap:
        a_clamp_is_an_error.alone(),
        a_description_suffices_for_malloc.alone(),
        a_heap_lives_inside_the_drivers.alone(),
    ));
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
