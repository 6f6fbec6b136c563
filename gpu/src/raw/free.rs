//! The checked free. Lanes that free neighbouring slots share one atomic.

use super::pages::Run;
use super::records::{Cursor, Descriptor};
use super::{Class, Core, layout};
use crate::platform::{BASE_ALIGN, Machine, Op, Purpose, bits, exact_quotient};

/// What starts at an address, going by its page's descriptor.
#[derive(Clone, Copy, Debug)]
enum Block {
    /// A slot that has been issued, and may have been freed since. `alone` says that the bits of
    /// its slab fit in one word.
    Slot {
        class: Class,
        page: u32,
        slot: u32,
        alone: bool,
    },
    Run {
        page: u32,
        pages: u32,
    },
    Nothing,
}

impl<M: Machine> Core<M> {
    #[inline(always)]
    fn locate(self, address: u64) -> Block {
        let shape = self.shape();
        let offset = address.wrapping_sub(self.0.bits() & !(BASE_ALIGN as u64 - 1));
        let page = offset >> shape.page_shift();
        if page >= u64::from(shape.sure_pages()) && page >= u64::from(self.capacity()) {
            return Block::Nothing;
        }
        let (page, in_page) = (page as u32, offset as u32 & (shape.page_bytes() - 1));
        let descriptor = Descriptor(self.0.load(shape.descriptor(page)));
        let Some(class) = descriptor.class() else {
            return match descriptor.run_pages() {
                pages if pages != 0 && in_page == 0 => Block::Run { page, pages },
                _ => Block::Nothing,
            };
        };
        let page = page - descriptor.index();
        let cursor = match descriptor.shard() {
            Some(shard) => Cursor(self.0.load(shape.cursor(shard, class))),
            None => Cursor::EMPTY,
        };
        let (size, slab_bytes) = (class.size(), descriptor.slab_pages() << shape.page_shift());
        let in_slab = (descriptor.index() << shape.page_shift()) + in_page;
        let slot = exact_quotient(in_slab, size);
        if slot * size != in_slab || in_slab + size > slab_bytes || cursor.withholds(page, slot) {
            return Block::Nothing;
        }
        Block::Slot {
            class,
            page,
            slot,
            alone: slab_bytes < 65 * size,
        }
    }

    /// The size of the live block at `address`.
    #[inline(always)]
    pub fn block_size(self, address: u64) -> Option<u64> {
        match self.locate(address) {
            Block::Slot {
                class, page, slot, ..
            } => {
                let freed = self.0.load(self.shape().freed(page, slot / 64));
                (freed >> (slot % 64) & 1 == 0).then_some(class.size().into())
            }
            Block::Run { pages, .. } => Some(self.shape().offset(pages)),
            Block::Nothing => None,
        }
    }

    /// Frees the live block at `address`, or counts a bad free.
    #[inline(always)]
    pub fn free(self, address: u64) {
        let machine = self.0;
        let lanes = machine.gather(Purpose::Free);
        let block = self.locate(address);

        // A lane joins the one before it if it frees the next slot in the same word. Two lanes with
        // one pointer never join, so the word's old bits show that double free like any other.
        let me = 1u32 << machine.lane();
        let earlier = lanes & (me - 1);
        let (end, joinable) = match block {
            Block::Slot { class, slot, .. } => (address + u64::from(class.size()), slot % 64 != 0),
            _ => (0, false),
        };
        let before = if earlier == 0 {
            machine.lane()
        } else {
            earlier.ilog2()
        };
        let joins = self.shuffle_word(lanes, end, before) == address && joinable;
        let later_leaders = machine.ballot(lanes, !joins) & !(me | (me - 1));
        // Puts what the lanes wrote to their blocks before their leader's release.
        machine.sync(lanes);

        match block {
            Block::Slot { .. } if joins => {}
            Block::Slot {
                class,
                page,
                slot,
                alone,
            } => {
                let until_next = later_leaders.wrapping_sub(1) & !later_leaders;
                let mask = bits::run(slot % 64, (lanes & until_next & !(me - 1)).count_ones());
                let twice = self.mark_freed(class, page, slot / 64, mask, alone);
                if twice != 0 {
                    let skipped = (bits::lowest(twice) - slot % 64) * class.size();
                    self.record_bad_frees(address + u64::from(skipped), bits::count(twice));
                }
            }
            Block::Run { page, pages } => self.free_run(address, page, pages),
            Block::Nothing => self.record_bad_frees(address, 1),
        }
    }

    #[inline(never)]
    fn free_run(self, address: u64, page: u32, pages: u32) {
        let descriptor = Descriptor::run(pages).0;
        if self.0.replace(self.shape().descriptor(page), descriptor, 0) != descriptor {
            return self.record_bad_frees(address, 1);
        }
        self.surrender(Run::new(page, pages), page & (self.shape().zones() - 1), 0);
        self.0.post(
            layout::zone_usage(layout::RUN_ZONE),
            Op::Add,
            u64::from(pages).wrapping_neg(),
        );
    }
}
