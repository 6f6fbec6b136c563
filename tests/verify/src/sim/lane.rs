//! One simulated lane, as a machine for the allocator.

use super::warp::{Collective, Status};
use super::{Clock, Gpu};
use crate::solo::Solo;
use corosensei::Yielder;
use warpheap::platform::{Machine, Op, Order, Purpose, Word, Words};

/// A lane, and the heap that it is using.
#[derive(Clone, Copy)]
pub struct Lane<'g> {
    /// The GPU that it runs on.
    pub gpu: &'g Gpu,
    /// Its index in the launch.
    pub thread: usize,
    /// Which of the GPU's heaps it is using.
    pub heap: usize,
    yielder: &'g Yielder<u32, Status>,
}

impl<'g> Lane<'g> {
    pub(super) fn new(gpu: &'g Gpu, yielder: &'g Yielder<u32, Status>, thread: usize) -> Self {
        Self {
            gpu,
            thread,
            heap: 0,
            yielder,
        }
    }

    /// The same lane, using another heap.
    pub fn on(self, heap: usize) -> Self {
        Self { heap, ..self }
    }

    /// Starts a new epoch, and returns all that has happened before it.
    pub fn now(self) -> Clock {
        self.gpu.causality.borrow_mut().tick(self.thread).clone()
    }

    /// Synchronises with `clock`, as a kernel does that is handed a block by another thread.
    pub fn learn(self, clock: &Clock) {
        self.gpu
            .causality
            .borrow_mut()
            .tick(self.thread)
            .join(clock);
    }

    /// The heap's memory, after the scheduler has had its chance to run other lanes.
    fn memory(self) -> &'g Solo {
        self.yielder.suspend(Status::Ready(0));
        &self.gpu.heaps[self.heap]
    }

    fn meet(self, operation: Collective, lanes: u32, value: u64, from: u32) -> u32 {
        self.yielder.suspend(Status::Meeting {
            operation,
            lanes,
            value,
            from,
        })
    }

    fn note(self, word: Word, order: Order, written: bool) {
        let mut causality = self.gpu.causality.borrow_mut();
        causality.read(self.thread, (self.heap, word.0), order);
        if written {
            causality.modify(self.thread, (self.heap, word.0));
        }
    }
}

impl Words for Lane<'_> {
    fn load(self, word: Word) -> u64 {
        let value = self.memory().load(word);
        self.note(word, Order::Relaxed, false);
        value
    }
}

impl Machine for Lane<'_> {
    fn bits(self) -> u64 {
        (&self.gpu.heaps[self.heap]).bits()
    }

    fn store(self, word: Word, value: u64) {
        self.memory().store(word, value);
        self.gpu
            .causality
            .borrow_mut()
            .store(self.thread, (self.heap, word.0));
    }

    fn update(self, word: Word, op: Op, value: u64, order: Order) -> u64 {
        let old = self.memory().update(word, op, value, order);
        self.note(word, order, true);
        old
    }

    /// `red` reads nothing, so no later fence acquires through it.
    fn post(self, word: Word, op: Op, value: u64) {
        self.memory().post(word, op, value);
        self.gpu
            .causality
            .borrow_mut()
            .modify(self.thread, (self.heap, word.0));
    }

    fn replace(self, word: Word, expected: u64, new: u64, order: Order) -> u64 {
        let old = self.memory().replace(word, expected, new, order);
        self.note(word, order, old == expected);
        old
    }

    fn fence(self) {
        self.gpu.causality.borrow_mut().fence(self.thread);
    }

    fn home(self) -> u32 {
        (if self.gpu.below(50) == 0 && !self.gpu.together.get() {
            self.gpu.below(200)
        } else {
            self.thread / 64
        }) as u32
    }

    fn noise(self) -> u32 {
        self.gpu.rng.borrow_mut().u32(..)
    }

    fn pause(self, _: u32) {}

    fn lane(self) -> u32 {
        self.thread as u32 % 32
    }

    fn gather(self, purpose: Purpose) -> u32 {
        self.yielder.suspend(Status::Gathering(purpose))
    }

    fn matching(self, lanes: u32, key: u32) -> u32 {
        self.meet(Collective::Match, lanes, key.into(), 0)
    }

    fn same_heap(self, lanes: u32) -> u32 {
        self.meet(Collective::Match, lanes, self.bits(), 0)
    }

    fn ballot(self, lanes: u32, vote: bool) -> u32 {
        self.meet(Collective::Ballot, lanes, vote.into(), 0)
    }

    fn shuffle(self, lanes: u32, value: u32, from: u32) -> u32 {
        self.meet(Collective::Shuffle, lanes, value.into(), from)
    }

    /// It orders no memory, but does wait for all the lanes.
    fn converge(self, lanes: u32) {
        self.ballot(lanes, false);
    }

    fn sync(self, lanes: u32) {
        self.meet(Collective::Sync, lanes, 0, 0);
    }
}
