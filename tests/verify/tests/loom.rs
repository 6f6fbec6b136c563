//! The real allocator under loom, which tries every interleaving and every stale value that the
//! orderings allow, up to a number of preemptions. Pages are 1 KiB, and there are very few.

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicU64, Ordering, fence};
use std::collections::HashMap;
use std::sync::Arc;
use warpheap::platform::{Machine, Op, Order, Word, Words};
use warpheap::raw::layout::{self, Bin};
use warpheap::raw::{Class, Core, Faults, Fit, Geometry, Shape};
use warpheap_verify::solo::Solo;
use warpheap_verify::{at_rest, effort};

/// Two slots fill a page.
const HALF: u64 = 512;
/// 64 slots fill a page, so the slab has two references and its freed slots are taken with an AND.
const TINY: u64 = 16;
/// Four slots fill a page.
const QUARTER: u64 = 256;
/// One slot is a slab of its own.
const PAGE: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Block {
    offset: u64,
    size: u64,
}

/// A heap whose contended words and whose pages loom watches.
struct Model {
    /// The words that loom does not watch: constants, hints, and counters that nothing waits on.
    plain: Solo,
    watched: HashMap<u32, AtomicU64>,
    /// Whether each `grain` bytes of the pages are in a live block.
    payload: Vec<UnsafeCell<bool>>,
    grain: u64,
}

// SAFETY: loom runs its threads one at a time, on one thread of the system.
unsafe impl Sync for Model {}

impl Model {
    fn new(plain: Solo, grain: u64) -> Self {
        let Geometry { shape, pages } = plain.geometry;
        let mut words = vec![layout::NO_RUN, layout::zone_generation(0)];
        for class in [TINY, QUARTER, HALF, PAGE].map(|size| Class::of(size as u32)) {
            words.extend([Bin::new(0, class).cursor(), shape.summary(0, class)]);
            words.extend(shape.has_directory().then(|| shape.directory(class)));
            words.extend(
                (0..pages.div_ceil(64))
                    .flat_map(|group| [shape.listing(group, class), shape.page_map(group)]),
            );
        }
        words.extend((0..pages).flat_map(|page| {
            [
                shape.descriptor(page),
                shape.state(page),
                shape.freed(page, 0),
            ]
        }));
        let watched = words
            .into_iter()
            .map(|word| (word.0, AtomicU64::new((&plain).load(word))))
            .collect();
        Self {
            plain,
            watched,
            payload: (0..shape.offset(pages) / grain)
                .map(|_| UnsafeCell::new(false))
                .collect(),
            grain,
        }
    }

    /// Loom fails the test if this write is not ordered after the last one.
    fn mark(&self, block: Block, live: bool) {
        for part in &self.payload[(block.offset / self.grain) as usize..]
            [..(block.size / self.grain) as usize]
        {
            // SAFETY: loom runs one thread at a time.
            let was_live = part.with_mut(|cell| unsafe { cell.replace(live) });
            assert_ne!(was_live, live, "overlap: {block:?}");
        }
    }

    fn alloc(&self, size: u64) -> Option<Block> {
        let block = Block {
            offset: Core(self).alloc(size, 16)?.get() - self.plain.base,
            size,
        };
        self.mark(block, true);
        Some(block)
    }

    fn free(&self, block: Block) {
        self.mark(block, false);
        Core(self).free(self.plain.base + block.offset);
    }
}

impl Words for &Model {
    fn load(self, word: Word) -> u64 {
        self.watched.get(&word.0).map_or_else(
            || (&self.plain).load(word),
            |atomic| atomic.load(Ordering::Relaxed),
        )
    }
}

impl Machine for &Model {
    fn bits(self) -> u64 {
        (&self.plain).bits()
    }

    /// Loom does not order a plain store after the read-modify-writes of other threads, so this
    /// swaps. The simulator covers what a store does to a release sequence.
    fn store(self, word: Word, value: u64) {
        self.post(word, Op::Swap, value);
    }

