//! The paths that only a whole warp takes.

use crate::ledger::{Block, Ledger};
use std::rc::Rc;
use warpheap::raw::{Geometry, PageUse, Shape, census};
use warpheap_verify::solo::Solo;
use warpheap_verify::{each_seed, effort};

const PAGE: u64 = 8192;

/// A heap, and `warps` warps that keep together.
fn together(shape: Shape, pages: u32, warps: usize, seed: u64) -> Rc<Ledger> {
    let heap = Solo::new(Geometry { shape, pages }, 1 << 40, seed);
    let ledger = Ledger::of(vec![heap], warps, seed);
    ledger.gpu.keep_warps_together();
    ledger
}

/// The smallest heap that has homes. A warp's 32 B blocks fill a page.
fn with_homes(warps: usize, seed: u64) -> Rc<Ledger> {
    together(Shape::new(10, 7, 16384), 16384, warps, seed)
}

fn with_one_shard(pages: u32, warps: usize, seed: u64) -> Rc<Ledger> {
    together(Shape::new(PAGE.ilog2(), 0, pages), pages, warps, seed)
}

/// The first warp allocates `size` bytes `times` times, and shares them.
fn stock(ledger: &Rc<Ledger>, size: u64, times: u32) {
    ledger.launch(move |ledger, lane| {
        for _ in 0..if lane.thread < 32 { times } else { 0 } {
            ledger.share(lane, ledger.alloc(lane, size, 16).unwrap());
        }
    });
}

/// Allocates until the class has a wide slab, which is then hardly used.
fn open_wide_slab(ledger: &Rc<Ledger>, size: u64) {
    let heap = &ledger.gpu.heaps[0];
    // Cursors dare most when their class has seen frees.
    stock(ledger, size, 1);
    ledger.launch(|ledger, lane| {
        if lane.thread == 0 {
            ledger.free(lane, ledger.take_over(lane).unwrap());
        }
    });
    for _ in 0..10 {
        stock(ledger, size, 8);
        let is_wide = |page| matches!(census(heap, heap.geometry.shape, page), PageUse::Slab { class, pages: 60.., .. } if u64::from(class.size()) == size);
        if (0..heap.geometry.pages).any(is_wide) {
            return;
        }
    }
    panic!("the second slab of {size} B blocks is not wide");
}

#[test]
fn scratch_keeps_to_a_few_pages_of_each_home() {
    each_seed(effort(6, 300), |seed| {
        let ledger = with_homes(4, seed);
        ledger.launch(|ledger, lane| {
            for _ in 0..8 {
                let block = ledger.alloc(lane, 32, 16).unwrap();
                let page = block.offset >> 10;
                assert!(page % 1024 < 512 && page % 64 < 5, "page {page}");
                ledger.free(lane, block);
            }
        });
        ledger.finish();
    });
}

#[test]
fn a_full_home_overflows() {
    let ledger = with_homes(1, 0);
    stock(&ledger, 32, 40);
    let at_home = |(block, _): &(Block, _)| (block.offset >> 10) % 1024 < 512;
    assert!(!ledger.shared.borrow().iter().all(at_home));
    ledger.finish();
}

#[test]
fn slabs_that_are_hardly_used_give_their_pages_back() {
    let ledger = with_one_shard(2000, 1, 0);
    for size in (128..=176).step_by(16) {
        open_wide_slab(&ledger, size);
    }
    ledger.launch(|ledger, lane| {
        if lane.thread == 0 {
            ledger.fill(lane, 8 * PAGE);
        }
    });
    let live: u64 = ledger
        .shared
        .borrow()
        .iter()
        .map(|(block, _)| block.bytes)
        .sum();
    assert!(live > 2000 * PAGE * 4 / 5, "{live} bytes are live");
    ledger.finish();
}

#[test]
fn a_slab_is_trimmed_while_its_slots_come_and_go() {
    each_seed(effort(10, 400), |seed| {
        let (ledger, size) = (
            with_one_shard(1600, 4, seed),
            [128, 144, 208][seed as usize % 3],
        );
        open_wide_slab(&ledger, size);
        ledger.launch(move |ledger, lane| {
            if lane.thread == 0 {
                // No gap is this long, so the cursors are swept.
                assert!(ledger.alloc(lane, 1600 * PAGE, 16).is_none());
            }
            for round in 0..if lane.thread < 32 { 0 } else { 3 } {
                // The newest blocks come first, and they are the wide slab's.
                ledger.free(lane, ledger.take_over(lane).unwrap());
                if round == seed % 4 {
                    ledger.share(lane, ledger.alloc(lane, size, 16).unwrap());
                }
            }
        });
        ledger.finish();
    });
}

#[test]
fn scattered_slots_of_a_full_heap_are_all_found() {
    each_seed(effort(8, 400), |seed| {
        let (ledger, size) = (
            with_one_shard(12, 4, seed),
            [48, 128, 256][seed as usize % 3],
        );
        ledger.launch(move |ledger, lane| {
            ledger.fill(lane, size);
        });
        fastrand::Rng::with_seed(seed).shuffle(&mut ledger.shared.borrow_mut());
        // Two warps free, and two take what they can meanwhile.
        ledger.launch(move |ledger, lane| {
            for _ in 0..3 {
                if lane.thread < 64 {
                    ledger.free(lane, ledger.take_over(lane).unwrap());
                } else if let Some(block) = ledger.alloc(lane, size, 16) {
                    ledger.free(lane, block);
                }
            }
        });
        ledger.launch(move |ledger, lane| {
            for _ in 0..if lane.thread < 32 { 6 } else { 0 } {
                ledger.share(lane, ledger.alloc(lane, size, 16).expect("a slot is free"));
            }
        });
        ledger.finish();
    });
}

#[test]
fn of_a_row_of_slots_only_those_that_were_issued_are_freed() {
    for issued in [1, 5, 31] {
        let ledger = with_one_shard(70, 1, 0);
        ledger.launch(move |ledger, lane| {
            if lane.thread < issued {
                ledger.share(lane, ledger.alloc(lane, 64, 16).unwrap());
            }
        });
        let blocks = ledger.take_in_order();
        ledger.launch(move |ledger, lane| match blocks.get(lane.thread) {
            Some(&block) => ledger.free(lane, block),
            None => ledger.free_badly(lane, ledger.address(blocks[0]) + 64 * lane.thread as u64),
        });
        ledger.finish();
    }
}
