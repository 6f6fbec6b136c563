//! A slab's life: made from claimed pages, and dissolved when its last slot is freed.
//!
//! A slot's bit means "freed". It is clear both while the slot lives and while a cursor still offers
//! it, so issuing a fresh slot touches nothing here. Bits past the last slot are always set.

use super::layout::Bin;
use super::pages::Run;
use super::records::{Descriptor, State};
use super::{Class, Core, Shape};
use crate::platform::{Machine, Op, Order, Word, afresh, bits, rolled};

/// The slots that share a reference: half a word, which is what a warp frees at once.
pub const HALF: u32 = 32;

/// The bits that lie past the last of `slots`, in their word.
#[inline(always)]
fn absent(slots: u32) -> u64 {
    !(u64::MAX >> (slots.wrapping_neg() % 64))
}

/// How many halves of a word are all freed.
#[inline(always)]
pub fn freed_halves(word: u64) -> u32 {
    u32::from(word as u32 == u32::MAX) + u32::from((word >> HALF) as u32 == u32::MAX)
}

/// What remains to be done after [`Core::free_slots`].
#[derive(Clone, Copy, Debug)]
pub struct Freed {
    /// The slots that were freed already, counting from the first.
    pub twice: u32,
    /// The slab's state before a half lost its last live slot, if one did.
    pub before: State,
}

/// One lane's part of the writing that a group does together.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    rank: u32,
    /// The logarithm of how many lanes have a part.
    shift: u32,
}

impl Share {
    pub const ALL: Self = Self { rank: 0, shift: 0 };

    #[inline(always)]
    pub fn new(rank: u32, lanes: u32) -> Self {
        Self {
            rank,
            shift: (lanes | 1).ilog2(),
        }
    }

    /// The start and the end of this lane's part of `0..count`.
    #[inline(always)]
    fn of(self, count: u32) -> (u32, u32) {
        let bound = |rank: u32| ((rank * count) >> self.shift).min(count);
        (bound(self.rank), bound(self.rank + 1))
    }
}

impl<M: Machine> Core<M> {
    /// Writes a share of the descriptors and bits of a slab of `slots`, none of them freed.
    #[inline(always)]
    pub(super) fn write_slab(self, shape: Shape, bin: Bin, run: Run, slots: u32, share: Share) {
        let (from, to) = share.of(run.pages());
        let head = Descriptor::slab(bin, run.pages(), slots);
        let mut index = from;
        while index < to {
            index = rolled(index);
            self.0
                .store(shape.descriptor(run.first + index), head.later(index).0);
            index += 1;
        }
        let last = (slots - 1) / 64;
        if share.rank == 0 {
            self.0.store(shape.freed(run.first, last), absent(slots));
        }
        let (mut index, end) = share.of(last);
        while index < end {
            let count = shape
                .freed_together(run.first, rolled(index))
                .min(end - index);
            self.0.zero(shape.freed(run.first, index), count);
            index += count;
        }
    }

    /// Brings a slab that is written into being.
    #[inline(always)]
    pub(super) fn open_slab(self, shape: Shape, class: Class, run: Run, slots: u32) {
        if slots > HALF {
            // A stale listing can lead a thread here at any time. It must not take the words of an
            // earlier slab, which are all set, for freed slots.
            self.0.fence();
        }
        let state = State::new(class, run.pages(), slots, slots.div_ceil(HALF));
        self.0.post(shape.state(run.first), Op::Add, state.0);
    }

    /// Marks the slots of `mask` as freed, and returns the word's old bits. A fence comes before.
    #[inline(always)]
    fn mark_freed(self, word: Word, mask: u64) -> u64 {
        // Acquires the word's other frees, and the unlisting of whoever last looked at it.
        self.0.update(word, Op::Or, mask, Order::Acquire)
    }

