//! From an address to the slot or run that starts there.

use super::geometry::MAX_PAGES;
use super::pages::Run;
use super::records::{Cursor, Descriptor};
use super::{Core, MAX_BYTES, layout};
use crate::platform::{Machine, Word, exact_quotient, intact};

/// What lies at an address, going by its page's descriptor.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Whether a slot starts here, live or not.
    pub is_slot: bool,
    /// The page after the last of that slot's slab.
    pub end: u32,
    /// How many slots there are from that one on.
    pub back: u32,
}

impl Place {
    /// The first page of the slab.
    #[inline(always)]
    pub fn page(self, slab: Descriptor) -> u32 {
        self.end.wrapping_sub(slab.slab_pages())
    }

    /// The slot's number.
    #[inline(always)]
    pub fn slot(self, slab: Descriptor) -> u32 {
        slab.slots().wrapping_sub(self.back)
    }

    /// How many slots from this one on have been issued. Past either end it is only a bound.
    #[inline(always)]
    pub fn issued(self, cursor: Cursor) -> i32 {
        (self.back as i32).wrapping_sub(cursor.withheld(self.end))
    }
}

impl<M: Machine> Core<M> {
    #[inline(always)]
    fn offset(self, address: u64) -> u64 {
        address.wrapping_sub(self.base())
    }

    /// The page that holds `address`, or some page past the end of the heap.
    #[inline(always)]
    fn page_at(self, address: u64) -> u32 {
        let offset = self.offset(address);
        let high = ((offset >> 32) as u32).min((MAX_BYTES >> 32) as u32);
        ((u64::from(high) << 32 | offset & 0xffff_ffff) >> self.steady_shape().page_shift()) as u32
    }

    /// The descriptor of the page that holds `address`, or zero if no page does.
    #[inline(always)]
    pub(super) fn descriptor_at(self, address: u64) -> Descriptor {
        let (shape, page) = (self.steady_shape(), self.page_at(address));
        // Worked out before the test, which then needs no branch.
        let mut word = Word(intact(shape.descriptor(page.min(MAX_PAGES)).0));
        if page >= shape.sure_pages() && page >= self.capacity() {
            word = layout::NOTHING;
        }
        Descriptor(self.0.load(word))
    }

    /// The cursor that may still offer some slots of a slab.
    #[inline(always)]
    pub(super) fn cursor_of(self, descriptor: Descriptor) -> Cursor {
        if descriptor.has_cursor() {
            Cursor(self.0.load(descriptor.bin().cursor()))
        } else {
            Cursor::EMPTY
        }
    }

    #[inline(always)]
    pub(super) fn locate(self, address: u64, descriptor: Descriptor) -> Place {
        let end = self.page_at(address) + descriptor.pages_to_end();
        let distance =
            (end << self.steady_shape().page_shift()).wrapping_sub(self.offset(address) as u32);
        let back = exact_quotient(distance, descriptor.slot_size());
        let is_slot = descriptor.is_slab()
            & (back.wrapping_mul(descriptor.slot_size()) == distance)
            & (back <= descriptor.slots());
        Place { is_slot, end, back }
    }

    /// The pages of the live run that starts at `address`, if one does.
    #[inline(always)]
    pub(super) fn run_at(self, address: u64, descriptor: Descriptor) -> Run {
        let within_page = self.offset(address) as u32 & (self.steady_shape().page_bytes() - 1);
        if descriptor.is_slab() || within_page != 0 {
            return Run::NONE;
        }
        Run::new(self.page_at(address), descriptor.run_pages())
    }

    /// The size of the live block at `address`.
    #[inline(always)]
    pub fn block_size(self, address: u64) -> Option<u64> {
        let descriptor = self.descriptor_at(address);
        let place = self.locate(address, descriptor);
        if !place.is_slot {
            let pages = self.run_at(address, descriptor).pages();
            return (pages != 0).then(|| self.steady_shape().offset(pages));
        }
        let (cursor, slot) = (self.cursor_of(descriptor), place.slot(descriptor));
        let freed = self
            .0
            .load(self.steady_shape().freed(place.page(descriptor), slot / 64));
        let live = (place.issued(cursor) > 0) & (freed >> (slot % 64) & 1 == 0);
        live.then_some(descriptor.slot_size().into())
    }
}
