//! Follows every block of a simulated launch, and fails on an overlap, a race or a wrong count.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use warpheap::raw::{Core, Faults, Fit, Geometry, Shape};
use warpheap_verify::at_rest;
use warpheap_verify::sim::{Clock, Gpu, Lane};
use warpheap_verify::solo::Solo;

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub heap: usize,
    pub offset: u64,
    pub bytes: u64,
}

/// The last use of 16 bytes.
#[derive(Clone, Copy, Default)]
struct Unit {
    live: bool,
    thread: usize,
    epoch: u32,
}

/// What the kernels did, to be set against what the heaps say.
pub struct Ledger {
    pub gpu: Rc<Gpu>,
    units: RefCell<Vec<Vec<Unit>>>,
    /// Blocks that any thread may take over, and what their last owner knew.
    pub shared: RefCell<Vec<(Block, Clock)>>,
    failed: Cell<u64>,
    bad_frees: Cell<u64>,
}

impl Ledger {
    /// Two heaps whose shapes are rich for their size, so that a few warps reach every path.
    pub fn new(seed: u64) -> Rc<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut heap = |base| {
            let (pages, shard_shift) = rng
                .choice([(9, 0), (70, 1), (200, 0), (600, 4), (6000, 1)])
                .unwrap();
            Solo::new(
                Geometry {
                    shape: Shape::new(rng.u32(10..12), shard_shift, pages),
                    pages,
                },
                base,
                0,
            )
        };
        // The bases differ only in their upper halves.
        let heaps = vec![heap(1 << 40), heap(1 << 41)];
        Self::of(heaps, rng.usize(1..=4), seed)
    }

    pub fn of(heaps: Vec<Solo>, warps: usize, seed: u64) -> Rc<Self> {
        let units = heaps
            .iter()
            .map(|heap| vec![Unit::default(); heap.geometry.data_bytes() as usize / 16]);
        Rc::new(Self {
            units: RefCell::new(units.collect()),
            gpu: Gpu::new(heaps, warps, seed),
            shared: RefCell::default(),
            failed: Cell::new(0),
            bad_frees: Cell::new(0),
        })
    }

    pub fn launch(self: &Rc<Self>, kernel: impl Fn(&Self, Lane<'_>) + 'static) {
        let ledger = self.clone();
        self.gpu.launch(move |lane| kernel(&ledger, lane));
        let live = self
            .gpu
            .heaps
            .iter()
            .map(|heap| at_rest::live(heap, heap.geometry).0);
        assert_eq!(
            live.sum::<u64>(),
            self.shared.borrow().len() as u64,
            "live blocks"
        );
        let faults = || self.gpu.heaps.iter().map(Faults::read);
        assert_eq!(
            faults().map(Faults::failed).sum::<u64>(),
            self.failed.get(),
            "failures"
        );
        assert_eq!(
            faults().map(|faults| faults.bad_frees).sum::<u64>(),
            self.bad_frees.get(),
            "bad frees"
        );
    }

    /// Writes the whole block, which must be `was_live`, and leaves it `live`.
    fn write(&self, lane: Lane<'_>, block: Block, was_live: bool, live: bool) {
        let (now, thread) = (lane.now(), lane.thread);
        for unit in &mut self.units.borrow_mut()[block.heap][block.offset as usize / 16..]
            [..block.bytes as usize / 16]
        {
            assert_eq!(unit.live, was_live, "overlap: {block:?}");
            assert!(
                unit.epoch <= now.epoch(unit.thread),
                "race: the last owner may still write {block:?}"
            );
            *unit = Unit {
                live,
                thread,
                epoch: now.epoch(thread),
            };
        }
    }

    pub fn alloc(&self, lane: Lane<'_>, size: u64, align: u64) -> Option<Block> {
        let Some(address) = Core(lane).alloc(size, align) else {
            self.failed.update(|failed| failed + 1);
            return None;
        };
        let heap = &self.gpu.heaps[lane.heap];
        let (shape, offset) = (heap.geometry.shape, address.get() - heap.base);
        let block = Block {
            heap: lane.heap,
            offset,
            bytes: Fit::of(shape, size, align).bytes(shape).unwrap(),
        };
        assert_eq!(offset % align, 0, "misaligned: {block:?}");
        self.write(lane, block, false, true);
        Some(block)
    }

    pub fn address(&self, block: Block) -> u64 {
        self.gpu.heaps[block.heap].base + block.offset
    }

    pub fn free(&self, lane: Lane<'_>, block: Block) {
        self.write(lane, block, true, false);
        Core(lane.on(block.heap)).free(self.address(block));
    }

    pub fn free_badly(&self, lane: Lane<'_>, address: u64) {
        self.bad_frees.update(|bad| bad + 1);
        Core(lane).free(address);
    }

    pub fn share(&self, lane: Lane<'_>, block: Block) {
        self.shared.borrow_mut().push((block, lane.now()));
    }

    /// Allocates and shares blocks of `size` until one is refused.
    pub fn fill(&self, lane: Lane<'_>, size: u64) {
        while let Some(block) = self.alloc(lane, size, 16) {
            self.share(lane, block);
        }
    }

    pub fn take_over(&self, lane: Lane<'_>) -> Option<Block> {
        let (block, clock) = self.shared.borrow_mut().pop()?;
        lane.learn(&clock);
        Some(block)
    }

    /// Takes all the shared blocks, between launches, by rising offset.
    pub fn take_in_order(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = self.shared.take().iter().map(|(block, _)| *block).collect();
        blocks.sort_by_key(|block| block.offset);
        blocks
    }

    /// Frees what is left, and checks that the heaps are as new.
    pub fn finish(self: &Rc<Self>) {
        self.launch(|ledger, lane| {
            while let Some(block) = ledger.take_over(lane) {
                ledger.free(lane, block);
            }
        });
        self.gpu
            .heaps
            .iter()
            .for_each(|heap| at_rest::assert_as_new(heap, heap.geometry));
    }
}
