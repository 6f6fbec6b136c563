//! A slab's life: made from claimed pages, and dissolved when its last slot is freed.
//!
//! A slot's bit means "freed". It is clear both while the slot lives and while a cursor still offers
//! it, so issuing a fresh slot touches nothing here. Bits past the last slot are always set.

use super::layout::Bin;
use super::pages::Run;
use super::records::{Descriptor, State};
use super::{Core, Shape};
use crate::platform::{Machine, Op, Order, Word, afresh, bits, rolled};

/// The bits that lie past the last of `slots`, in their word.
#[inline(always)]
fn absent(slots: u32) -> u64 {
    !(u64::MAX >> (slots.wrapping_neg() % 64))
}

/// Whether a word had no slot freed: it has nothing set but a run of bits at its top. A word whose
/// last slots are freed passes too, which only costs a listing.
#[inline(always)]
fn was_untouched(old: u64) -> bool {
    old | old.wrapping_sub(1) == u64::MAX
}

/// Whether freeing `mask`, in a word that held `old`, calls for [`Core::follow_up`].
#[inline(always)]
pub fn needs_follow_up(old: u64, mask: u64) -> bool {
    was_untouched(old) | (old | mask == u64::MAX)
}

impl<M: Machine> Core<M> {
    /// Makes a slab of `slots`, none of them freed.
    #[inline(always)]
    pub(super) fn make_slab(self, shape: Shape, bin: Bin, run: Run, slots: u32) {
        let descriptor = Descriptor::slab(bin, run.pages(), slots);
        self.describe(shape, run, descriptor.0, Descriptor::NEXT_PAGE);
        let last = (slots - 1) / 64;
        self.0.store(shape.freed(run.first, last), absent(slots));
        if last != 0 {
            let mut index = 0;
            while index < last {
                let count = shape
                    .freed_together(run.first, rolled(index))
                    .min(last - index);
                self.0.fill(shape.freed(run.first, index), count, 0, 0);
                index += count;
            }
            // A stale listing can lead a thread here at any time. It must not take the words of an
            // earlier slab, which are all set, for freed slots.
            self.0.fence();
        }
        let state = State::new(bin.class(), run.pages(), slots, last + 1);
        self.0.post(shape.state(run.first), Op::Add, state.0);
    }

    /// Writes the descriptors of `run`, each `step` less than the one before.
    #[inline(always)]
    fn describe(self, shape: Shape, run: Run, mut descriptor: u64, step: u64) {
        let mut page = run.first;
        loop {
            let count = (64 - page % 64).min(run.end - page);
            self.0.fill(shape.descriptor(page), count, descriptor, step);
            (page, descriptor) = (rolled(page + count), descriptor - u64::from(count) * step);
            if page == run.end {
                return;
            }
        }
    }

    /// Marks the slots of `mask` as freed, and returns the word's old bits. A fence comes before.
    #[inline(always)]
    pub(super) fn mark_freed(self, word: Word, mask: u64) -> u64 {
        // Acquires the word's other frees, and the unlisting of whoever last looked at it.
        self.0.update(word, Op::Or, mask, Order::Acquire)
    }

    /// Lists the slab at `page` if `mask` holds a word's first freed slots, and drops the word's
    /// reference if it holds the last.
    #[inline(always)]
    pub(super) fn follow_up(self, slab: Descriptor, page: u32, old: u64, mask: u64) {
        let (class, complete) = (slab.bin().class(), old | mask == u64::MAX);
        let alone = slab.slots() <= 64;
        if mask & !old == 0 {
            return;
        }
        if was_untouched(old) && !(complete && alone) {
            self.list(class, page);
        }
        if !complete {
            return;
        }
        if !alone || old != absent(slab.slots()) {
            // Passes on what the word's other owners released, to whoever dissolves the slab.
            self.0.fence();
        }
        // The reference of a slab's only word is its last, unless a thread is looking inside.
        let mut last = State::new(class, slab.slab_pages(), slab.slots(), 1);
        if !(alone && self.retire(page, last)) {
            last = self.last_reference(page);
        }
        self.dissolve(page, last);
    }

    /// Marks the last `count` slots of the slab at `page` as freed. The caller owns them.
    #[inline(always)]
    pub(super) fn give_back(self, slab: Descriptor, page: u32, count: u32) {
        // Passes on what the pages' last owners released.
        self.0.fence();
        let mut from = slab.slots() - count;
        while from < slab.slots() {
            let mask = bits::run(from % 64, (slab.slots() - from).min(64));
            let page = afresh(page);
            let old = self.mark_freed(self.shape().freed(page, from / 64), mask);
            self.follow_up(slab, page, old, mask);
            from = (from | 63) + 1;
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

    /// Drops a reference. The last one dissolves the slab.
    #[inline(always)]
    pub(super) fn drop_reference(self, page: u32) {
        self.dissolve(page, self.last_reference(page));
    }

    /// Drops a reference. If it was a slab's last, retires the slab and returns its state.
    #[inline(always)]
    fn last_reference(self, page: u32) -> State {
        let old = self
            .0
            .update(self.shape().state(page), Op::Add, u64::MAX, Order::Relaxed);
        let state = State(old.wrapping_sub(1));
        // If another thread takes a reference first, the duty is its own.
        if state.references() == 0 && state != State::NONE && self.retire(page, state) {
            state
        } else {
            State::NONE
        }
    }

    /// Takes the slab at `page` out of all reach, if it is still in `state`.
    #[inline(always)]
    fn retire(self, page: u32, state: State) -> bool {
        self.0
            .replace(self.shape().state(page), state.0, State::NONE.0)
            == state.0
    }

    /// Gives back the pages of a slab that was retired in `state`, if any was.
    #[inline(always)]
    fn dissolve(self, page: u32, state: State) {
        if state == State::NONE {
            return;
        }
        let (shape, run) = (self.shape(), Run::new(page, state.pages()));
        self.0.post(
            shape.listing(page / 64, state.class()),
            Op::And,
            !(1 << (page % 64)),
        );
        // The slots' bits stay set, so that a double free that is already under way changes nothing.
        self.describe(shape, run, 0, 0);
        self.surrender(shape, run, shape.zone_of(page));
    }
}
