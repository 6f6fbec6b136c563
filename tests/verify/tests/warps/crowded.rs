//! Heaps whose few free pages are scattered.

use crate::ledger::Ledger;
use std::rc::Rc;
use warpheap::raw::layout::Bin;
use warpheap::raw::{Class, Geometry, Shape, Words};
use warpheap_verify::solo::Solo;
use warpheap_verify::{each_seed, effort};

const PAGE: u64 = 1024;

/// A heap that is full of runs of `pages`, but for `holes` of them, freed at random.
fn with_holes(shard_shift: u32, pages: u32, holes: usize, warps: usize, seed: u64) -> Rc<Ledger> {
    let capacity = pages * holes as u32 * 17;
    let geometry = Geometry {
        shape: Shape::new(PAGE.ilog2(), shard_shift, capacity),
        pages: capacity,
    };
    let ledger = Ledger::of(vec![Solo::new(geometry, 1 << 40, seed)], warps, seed);
    ledger.launch(move |ledger, lane| {
        if lane.thread == 0 {
            ledger.fill(lane, u64::from(pages) * PAGE);
        }
    });
    fastrand::Rng::with_seed(seed).shuffle(&mut ledger.shared.borrow_mut());
    ledger.launch(move |ledger, lane| {
        for _ in 0..if lane.thread == 0 { holes } else { 0 } {
            ledger.free(lane, ledger.take_over(lane).unwrap());
        }
    });
    ledger
}

#[test]
fn lanes_that_comb_together_lose_no_hole() {
    each_seed(effort(9, 300), |seed| {
        let (pages, holes) = [(9, 40), (35, 12), (150, 3)][seed as usize % 3];
        let ledger = with_holes(0, pages, holes, 2, seed);
        let (size, before) = (u64::from(pages) * PAGE, ledger.shared.borrow().len());
        ledger.launch(move |ledger, lane| {
            // Some lanes want less, but more than half a hole.
            let less = if lane.thread % 5 == 0 { PAGE } else { 0 };
            if let Some(block) = ledger.alloc(lane, size - less, 16) {
                ledger.share(lane, block);
            }
        });
        // A search that starts inside two holes side by side may leave room for only one block.
        let served = ledger.shared.borrow().len() - before;
        assert!(
            (holes * 2 / 3..=holes).contains(&served),
            "{served} of {holes}"
        );
        ledger.finish();
    });
}

#[test]
fn small_groups_share_cursors_while_pages_are_scarce() {
    each_seed(effort(4, 200), |seed| {
        let ledger = with_holes(4, 8, 6, 4, seed);
        ledger.launch(|ledger, lane| {
            let size = 16 + 16 * (lane.thread as u64 % 8);
            ledger.share(lane, ledger.alloc(lane, size, 16).expect("pages are free"));
        });
        let heap = &ledger.gpu.heaps[0];
        for (shard, class) in (1..16).flat_map(|shard| (1..=8).map(move |class| (shard, class))) {
            let cursor = heap.load(Bin::new(shard, Class(class)).cursor());
            // The low half is where its slab ends, or negative if it is closed.
            assert!(
                cursor as i32 <= 0,
                "shard {shard} took pages for class {class}"
            );
        }
        ledger.finish();
    });
}

#[test]
fn searches_go_on_from_the_last_gap() {
    const BLOCKS: u64 = 50;
    each_seed(effort(4, 100), |seed| {
        let (heap, runs) = full_of_runs(seed);
        let (page, groups) = (heap.geometry.shape.offset(1), heap.geometry.pages / 64);
        let first = fastrand::Rng::with_seed(seed).usize(..runs.len() - 128);
        runs[first..][..128].iter().for_each(|&run| heap.free(run));

        let size = [page, 10 * page][seed as usize % 2];
        heap.reads.set(0);
        assert!((0..BLOCKS).all(|_| heap.alloc(size, 16).is_some()));
        let each = heap.reads.get() / BLOCKS;
        assert!(each < u64::from(groups) / 6, "{each} reads for each block");
    });
}

/// A heap that is full of runs of 10 pages, and those in the order of their addresses.
fn full_of_runs(seed: u64) -> (Solo, Vec<u64>) {
    let heap = Solo::of(4 << 30, seed);
    let size = heap.geometry.shape.offset(10);
    let mut runs: Vec<_> = std::iter::from_fn(|| heap.alloc(size, 16)).collect();
    runs.sort_unstable();
    (heap, runs)
}

