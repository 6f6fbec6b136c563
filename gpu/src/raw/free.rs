//! The checked free. Lanes that free neighbouring slots share one atomic.

use super::listing::NO_PAGE;
use super::pages::Run;
use super::records::{Cursor, Descriptor, State};
use super::slabs::{Freed, HALF};
use super::{Core, layout};
use crate::platform::{BASE_ALIGN, Machine, Purpose, afresh, exact_quotient, last_lane};

/// What lies at an address, going by its page's descriptor.
#[derive(Clone, Copy, Debug)]
struct Place {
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

    /// The descriptor of the page that holds `address`, or zero if no page does.
    #[inline(always)]
    fn descriptor_at(self, address: u64) -> Descriptor {
        let shape = self.steady_shape();
        let page = self.offset(address) >> shape.page_shift();
        let mut pages = shape.sure_pages();
        if page >= pages.into() {
            pages = self.capacity();
        }
        let word = shape.descriptor((page as u32).min(pages));
        Descriptor(self.0.load(if page < pages.into() {
            word
        } else {
            layout::NOTHING
        }))
    }

    /// The cursor that may still offer some slots of a slab.
    #[inline(always)]
    fn cursor_of(self, descriptor: Descriptor) -> Cursor {
        if descriptor.has_cursor() {
            Cursor(self.0.load(descriptor.bin().cursor()))
        } else {
            Cursor::EMPTY
        }
    }

    #[inline(always)]
    fn locate(self, address: u64, descriptor: Descriptor, cursor: Cursor) -> Place {
        let (shape, offset) = (self.steady_shape(), self.offset(address));
        let end = ((offset >> shape.page_shift()) as u32).wrapping_add(descriptor.pages_to_end());
        let distance = (end << shape.page_shift()).wrapping_sub(offset as u32);
        let back = exact_quotient(distance, descriptor.slot_size());
        let issued = descriptor.is_slab()
            & (back.wrapping_mul(descriptor.slot_size()) == distance)
            & (back <= descriptor.slots())
            & (back as i32 > cursor.withheld(end));
        Place {
            issued,
            page: end.wrapping_sub(descriptor.slab_pages()),
            slot: descriptor.slots().wrapping_sub(back),
        }
    }

    /// The pages of the live run that starts at `address`, if one does.
    #[inline(always)]
    fn run_at(self, address: u64, descriptor: Descriptor) -> Run {
        let (shape, offset) = (self.steady_shape(), self.offset(address));
        if descriptor.is_slab() || offset as u32 & (shape.page_bytes() - 1) != 0 {
            return Run::NONE;
        }
        Run::new(
            (offset >> shape.page_shift()) as u32,
            descriptor.run_pages(),
        )
    }

    /// The size of the live block at `address`.
    #[inline(always)]
    pub fn block_size(self, address: u64) -> Option<u64> {
        let descriptor = self.descriptor_at(address);
        let Place { page, slot, issued } =
            self.locate(address, descriptor, self.cursor_of(descriptor));
        if !issued {
            let pages = self.run_at(address, descriptor).pages();
            return (pages != 0).then(|| self.steady_shape().offset(pages));
        }
        let freed = self.0.load(self.steady_shape().freed(page, slot / 64));
        (freed >> (slot % 64) & 1 == 0).then_some(descriptor.slot_size().into())
    }

    /// Frees the live block at `address`, or counts a bad free.
    #[inline(always)]
    pub fn free(self, address: u64) {
        let machine = self.0;
        let lanes = machine.gather(Purpose::Free);
        let descriptor = self.descriptor_at(address);
        let cursor = self.cursor_of(descriptor);
        // Puts what the lanes wrote to their blocks before their leader's release.
        machine.sync(lanes);
        // Releases the slots' contents to their next owner, while the cursor is on its way.
        machine.fence();
        let Place { page, slot, issued } = self.locate(address, descriptor, cursor);

        // A lane joins the one before it if it frees the next slot in the same half. Two lanes with
        // one pointer never join, so the word's old bits show that double free like any other.
        let (valid, below) = (machine.ballot(lanes, issued), machine.lanes_below());
        let previous = self.shuffle_word(lanes, address, last_lane(valid & below));
        let joins = (valid & below != 0)
            & (slot % HALF != 0)
            & (previous.wrapping_add(descriptor.slot_size().into()) == address);
        let later_leaders = machine.ballot(lanes, issued & !joins) & !below << 1;

        let mut freed = Freed {
            twice: 0,
            before: State::NONE,
        };
        if issued & !joins {
            let joined = valid & !below & later_leaders.wrapping_sub(1) & !later_leaders;
            freed = self.free_slots(descriptor, page, slot, joined.count_ones());
        }
        // Not waiting for the count until here lets it travel together with the listing.
        let ends_slab = afresh(freed.before.references()) == 1;
        if machine.ballot(lanes, !issued | ends_slab | (freed.twice != 0)) != 0 {
            let page = if issued { page } else { NO_PAGE };
            self.finish_free(address, descriptor, page, freed.twice, freed.before);
        }
    }

    /// The rare part of a free: a run, a bad free, or the end of the slab at `page`. All lanes call
    /// it, or the warp would come back in pieces.
    #[inline(never)]
    fn finish_free(
        self,
        address: u64,
        descriptor: Descriptor,
        page: u32,
        twice: u32,
        before: State,
    ) {
        let shape = self.steady_shape();
        let (mut run, mut zone) = (Run::NONE, layout::RUN_ZONE);
        if before.references() == 1 {
            (run, zone) = (self.end_slab(page, before), shape.zone_of(page));
        } else if page == NO_PAGE {
            run = self.end_run(address, descriptor);
        }
        if twice != 0 {
            let skipped = twice.trailing_zeros() * descriptor.slot_size();
            self.record_bad_frees(address + u64::from(skipped), twice.count_ones());
        }
        if !run.is_empty() {
            self.surrender(shape, run, zone);
        }
    }

    /// The pages of the run at `address`, which is now dead. If there was none, counts a bad free.
    #[inline(always)]
    fn end_run(self, address: u64, descriptor: Descriptor) -> Run {
        let run = self.run_at(address, descriptor);
        let word = || self.steady_shape().descriptor(run.first);
        if !run.is_empty() && self.0.replace(word(), descriptor.0, 0) == descriptor.0 {
            return run;
        }
        self.record_bad_frees(address, 1);
        Run::NONE
    }
}
