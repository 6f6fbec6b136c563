//! Any sequence of calls, against a map of live blocks.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;
use warpheap::raw::{Core, Faults, layout};
use warpheap_verify::solo::Solo;
use warpheap_verify::{at_rest, effort};

#[derive(Clone, Debug)]
enum Call {
    /// Blocks whose size is a `2^-shrink` share of `size`, out of 2^16, of the heap.
    Alloc {
        size: u16,
        shrink: u32,
        align: u64,
        times: u32,
    },
    Free {
        from: Index,
        stride: usize,
        times: usize,
    },
    /// A free of an address near a block that lives or once did.
    BadFree {
        near: Index,
        distance: i64,
    },
    Move {
        home: u32,
    },
    Grow {
        bytes: u64,
    },
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    let align = prop_oneof![4 => Just(1u64), 1 => (0..14).prop_map(|shift| 1u64 << shift)];
    let distance = prop_oneof![
        Just(0i64),
        (-300..300i64).prop_map(|units| units * 16),
        any::<i64>()
    ];
    let call = prop_oneof![
        8 => (any::<u16>(), 0..22u32, align, 1..200u32)
            .prop_map(|(size, shrink, align, times)| Call::Alloc { size, shrink, align, times }),
        6 => (any::<Index>(), 1..4usize, 1..400usize).prop_map(|(from, stride, times)| Call::Free { from, stride, times }),
        4 => (any::<Index>(), distance).prop_map(|(near, distance)| Call::BadFree { near, distance }),
        2 => (0..200u32).prop_map(|home| Call::Move { home }),
        1 => (0..1u64 << 20).prop_map(|bytes| Call::Grow { bytes }),
    ];
    prop::collection::vec(call, 1..60)
}

struct Model {
    heap: Solo,
    /// The size of each live block, by address.
    live: BTreeMap<u64, u64>,
    ever: Vec<u64>,
    failed: u64,
    bad_frees: u64,
}

impl Model {
    fn alloc(&mut self, size: u64, align: u64) -> bool {
        let heap = &self.heap;
        let Some(address) = heap.alloc(size, align) else {
            assert!(
                !at_rest::has_room(heap, heap.geometry, size, align),
                "`None`, but not full"
            );
            self.failed += 1;
            return false;
        };
        let bytes = Core(heap).block_size(address).expect("a new block is live");
        assert!(bytes >= size && address % align.max(16) == 0);
        assert!(address + bytes <= heap.base + heap.geometry.data_bytes());
        let below = self.live.range(..address + bytes).next_back();
        assert!(
            below.is_none_or(|(start, bytes)| start + bytes <= address),
            "overlap"
        );
        self.live.insert(address, bytes);
        self.ever.push(address);
        true
    }

    fn free_badly(&mut self, address: u64) {
        let counters = [layout::BAD_FREES, layout::LAST_BAD_FREE].map(|word| word.0 as usize);
        let before = self.heap.snapshot();
        assert_eq!(Core(&self.heap).block_size(address), None);
        self.heap.free(address);
        self.bad_frees += 1;
        let mut after = self.heap.snapshot();
        assert_eq!(counters.map(|word| after[word]), [self.bad_frees, address]);
        counters.iter().for_each(|&word| after[word] = before[word]);
        assert!(before == after, "a bad free changed the heap");
    }

    fn call(&mut self, call: Call) {
        match call {
            Call::Alloc {
                size,
                shrink,
                align,
                times,
            } => {
                let size = (self.heap.geometry.bytes() * u64::from(size)) >> (16 + shrink);
                (0..times).all(|_| self.alloc(size, align));
            }
            Call::Free {
                from,
                stride,
                times,
            } => {
                let chosen = self
                    .live
                    .keys()
                    .skip(from.index(self.live.len() + 1))
                    .step_by(stride)
                    .take(times);
                for address in chosen.copied().collect::<Vec<_>>() {
                    self.live.remove(&address);
                    self.heap.free(address);
                }
            }
            Call::BadFree { near, distance } => {
                let address = near.get(&self.ever).wrapping_add_signed(distance);
                if !self.live.contains_key(&address) {
                    self.free_badly(address);
                }
            }
            Call::Move { home } => self.heap.home.set(home),
            Call::Grow { bytes } => {
                let bytes = (self.heap.geometry.bytes() + bytes).max(1 << 20);
                self.heap
                    .grow(self.heap.geometry.grown(bytes).expect("the heap may grow"));
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: effort(100, 10_000),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_guarantee_holds(magnitude in 20..31u32, extra in 0..1u64 << 20, seed: u64, calls in calls()) {
        let heap = Solo::of((1 << magnitude) + extra, seed);
        let mut model = Model { ever: vec![heap.base], heap, live: BTreeMap::new(), failed: 0, bad_frees: 0 };
        for call in calls {
            model.call(call);
        }
        let Model { heap, live, .. } = &model;
        prop_assert_eq!(at_rest::live(heap, heap.geometry), (live.len() as u64, live.values().sum()));
        prop_assert_eq!(Faults::read(heap).failed(), model.failed);
        live.keys().for_each(|&address| heap.free(address));
        prop_assert_eq!(Faults::read(heap).bad_frees, model.bad_frees);
        at_rest::assert_as_new(heap, heap.geometry);
    }
}
