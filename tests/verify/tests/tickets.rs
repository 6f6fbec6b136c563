//! The launch arena's one add for each warp, on the simulator.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use warpheap::platform::{Machine, tickets::add_for_lanes};
use warpheap::raw::{Geometry, MIN_BYTES};
use warpheap_verify::sim::Gpu;
use warpheap_verify::solo::Solo;
use warpheap_verify::{each_seed, effort};

/// Around the largest amount that lanes add together.
const AMOUNTS: [u64; 7] = [1, 16, 48, 4096, (1 << 27) - 1, 1 << 27, 1 << 40];
/// The counters start here, so that they carry into their upper halves.
const START: u64 = (1 << 32) - 100;

#[test]
fn claims_tile_each_counter_whatever_lanes_take_part() {
    each_seed(effort(40, 4000), |seed| {
        // Each heap stands for one counter.
        let heap = |base| Solo::new(Geometry::new(MIN_BYTES).unwrap(), base, 0);
        let gpu = Gpu::new(vec![heap(1 << 40), heap(1 << 41)], 2, seed);
        let counters = Rc::new([(); 2].map(|()| (Cell::new(START), RefCell::new(Vec::new()))));
        let (shared, kinds) = (counters.clone(), 1 + gpu.below(AMOUNTS.len()));
        gpu.launch(move |lane| {
            for _ in 0..lane.gpu.below(4) {
                let (which, amount) = (lane.gpu.below(2), AMOUNTS[lane.gpu.below(kinds)]);
                let (counter, claims) = &shared[which];
                let add = |total| counter.replace(counter.get() + total);
                let start = add_for_lanes(lane.on(which), amount, add);
                claims.borrow_mut().push((start, amount));
            }
        });
        for (counter, claims) in counters.iter() {
            assert_tiled(claims.take(), counter.get());
        }
    });
}

#[test]
fn neighbouring_lanes_tile_a_counter_with_mixed_amounts() {
    each_seed(effort(128, 4000), |seed| {
        let heap = Solo::new(Geometry::new(MIN_BYTES).unwrap(), 1 << 40, 0);
        let gpu = Gpu::new(vec![heap], 1, seed);
        let shared = Rc::new((Cell::new(START), RefCell::new(Vec::new())));
        let (inner, lanes) = (shared.clone(), 1 + seed as u32 % 32);
        gpu.launch(move |lane| {
            if lane.lane() < lanes {
                let amount = AMOUNTS[lane.gpu.below(5)];
                let add = |total| inner.0.replace(inner.0.get() + total);
                let start = add_for_lanes(lane.on(0), amount, add);
                inner.1.borrow_mut().push((start, amount));
            }
        });
        assert_tiled(shared.1.take(), shared.0.get());
    });
}

fn assert_tiled(mut claims: Vec<(u64, u64)>, counter: u64) {
    let mut end = START;
    claims.sort_unstable();
    for (start, amount) in claims {
        assert_eq!(start, end);
        end += amount;
    }
    assert_eq!(end, counter);
}
