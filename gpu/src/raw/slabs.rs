//! A slab's life: made from claimed pages, and dissolved when its last slot is freed.
//!
//! A slot's bit means "freed". It is clear both while the slot lives and while a cursor still offers
//! it, so issuing a fresh slot touches nothing here. Bits past the last slot are always set.

use super::layout::Bin;
use super::pages::Run;
use super::records::{Descriptor, State};
use super::{Class, Core, Shape};
use crate::platform::{Machine, Op, Order, Word, afresh, any_bit, bits, rolled};

/// The slots that share a reference: half a word, which is what a warp frees at once.
pub const HALF: u32 = 32;

/// The bits that lie past the last of `slots`, in their word.
#[inline(always)]
pub fn absent(slots: u32) -> u64 {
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
    /// Whether the slab has no live slot left.
    pub ends_slab: bool,
    /// The high half of its state, which its descriptor does not give if it has been trimmed since
    /// that was read. It is 0 for a slab that was freed all at once, and so never listed.
    pub tag: u32,
}

/// One lane's part of the writing that a group does together.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub rank: u32,
    pub lanes: u32,
}

impl<M: Machine> Core<M> {
    /// Writes a share of the descriptors of the slab in `run`, the first of which is `head`.
    #[inline(always)]
    pub(super) fn describe(self, shape: Shape, run: Run, head: Descriptor, share: Share) {
        let mut index = share.rank;
        while index < run.pages() {
            index = rolled(index);
            // The first is a case of the second, whose arithmetic a claim has done already.
            let word = if run.is_in_one_word() {
                Word(shape.descriptor(run.first).0 + index)
            } else {
                shape.descriptor(run.first + index)
            };
            self.0.store(word, head.later(index).0);
            index += share.lanes;
        }
    }

    /// Writes a share of the descriptors and bits of a slab of `slots`, none of them freed.
    #[inline(always)]
    pub(super) fn write_slab(self, shape: Shape, bin: Bin, run: Run, slots: u32, share: Share) {
        let head = Descriptor::slab(bin, run.pages(), slots);
        self.describe(shape, run, head, share);
        let (last, mut index) = ((slots - 1) / 64, share.rank);
        while index <= last {
            index = rolled(index);
            let bits = if index == last { absent(slots) } else { 0 };
            self.0.store(shape.freed(run.first, index), bits);
            index += share.lanes;
        }
    }

    /// Brings a slab that is written into being, for a cursor to offer.
    #[inline(always)]
    pub(super) fn open_slab(self, shape: Shape, class: Class, run: Run, slots: u32) {
        // Releases the slab to those who draw. And a stale listing can lead a thread here at any time,
        // which must not take the words of an earlier slab, all set, for freed slots.
        self.0.fence();
        let state = State::new(class, run.pages(), slots, slots.div_ceil(HALF));
        // Whoever draws fences before it touches the state, so this acquire keeps it behind.
        self.0
            .update(shape.state(run.first), Op::Add, state.0, Order::Acquire);
    }

    /// Marks the slots of `mask` as freed, and returns the word's old bits. A fence comes before.
    #[inline(always)]
    fn mark_freed(self, word: Word, mask: u64) -> u64 {
        // Acquires the word's other frees, and the unlisting of whoever last looked at it.
        self.0.update(word, Op::Or, mask, Order::Acquire)
    }

    /// Frees `count` slots from `slot` on, all in one half of a word. A fence comes before, unless
    /// they are the whole slab, whose slots nobody takes once they are all freed.
    #[inline(always)]
    pub(super) fn free_slots(self, slab: Descriptor, page: u32, slot: u32, count: u32) -> Freed {
        let (shape, half) = (self.steady_shape(), slot & HALF);
        let mask = u32::MAX >> (HALF - count) << (slot % HALF);
        let word = self.mark_freed(shape.freed(page, slot / 64), u64::from(mask) << half);
        let old = (word >> half) as u32;
        let first_in_word = !any_bit(word << (slot | 63).saturating_sub(slab.slots() - 1));
        let last_in_half = (old | mask == u32::MAX) & (old != u32::MAX);
        let mut ends_slab = last_in_half & (slab.slots() <= HALF);
        let mut tag = 0;
        if (first_in_word | last_in_half) & !(first_in_word & ends_slab) {
            if last_in_half & (old != 0) & !first_in_word {
                // Passes on what the half's other owners released, to whoever dissolves the slab.
                self.0.fence();
            }
            // Adding 0 rather than branching lets the add travel together with the listing.
            let amount = u64::from(last_in_half & !ends_slab).wrapping_neg();
            let before = self
                .0
                .update(shape.state(page), Op::Add, amount, Order::Relaxed);
            if first_in_word {
                self.list(shape, slab.bin().steady_class(), page);
            }
            ends_slab |= last_in_half & (afresh(State(before).references()) == 1);
            tag = (before >> 32) as u32;
        }
        Freed {
            twice: (old & mask) >> (slot % HALF),
            ends_slab,
            tag,
        }
    }

    /// Drops the only reference of a slab that could not be retired with it, as a thread was
    /// looking inside. Says whether that thread has left, so that the slab is retired after all.
    #[inline(always)]
    pub(super) fn retire_late(self, page: u32) -> bool {
        // Releases the slots' contents to that thread.
        self.0.fence();
        self.release(self.steady_shape(), page, 1) != State::NONE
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

    /// Holds the slab at `page`, if there is one, and says what it is. The references must be dropped
    /// either way.
    #[inline(always)]
    pub(super) fn add_references(self, page: u32, count: u32) -> State {
        State(self.0.update(
            self.shape().state(page),
            Op::Add,
            count.into(),
            Order::Acquire,
        ))
    }

    /// The last reference dissolves the slab.
    #[inline(always)]
    pub(super) fn drop_references(self, page: u32, count: u32) {
        let retired = self.release(self.shape(), page, count);
        if retired != State::NONE {
            let run = Run::new(page, retired.pages());
            self.forget(self.shape(), retired.class(), page);
            self.erase(self.shape(), run);
            self.surrender(self.shape(), run, self.shape().zone_of(page));
        }
    }

    /// Drops references. If they were a slab's last, retires it and returns its state.
    #[inline(always)]
    fn release(self, shape: Shape, page: u32, count: u32) -> State {
        let amount = u64::from(count).wrapping_neg();
        let before = self
            .0
            .update(shape.state(page), Op::Add, amount, Order::Relaxed);
        let left = State(before - u64::from(count));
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
        self.0
            .replace(shape.state(page), state.0, State::NONE.0, Order::Acquire)
            == state.0
    }

    /// Clears the listing of a slab of `class` that has been retired.
    #[inline(always)]
    pub(super) fn forget(self, shape: Shape, class: Class, page: u32) {
        self.0.post(
            shape.listing(page / 64, class),
            Op::And,
            !(1 << (page % 64)),
        );
    }

    /// Clears the descriptors of a slab's pages. Its slots' bits stay set, so that a double free that
    /// is already under way changes nothing.
    #[inline(always)]
    pub(super) fn erase(self, shape: Shape, run: Run) {
        let mut page = run.first;
        while page < run.end {
            let count = (64 - rolled(page) % 64).min(run.end - page);
            self.0.zero(shape.descriptor(page), count);
            page += count;
        }
    }
}
