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
pub fn absent(slots: u32) -> u64 {
    !(u64::MAX >> (slots.wrapping_neg() % 64))
}

/// Whether a word had no slot freed: it has nothing set but a run of bits at its top. A word whose
/// last slots are freed passes too, which only costs a listing.
#[inline(always)]
fn was_untouched(old: u64) -> bool {
    old | old.wrapping_sub(1) == u64::MAX
}

/// How many halves of a word are all freed.
#[inline(always)]
pub fn freed_halves(word: u64) -> u32 {
    u32::from(word as u32 == u32::MAX) + u32::from((word >> HALF) as u32 == u32::MAX)
}

/// Whether freeing `mask`, in a word that held `old`, calls for [`Core::follow_up`].
#[inline(always)]
pub fn needs_follow_up(old: u64, mask: u64) -> bool {
    was_untouched(old) | (freed_halves(old | mask) != freed_halves(old))
}

/// Whether a half that holds some of `mask` had bits set in `old`.
#[inline(always)]
fn shares_a_half(old: u64, mask: u64) -> bool {
    let both = |shift: u32| ((old >> shift) as u32 != 0) & ((mask >> shift) as u32 != 0);
    both(0) | both(HALF)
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
    pub(super) fn mark_freed(self, word: Word, mask: u64) -> u64 {
        // Acquires the word's other frees, and the unlisting of whoever last looked at it.
        self.0.update(word, Op::Or, mask, Order::Acquire)
    }

    /// Lists the slab at `page` if `mask` holds a word's first freed slots, and drops the reference
    /// of each half whose last it holds.
    #[inline(always)]
    pub(super) fn follow_up(self, slab: Descriptor, page: u32, old: u64, mask: u64) {
        let (class, completed) = (
            slab.bin().class(),
            freed_halves(old | mask) - freed_halves(old),
        );
        let ends_slab = (completed != 0) & (slab.slots() <= HALF);
        let (mut left, mut retired) = (State::NONE, false);
        if completed != 0 {
            if shares_a_half(old, mask) && !(ends_slab && old == absent(slab.slots())) {
                // Passes on what the half's other owners released, to whoever dissolves the slab.
                self.0.fence();
            }
            // A slab's only reference is its last, unless a thread is looking inside.
            left = State::new(class, slab.slab_pages(), slab.slots(), 1);
            retired = ends_slab && self.retire(page, left);
            if !retired {
                left = self.subtract_references(page, completed);
            }
        }
        if was_untouched(old) & (mask & !old != 0) & !ends_slab {
            self.list(class, page);
        }
        if retired || self.retire_if_unused(page, left) {
            self.dissolve(page, left);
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
        self.list(class, page);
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
        let left = self.subtract_references(page, count);
        if self.retire_if_unused(page, left) {
            self.dissolve(page, left);
        }
    }

    /// Returns the state that is left.
    #[inline(always)]
    fn subtract_references(self, page: u32, count: u32) -> State {
        let (word, amount) = (self.shape().state(page), u64::from(count).wrapping_neg());
        let old = self.0.update(word, Op::Add, amount, Order::Relaxed);
        State(old.wrapping_add(amount))
    }

    /// Retires a slab that was `left` with no references. If another thread takes one first, the
    /// duty is its own.
    #[inline(always)]
    fn retire_if_unused(self, page: u32, left: State) -> bool {
        left.references() == 0 && left != State::NONE && self.retire(page, left)
    }

    /// Takes the slab at `page` out of all reach, if it is still in `state`.
    #[inline(always)]
    fn retire(self, page: u32, state: State) -> bool {
        self.0
            .replace(self.shape().state(page), state.0, State::NONE.0)
            == state.0
    }

    /// Gives back the pages of a slab that was retired in `state`.
    #[inline(always)]
    fn dissolve(self, page: u32, state: State) {
        let (shape, run) = (self.shape(), Run::new(page, state.pages()));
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
        self.surrender(shape, run, shape.zone_of(run.first));
    }
}
