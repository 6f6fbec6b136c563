//! On a CPU a panic unwinds through the containers, which must then drop each value once and
//! free their blocks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use warpheap::{Bump, Heap};
use warpheap_host::CpuHeap;

/// Runs `work`, which must panic, with a value whose clones are counted.
fn leaves_nothing(work: impl FnOnce(Heap<'_>, &Rc<()>)) {
    let (cpu, counted) = (CpuHeap::new(1 << 20).unwrap(), Rc::new(()));
    assert!(catch_unwind(AssertUnwindSafe(|| work(cpu.heap(), &counted))).is_err());
    assert_eq!(
        (Rc::strong_count(&counted), cpu.report().live_blocks),
        (1, 0)
    );
    cpu.check().unwrap();
}

#[test]
fn a_panic_while_filling() {
    for last in 0..5 {
        let make = |counted: &Rc<()>, i| (i < last).then(|| counted.clone()).unwrap();
        leaves_nothing(|heap, counted| drop(heap.slice_with(5, |i| make(counted, i))));
        leaves_nothing(|heap, counted| {
            let mut list = heap.slice(3, counted.clone()).unwrap().into_vec();
            _ = list.extend_with(5, |i| make(counted, i));
        });
    }
}

#[test]
fn a_panic_in_a_destructor() {
    struct Fuse(
        bool,
        #[expect(dead_code, reason = "it is only counted")] Rc<()>,
    );
    impl Drop for Fuse {
        fn drop(&mut self) {
            assert!(!self.0);
        }
    }
    let fuse = |counted: &Rc<()>, i| Fuse(i == 2, counted.clone());
    leaves_nothing(|heap, counted| drop(heap.slice_with(5, |i| fuse(counted, i))));
    leaves_nothing(|heap, counted| {
        let mut list = heap.slice_with(5, |i| fuse(counted, i)).unwrap().into_vec();
        list.truncate(1);
    });
    leaves_nothing(|heap, counted| {
        let mut rest = heap
            .slice_with(5, |i| fuse(counted, i))
            .unwrap()
            .into_iter();
        drop(rest.next());
    });
}

#[test]
fn a_panic_in_a_scope_gives_the_room_back() {
    let cpu = CpuHeap::new(1 << 20).unwrap();
    let arena = cpu.heap().arena(64).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| arena.scope(|_| panic!()))).is_err());
    assert!(arena.slice(64, 0u8).is_some());
}
