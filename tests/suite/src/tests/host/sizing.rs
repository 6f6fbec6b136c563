//! That a size from a description, or from a run, suffices for real warps.

use crate::{GIB, MIB, Machine, Result, case, kernels::tests::lists::*, runner::Test};
use anyhow::Context;
use warpheap_host::Needs;

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(a_description_suffices),
        case!(a_run_recommends_a_size_that_suffices),
    ]
}

/// Threads, then the bytes of each one's scratch blocks and kept blocks.
const LAUNCHES: [(u32, [u32; 2], [u32; 2]); 12] = [
    (1000, [1200, 0], [0, 0]),
    (6000, [0, 0], [1200, 0]),
    (33, [100, 70_000], [16, 9000]),
    (100_000, [48, 0], [16, 0]),
    (1 << 20, [1200, 0], [0, 0]),
    (1 << 20, [1200, 4104], [24, 0]),
    (1 << 20, [0, 0], [48, 257]),
    (1 << 21, [16, 272], [16, 0]),
    (300_000, [0, 0], [4104, 16]),
    (20_000, [0, 0], [140_000, 33_000]),
    (400_000, [17_000, 0], [100, 0]),
    (3000, [300_000, 1_100_000], [530_000, 0]),
];

fn a_description_suffices(m: &Machine) -> Result<()> {
    for (threads, scratch, kept) in LAUNCHES {
        let threads = m.pick(threads.div_ceil(16), threads);
        let call = lists_described(scratch, kept);
        let mut needs = Needs::new(threads.into()).resident(64);
        #[cfg(feature = "cuda")]
        if m.is_gpu() {
            needs = m.with_launch(threads, call, |launch, _| Ok(launch.needs()?))?;
        }
        for index in 0..2 {
            needs = needs
                .scratch::<u8>(1, scratch[index].into())
                .kept::<u8>(1, kept[index].into());
        }
        let heap = m.heap(needs.heap_bytes()?)?;
        m.launch(&heap, threads, call)
            .with_context(|| format!("{needs:?}"))?;
        heap.audit()?;
    }
    Ok(())
}

fn a_run_recommends_a_size_that_suffices(m: &Machine) -> Result<()> {
    let (threads, call) = (m.pick(30_000, 300_000), lists_described([0, 0], [1200, 48]));
    let roomy = m.heap(4 * GIB)?;
    m.launch(&roomy, threads, call)?;
    let report = roomy.report()?;
    assert!(report.live_bytes <= report.peak_bytes, "{report}");
    assert!(
        report.recommended_bytes < 2 * report.live_bytes + 8 * MIB,
        "{report}"
    );
    let fitted = m.heap(report.recommended_bytes)?;
    m.launch(&fitted, threads, call)?;
    fitted.audit()
}
