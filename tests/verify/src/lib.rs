//! Machines on which the real allocator runs without a GPU, and checks that the tests share.
//!
//! `WARPHEAP_VERIFY=long` makes every test run at length. `WARPHEAP_SEED=N` replays one seed.

pub mod at_rest;
pub mod sim;
pub mod solo;

use warpheap::platform::Op;

/// `quick` normally, and `long` under `cargo xtask verify`.
pub fn effort<T>(quick: T, long: T) -> T {
    if std::env::var("WARPHEAP_VERIFY").is_ok_and(|effort| effort == "long") {
        long
    } else {
        quick
    }
}

/// Runs `case` on `count` seeds. A failure names the seed that replays it.
pub fn each_seed(count: u64, case: impl Fn(u64) + std::panic::RefUnwindSafe) {
    let only = std::env::var("WARPHEAP_SEED")
        .ok()
        .map(|seed| seed.parse().expect("WARPHEAP_SEED is a number"));
    for seed in only.map_or(0..count, |seed| seed..seed + 1) {
        assert!(
            std::panic::catch_unwind(|| case(seed)).is_ok(),
            "replay with WARPHEAP_SEED={seed}"
        );
    }
}

/// What a word holds after `op`.
pub fn apply(op: Op, old: u64, value: u64) -> u64 {
    match op {
        Op::Add => old.wrapping_add(value),
        Op::Or => old | value,
        Op::And => old & value,
        Op::Max => old.max(value),
        Op::Swap => value,
    }
}