    fn update(self, word: Word, op: Op, value: u64, order: Order) -> u64 {
        let Some(atomic) = self.watched.get(&word.0) else {
            let counts = [0, layout::RUN_ZONE]
                .map(layout::zone_usage)
                .contains(&word);
            assert!(
                counts || word.0 < layout::FIXED_WORDS,
                "{word:?} should be watched"
            );
            return (&self.plain).update(word, op, value, order);
        };
        match op {
            Op::Add => atomic.fetch_add(value, order.into()),
            Op::Or => atomic.fetch_or(value, order.into()),
            Op::And => atomic.fetch_and(value, order.into()),
            Op::Max => atomic.fetch_max(value, order.into()),
            Op::Swap => atomic.swap(value, order.into()),
        }
    }

    fn replace(self, word: Word, expected: u64, new: u64, order: Order) -> u64 {
        let Some(atomic) = self.watched.get(&word.0) else {
            return (&self.plain).replace(word, expected, new, order);
        };
        let (Ok(old) | Err(old)) =
            atomic.compare_exchange(expected, new, order.into(), order.into());
        old
    }

    fn fence(self) {
        fence(Ordering::AcqRel);
    }

    fn home(self) -> u32 {
        0
    }

    fn noise(self) -> u32 {
        0
    }

    fn pause(self, _: u32) {
        loom::thread::yield_now();
    }
}

/// What a thread does with the blocks that were allocated first. It returns the blocks that it
/// leaves live, of those and of its own.
type Actor = fn(&Model, &[Block]) -> Vec<Block>;

/// Allocates `first` in a heap of `pages`, and then races two actors. Afterwards the heap must pass
/// its audit, be full exactly when it says so, and be as new once all is freed.
fn check(pages: u32, first: &'static [u64], actors: [Actor; 2], bad_frees: u64) {
    check_after_frees((pages, 0), first, 0, actors, bad_frees);
}

/// [`check`] with `2^shard_shift` shards, once the first `freed` blocks have been freed again.
fn check_after_frees(
    (pages, shard_shift): (u32, u32),
    first: &'static [u64],
    freed: usize,
    actors: [Actor; 2],
    bad_frees: u64,
) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(effort(2, 3));
    builder.max_branches = 20_000;
    builder.check(move || {
        let geometry = Geometry {
            shape: Shape::new(10, shard_shift, pages),
            pages,
        };
        let plain = Solo::new(geometry, 1 << 40, 0);
        let allocate = |&size| Block {
            offset: plain.alloc(size, 16).expect("the setup fits") - plain.base,
            size,
        };
        let mut blocks: Vec<Block> = first.iter().map(allocate).collect();
        blocks
            .drain(..freed)
            .for_each(|block| plain.free(plain.base + block.offset));
        let grain = first.iter().copied().fold(QUARTER, u64::min);
        let (heap, blocks) = (
            Arc::new(Model::new(plain, grain)),
            Arc::<[Block]>::from(blocks),
        );
        blocks.iter().for_each(|&block| heap.mark(block, true));

        let threads = actors.map(|actor| {
            let (heap, blocks) = (heap.clone(), blocks.clone());
            // Unoptimised, the slow path needs more than loom's default stack.
            loom::thread::Builder::new()
                .stack_size(1 << 16)
                .spawn(move || actor(&heap, &blocks))
                .unwrap()
        });
        let live: Vec<Block> = threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect();

        let plain = &heap.plain;
        heap.watched
            .iter()
            .collect::<std::collections::BTreeMap<_, _>>()
            .into_iter()
            .for_each(|(&word, atomic)| {
                plain.store(Word(word), atomic.fetch_add(0, Ordering::Relaxed));
            });
        assert_eq!(at_rest::live(plain, geometry).0, live.len() as u64);
        assert_eq!(Faults::read(plain).bad_frees, bad_frees);
        for size in [QUARTER, HALF, PAGE] {
            let room = at_rest::has_room(plain, geometry, size, 16);
            let block = plain.alloc(size, 16);
            assert_eq!(
                block.is_some(),
                room,
                "`None` means full, for {:?}",
                Fit::of(geometry.shape, size, 16)
            );
            block.into_iter().for_each(|block| plain.free(block));
        }
        live.iter()
            .for_each(|block| plain.free(plain.base + block.offset));
        at_rest::assert_as_new(plain, geometry);
    });
}

fn free_all(heap: &Model, blocks: &[Block]) -> Vec<Block> {
    blocks.iter().for_each(|&block| heap.free(block));
    vec![]
}

