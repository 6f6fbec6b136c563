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
        SizedClass::of(size).class
    }

    /// The class that serves a request, unless it needs whole pages. `align` is a power of two.
    #[inline(always)]
    pub fn for_request(shape: Shape, size: u64, align: u64) -> Option<Self> {
        let bytes = padded(shape, size, align);
        (bytes <= shape.largest_slot()).then(|| Self::of(bytes))
    }

    /// The bytes in each slot.
    #[inline(always)]
    pub fn size(self) -> u32 {
        let doublings = (self.0 / 8).max(1) - 1;
        (self.0 - doublings * 8) << (doublings + 4)
    }
}

/// A class with its size, which is quicker to find from a request than from the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizedClass {
    pub class: Class,
    pub size: u32,
}

impl SizedClass {
    /// The smallest that holds `size` bytes.
    #[inline(always)]
    pub fn of(size: u32) -> Self {
        let units = size.saturating_sub(1) / 16;
        let doublings = (units | 8).ilog2() - 3;
        let steps = (units >> doublings) + 1;
        Self {
            class: Class(doublings * 8 + steps),
            size: (steps * 16) << doublings,
        }
    }

    #[inline(always)]
    pub fn of_class(class: Class) -> Self {
        Self {
            class,
            size: class.size(),
        }
    }
}

/// The bytes that a slot needs for a request, or more than any slot has.
#[inline(always)]
pub fn padded(shape: Shape, size: u64, align: u64) -> u32 {
    let size = size.min(u32::MAX.into()) as u32;
    if align <= 16 {
        return size;
    }
    if align > u64::from(shape.page_bytes().min(BASE_ALIGN as u32)) {
        return u32::MAX;
    }
    // The class of a multiple of `align` is a multiple of it too, and slabs end on pages.
    (size.saturating_sub(1) | (align as u32 - 1)).saturating_add(1)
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
