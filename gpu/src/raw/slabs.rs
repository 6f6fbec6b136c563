//! A slab's life: made from claimed pages, and dissolved when its last slot is freed.
//!
//! A slot's bit means "freed". It is clear both while the slot lives and while a cursor still offers
//! it, so issuing a fresh slot touches nothing here. Bits past the last slot are always set.

use super::Core;
use super::layout::Bin;
use super::pages::Run;
use super::records::{Claim, Descriptor, State, slots_in};
use crate::platform::{Machine, Op, Order, Word, afresh, bits, rolled};

impl<M: Machine> Core<M> {
    /// Makes a slab with no slot freed, and returns how many slots it has.
    #[inline(always)]
    pub(super) fn make_slab(self, bin: Bin, claim: Claim) -> u32 {
        let (shape, class) = (self.shape(), bin.class());
        let slots = slots_in(shape, class, claim.pages);
        let descriptor = Descriptor::slab(bin, claim.pages, slots);
        self.describe(
            Run::new(claim.first, claim.pages),
            descriptor.0,
            Descriptor::NEXT_PAGE,
        );
        let words = slots.div_ceil(64);
        let (mut index, mut absent) = (words, !(u64::MAX >> (slots.wrapping_neg() % 64)));
        while index != 0 {
            index = rolled(index);
            index -= 1;
            self.0.store(shape.freed(claim.first, index), absent);
            absent = 0;
        }
        // A stale listing can lead a thread here at any time: it must find the slab whole.
        self.0.fence();
        self.0.post(
            shape.state(claim.first),
            Op::Add,
            State::new(class, claim, words).0,
        );
        slots
    }

    /// Writes the descriptors of `run`, each `step` less than the one before.
    #[inline(always)]
    fn describe(self, run: Run, mut descriptor: u64, step: u64) {
        let (shape, mut page) = (self.shape(), run.first);
        while page != run.end {
            page = rolled(page);
            self.0.store(shape.descriptor(page), descriptor);
            (page, descriptor) = (page + 1, descriptor - step);
        }
    }

    /// Marks the slots of `mask`, in `word` of the slab at `page`, as freed. Returns those that already
    /// were, for which nothing changes.
    ///
    /// `alone` says that the slab has no other word.
    #[inline(always)]
    pub(super) fn mark_freed(self, bin: Bin, page: u32, word: Word, mask: u64, alone: bool) -> u64 {
        // Releases the slots' contents to their next owner.
        let old = self.0.update(word, Op::Or, mask, Order::Release);
        let twice = old & mask;
        let complete = old | mask == u64::MAX;
        // With nothing set below the bits that lie past the last slot, the word had nothing freed.
        let first = !old & (!old).wrapping_add(1) == 0;
        if twice != mask && (first || complete) {
            if first && !(complete && alone) {
                self.list(bin.class(), page);
            }
            if complete {
                self.drop_reference(page);
            }
        }
        twice
    }

    /// Marks the last `count` of a slab's `slots` as freed. The caller owns them.
    #[inline(always)]
    pub(super) fn give_back(self, bin: Bin, page: u32, slots: u32, count: u32) {
        let mut from = slots - count;
        while from < slots {
            let mask = bits::run(from % 64, (slots - from).min(64));
            let page = afresh(page);
            self.mark_freed(bin, page, self.shape().freed(page, from / 64), mask, false);
            from = (from | 63) + 1;
        }
    }

    /// Holds the slab at `page`, if there is one, and says what it is. [`Self::drop_reference`]
    /// follows either way.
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
        let shape = self.shape();
        // Passes on what the word's other owners released, to whoever dissolves the slab.
        self.0.fence();
        let old = self
            .0
            .update(shape.state(page), Op::Add, u64::MAX, Order::Relaxed);
        let state = State(old.wrapping_sub(1));
        // If another thread takes a reference first, the duty is its own.
        if state.references() != 0
            || state.0 == 0
            || self.0.replace(shape.state(page), state.0, 0) != state.0
        {
            return;
        }
        let claim = state.claim(page);
        self.0.post(
            shape.listing(page / 64, state.class()),
            Op::And,
            !(1 << (page % 64)),
        );
        // The slots' bits stay set, so that a double free that is already under way changes nothing.
        let run = Run::new(page, claim.pages);
        self.describe(run, 0, 0);
        self.surrender(run, claim.zone, claim.charge);
    }
}
