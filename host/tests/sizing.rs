//! A size from a description always suffices, and for large heaps little less would.
//!
//! This is what keeps the estimate's margins true to the allocator's policy.

mod common;

use common::for_all;
use proptest::prelude::*;
use std::alloc::Layout;
use std::sync::Barrier;
use warpheap::raw::{Fit, Geometry};
use warpheap_host::{CpuHeap, Error, Needs};

const MIB: u64 = 1 << 20;
const WORKERS: u64 = 4;
/// Keeps a case quick.
const MOST_BLOCKS: u64 = 60_000;

#[derive(Clone, Debug)]
struct Kernel {
    threads: u64,
    resident: u64,
    /// Each request's blocks, their size, and whether they are kept.
    requests: Vec<(u64, u64, bool)>,
}

impl Kernel {
    fn needs(&self) -> Needs {
        let none = Needs::new(self.threads).resident(self.resident);
        self.requests
            .iter()
            .fold(none, |needs, &(blocks, size, kept)| match kept {
                true => needs.kept::<u8>(blocks, size),
                false => needs.scratch::<u8>(blocks, size),
            })
    }

    /// Whether it has scratch blocks that are no slots in a heap of this size.
    fn frees_whole_pages(&self, bytes: u64) -> bool {
        let shape = Geometry::new(bytes.max(MIB)).unwrap().shape;
        let is_slot = |size| matches!(Fit::of(shape, size, 1), Fit::Slot(_));
        self.requests
            .iter()
            .any(|&(_, size, kept)| !kept && !is_slot(size))
    }

    /// Runs with as many threads alive as may be, which end in no particular order.
    fn fits_in(&self, bytes: u64) -> bool {
        let cpu = CpuHeap::new(bytes).unwrap();
        let (heap, all_alive) = (cpu.heap(), Barrier::new(WORKERS as usize));
        let start_thread = || {
            let mut scratch = Vec::new();
            for &(blocks, size, kept) in &self.requests {
                let boxes = (0..blocks).filter_map(|_| heap.slice_uninit::<u8>(size as usize));
                match kept {
                    true => boxes.for_each(std::mem::forget),
                    false => scratch.extend(boxes),
                }
            }
            scratch
        };
        let work = |worker: u64| {
            let share = |total: u64| (total + worker) / WORKERS;
            let mut alive = Vec::from_iter((0..share(self.resident)).map(|_| start_thread()));
            let mut random = worker;
            for _ in share(self.resident)..share(self.threads) {
                random = random.wrapping_mul(6364136223846793005).wrapping_add(1);
                drop(alive.swap_remove((random >> 33) as usize % alive.len()));
                alive.push(start_thread());
            }
            all_alive.wait();
        };
        std::thread::scope(|scope| {
            (0..WORKERS).for_each(|worker| _ = scope.spawn(move || work(worker)))
        });
        cpu.audit().unwrap();
        cpu.check().is_ok()
    }
}

fn kernels() -> impl Strategy<Value = Kernel> {
    let size = (0..21u32, 0.0..1.0)
        .prop_map(|(shift, part)| (f64::from(1 << shift) * (1.0 + part)) as u64);
    let requests = prop::collection::vec((1..4u64, size, any::<bool>()), 1..7);
    (requests, 18..30u32, 0..5u32).prop_map(|(requests, heap_shift, waves_shift)| {
        let blocks: u64 = requests.iter().map(|request| request.0).sum();
        let weight = |&(blocks, size, kept): &(u64, u64, bool)| {
            (blocks * size) << if kept { waves_shift } else { 0 }
        };
        let each: u64 = requests.iter().map(weight).sum();
        let resident = ((1 << heap_shift) / each)
            .min((MOST_BLOCKS / blocks) >> waves_shift)
            .max(WORKERS);
        Kernel {
            threads: resident << waves_shift,
            resident,
            requests,
        }
    })
}

#[test]
fn the_answer_suffices_and_is_close() {
    for_all(kernels(), |kernel| {
        let bytes = kernel.needs().heap_bytes().unwrap();
        assert!(kernel.fits_in(bytes), "{} MiB is too little", bytes / MIB);
        let tenths = if kernel.frees_whole_pages(bytes / 2) {
            40
        } else {
            13
        };
        let close = bytes <= 64 * MIB || !kernel.fits_in(bytes * 10 / tenths);
        assert!(
            close,
            "{} MiB is over {tenths} tenths of enough",
            bytes / MIB
        );
    });
}

#[test]
fn scratch_counts_only_resident_threads() {
    let bytes = |threads| {
        Needs::new(threads)
            .resident(1000)
            .scratch::<f64>(1, 1500)
            .heap_bytes()
            .unwrap()
    };
    assert_eq!(bytes(1 << 40), bytes(1000));
    assert!(bytes(100) < bytes(1000) / 2);
}

#[test]
fn nothing_needs_the_least_heap() {
    let empty = Needs::new(1 << 30)
        .kept::<u64>(0, 5)
        .kept::<u64>(5, 0)
        .kept::<()>(5, 5);
    assert_eq!(empty.heap_bytes().unwrap(), MIB);
    assert_eq!(
        Needs::new(0)
            .resident(5)
            .scratch::<u8>(1, 1 << 30)
            .heap_bytes()
            .unwrap(),
        MIB
    );
}

#[test]
fn an_aligned_type_is_served() {
    #[repr(align(4096))]
    struct Page(#[allow(dead_code)] u8);
    let cpu = CpuHeap::new(Needs::new(3000).kept::<Page>(1, 1).heap_bytes().unwrap()).unwrap();
    assert!((0..3000).all(|_| cpu.heap().alloc(Layout::new::<Page>()).is_some()));
}

#[test]
fn what_no_heap_can_hold_is_refused() {
    #[repr(align(8192))]
    struct Wide(#[allow(dead_code)] u8);
    let refusal = Needs::new(1).kept::<Wide>(1, 1).heap_bytes();
    assert!(
        matches!(refusal, Err(Error::Alignment { align: 8192 })),
        "{refusal:?}"
    );
    for (threads, blocks, len) in [
        (u64::MAX, u64::MAX, u64::MAX),
        (1, 1, u64::MAX),
        (1 << 40, 1, 1),
    ] {
        let needs = Needs::new(threads).kept::<u64>(blocks, len).debug_checks();
        assert!(matches!(needs.heap_bytes(), Err(Error::TooLarge { .. })));
        assert!(needs.driver_heap_bytes() > 1 << 40);
    }
}
