//! The warp-aggregated paths, on the simulator.

mod crowded;
mod ledger;
mod whole;

use ledger::{Block, Ledger};
use warpheap::raw::{Geometry, Shape};
use warpheap_verify::solo::Solo;
use warpheap_verify::{at_rest, each_seed, effort};

const SIZES: [u64; 12] = [1, 16, 48, 64, 100, 256, 640, 1024, 1200, 4096, 7000, 20_000];

#[test]
fn any_mix_of_calls_keeps_blocks_apart_and_ordered() {
    each_seed(effort(40, 4000), |seed| {
        let ledger = Ledger::new(seed);
        for launch in 0..2 {
            ledger.launch(move |ledger, lane| {
                // A warp's lanes make the same choices, but for those that go their own way.
                let mut rng =
                    fastrand::Rng::with_seed(seed << 8 | launch << 4 | (lane.thread / 32) as u64);
                let own_way = rng.choice([0, 0, 2, 16, 32]).unwrap();
                if ledger.gpu.below(32) < own_way {
                    rng.seed(ledger.gpu.below(1 << 30) as u64);
                }
                let mut held: Vec<Block> = Vec::new();
                for _ in 0..rng.u32(0..12) {
                    let (size, heap) = (rng.choice(SIZES).unwrap(), usize::from(rng.u32(..4) == 0));
                    let align = if rng.u32(..8) == 0 {
                        1 << rng.u32(5..=12)
                    } else {
                        16
                    };
                    match (rng.u32(..10), held.last().copied()) {
                        (0..3, Some(_)) => ledger.free(lane, held.pop().unwrap()),
                        (3, Some(block)) if align == 16 => {
                            ledger.free_badly(lane.on(block.heap), ledger.address(block) + 8)
                        }
                        (3, Some(block)) => {
                            ledger.free_badly(lane.on(1 - block.heap), ledger.address(block))
                        }
                        (4, _) => held.extend(ledger.take_over(lane)),
                        _ => held.extend(ledger.alloc(lane.on(heap), size, align)),
                    }
                }
                held.into_iter().for_each(|block| ledger.share(lane, block));
            });
        }
        ledger.finish();
    });
}

#[test]
fn scratch_is_handed_from_owner_to_owner() {
    each_seed(effort(12, 1000), |seed| {
        let ledger = Ledger::new(seed);
        ledger.launch(move |ledger, lane| {
            for round in 0..6 {
                let size = SIZES[(seed as usize + round / 3) % SIZES.len()];
                if let Some(block) = ledger.alloc(lane, size, 16) {
                    ledger.free(lane, block);
                }
            }
        });
        ledger.finish();
    });
}

/// Each thread frees the slot `slot_of(thread)` of a heap's only page, while one more warp waits for
/// the whole page.
fn pass_a_page_on(page_shift: u32, slot_of: fn(usize) -> usize, seed: u64) {
    let (shape, pages) = (Shape::new(page_shift, 0, 1), 1);
    let (page_bytes, slots) = (1 << page_shift, (1 << page_shift) / 16);
    let heap = Solo::new(Geometry { shape, pages }, 1 << 40, 0);
    let ledger = Ledger::of(vec![heap], slots / 32 + 1, seed);
    ledger.launch(move |ledger, lane| {
        if lane.thread == 0 {
            ledger.fill(lane, 16);
        }
    });
    let blocks = ledger.take_in_order();
    assert_eq!(blocks.len(), slots);
    ledger.launch(move |ledger, lane| {
        if lane.thread < slots {
            ledger.free(lane, blocks[slot_of(lane.thread)]);
        } else if lane.thread == slots {
            let mut tries = std::iter::repeat_with(|| ledger.alloc(lane, page_bytes, 16));
            ledger.share(lane, tries.find_map(|block| block).unwrap());
        }
    });
    ledger.finish();
}

#[test]
fn a_page_passes_from_two_warps_to_a_third() {
    each_seed(effort(8, 300), |seed| {
        pass_a_page_on(10, |thread| thread, seed)
    });
}

#[test]
fn a_page_passes_on_when_two_warps_share_each_half_of_a_word() {
    // Swaps bits 4 and 5, so that a warp frees 16 slots in each half of one of the two words.
    let slot_of = |thread: usize| thread & !48 | (thread & 16) << 1 | (thread & 32) >> 1;
    each_seed(effort(24, 300), |seed| pass_a_page_on(11, slot_of, seed));
}

#[test]
fn a_crowd_that_runs_out_leaves_little_behind() {
    each_seed(effort(8, 500), |seed| {
        let ledger = Ledger::new(seed);
        let heap = &ledger.gpu.heaps[0];
        let size = (heap.geometry.data_bytes() / 300).next_multiple_of(16);
        ledger.launch(move |ledger, lane| {
            ledger.fill(lane, size);
        });
        // With no other call in flight, `None` means full.
        ledger.launch(move |ledger, lane| {
            if lane.thread == 0 {
                ledger.fill(lane, size);
            }
        });
        assert!(!at_rest::has_room(heap, heap.geometry, size, 16));
        assert!(
            ledger.shared.borrow().len() >= 180,
            "300 blocks would fit with no waste"
        );
        ledger.finish();
    });
}

#[test]
fn of_two_frees_of_a_block_one_counts_as_bad() {
    each_seed(effort(12, 1000), |seed| {
        let ledger = Ledger::new(seed);
        ledger.launch(move |ledger, lane| {
            if let Some(block) = ledger.alloc(lane, SIZES[seed as usize % SIZES.len()], 16) {
                ledger.share(lane, block);
            }
        });
        let blocks = ledger.take_in_order();
        // The second free comes from the next lane, from further along the warp, or from another warp.
        let distance = [1, 7, 32][seed as usize % 3];
        let threads = ledger.gpu.threads();
        ledger.launch(move |ledger, lane| {
            let turns = (lane.thread..blocks.len().next_multiple_of(distance) * 2).step_by(threads);
            for turn in turns {
                let Some(&block) = blocks.get(turn / (2 * distance) * distance + turn % distance)
                else {
                    continue;
                };
                if turn / distance % 2 == 0 {
                    ledger.free(lane, block);
                } else {
                    ledger.free_badly(lane, ledger.address(block));
                }
            }
        });
        ledger.finish();
    });
}
