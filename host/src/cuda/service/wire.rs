//! What the host and its service kernels pass each other. Both sides compile this file.
#![allow(dead_code, reason = "each side uses its own half")]

use warpheap::raw::{Class, PageUse};

/// The words that describe one copy: source address, target address, bytes.
pub const PIECE_WORDS: usize = 3;

/// Free and inner pages both become zero, since no reader tells them apart.
#[inline(always)]
pub fn pack(page: PageUse) -> u64 {
    match page {
        PageUse::Free | PageUse::Inside => 0,
        PageUse::Run { pages } => u64::from(pages) << 8,
        PageUse::Slab {
            class,
            pages,
            slots,
            live,
        } => u64::from(class.0 | pages << 8) | u64::from(slots) << 24 | u64::from(live) << 44,
    }
}

#[inline]
pub fn unpack(word: u64) -> PageUse {
    let field = |first: u32, width: u32| (word >> first & ((1 << width) - 1)) as u32;
    match field(0, 8) {
        _ if word == 0 => PageUse::Free,
        0 => PageUse::Run {
            pages: field(8, 32),
        },
        class => PageUse::Slab {
            class: Class(class),
            pages: field(8, 16),
            slots: field(24, 20),
            live: field(44, 20),
        },
    }
}
