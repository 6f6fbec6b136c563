//! Taking back the slots that cursors offer, when pages have run out.

use super::layout::Bin;
use super::records::Cursor;
use super::{BATCH, Class, Core};
use crate::platform::{Machine, Order, afresh};

impl<M: Machine> Core<M> {
    /// Turns every slot that a cursor offers into a freed slot, or with the pages that hold only
    /// such slots into free pages.
    #[inline(always)]
    pub(super) fn empty_cursors(self) {
        let mut bin = Bin::new(0, Class(1));
        while bin.shard() < self.shape().shards() {
            let first = afresh(bin.0);
            let is_idle = |step| Cursor(self.0.load(Bin(first + step).cursor())).is_idle();
            // Rows are padded, so this may read past the last class.
            if (0..BATCH).map(is_idle).fold(true, |all, idle| all & idle) {
                bin.0 += BATCH;
            } else {
                self.empty_cursor(Bin(afresh(bin.0)));
                bin.0 += 1;
            }
            if bin.class().0 > self.shape().classes() {
                bin = Bin::new(bin.shard() + 1, Class(1));
            }
        }
    }

    #[inline(always)]
    fn empty_cursor(self, bin: Bin) {
        let mut cursor = Cursor(self.0.load(bin.cursor()));
        if cursor.is_refilling() {
            // Either its offer is seen, or the generation advances after this look.
            cursor = Cursor(self.0.look(bin.cursor(), true));
        }
        while cursor.remaining() != 0 {
            let seen =
                Cursor(
                    self.0
                        .replace(bin.cursor(), cursor.0, Cursor::EMPTY.0, Order::Relaxed),
                );
            if seen == cursor {
                // Acquires the slab, and keeps what follows behind its opening.
                self.0.fence();
                let (end, count) = self.trim(bin, cursor.end(), cursor.remaining());
                let slab = self.slab_before(end);
                return self.give_back(bin.class(), end - slab.slab_pages(), slab.slots(), count);
            }
            cursor = seen;
        }
    }
}
