//! What a heap at rest holds. Nothing is counted while kernels run; it is all derived here.

use super::records::{Cursor, Descriptor};
use super::{Class, Geometry, Shape, layout};
use crate::platform::{Words, bits};

/// What starts at a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageUse {
    Free,
    /// The page belongs to a slab or run that starts earlier.
    Inside,
    /// A slab. One with no live slot is held only by a cursor, which gives it up on demand.
    Slab {
        class: Class,
        pages: u32,
        slots: u32,
        live: u32,
    },
    /// A live block of whole pages.
    Run {
        pages: u32,
    },
}

/// What starts at `page`.
#[inline]
pub fn census(words: impl Words, shape: Shape, page: u32) -> PageUse {
    if words.load(shape.page_map(page / 64)) >> (page % 64) & 1 == 0 {
        return PageUse::Free;
    }
    let descriptor = Descriptor(words.load(shape.descriptor(page)));
    if !descriptor.is_slab() && descriptor.0 != 0 {
        return PageUse::Run {
            pages: descriptor.run_pages(),
        };
    }
    let (pages, slots) = (descriptor.slab_pages(), descriptor.slots());
    if pages == 0 || descriptor.pages_to_end() != pages {
        return PageUse::Inside;
    }
    let unfreed: u32 = (0..slots.div_ceil(64))
        .map(|index| bits::count(!words.load(shape.freed(page, index))))
        .sum();
    let offered = descriptor
        .has_cursor()
        .then(|| Cursor(words.load(descriptor.bin().cursor())))
        .filter(|cursor| cursor.end() == page + pages)
        .map_or(0, Cursor::remaining);
    PageUse::Slab {
        class: descriptor.bin().class(),
        pages,
        slots,
        live: unfreed.saturating_sub(offered),
    }
}

/// A bound on the most pages that were ever taken at once: the sum of the zones' peaks. It reads
/// only the first [`layout::FIXED_WORDS`] words.
pub fn peak_pages(words: impl Words, geometry: Geometry) -> u32 {
    let peaks = (0..=layout::RUN_ZONE).map(|zone| words.load(layout::zone_peak(zone)));
    peaks
        .fold(0, u64::saturating_add)
        .min(geometry.pages.into()) as u32
}
