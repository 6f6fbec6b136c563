//! What the property tests share.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Runs `test` on the same values every time. `PROPTEST_CASES` says on how many.
pub fn for_all<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let config = Config {
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    };
    let outcome = TestRunner::new_with_rng(config, seeded).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}
