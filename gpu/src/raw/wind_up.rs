//! The rare part of a free: a run, a bad free, or the end of a slab.

use super::locate::Place;
use super::pages::Run;
use super::records::{Descriptor, State};
use super::slabs::{Freed, HALF};
use super::{Core, layout};
use crate::platform::{Machine, Order};

/// What a lane has yet to do. Any other value is the first page of a slab that it must end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Duty(u32);

impl Duty {
    pub const NONE: Self = Self(u32::MAX);
    /// Its address is no slot's, so it frees a run or nothing.
    pub const RUN: Self = Self(u32::MAX - 1);
    /// It has yet to free its first slots, though it has released them.
    const PUT_OFF: Self = Self(u32::MAX - 2);

    /// To end the slab at `page`, all of whose slots are freed.
    #[inline(always)]
    pub fn end(page: u32) -> Self {
        Self(page)
    }

    #[inline(always)]
    fn ends_slab(self) -> bool {
        self.0 < Self::PUT_OFF.0
    }
}

/// What the fast path leaves of a lane's free.
#[derive(Clone, Copy, Debug)]
pub struct Remainder {
    pub duty: Duty,
    /// The slots that were not live, counting from the lane's own.
    pub bad: u32,
    /// How many slots are put off, or the [`Freed::tag`] of a slab that ends.
    pub detail: u32,
}

impl Remainder {
    #[inline(always)]
    pub fn only(duty: Duty) -> Self {
        Self {
            duty,
            bad: 0,
            detail: 0,
        }
    }

    /// To free the first `count` slots, and count those that are `bad`.
    #[inline(always)]
    pub fn put_off(count: u32, bad: u32) -> Self {
        Self {
            duty: Duty::PUT_OFF,
            bad,
            detail: count,
        }
    }

    /// Whether there is anything to do.
    #[inline(always)]
    pub fn is_left(self) -> bool {
        (self.duty != Duty::NONE) | (self.bad != 0)
    }
}

impl<M: Machine> Core<M> {
    /// Frees `count` slots from `place` on, which have been issued.
    #[inline(always)]
    pub(super) fn free_issued(self, slab: Descriptor, place: Place, count: u32) -> Remainder {
        let page = place.page(slab);
        let Freed {
            twice,
            ends_slab,
            tag,
        } = self.free_slots(slab, page, place.slot(slab), count);
        Remainder {
            duty: if ends_slab { Duty(page) } else { Duty::NONE },
            bad: twice,
            detail: tag,
        }
    }

    /// Does a [`Remainder`], which comes in parts so that it stays in registers. All lanes call it,
    /// or the warp would come back in pieces.
    #[inline(never)]
    pub(super) fn wind_up(
        self,
        address: u64,
        descriptor: Descriptor,
        mut duty: Duty,
        mut bad: u32,
        mut detail: u32,
    ) {
        if (duty == Duty::PUT_OFF) & (detail != 0) {
            let rest = self.free_issued(descriptor, self.locate(address, descriptor), detail);
            (duty, bad, detail) = (rest.duty, bad | rest.bad, rest.detail);
        }
        let run = self.end_block(address, descriptor, duty, detail);
        if (duty == Duty::RUN) & run.is_empty() {
            bad = 1;
        }
        if bad != 0 {
            let skipped = bad.trailing_zeros() * descriptor.slot_size();
            self.record_bad_frees(address + u64::from(skipped), bad.count_ones());
        }
        if run.is_empty() {
            return;
        }
        let (shape, mut zone) = (self.steady_shape(), layout::RUN_ZONE);
        if duty.ends_slab() {
            if detail != 0 {
                self.forget(shape, descriptor.bin().steady_class(), run.first);
            }
            self.erase(shape, run);
            zone = shape.zone_of(run.first);
        }
        self.surrender(shape, run, zone);
    }

    /// Retires the slab of `duty`, or ends the run at `address`, and returns its pages. There are none
    /// if another thread has ended the run, or is looking inside the slab and so has the duty.
    #[inline(always)]
    fn end_block(self, address: u64, descriptor: Descriptor, duty: Duty, tag: u32) -> Run {
        let (shape, class) = (self.steady_shape(), descriptor.bin().steady_class());
        // A slab's only reference is dropped in one step with its retirement.
        let held = descriptor.slots() <= HALF;
        let state = if held {
            State::new(class, descriptor.slab_pages(), descriptor.slots(), 1)
        } else {
            State(u64::from(tag) << 32)
        };
        // Both end by the same swap, so that a warp with both waits once.
        let (run, word, live) = if duty.ends_slab() {
            (
                Run::new(duty.0, state.pages()),
                shape.state(duty.0),
                state.0,
            )
        } else {
            let run = self.run_at(address, descriptor);
            (run, shape.descriptor(run.first), descriptor.0)
        };
        let ended = !run.is_empty() && self.0.replace(word, live, 0, Order::Acquire) == live;
        if ended || (duty.ends_slab() & held && self.retire_late(run.first)) {
            run
        } else {
            Run::NONE
        }
    }
}
