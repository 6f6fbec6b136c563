//! Checked, asynchronous and captured launches, and what they refuse.

use super::{assert_says, faults_of, lists::Lists};
use crate::kernels::{
    launch::{Arg, Call},
    tests::lists::*,
};
use crate::{AnyHeap, MIB, Machine, Result};
use std::{ffi::c_void, ptr::null_mut};
use warpheap_host::cust::stream::{Stream, StreamFlags};
use warpheap_host::{DeviceHeap, Error, HostHeap, Launch, Module};

/// What a checked launch returns.
pub fn checked<A: Arg>(
    m: &Machine,
    heap: &DeviceHeap,
    threads: u32,
    call: Call<A>,
    expect_none: bool,
) -> Result<warpheap_host::Result<()>> {
    m.with_launch(threads, call, |launch, args| {
        let launch = if expect_none {
            launch.expect_none()
        } else {
            launch
        };
        // SAFETY: `kernel!` made the entry point and the call from one parameter list.
        Ok(unsafe { heap.launch(launch, args) })
    })
}

pub fn a_checked_launch_tells_each_fault_once(m: &Machine) -> Result<()> {
    let heap = DeviceHeap::new(8 * MIB)?;
    let greedy = |bytes| lists_described([bytes, 0], [0, 0]);
    let faults = faults_of(checked(m, &heap, 100, greedy(9_000_000), false)?)?;
    assert_eq!((faults.failed, faults.largest), (100, 9_000_000));
    checked(m, &heap, 100, greedy(64), false)??;
    checked(m, &heap, 100, greedy(11_000_000), true)??;
    let faults = faults_of(checked(m, &heap, 7, greedy(10_000_000), false)?)?;
    assert_eq!(
        (faults.failed, faults.smallest, faults.largest),
        (7, 10_000_000, 10_000_000)
    );

    let faults = faults_of(checked(m, &heap, 50, lists_free_inside(), true)?)?;
    assert_says(faults, &["50 bad frees", "`debug`"]);
    heap.check()?;
    assert_eq!(heap.report()?.failed, 207);
    AnyHeap::Gpu(heap).audit_empty()
}

pub fn an_asynchronous_launch_is_checked_later(m: &Machine) -> Result<()> {
    let (heap, stream) = (
        DeviceHeap::new(MIB)?,
        Stream::new(StreamFlags::NON_BLOCKING, None)?,
    );
    m.with_launch(10, lists_described([2 << 20, 0], [0, 0]), |launch, args| {
        let launch = launch.stream(&stream);
        // SAFETY: `kernel!` made the entry point and the call from one parameter list.
        unsafe {
            heap.launch_async(launch.expect_none(), args)?;
            heap.check()?;
            heap.launch_async(launch, args)?;
            heap.launch_async(launch, args)?;
            assert_eq!(faults_of(heap.check())?.failed, 20);
            // A later launch that expects `None` does not excuse an earlier one.
            heap.launch_async(launch, args)?;
            assert_eq!(
                faults_of(heap.launch(launch.expect_none(), args))?.failed,
                10
            );
        }
        Ok(())
    })?;
    AnyHeap::Gpu(heap).audit_empty()
}

type Object = *mut c_void;

// `cust` has no stream capture.
unsafe extern "C" {
    fn cuStreamBeginCapture_v2(stream: Object, mode: u32) -> u32;
    fn cuStreamEndCapture(stream: Object, graph: *mut Object) -> u32;
    fn cuGraphInstantiateWithFlags(runnable: *mut Object, graph: Object, flags: u64) -> u32;
    fn cuGraphLaunch(runnable: Object, stream: Object) -> u32;
    fn cuGraphExecDestroy(runnable: Object) -> u32;
    fn cuGraphDestroy(graph: Object) -> u32;
}

pub fn a_graph_replays_through_growth(m: &Machine) -> Result<()> {
    let (mut heap, stream) = (
        DeviceHeap::new(4 * MIB)?,
        Stream::new(StreamFlags::NON_BLOCKING, None)?,
    );
    let (raw, mut graph, mut runnable) = (stream.as_inner().cast(), null_mut(), null_mut());
    m.with_launch(3000, lists_described([0, 0], [1024, 0]), |launch, args| {
        let launch = launch.stream(&stream);
        // SAFETY: the arguments are the kernel's, the handles are live, and the graph runs only
        // between the heap's other calls.
        unsafe {
            assert_eq!(cuStreamBeginCapture_v2(raw, 0), 0);
            let (waited, queued) = (heap.launch(launch, args), heap.launch_async(launch, args));
            assert_eq!(cuStreamEndCapture(raw, &mut graph), 0);
            assert!(matches!(waited, Err(Error::Capturing)), "{waited:?}");
            queued?;
            assert_eq!(cuGraphInstantiateWithFlags(&mut runnable, graph, 0), 0);

            assert_eq!(cuGraphLaunch(runnable, raw), 0);
            heap.check()?;
            assert_eq!(cuGraphLaunch(runnable, raw), 0);
            let failed = faults_of(heap.check())?.failed;
            heap.grow(16 * MIB)?;
            assert_eq!(cuGraphLaunch(runnable, raw), 0);
            heap.check()?;
            assert_eq!(heap.report()?.live_blocks, 9000 - failed);
            assert_eq!(
                (cuGraphExecDestroy(runnable), cuGraphDestroy(graph)),
                (0, 0)
            );
        }
        Ok(heap.audit()?)
    })
}

