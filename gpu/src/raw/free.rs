//! The checked free. Lanes that free neighbouring slots share one atomic.

use super::pages::Run;
use super::records::{Cursor, Descriptor};
use super::{Core, layout};
use crate::platform::{BASE_ALIGN, Machine, Op, Purpose, bits, exact_quotient, last_lane};

/// What lies at an address, going by its page's descriptor.
#[derive(Clone, Copy, Debug)]
struct Place {
    descriptor: Descriptor,
    /// Whether a slot starts here that has been issued. It may have been freed since.
    issued: bool,
    /// The first page of that slot's slab.
    page: u32,
    /// That slot's number.
    slot: u32,
}

impl<M: Machine> Core<M> {
    #[inline(always)]
    fn offset(self, address: u64) -> u64 {
        address.wrapping_sub(self.0.bits() & !(BASE_ALIGN as u64 - 1))
    }

    #[inline(always)]
    fn locate(self, address: u64) -> Place {
        let (shape, offset) = (self.steady_shape(), self.offset(address));
        let page = offset >> shape.page_shift();
        let mut descriptor = Descriptor(0);
        if page < u64::from(shape.sure_pages()) || page < u64::from(self.capacity()) {
            descriptor = Descriptor(self.0.load(shape.descriptor(page as u32)));
        }
        let mut cursor = Cursor::EMPTY;
        if descriptor.is_slab() & descriptor.has_cursor() {
            cursor = Cursor(self.0.load(descriptor.bin().cursor()));
        }
        let end = (page as u32).wrapping_add(descriptor.pages_to_end());
        let distance = (end << shape.page_shift()).wrapping_sub(offset as u32);
        let back = exact_quotient(distance, descriptor.slot_size());
        let issued = descriptor.is_slab()
            & (back.wrapping_mul(descriptor.slot_size()) == distance)
            & !cursor.withholds(end, back);
        Place {
            descriptor,
            issued,
            page: end.wrapping_sub(descriptor.slab_pages()),
            slot: descriptor.slots().wrapping_sub(back),
        }
    }

    /// The pages of the live run that starts at `address`.
    #[inline(always)]
    fn run_at(self, address: u64, descriptor: Descriptor) -> Option<Run> {
        let (shape, offset) = (self.shape(), self.offset(address));
        let starts = !descriptor.is_slab()
            && descriptor.0 != 0
            && offset as u32 & (shape.page_bytes() - 1) == 0;
        starts.then(|| {
            Run::new(
                (offset >> shape.page_shift()) as u32,
                descriptor.run_pages(),
            )
        })
    }

    /// The size of the live block at `address`.
    #[inline(always)]
    pub fn block_size(self, address: u64) -> Option<u64> {
        let Place {
            descriptor,
            page,
            slot,
            issued,
        } = self.locate(address);
        if !issued {
            return self
                .run_at(address, descriptor)
                .map(|run| self.shape().offset(run.pages()));
        }
        let freed = self.0.load(self.steady_shape().freed(page, slot / 64));
        (freed >> (slot % 64) & 1 == 0).then_some(descriptor.slot_size().into())
    }

    /// Frees the live block at `address`, or counts a bad free.
    #[inline(always)]
    pub fn free(self, address: u64) {
        let machine = self.0;
        let lanes = machine.gather(Purpose::Free);
        let Place {
            descriptor,
            page,
            slot,
            issued,
        } = self.locate(address);

        // A lane joins the one before it if it frees the next slot in the same word. Two lanes with
        // one pointer never join, so the word's old bits show that double free like any other.
        let (valid, below) = (machine.ballot(lanes, issued), machine.lanes_below());
        let previous = self.shuffle_word(lanes, address, last_lane(valid & below));
        let joins = (valid & below != 0)
            & (slot % 64 != 0)
            & (previous.wrapping_add(descriptor.slot_size().into()) == address);
        let later_leaders = machine.ballot(lanes, issued & !joins) & !below << 1;
        // Puts what the lanes wrote to their blocks before their leader's release.
        machine.sync(lanes);

        if !issued {
            self.free_run(address, descriptor);
        } else if !joins {
            let joined = valid & !below & later_leaders.wrapping_sub(1) & !later_leaders;
            let mask = bits::run(slot % 64, joined.count_ones());
            let word = self.steady_shape().freed(page, slot / 64);
            let twice =
                self.mark_freed(descriptor.bin(), page, word, mask, descriptor.slots() <= 64);
            if twice != 0 {
                let skipped = (bits::lowest(twice) - slot % 64) * descriptor.slot_size();
                self.record_bad_frees(address + u64::from(skipped), bits::count(twice));
            }
        }
    }

    /// Frees what is not a slot: a run, or nothing.
    #[inline(never)]
    fn free_run(self, address: u64, descriptor: Descriptor) {
        match self.run_at(address, descriptor) {
            Some(run)
                if self
                    .0
                    .replace(self.shape().descriptor(run.first), descriptor.0, 0)
                    == descriptor.0 =>
            {
                self.surrender(run, run.first & (self.shape().zones() - 1), 0);
                let refund = u64::from(run.pages()).wrapping_neg();
                self.0
                    .post(layout::zone_usage(layout::RUN_ZONE), Op::Add, refund);
            }
            _ => self.record_bad_frees(address, 1),
        }
    }
}
