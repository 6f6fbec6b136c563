//! Size classes: multiples of 16 bytes up to 256, then eight for each doubling.

use super::Shape;
use super::geometry::MAX_PAGES;
use crate::platform::BASE_ALIGN;

/// The size of the slots in a slab. Classes are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(pub u32);

impl Class {
    /// The smallest class that holds `size` bytes.
    #[inline(always)]
    pub fn of(size: u32) -> Self {
        let units = size.saturating_sub(1) / 16;
        let doublings = 28 - (units | 8).leading_zeros();
        Self(doublings * 8 + (units >> doublings) + 1)
    }

    /// The class that serves a request, unless it needs whole pages. `align` is a power of two.
    #[inline(always)]
    pub fn for_request(shape: Shape, size: u64, align: u64) -> Option<Self> {
        if size > u64::from(shape.largest_slot()) {
            return None;
        }
        if align <= 16 {
            return Some(Self::of(size as u32));
        }
        // The class of a multiple of `align` is a multiple of it too, and slabs end on pages.
        let spare = (align as u32).wrapping_sub(1);
        let size = (size as u32).max(1).wrapping_add(spare) & !spare;
        let fits = align <= u64::from(shape.page_bytes().min(BASE_ALIGN as u32));
        (fits && size <= shape.largest_slot()).then(|| Self::of(size))
    }

    /// The bytes in each slot.
    #[inline(always)]
    pub fn size(self) -> u32 {
        let doublings = (self.0 / 8).max(1) - 1;
        (self.0 - doublings * 8) << (doublings + 4)
    }
}

/// How a heap serves a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// As a slot in a slab.
    Slot(Class),
    /// As a run of pages that starts at a multiple of `align` pages.
    Run { pages: u32, align: u32 },
    /// Not at all: the alignment exceeds the base's, or the size exceeds any heap's.
    Never,
}

impl Fit {
    /// `align` is a power of two.
    #[inline(always)]
    pub fn of(shape: Shape, size: u64, align: u64) -> Self {
        if let Some(class) = Class::for_request(shape, size, align) {
            return Self::Slot(class);
        }
        match shape.run_for(size, align) {
            (pages @ ..=MAX_PAGES, align) => Self::Run { pages, align },
            _ => Self::Never,
        }
    }

    /// The bytes of the whole block.
    #[inline(always)]
    pub fn bytes(self, shape: Shape) -> Option<u64> {
        match self {
            Self::Slot(class) => Some(u64::from(class.size())),
            Self::Run { pages, .. } => Some(shape.offset(pages)),
            Self::Never => None,
        }
    }
}
