//! The allocator, written once for any [`Machine`], and the layout that the host shares.
//!
//! `docs/protocol.md` has the glossary, the invariants and the argument for each ordering. This is
//! not a stable interface. Each layer uses only those before it:
//!
//! 1. `class`, `geometry`, `layout`, `records`: what lies where, and what its bits mean.
//! 2. `pages`, `gaps`, `zones`, `homes`: runs of pages, and where to look for them.
//! 3. `listing`, `slabs`, `trim`, `steps`, `recycle`, `locate`: slots, and finding them again.
//! 4. `policy`, `memo`, `sweep`, `exhaustion`, `supply`, `own_slab`, `warp_slab`: where the next slots
//!    come from.
//! 5. `party`, `prospect`, `glean`, `rounds`, `whole_warp`, `slow_path`, `comb`, `large`, `alloc`,
//!    `wind_up`, `whole_free`, `free`, `faults`: what a warp does.
//! 6. `census`, `audit`: reading a heap that is at rest.
//!
//! Searches return an empty range rather than `None`. The assembler takes the unset payload of a
//! `None` to be live from the function's start, which triples a kernel's registers.

mod alloc;
mod audit;
mod census;
mod class;
mod comb;
mod exhaustion;
mod faults;
mod free;
mod gaps;
mod geometry;
mod glean;
mod homes;
mod large;
pub mod layout;
mod listing;
mod locate;
mod memo;
mod own_slab;
mod pages;
mod party;
pub mod policy;
mod prospect;
mod records;
mod recycle;
mod rounds;
mod slabs;
mod slow_path;
mod steps;
mod supply;
mod sweep;
mod trim;
mod warp_slab;
mod whole_free;
mod whole_warp;
mod wind_up;
mod zones;

pub use crate::platform::{BASE_ALIGN, Word, Words};
pub use audit::{Violation, audit};
pub use census::{PageUse, census, peak_pages};
pub use class::{Class, Fit};
pub use faults::Faults;
pub use geometry::{Geometry, MAX_BYTES, MIN_BYTES, Shape};
pub use listing::rebuild_directories;

use crate::platform::{Machine, afresh, in_place};

/// A thread waits for a load when it first uses it, so this many go out together.
const BATCH: u32 = 4;

/// The allocator's operations on one heap.
#[derive(Clone, Copy, Debug)]
pub struct Core<M>(pub M);

impl<M: Machine> Core<M> {
    /// The shape, for the fast paths.
    #[inline(always)]
    pub fn steady_shape(self) -> Shape {
        Shape::from_bits(in_place(self.0.bits() as u32).into())
    }

    /// The shape, such that what is computed from it is computed here and now. A value that is kept
    /// for later takes a register from every kernel that allocates.
    #[inline(always)]
    fn shape(self) -> Shape {
        Shape::from_bits(afresh(self.0.bits() as u32).into())
    }

    /// The address of the first page.
    #[inline(always)]
    fn base(self) -> u64 {
        self.0.bits() & !(BASE_ALIGN as u64 - 1)
    }

    /// The address of the slot of `size` bytes that starts `back` slots before page `end`.
    #[inline(always)]
    fn slot_address(self, shape: Shape, size: u32, end: u32, back: u32) -> u64 {
        self.base() + shape.offset(end) - u64::from(back * size)
    }

    /// The number of pages, which changes only between launches.
    #[inline(always)]
    pub fn capacity(self) -> u32 {
        self.0.load(layout::CAPACITY) as u32
    }
}

/// A copy of the metadata as it lies in memory, so that word 0 is the slice's last. Words that the
/// copy does not reach read as zero.
impl Words for &[u64] {
    #[inline]
    fn load(self, word: Word) -> u64 {
        self.iter().rev().nth(word.0 as usize).copied().unwrap_or(0)
    }
}