fn take<const SIZE: u64>(heap: &Model, _: &[Block]) -> Vec<Block> {
    heap.alloc(SIZE).into_iter().collect()
}

#[test]
fn a_refill_races_a_free_of_the_old_slab() {
    check(
        2,
        &[HALF, HALF],
        [free_all, |heap, _| {
            vec![heap.alloc(HALF).expect("a page is free")]
        }],
        0,
    );
}

#[test]
fn two_threads_meet_at_an_empty_cursor() {
    let surely: Actor = |heap, _| vec![heap.alloc(HALF).expect("the page holds two")];
    check(1, &[], [surely, surely], 0);
}

#[test]
fn a_slab_changes_class_under_a_stale_reader() {
    let change_class: Actor = |heap, blocks| {
        free_all(heap, blocks);
        take::<QUARTER>(heap, blocks)
    };
    check(1, &[HALF, HALF], [change_class, take::<HALF>], 0);
}

#[test]
fn a_stale_reader_ends_a_slab_that_was_freed_all_at_once() {
    let scratch: Actor = |heap, blocks| {
        free_all(heap, blocks);
        free_all(heap, &take::<PAGE>(heap, blocks))
    };
    check(1, &[HALF, HALF], [scratch, take::<HALF>], 0);
}

#[test]
fn a_freed_slot_passes_to_its_next_owner() {
    let free_one: Actor = |heap, blocks| {
        heap.free(blocks[0]);
        vec![blocks[1]]
    };
    check(1, &[HALF, HALF], [free_one, take::<HALF>], 0);
}

#[test]
fn two_threads_take_the_last_freed_slot_of_a_large_slab() {
    let keep_and_take: Actor = |heap, blocks| [blocks, &take::<TINY>(heap, blocks)].concat();
    check_after_frees((1, 0), &[TINY; 64], 1, [keep_and_take, take::<TINY>], 0);
}

#[test]
fn a_slot_of_a_large_slab_is_taken_while_its_last_is_freed() {
    check_after_frees((1, 0), &[TINY; 64], 63, [free_all, take::<TINY>], 0);
}

#[test]
fn a_search_empties_the_directory_while_a_free_fills_it() {
    let take_twice: Actor =
        |heap, blocks| [take::<QUARTER>(heap, blocks), take::<QUARTER>(heap, blocks)].concat();
    let free_one: Actor = |heap, blocks| {
        heap.free(blocks[0]);
        blocks[1..].to_vec()
    };
    check_after_frees((1, 2), &[QUARTER; 4], 1, [take_twice, free_one], 0);
}

#[test]
fn a_page_passes_from_all_its_owners_to_the_next() {
    let free_and_take: Actor = |heap, blocks| {
        heap.free(blocks[1]);
        take::<PAGE>(heap, blocks)
    };
    check(
        1,
        &[HALF, HALF],
        [|heap, blocks| free_all(heap, &blocks[..1]), free_and_take],
        0,
    );
}

#[test]
fn exhaustion_races_a_free() {
    check(1, &[PAGE], [free_all, take::<PAGE>], 0);
}

#[test]
fn exhaustion_empties_a_cursor_that_is_in_use() {
    let scratch: Actor = |heap, blocks| free_all(heap, &take::<QUARTER>(heap, blocks));
    check(1, &[], [scratch, take::<PAGE>], 0);
}

#[test]
fn a_run_rolls_back_when_a_slab_takes_its_first_page() {
    check(9, &[], [take::<{ 9 * PAGE }>, take::<PAGE>], 0);
}

#[test]
fn a_run_rolls_back_across_words() {
    // The guess for a second run starts in the first word and meets a live run in the next.
    let free_lower: Actor = |heap, blocks| {
        heap.free(blocks[0]);
        vec![blocks[1]]
    };
    check(
        82,
        &[9 * PAGE, 9 * PAGE],
        [free_lower, take::<{ 12 * PAGE }>],
        0,
    );
}

#[test]
fn two_frees_of_one_block_race() {
    let again: Actor = |heap, blocks| {
        Core(heap).free(heap.plain.base + blocks[0].offset);
        vec![]
    };
    check(1, &[PAGE], [again, again], 1);
    check(9, &[9 * PAGE], [again, again], 1);
}
