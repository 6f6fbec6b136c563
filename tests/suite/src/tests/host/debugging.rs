//! Each misuse that the `debug` feature catches. A GPU always has a module with it; the CPU has it
//! when the suite is built with its own `debug` feature.

use super::{assert_says, faults_of};
use crate::{
    AnyHeap, Buffer, MIB, Machine, Result, case, kernels::debug::*, on_heap, runner::Test,
};
use warpheap_host::{Error, Faults, HostHeap, Incident, IncidentKind, Needs, Site};

const THREADS: u32 = 512;

pub(super) fn tests() -> Vec<Test> {
    let tests = [
        case!(right_code_is_not_accused),
        case!(an_overrun_of_one_byte_is_caught_at_the_free),
        case!(an_overrun_of_a_kept_block_is_caught_on_request),
        case!(an_overrun_of_the_whole_padding_is_caught),
        case!(a_write_after_free_is_caught_before_reuse),
        case!(a_write_after_free_is_caught_on_request),
        case!(a_stale_free_is_caught_since_reuse_is_delayed),
        case!(a_free_or_resize_inside_a_block_has_its_place),
        case!(a_leak_has_its_place_even_in_a_restored_heap),
        case!(failed_allocations_have_their_places),
        case!(the_first_fault_outlives_a_trap).on_gpu().alone(),
    ];
    let place = |test: Test| {
        if warpheap::debug::ENABLED {
            test
        } else {
            test.on_gpu()
        }
    };
    tests.map(place).into()
}

/// A heap, and the lines that the kernels note.
struct Scene<'m> {
    m: &'m Machine,
    heap: AnyHeap,
    lines: Buffer<u32>,
}

impl<'m> Scene<'m> {
    fn new(m: &'m Machine) -> Result<Self> {
        Ok(Self {
            m,
            heap: m.heap(8 * MIB)?,
            lines: m.zeroed(4)?,
        })
    }

    fn check_blocks(&mut self) -> warpheap_host::Result<()> {
        on_heap!(&mut self.heap, heap => heap.check_blocks())
    }

    /// Asserts that the culprit was at noted line `index`.
    #[track_caller]
    fn assert_at(&self, site: &Option<Site>, index: usize) {
        let site = site.as_ref().expect("the place is known");
        assert!(
            site.file.replace('\\', "/").ends_with("debug/mod.rs"),
            "{site}"
        );
        assert_eq!(
            site.line,
            self.lines.read().expect("it is readable")[index],
            "{site}"
        );
        assert_eq!(site.block_and_thread, self.m.pick(None, Some((1, 44))));
    }
}

#[track_caller]
fn only(faults: &Faults, kind: IncidentKind) -> &Incident {
    let counted = faults.failed + faults.bad_frees + faults.overruns + faults.writes_after_free;
    assert_eq!((counted, faults.incidents.len()), (1, 1), "{faults}");
    assert_eq!(faults.incidents[0].kind, kind, "{faults}");
    &faults.incidents[0]
}

fn right_code_is_not_accused(m: &Machine) -> Result<()> {
    let threads = m.pick(20_000, 500_000);
    let needs = Needs::new(threads.into())
        .scratch::<u8>(3, 187)
        .debug_checks();
    let (mut heap, mut intact) = (m.heap(needs.heap_bytes()?)?, m.zeroed(1)?);
    m.launch(&heap, threads, debug_innocent(intact.buf()))?;
    assert_eq!(intact.read()?, [threads]);
    on_heap!(&mut heap, heap => heap.check_blocks())?;
    assert_eq!(on_heap!(&mut heap, heap => heap.leaks())?, []);
    let report = heap.report()?;
    assert!(
        (1..report.heap_bytes / 8).contains(&report.debug_bytes),
        "{report}"
    );
    heap.audit_empty()
}

fn an_overrun_of_one_byte_is_caught_at_the_free(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.time(&scene.heap, THREADS, debug_overrun(scene.lines.buf(), 1, 0))?;
    let faults = faults_of(scene.heap.check())?;
    let overrun = only(&faults, IncidentKind::Overrun);
    scene.assert_at(&overrun.allocated, 0);
    scene.assert_at(&overrun.call, 1);
    assert_says(
        &faults,
        &[
            "1 block written past the end",
            "overrun to byte 100 of 100 bytes",
        ],
    );
    scene.heap.check()?;
    scene.check_blocks()?;
    scene.heap.audit_empty()
}

fn an_overrun_of_a_kept_block_is_caught_on_request(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.launch(
        &scene.heap,
        THREADS,
        debug_overrun(scene.lines.buf(), 16, 1),
    )?;
    let faults = faults_of(scene.check_blocks())?;
    scene.assert_at(&only(&faults, IncidentKind::Overrun).allocated, 0);
    scene.heap.audit()
}

