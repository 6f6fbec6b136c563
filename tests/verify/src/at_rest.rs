//! What must hold of a heap on which no call is in flight.

use std::num::NonZero;
use warpheap::platform::{Machine, Words};
use warpheap::raw::{Core, Fit, Geometry, PageUse, audit, census};

/// Audits the heap, and returns its live blocks and their bytes.
pub fn live(words: impl Words, geometry: Geometry) -> (u64, u64) {
    audit(words, geometry).unwrap_or_else(|violation| panic!("{violation}"));
    (0..geometry.pages).fold((0, 0), |(blocks, bytes), page| {
        match census(words, geometry.shape, page) {
            PageUse::Slab { class, live, .. } => (
                blocks + u64::from(live),
                bytes + u64::from(live) * u64::from(class.size()),
            ),
            PageUse::Run { pages } => (blocks + 1, bytes + geometry.shape.offset(pages)),
            PageUse::Free | PageUse::Inside => (blocks, bytes),
        }
    })
}

/// Whether a request could be served: from a slot that is not live, or from pages with no live block.
pub fn has_room(words: impl Words, geometry: Geometry, size: u64, align: u64) -> bool {
    let shape = geometry.shape;
    let (wanted, needed, align) = match Fit::of(shape, size, align) {
        Fit::Slot(class) => (Some(class), shape.pages_for(class.size()), 1),
        Fit::Run { pages, align } => (None, pages, align),
        Fit::Never => return false,
    };
    let (mut page, mut gap_start) = (0, 0u32);
    while page < geometry.pages {
        let (pages, in_use) = match census(words, shape, page) {
            PageUse::Slab {
                class, live, slots, ..
            } if Some(class) == wanted && live < slots => return true,
            PageUse::Slab { pages, live, .. } => (pages, live != 0),
            PageUse::Run { pages } => (pages, true),
            PageUse::Free | PageUse::Inside => (1, false),
        };
        page += pages;
        if in_use {
            gap_start = page;
        } else if gap_start.next_multiple_of(align) + needed <= page {
            return true;
        }
    }
    false
}

/// Checks that nothing lives in the heap, and that all of it can be had as one block.
pub fn assert_as_new(machine: impl Machine, geometry: Geometry) {
    assert_eq!(live(machine, geometry), (0, 0), "blocks are left");
    // Alignment beyond a page makes even a tiny heap's block a run.
    let base = machine.bits() & !4095;
    assert_eq!(
        Core(machine).alloc(geometry.data_bytes(), 4096),
        NonZero::new(base),
        "the heap is not whole again"
    );
    Core(machine).free(base);
    assert_eq!(
        live(machine, geometry),
        (0, 0),
        "the whole heap did not come back"
    );
}
