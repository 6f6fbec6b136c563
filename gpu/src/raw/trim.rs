//! Taking back the pages that a cursor's slab has not begun to issue.
//!
//! Slots are issued from a slab's start, so what is left lies at its end. The cut falls where a page,
//! a slot and a word of bits all begin. Every remaining slot then keeps its address and its number,
//! and a thread that still holds the slab's old figures comes to the same results.

use super::layout::Bin;
use super::pages::Run;
use super::records::{Descriptor, State};
use super::slabs::HALF;
use super::{Class, Core};
use crate::platform::{Machine, Op, afresh, rolled};

impl<M: Machine> Core<M> {
    /// The descriptor of the slab that ends at page `end`.
    #[inline(always)]
    pub(super) fn slab_before(self, end: u32) -> Descriptor {
        Descriptor(self.0.load(self.shape().descriptor(afresh(end) - 1)))
    }

    /// Trims `bin`'s slab that ends at page `end`, whose last `count` slots the caller owns. Returns
    /// its new end, and how many of those slots are left: one at least.
    #[inline(always)]
    pub(super) fn trim(self, bin: Bin, end: u32, count: u32) -> (u32, u32) {
        let slab = self.slab_before(end);
        let (shape, size, slots) = (self.shape(), slab.slot_size(), slab.slots());
        let unit = (shape.page_bytes() >> size.trailing_zeros()).max(64);
        // The pages that stay must have all the old words, which such a thread may yet look at.
        let spare = slots - (slots >> ((size | 16).ilog2() - 4));
        let most = if slots % 64 == 0 { count.min(spare) } else { 0 };
        let cut = most.saturating_sub(1) & !(unit - 1);
        let pages = (cut * size) >> shape.page_shift();
        let (end, kept) = (afresh(end - pages), slab.slab_pages() - pages);
        // A sweep is short of registers.
        let packed = afresh((count - cut) << 16 | kept << 8 | pages);
        if cut != 0 {
            // The slot that stays holds a reference, so these are not the last.
            let less = State::new(Class(0), pages, cut, cut / HALF);
            self.0.post(
                self.shape().state(end - kept),
                Op::Add,
                less.0.wrapping_neg(),
            );
            let mut page = Descriptor::slab(Bin(afresh(bin.0)), kept, slots - cut);
            while rolled(page.pages_to_end()) != 0 {
                self.0.store(
                    self.shape().descriptor(afresh(end) - page.pages_to_end()),
                    page.0,
                );
                page = page.later(1);
            }
            let tail = || Run::new(afresh(end), afresh(packed) & 0xff);
            self.erase(self.shape(), tail());
            let first = afresh(end) - (afresh(packed) >> 8 & 0xff);
            self.surrender(self.shape(), tail(), self.shape().zone_of(first));
        }
        (end, afresh(packed) >> 16)
    }
}
