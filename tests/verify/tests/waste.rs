//! The class table, the geometry, and the bounds on waste.

use warpheap::raw::{Class, Fit, Geometry, MAX_BYTES, MIN_BYTES, Shape, policy};
use warpheap_verify::solo::Solo;
use warpheap_verify::{at_rest, each_seed, effort};

#[test]
fn every_size_gets_the_smallest_class_that_holds_it() {
    let shape = Shape::new(16, 0, 1);
    assert_eq!(Class::of(shape.largest_slot()), Class(shape.classes()));
    assert_eq!(Class::of(0).size(), 16);
    for size in 1..=shape.largest_slot() {
        let class = Class::of(size);
        assert!(
            class.size() >= size && class.size().is_multiple_of(16),
            "{size}"
        );
        assert!(Class(class.0 - 1).size() < size, "{size}");
        assert!(class.size() - size < 16.max(size / 8 + 1), "{size}");
        for align in (5..=12).map(|shift| 1 << shift) {
            let small = Shape::new(10, 0, 1);
            let class = Class::for_request(small, size.into(), align);
            assert!(
                class <= Some(Class(small.classes())),
                "{size} aligned to {align}"
            );
            let bytes = Fit::of(shape, size.into(), align).bytes(shape).unwrap();
            assert!(
                bytes >= size.into() && bytes.is_multiple_of(align),
                "{size} aligned to {align}"
            );
        }
    }
}

#[test]
fn a_heap_takes_what_it_is_given_and_little_of_it_is_metadata() {
    for bytes in (20..40).flat_map(|shift| {
        [
            1 << shift,
            (1 << shift) + 1,
            3 << (shift - 1),
            (2 << shift) - 1,
        ]
    }) {
        let geometry = Geometry::new(bytes).unwrap();
        assert!(geometry.bytes() <= bytes);
        assert!(
            Geometry {
                pages: geometry.pages + 1,
                ..geometry
            }
            .bytes()
                > bytes
        );
        let share = geometry.metadata_bytes() as f64 / bytes as f64;
        assert!(
            share < if bytes < 16 << 20 { 0.04 } else { 0.015 },
            "{share} of {bytes}"
        );
    }
    assert!(Geometry::new(MAX_BYTES).is_some());
    assert_eq!(
        [0, MIN_BYTES - 1, MAX_BYTES + 1, u64::MAX].map(Geometry::new),
        [None; 4]
    );
}

/// The share of a fresh heap that `sizes` have taken at the first `None`. With `roam`, the thread
/// keeps changing its shard.
fn fill(bytes: u64, roam: bool, sizes: impl Iterator<Item = u64>) -> f64 {
    let heap = Solo::of(bytes, bytes);
    let served = sizes.take_while(|&size| {
        heap.home.update(|home| home + u32::from(roam));
        heap.alloc(size, 16).is_some()
    });
    let share = served.sum::<u64>() as f64 / bytes as f64;
    at_rest::live(&heap, heap.geometry);
    share
}

fn heap_sizes() -> Vec<u64> {
    effort(
        vec![4, 7, 8, 64],
        vec![4, 5, 7, 8, 16, 63, 64, 256, 512, 1024],
    )
    .into_iter()
    .map(|mib| mib << 20)
    .collect()
}

/// Every size from 128 bytes to 1/64 of the heap that rounds up the furthest.
fn worst_sizes(bytes: u64) -> impl Iterator<Item = u64> + Clone {
    let shape = Geometry::new(bytes).unwrap().shape;
    let next = move |&size: &u64| Fit::of(shape, size, 16).bytes(shape).map(|block| block + 1);
    std::iter::successors(Some(128), next).take_while(move |&size| size <= bytes / 64)
}

#[test]
fn one_size_fills_four_fifths() {
    for bytes in heap_sizes() {
        for (size, roam) in worst_sizes(bytes).flat_map(|size| [(size, false), (size, true)]) {
            let share = fill(bytes, roam, std::iter::repeat(size));
            assert!(share >= 0.8, "{size} bytes fill {share} of {bytes}");
        }
    }
}

#[test]
fn any_mix_fills_seven_tenths() {
    each_seed(effort(12, 200), |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for bytes in heap_sizes() {
            let sizes: Vec<u64> = worst_sizes(bytes).collect();
            // A few sizes or many; and one block of each class first, to start every slab.
            let count = 1 << rng.u32(1..7);
            let chosen = rng.choose_multiple(sizes.iter().copied(), count);
            let first = sizes.iter().copied().take(if rng.bool() { 64 } else { 0 });
            let roam = rng.bool();
            let share = fill(
                bytes,
                roam,
                first.chain(std::iter::repeat_with(|| chosen[rng.usize(..chosen.len())])),
            );
            assert!(share >= 0.7, "{chosen:?} fill {share} of {bytes}");
        }
    });
}

#[test]
fn survivors_do_not_pin_the_heap() {
    let heap = Solo::of(16 << 20, 0);
    // A hundred times the heap passes through it, and one block in a thousand stays.
    for round in 0..6400 {
        let blocks: Vec<u64> = (0..1000).map(|_| heap.alloc(256, 16).unwrap()).collect();
        blocks
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != round % 1000)
            .for_each(|(_, &block)| heap.free(block));
    }
    assert!(heap.alloc(5 << 20, 16).is_some());
}

#[test]
fn blocks_reach_past_four_gibibytes() {
    let heap = Solo::of(6 << 30, 0);
    let (small, huge) = (
        heap.alloc(64, 16).unwrap(),
        heap.alloc(5 << 30, 16).unwrap(),
    );
    assert_eq!(at_rest::live(&heap, heap.geometry), (2, 64 + (5 << 30)));
    assert_eq!(
        [1 << 30, u64::MAX, 1 << 63].map(|size| heap.alloc(size, 16)),
        [None; 3]
    );
    [small, huge].into_iter().for_each(|block| heap.free(block));
    at_rest::assert_as_new(&heap, heap.geometry);
}

#[test]
fn a_heap_with_homes_has_a_stripe_for_each_zone() {
    for bytes in (20..=40).map(|shift| 1 << shift) {
        let Geometry { shape, pages } = Geometry::new(bytes).unwrap();
        assert_eq!(shape.has_homes(), bytes >= 8 << 30);
        assert!(!shape.has_homes() || pages >= 1024 * shape.zones());
    }
}

#[test]
fn rounding_a_slab_costs_a_small_heap_no_page() {
    let shape = Geometry::new(8 << 20).unwrap().shape;
    for pages in 1..=240 {
        let slots = policy::cursor_slab_slots(shape, Class::of(256), pages, 32);
        assert_eq!(slots * 256, pages * shape.page_bytes(), "{pages} pages");
    }
}
