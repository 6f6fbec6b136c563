//! The paths that only a whole warp takes.

use crate::ledger::{Block, Ledger};
use std::rc::Rc;
use warpheap::raw::layout::Bin;
use warpheap::raw::{Class, Geometry, PageUse, Shape, Words, census};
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
fn scratch_keeps_to_the_hot_pages_of_each_home() {
    each_seed(effort(6, 300), |seed| {
        let ledger = with_homes(4, seed);
        ledger.launch(|ledger, lane| {
            for _ in 0..8 {
                let block = ledger.alloc(lane, 32, 16).unwrap();
                let page = block.offset >> 10;
                assert!(page % 1024 < 512 && page % 64 < 20, "page {page}");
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
fn a_wide_refill_that_meets_a_survivor_keeps_no_page() {
    each_seed(effort(2, 100), |seed| {
        let ledger = with_one_shard(4096, 2, seed);
        let apart = 17 + seed as usize % 16;
        ledger.launch(move |ledger, lane| {
            if lane.thread == 0 {
                ledger.fill(lane, 8 * PAGE);
                for (index, run) in ledger.take_in_order().into_iter().enumerate() {
                    match index % apart {
                        0 => ledger.share(lane, run),
                        _ => ledger.free(lane, run),
                    }
                }
            }
        });
        ledger.launch(|ledger, lane| {
            for _ in 0..80 {
                ledger.share(lane, ledger.alloc(lane, 208, 16).expect("there is room"));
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
fn warps_find_long_holes_without_their_cursor() {
    each_seed(effort(4, 100), |seed| {
        let pages = [16, 80][seed as usize % 2];
        let (ledger, size) = (with_one_shard(40 * pages, 2, seed), u64::from(pages) * ROW);
        stock(&ledger, size, 40);
        let blocks = ledger.take_in_order();
        ledger.launch(move |ledger, lane| {
            for (index, row) in blocks.chunks(32).enumerate() {
                match (row.get(lane.thread), index % 8) {
                    (Some(&block), 3) => ledger.free(lane, block),
                    (Some(&block), _) => ledger.share(lane, block),
                    (None, _) => {}
                }
            }
        });
        ledger.launch(move |ledger, lane| {
            ledger.share(lane, ledger.alloc(lane, size, 16).expect("a hole is free"));
        });
        let cursor = Bin::new(0, Class::of(size as u32)).cursor();
        assert_eq!(ledger.gpu.heaps[0].load(cursor), 0);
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

/// A warp's blocks of this size fill a page, so they are a slab of its own.
const ROW: u64 = PAGE / 32;

#[test]
fn own_slabs_come_and_go_while_the_tickets_start_over() {
    each_seed(effort(8, 400), |seed| {
        let ledger = with_one_shard(200, 6, seed);
        ledger.launch(move |ledger, lane| {
            let size = ROW * [1, 2, 3, 9][(seed as usize + lane.thread / 32) % 4];
            for _ in 0..12 {
                ledger.free(lane, ledger.alloc(lane, size, 16).expect("there is room"));
            }
        });
        ledger.finish();
    });
}

#[test]
fn a_row_is_freed_though_some_of_it_is_already() {
    for (early, pages) in [(1, 1), (31, 3), (32, 2)] {
        let ledger = with_one_shard(70, 1, 0);
        stock(&ledger, ROW * pages, 1);
        let blocks = ledger.take_in_order();
        let first = blocks.clone();
        ledger.launch(move |ledger, lane| {
            if lane.thread < early {
                ledger.free(lane, first[lane.thread]);
            } else {
                ledger.share(lane, first[lane.thread]);
            }
        });
        ledger.take_in_order();
        ledger.launch(move |ledger, lane| {
            let block = blocks[lane.thread];
            if lane.thread < early {
                ledger.free_badly(lane, ledger.address(block));
            } else {
                ledger.free(lane, block);
            }
        });
        ledger.finish();
    }
}

#[test]
fn own_slabs_end_under_stale_readers() {
    each_seed(effort(30, 1000), |seed| {
        let ledger = with_one_shard(3, 4, seed);
        ledger.launch(|ledger, lane| {
            // Two warps leave listings behind, and look into whatever lies there later.
            let is_whole = lane.thread < 64;
            for _ in 0..if is_whole || lane.thread % 32 < 2 {
                10
            } else {
                0
            } {
                if let Some(block) = ledger.alloc(lane, ROW, 16) {
                    ledger.free(lane, block);
                }
            }
        });
        ledger.finish();
    });
}

#[test]
fn holes_in_a_full_heap_become_own_slabs() {
    each_seed(effort(4, 100), |seed| {
        let ledger = with_one_shard(300, 4, seed);
        ledger.launch(|ledger, lane| {
            if lane.thread == 0 {
                ledger.fill(lane, PAGE);
            }
        });
        fastrand::Rng::with_seed(seed).shuffle(&mut ledger.shared.borrow_mut());
        ledger.launch(|ledger, lane| {
            if lane.thread < 8 {
                ledger.free(lane, ledger.take_over(lane).unwrap());
            }
        });
        ledger.launch(|ledger, lane| {
            ledger.share(lane, ledger.alloc(lane, ROW, 16).expect("a page is free"));
        });
        let heap = &ledger.gpu.heaps[0];
        let bin = Bin::new(0, Class::of(ROW as u32));
        assert_eq!(heap.load(bin.cursor()), 0, "a cursor was needed");
        ledger.finish();
    });
}

#[test]
fn a_hole_that_serves_part_of_a_warp_loses_no_slot() {
    each_seed(effort(4, 100), |seed| {
        let ledger = with_one_shard(70, 1, seed);
        ledger.launch(|ledger, lane| ledger.fill(lane, ROW));
        let blocks = ledger.take_in_order();
        let capacity = blocks.len();
        // Five slots of one page, and all of another.
        ledger.launch(move |ledger, lane| {
            for (index, &block) in blocks.iter().enumerate().filter(|_| lane.thread == 0) {
                match index {
                    0..5 | 320..352 => ledger.free(lane, block),
                    _ => ledger.share(lane, block),
                }
            }
        });
        stock(&ledger, ROW, 1);
        ledger.launch(|ledger, lane| ledger.fill(lane, ROW));
        assert_eq!(ledger.shared.borrow().len(), capacity);
        ledger.finish();
    });
}
