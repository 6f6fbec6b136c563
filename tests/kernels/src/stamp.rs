//! An overlap check that costs the same for a block of any size.

use core::ptr::NonNull;

/// A block, and the number that its owner writes at about eight places in it.
///
/// Besides both ends, the places are the multiples of a power of two that grows with the size. So
/// where blocks of different sizes overlap, every place of the larger is one of the smaller's too.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// The block's start, which is aligned to 16.
    pub block: NonNull<u8>,
    /// The bytes that were asked for; not zero.
    pub size: u32,
    /// The owner's number.
    pub id: u32,
}

impl Stamp {
    /// Writes the number.
    ///
    /// # Safety
    /// The block must be live, and used by no other thread.
    #[inline]
    pub unsafe fn write(self) {
        // SAFETY: the caller's promise; each place is inside the block, and aligned.
        unsafe {
            self.each_word(|word| word.write(self.id));
            let (last, byte) = self.last_byte();
            last.write(byte);
        }
    }

    /// Whether the number is still everywhere.
    ///
    /// # Safety
    /// As for [`Self::write`], which must have been called.
    #[inline]
    pub unsafe fn is_intact(self) -> bool {
        let mut changed = 0;
        // SAFETY: as in `write`.
        unsafe {
            self.each_word(|word| changed |= word.read_volatile() ^ self.id);
            let (last, byte) = self.last_byte();
            changed == 0 && last.read_volatile() == byte
        }
    }

    #[inline(always)]
    fn each_word(self, mut visit: impl FnMut(*mut u32)) {
        let stride = 1 << (29 - (self.size | 64).leading_zeros());
        let start = self.block.as_ptr();
        let mut offset = 0;
        while offset + 4 <= self.size {
            visit(start.wrapping_add(offset as usize).cast());
            offset += stride - ((start.addr() as u32).wrapping_add(offset) & (stride - 1));
        }
    }

    /// It gets what a word in that place would put there, since it may be part of one.
    #[inline(always)]
    fn last_byte(self) -> (*mut u8, u8) {
        let offset = self.size - 1;
        let at = self.block.as_ptr().wrapping_add(offset as usize);
        (at, (self.id >> (offset % 4 * 8)) as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlap_is_seen_and_a_neighbour_is_not() {
        #[repr(align(4096))]
        struct Page([u8; 4096]);
        let mut page = Page([0; 4096]);
        let start = NonNull::from(&mut page.0).cast::<u8>();
        // SAFETY: each block is inside the page.
        let survives = |size, other_at: usize, other_size| unsafe {
            let at = |offset, size, id| Stamp {
                block: start.add(offset),
                size,
                id,
            };
            at(0, size, 0x0102_0304).write();
            at(other_at, other_size, 0x0506_0708).write();
            at(0, size, 0x0102_0304).is_intact()
        };
        for size in 1..=2048 {
            assert!(!survives(size, 0, size), "{size}");
            assert!(survives(size, size.next_multiple_of(16) as usize, 100));
        }
        assert!(!survives(2048, 1008, 48));
    }
}