fn an_overrun_of_the_whole_padding_is_caught(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    let padding = warpheap::debug::PADDING as u32;
    m.time(
        &scene.heap,
        THREADS,
        debug_overrun(scene.lines.buf(), padding, 0),
    )?;
    let faults = faults_of(scene.heap.check())?;
    let overrun = only(&faults, IncidentKind::Overrun);
    assert_eq!(overrun.allocated, None);
    scene.assert_at(&overrun.call, 1);
    scene.heap.audit_empty()
}

fn a_write_after_free_is_caught_before_reuse(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.time(
        &scene.heap,
        THREADS,
        debug_write_after_free(scene.lines.buf(), 600),
    )?;
    let faults = faults_of(scene.heap.check())?;
    scene.assert_at(&only(&faults, IncidentKind::WriteAfterFree).allocated, 0);
    assert_says(&faults, &["write after free to byte 40 of 100 bytes"]);
    scene.heap.audit_empty()
}

fn a_write_after_free_is_caught_on_request(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.launch(
        &scene.heap,
        THREADS,
        debug_write_after_free(scene.lines.buf(), 0),
    )?;
    let faults = faults_of(scene.check_blocks())?;
    scene.assert_at(&only(&faults, IncidentKind::WriteAfterFree).allocated, 0);
    scene.heap.audit_empty()
}

fn a_stale_free_is_caught_since_reuse_is_delayed(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.time(&scene.heap, THREADS, debug_stale_free(scene.lines.buf()))?;
    assert_eq!(
        scene.lines.read()?[2..],
        [0, 0xdddd_dddd],
        "reuses, and the poison"
    );
    let faults = faults_of(scene.heap.check())?;
    let again = only(&faults, IncidentKind::BadFree);
    scene.assert_at(&again.allocated, 0);
    scene.assert_at(&again.call, 1);
    assert_says(&faults, &["double free of 100 bytes"]);
    scene.heap.audit_empty()
}

fn a_free_or_resize_inside_a_block_has_its_place(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    for resize in [0, 1] {
        m.time(
            &scene.heap,
            THREADS,
            debug_free_inside(scene.lines.buf(), resize),
        )?;
        let faults = faults_of(scene.heap.check())?;
        let inside = only(&faults, IncidentKind::BadFree);
        assert_eq!(
            (inside.address, &inside.allocated),
            (faults.last_bad_free, &None)
        );
        scene.assert_at(&inside.call, 1);
    }
    scene.heap.audit_empty()
}

fn a_leak_has_its_place_even_in_a_restored_heap(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.launch(&scene.heap, THREADS, debug_leak(scene.lines.buf()))?;
    assert_eq!(scene.heap.report()?.live_blocks, 1);
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("leaky.heap");
    on_heap!(&mut scene.heap, heap => heap.save(&path))?;
    let restored = warpheap_host::CpuHeap::restore(path)?.leaks()?;
    for leaks in [on_heap!(&mut scene.heap, heap => heap.leaks())?, restored] {
        assert_eq!(
            Vec::from_iter(leaks.iter().map(|leak| leak.bytes)),
            [BYTES as u64]
        );
        scene.assert_at(&leaks[0].allocated, 0);
    }
    scene.heap.audit()
}

fn failed_allocations_have_their_places(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.time(
        &scene.heap,
        CULPRIT + 1,
        debug_run_out(scene.lines.buf(), CULPRIT, 9_000_001, 0),
    )?;
    let faults = faults_of(scene.heap.check())?;
    scene.assert_at(&only(&faults, IncidentKind::Failed).call, 1);
    assert_says(
        &faults,
        &["1 allocation of 9000001 bytes", "no room for 9000001 bytes"],
    );

    // A flood of failures does not crowd a misuse out of the log.
    m.time(
        &scene.heap,
        20_000,
        debug_run_out(scene.lines.buf(), 0, 9_000_001, 0),
    )?;
    m.time(&scene.heap, THREADS, debug_overrun(scene.lines.buf(), 1, 0))?;
    let faults = faults_of(scene.heap.check())?;
    assert_eq!((faults.failed, faults.incidents.len()), (20_000, 65));
    let first_two = [0, 1].map(|index| faults.incidents[index].kind);
    assert_eq!(first_two, [IncidentKind::Failed, IncidentKind::Overrun]);
    scene.heap.audit_empty()
}

fn the_first_fault_outlives_a_trap(m: &Machine) -> Result<()> {
    let mut scene = Scene::new(m)?;
    m.time(&scene.heap, 1, debug_run_out(scene.lines.buf(), 0, 16, 1))?;
    let line = scene.lines.read()?[1];
    let crash = m.time(
        &scene.heap,
        100_000,
        debug_run_out(scene.lines.buf(), 0, 9_000_001, 1),
    );
    let crash = crash.expect_err("every thread traps");
    let Some(Error::Crashed { last_words, .. }) = crash.downcast_ref() else {
        return Err(crash);
    };
    assert_eq!(last_words.failed_size, Some(9_000_001));
    assert_says(last_words, &["ran out", &format!("mod.rs:{line} (block ")]);
    Ok(())
}
