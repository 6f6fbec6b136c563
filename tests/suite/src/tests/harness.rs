//! That kernels get their arguments, threads and shared memory as the other tests assume.

use crate::{Grid, MIB, Machine, Result, case, kernels::tests::harness::*, runner::Test};

pub(super) fn tests() -> Vec<Test> {
    vec![case!(every_thread_runs_once), case!(a_block_shares_memory)]
}

fn every_thread_runs_once(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    let input = m.buffer(&Vec::from_iter(0..1000))?;
    let (mut output, mut count) = (m.zeroed(1000)?, m.zeroed(1)?);
    m.launch(
        &heap,
        1000,
        harness_scale(3, input.view(), output.buf(), count.buf()),
    )?;
    assert_eq!(output.read()?, Vec::from_iter((0..3000).step_by(3)));
    assert_eq!(count.read()?, [1000]);
    heap.audit_empty()
}

fn a_block_shares_memory(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    let mut output = m.zeroed(128)?;
    m.launch(
        &heap,
        Grid::cooperative(2, 64),
        harness_reverse(output.buf()),
    )?;
    assert_eq!(
        output.read()?,
        Vec::from_iter((0..64).rev().chain((64..128).rev()))
    );
    heap.audit_empty()
}