pub fn wrong_arguments_and_shapes_are_refused(m: &Machine) -> Result<()> {
    let (heap, module) = (DeviceHeap::new(MIB)?, m.module("tests")?);
    // Its parameters are the heap and a count of threads.
    let kernel = module.kernel("lists_idle")?;
    let launch = Launch::new(&kernel, 1, 32);
    // SAFETY: the wrong launches are refused, and the kernel touches nothing anyway.
    let refusals = unsafe {
        heap.launch(launch, (32u32,))?;
        [
            (
                heap.launch(launch, ()),
                "takes 2 arguments of [8, 4] bytes, but got 1",
            ),
            (heap.launch(launch, (32u32, 0u32)), "but got 3"),
            (heap.launch(launch, (32u64,)), "but got 2 of [8, 8]"),
            (
                heap.launch(Launch::new(&kernel, 1, 2048), (32u32,)),
                "at most 1024 threads",
            ),
            (
                heap.launch(Launch::new(&kernel, 0, 32), (32u32,)),
                "use no zero",
            ),
            (
                heap.launch(launch.shared_bytes(1 << 20), (32u32,)),
                "1048576 bytes of shared memory",
            ),
        ]
    };
    for (refusal, phrase) in refusals {
        assert_says(format!("{refusal:?}"), &["lists_idle", phrase]);
    }
    assert_says(module.kernel("idle").unwrap_err(), &["no kernel `idle`"]);
    AnyHeap::Gpu(heap).audit_empty()
}

pub fn bad_modules_are_refused(m: &Machine) -> Result<()> {
    let ptx = |version: &str, target: &str, body: &str| {
        format!(
            ".version {version}\n.target {target}\n.address_size 64\n.visible .entry k() {{\n{body};\n}}\n"
        )
    };
    let (major, minor) = m.gpu().compute_capability()?;
    // Code for one of these runs on that architecture alone.
    let other = if (major, minor) == (9, 0) {
        "sm_100a"
    } else {
        "sm_90a"
    };
    let refusal = |text: String| format!("{:?}", Module::load(&text));
    assert_says(
        refusal(ptx("8.7", other, "ret")),
        &[other, &format!("for sm_{major}{minor} or older")],
    );
    assert_says(refusal(ptx("99.9", "sm_75", "ret")), &["update the driver"]);
    assert_says(
        refusal(ptx("8.0", "sm_75", "jump")),
        &["does not compile", "line 5"],
    );
    let saved = format!(
        "\u{feff}{}",
        ptx("8.0", "sm_75", "ret").replace('\n', "\r\n")
    );
    assert_says(
        Module::load(&saved)?.kernel("j").unwrap_err(),
        &["only [\"k\"]"],
    );
    Ok(())
}

pub fn a_launch_grows_the_heap_by_itself(m: &Machine) -> Result<()> {
    let mut any = m.heap(4 * MIB)?;
    let (old, mut new) = (Lists::keep(m, &any, 10_000, 64)?, Lists::none(m, 10_000)?);
    let mut lengthen = |any: &mut AnyHeap, most_bytes| {
        let AnyHeap::Gpu(heap) = any else {
            unreachable!("the test runs on a GPU")
        };
        let call = lists_lengthen(old.handles.view(), new.handles.buf(), 1024);
        m.with_launch(10_000, call, |launch, args| {
            // SAFETY: the arguments are the kernel's, and it reads only handles from before.
            Ok(unsafe { heap.launch_growing(launch, args, most_bytes) })
        })
    };
    assert_eq!(
        faults_of(lengthen(&mut any, 16 * MIB)?)?.heap_bytes,
        16 * MIB
    );
    assert_eq!(
        (old.intact(m, &any)?, any.report()?.live_blocks),
        (10_000, 10_000)
    );

    lengthen(&mut any, 1024 * MIB)??;
    let report = any.report()?;
    assert_eq!(
        (report.live_bytes, report.failed),
        (10_000 * 4096, 0),
        "{report}"
    );
    assert!(report.heap_bytes < 100 * MIB, "{report}");
    assert_eq!(new.intact(m, &any)?, 10_000);
    new.free(m, &any)?;
    any.audit_empty()
}