#[test]
fn the_one_gap_that_fits_is_found_among_shorter_ones() {
    each_seed(effort(40, 2000), |seed| {
        let (heap, runs) = full_of_runs(seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        let length = 2 + rng.usize(..1 << (seed % 9));
        // The heap's lowest pages are free, but too few for a run, so the first is kept.
        let places: Vec<_> = runs[1..].rchunks_exact(length + 1).collect();
        let fitting = [0, places.len() - 1, rng.usize(..places.len())][rng.usize(..3)];
        let rarity = 1 << rng.usize(..8);
        for (index, place) in places.iter().enumerate() {
            let freed = match rng.usize(..rarity) {
                _ if index == fitting => length,
                0 => rng.usize(1..length),
                _ => 0,
            };
            place[1..=freed].iter().for_each(|&run| heap.free(run));
        }

        let size = heap.geometry.shape.offset(10 * length as u32);
        assert_eq!(heap.alloc(size + 1, 16), None);
        assert_eq!(heap.alloc(size, 16), Some(places[fitting][1]));
    });
}

#[test]
fn the_search_for_a_long_run_reads_a_part_of_the_map() {
    each_seed(effort(2, 30), |seed| {
        let (heap, runs) = full_of_runs(seed);
        let gap = &runs[runs.len() - 200..][..60];
        gap.iter().for_each(|&run| heap.free(run));

        heap.reads.set(0);
        let found = heap.alloc(heap.geometry.shape.offset(600), 16);
        assert_eq!(found, Some(gap[0]));
        let (reads, groups) = (heap.reads.get(), heap.geometry.pages / 64);
        assert!(reads < u64::from(groups) / 4, "{reads} reads");
    });
}

#[test]
fn a_starved_group_goes_straight_to_its_joint_cursor() {
    const BLOCKS: u64 = 1000;
    each_seed(effort(2, 30), |seed| {
        let (heap, runs) = full_of_runs(seed);
        let shape = heap.geometry.shape;
        runs.iter().step_by(100).for_each(|&run| heap.free(run));

        heap.home.set(shape.shards() - 1);
        heap.reads.set(0);
        assert!((0..BLOCKS).all(|_| heap.alloc(200, 16).is_some()));
        let each = heap.reads.get() / BLOCKS;
        assert!(
            each < u64::from(shape.summaries()) / 4,
            "{each} reads for each block"
        );
    });
}

/// A heap of 1 GiB that is full of slots of `size` but for `runs` runs of 10 pages, which are returned too.
fn full_of_slots(size: u64, runs: usize, seed: u64) -> (Solo, Vec<u64>, Vec<u64>) {
    let heap = Solo::of(1 << 30, seed);
    let blocks = |size| std::iter::from_fn(|| heap.alloc(size, 16)).collect::<Vec<_>>();
    let run = heap.geometry.shape.offset(10);
    let runs = (0..runs).map(|_| heap.alloc(run, 16).unwrap()).collect();
    let mut slots = blocks(size);
    slots.sort_unstable();
    (heap, slots, runs)
}

#[test]
fn the_directory_leads_to_the_one_freed_slot_and_forgets_it() {
    each_seed(effort(1, 10), |seed| {
        let (heap, slots, _) = full_of_slots(4096, 0, seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        for _ in 0..100 {
            let slot = slots[rng.usize(..slots.len())];
            heap.free(slot);
            assert_eq!(heap.alloc(4096, 16), Some(slot));
            // This search takes the slab out of the index.
            assert_eq!(heap.alloc(4096, 16), None);
        }
        let shape = heap.geometry.shape;
        assert_eq!(heap.load(shape.directory(Class::of(4096))), 0);
    });
}

#[test]
fn scarce_pages_wait_for_many_freed_slots_but_not_for_the_last() {
    each_seed(effort(1, 10), |seed| {
        let (heap, slots, runs) = full_of_slots(4096, 20, seed);
        runs.iter().for_each(|&run| heap.free(run));
        let freed: Vec<_> = slots.iter().copied().step_by(251).collect();
        let first = heap.alloc(4096, 16).expect("pages are free");
        assert!(slots.binary_search(&first).is_err());
        freed.iter().for_each(|&slot| heap.free(slot));

        let is_reused = |block| freed.binary_search(&block).is_ok();
        let order: Vec<_> = std::iter::from_fn(|| heap.alloc(4096, 16).map(is_reused)).collect();
        let reused = |order: &[bool]| order.iter().filter(|&&reused| reused).count();
        assert_eq!(reused(&order), freed.len(), "every freed slot is found");
        assert!(reused(&order[..freed.len()]) > freed.len() * 9 / 10);
        assert_eq!(order.last(), Some(&true), "the last came after the pages");
    });
}
