//! A heap for one thread. It has metadata but no pages, so it can be of any size, and its shard and
//! its noise follow from a seed.

use std::cell::{Cell, RefCell};
use std::num::NonZero;
use warpheap::platform::{Machine, Op, Order, Word, Words};
use warpheap::raw::{Core, Geometry};

/// A heap's metadata.
pub struct Solo {
    /// The heap's size.
    pub geometry: Geometry,
    /// The address that the heap pretends to have.
    pub base: u64,
    /// The shard that the thread is in.
    pub home: Cell<u32>,
    /// How many words have been read.
    pub reads: Cell<u64>,
    words: RefCell<Vec<u64>>,
    noise: RefCell<fastrand::Rng>,
}

impl Solo {
    /// A fresh heap.
    pub fn new(geometry: Geometry, base: u64, seed: u64) -> Self {
        let noise = RefCell::new(fastrand::Rng::with_seed(seed));
        let words = RefCell::new(vec![0; geometry.metadata_words() as usize]);
        let mut heap = Self {
            geometry,
            base,
            home: Cell::new(0),
            reads: Cell::new(0),
            words,
            noise,
        };
        heap.grow(geometry);
        heap
    }

    /// A fresh heap of `bytes`.
    pub fn of(bytes: u64, seed: u64) -> Self {
        Self::new(
            Geometry::new(bytes).expect("the size is within limits"),
            1 << 44,
            seed,
        )
    }

    /// Grows the heap as the host does.
    pub fn grow(&mut self, geometry: Geometry) {
        self.geometry = geometry;
        self.words
            .get_mut()
            .resize(geometry.metadata_words() as usize, 0);
        for (word, value) in geometry.capacity_words() {
            (&*self).store(word, value);
        }
    }

    /// The address of a new block.
    pub fn alloc(&self, size: u64, align: u64) -> Option<u64> {
        Core(self).alloc(size, align).map(NonZero::get)
    }

    /// Frees a block.
    pub fn free(&self, address: u64) {
        Core(self).free(address);
    }

    /// A copy of the metadata, in the order of its words.
    pub fn snapshot(&self) -> Vec<u64> {
        self.words.borrow().clone()
    }
}

impl Words for &Solo {
    fn load(self, word: Word) -> u64 {
        self.reads.update(|reads| reads + 1);
        self.words.borrow()[word.0 as usize]
    }
}

impl Machine for &Solo {
    fn bits(self) -> u64 {
        self.geometry.heap_bits(self.base)
    }

    fn store(self, word: Word, value: u64) {
        self.words.borrow_mut()[word.0 as usize] = value;
    }

    fn update(self, word: Word, op: Op, value: u64, _: Order) -> u64 {
        let old = self.load(word);
        self.store(word, crate::apply(op, old, value));
        old
    }

    fn replace(self, word: Word, expected: u64, new: u64, _: Order) -> u64 {
        let old = self.load(word);
        if old == expected {
            self.store(word, new);
        }
        old
    }

    fn fence(self) {}

    fn home(self) -> u32 {
        self.home.get()
    }

    fn noise(self) -> u32 {
        self.noise.borrow_mut().u32(..)
    }

    fn pause(self, _: u32) {
        panic!("a lone thread waits, and nobody will wake it");
    }
}
