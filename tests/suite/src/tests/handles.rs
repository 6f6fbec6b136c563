//! Handles, across launches and on the host.

use crate::{
    AnyHeap, MIB, Machine, Result, case, kernels::tests::handles::*, on_heap, runner::Test,
};
use warpheap::{Handle, HandleError, SliceHandle};
use warpheap_host::{Error, HostHeap, ReadHandles};

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(lists_outlive_launches_and_reach_the_host),
        case!(wrong_handles_are_errors),
    ]
}

fn lists_outlive_launches_and_reach_the_host(m: &Machine) -> Result<()> {
    let threads = m.pick(50_000, 1 << 20);
    let mut heap = m.heap(128 * MIB)?;
    let (mut heads, mut sums) = (m.zeroed(threads as usize)?, m.zeroed(threads as usize)?);
    for value in [1 << 40, 1 << 50] {
        m.launch(&heap, threads, list_push(heads.buf(), value))?;
    }
    on_heap!(&mut heap, heap => heap.grow(256 * MIB))?;

    let mut handles = heads.read()?;
    for value in [1 << 50, 1 << 40] {
        let nodes = on_heap!(&mut heap, heap => heap.values(&handles))?;
        assert!(
            nodes
                .iter()
                .map(|node| node.value)
                .eq(value..value + u64::from(threads))
        );
        assert_eq!(
            on_heap!(&mut heap, heap => heap.value(handles[777]))?,
            nodes[777]
        );
        handles = nodes.iter().map(|node| node.next).collect();
    }
    assert!(handles.iter().all(|handle| handle.is_null()));

    m.launch(&heap, threads, list_consume(heads.view(), sums.buf()))?;
    let expected = (0..threads.into()).map(|thread: u64| (1 << 50) + (1 << 40) + 2 * thread);
    assert!(sums.read()?.into_iter().eq(expected));
    heap.audit_empty()
}

fn new_node(m: &Machine, heap: &AnyHeap) -> Result<Handle<Node>> {
    let mut head = m.zeroed(1)?;
    m.launch(heap, 1, list_push(head.buf(), 7))?;
    Ok(head.read()?[0])
}

fn wrong_handles_are_errors(m: &Machine) -> Result<()> {
    let (mut heap, other) = (m.heap(MIB)?, m.heap(MIB)?);
    let before_reset = new_node(m, &heap)?;
    on_heap!(&mut heap, heap => heap.reset())?;
    let good = new_node(m, &heap)?;
    let [position, stamp]: [u64; 2] = bytemuck::cast(good);
    let at = |position| bytemuck::cast([position, stamp]);
    let end = on_heap!(&heap, heap => heap.data_bytes());
    let cases = [
        (good, None),
        (Handle::NULL, Some(HandleError::Null)),
        (before_reset, Some(HandleError::Foreign)),
        (new_node(m, &other)?, Some(HandleError::Foreign)),
        (at(end - 15), Some(HandleError::OutOfRange)),
        (at(u64::MAX), Some(HandleError::OutOfRange)),
        (at(position + 1), Some(HandleError::Misaligned)),
    ];

    let (handles, mut outcomes) = (m.buffer(&cases.map(|case| case.0))?, m.zeroed(cases.len())?);
    m.launch(
        &heap,
        cases.len() as u32,
        handle_outcomes(handles.view(), outcomes.buf()),
    )?;
    assert_eq!(outcomes.read()?, cases.map(|case| outcome(case.1)));
    for (handle, expected) in cases {
        match on_heap!(&mut heap, heap => heap.values(&[good, handle])) {
            Err(Error::Handle { index: 1, cause }) => assert_eq!(Some(cause), expected),
            other => assert_eq!((other?[1].value, expected), (7, None)),
        }
    }
    let endless: SliceHandle<u64> = bytemuck::cast([position, stamp, u64::MAX / 4]);
    let read = on_heap!(&mut heap, heap => heap.slice(endless));
    assert!(matches!(read, Err(Error::Handle { .. })));
    assert!(on_heap!(&mut heap, heap => heap.values::<u8>(&[]))?.is_empty());
    heap.audit()
}