    /// Frees `count` slots from `slot` on, all in one half of a word. A fence comes before.
    #[inline(always)]
    pub(super) fn free_slots(self, slab: Descriptor, page: u32, slot: u32, count: u32) -> Freed {
        let (shape, half) = (self.steady_shape(), slot & HALF);
        let mask = u32::MAX >> (HALF - count) << (slot % HALF);
        let word = self.mark_freed(shape.freed(page, slot / 64), u64::from(mask) << half);
        let old = (word >> half) as u32;
        let first_in_word = word << (slot | 63).saturating_sub(slab.slots() - 1) == 0;
        let last_in_half = (old | mask == u32::MAX) & (old != u32::MAX);
        if last_in_half & (old != 0) & !first_in_word {
            // Passes on what the half's other owners released, to whoever dissolves the slab.
            self.0.fence();
        }
        // A slab's only reference is dropped in one step with its retirement.
        let only = last_in_half & (slab.slots() <= HALF);
        let mut before = State::NONE;
        if only {
            before = State::new(
                slab.bin().steady_class(),
                slab.slab_pages(),
                slab.slots(),
                1,
            );
        } else if last_in_half {
            before = self.subtract_references(shape, page, 1);
        }
        if first_in_word & !only {
            self.list(shape, slab.bin().steady_class(), page);
        }
        Freed {
            twice: (old & mask) >> (slot % HALF),
            before,
        }
    }

    /// Dissolves the slab at `page`, whose last slot was freed in the state `before`, and returns
    /// its pages to be surrendered. If a thread is looking inside, the duty is that thread's.
    #[inline(always)]
    pub(super) fn end_slab(self, page: u32, before: State) -> Run {
        let (shape, held) = (self.steady_shape(), before.slots() <= HALF);
        let state = State(before.0 - u64::from(!held));
        let retired = self.retire(shape, page, state)
            || (held && self.release(shape, page, 1) != State::NONE);
        if retired {
            self.dissolve(shape, page, state)
        } else {
            Run::NONE
        }
    }

    /// Marks the last `count` of the `slots` of the slab at `page` as freed. The caller owns them.
    #[inline(always)]
    pub(super) fn give_back(self, class: Class, page: u32, slots: u32, count: u32) {
        // Passes on what the pages' last owners released.
        self.0.fence();
        let (mut from, mut completed) = (slots - count, 0);
        while from < slots {
            let mask = bits::run(from % 64, (slots - from).min(64));
            let old = self.mark_freed(self.shape().freed(afresh(page), from / 64), mask);
            completed += freed_halves(old | mask) - freed_halves(old);
            from = (from | 63) + 1;
        }
        self.list(self.shape(), class, page);
        if completed != 0 {
            // Passes on what the first half's other owners released.
            self.0.fence();
            self.drop_references(afresh(page), completed);
        }
    }

    /// Holds the slab at `page`, if there is one, and says what it is. The reference must be dropped
    /// either way.
    #[inline(always)]
    pub(super) fn add_reference(self, page: u32) -> State {
        State(
            self.0
                .update(self.shape().state(page), Op::Add, 1, Order::Acquire),
        )
    }

    /// The last reference dissolves the slab.
    #[inline(always)]
    pub(super) fn drop_references(self, page: u32, count: u32) {
        let retired = self.release(self.shape(), page, count);
        if retired != State::NONE {
            let run = self.dissolve(self.shape(), page, retired);
            self.surrender(self.shape(), run, self.shape().zone_of(page));
        }
    }

    /// Returns the state before.
    #[inline(always)]
    fn subtract_references(self, shape: Shape, page: u32, count: u32) -> State {
        let amount = u64::from(count).wrapping_neg();
        State(
            self.0
                .update(shape.state(page), Op::Add, amount, Order::Relaxed),
        )
    }

    /// Drops references. If they were a slab's last, retires it and returns its state.
    #[inline(always)]
    fn release(self, shape: Shape, page: u32, count: u32) -> State {
        let left = State(self.subtract_references(shape, page, count).0 - u64::from(count));
        // If another thread takes a reference first, the duty is its own.
        if left.references() == 0 && left != State::NONE && self.retire(shape, page, left) {
            left
        } else {
            State::NONE
        }
    }

    /// Takes the slab at `page` out of all reach, if it is still in `state`.
    #[inline(always)]
    fn retire(self, shape: Shape, page: u32, state: State) -> bool {
        self.0.replace(shape.state(page), state.0, State::NONE.0) == state.0
    }

    /// Wipes out a slab that was retired in `state`, and returns its pages.
    #[inline(always)]
    fn dissolve(self, shape: Shape, page: u32, state: State) -> Run {
        let run = Run::new(page, state.pages());
        self.0.post(
            shape.listing(page / 64, state.class()),
            Op::And,
            !(1 << (page % 64)),
        );
        // The slots' bits stay set, so that a double free that is already under way changes nothing.
        let mut page = run.first;
        while page < run.end {
            let count = (64 - rolled(page) % 64).min(run.end - page);
            self.0.zero(shape.descriptor(page), count);
            page += count;
        }
        run
    }
}
