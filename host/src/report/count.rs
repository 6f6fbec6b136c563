//! Adding up a census into a report.

use super::{ClassUse, Report};
use crate::managed::Managed;
use crate::memory::Memory;
use crate::tally::{peak_bytes, size_to_hold, unpadded};
use crate::{Result, Span};
use std::collections::BTreeMap;
use warpheap::debug;
use warpheap::raw::{self, Geometry, PageUse, Shape, Words};

/// Pages that hold live blocks: a slab, or one block of whole pages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holding {
    pub page: u32,
    pub pages: u32,
    pub block_bytes: u64,
    pub live: u32,
}

impl Holding {
    /// The holding that starts at `page`, if one does.
    pub fn at(shape: Shape, page: u32, starts: PageUse) -> Option<Self> {
        let (pages, block_bytes, live) = match starts {
            PageUse::Slab {
                class, pages, live, ..
            } if live > 0 => (pages, class.size().into(), live),
            PageUse::Run { pages } => (pages, shape.offset(pages), 1),
            _ => return None,
        };
        Some(Self {
            page,
            pages,
            block_bytes,
            live,
        })
    }

    /// Each holding of a copy of the metadata, in order of address.
    pub fn all(words: &[u64], Geometry { shape, pages }: Geometry) -> impl Iterator<Item = Self> {
        (0..pages).filter_map(move |page| Self::at(shape, page, raw::census(words, shape, page)))
    }

    pub fn span(self, shape: Shape) -> Span {
        Span {
            offset: shape.offset(self.page),
            len: shape.offset(self.pages),
        }
    }
}

impl<M: Memory> Managed<M> {
    /// Passes on each holding, in order of address.
    pub(crate) fn holdings(&self, mut visit: impl FnMut(Holding)) -> Result<()> {
        let mut page = 0;
        self.memory.census(self.geometry, |starts| {
            if let Some(holding) = Holding::at(self.geometry.shape, page, starts) {
                visit(holding);
            }
            page += 1;
        })
    }

    pub(crate) fn report(&self) -> Result<Report> {
        let tally = self.tally();
        self.wait()?;
        let header = self.header()?;
        let shape = self.geometry.shape;

        let mut classes = BTreeMap::<u64, ClassUse>::new();
        let (mut free_from, mut longest_gap) = (0, 0);
        self.holdings(
            |Holding {
                 page,
                 pages,
                 block_bytes,
                 live,
             }| {
                let class = classes.entry(block_bytes).or_insert(ClassUse {
                    block_bytes,
                    ..ClassUse::default()
                });
                class.live_blocks += u64::from(live);
                class.held_bytes += shape.offset(pages);
                longest_gap = page.saturating_sub(free_from).max(longest_gap);
                free_from = page.saturating_add(pages);
            },
        )?;
        let longest_gap = self
            .geometry
            .pages
            .saturating_sub(free_from)
            .max(longest_gap);
        let held_bytes = classes.values().map(|class| class.held_bytes).sum();
        let kept = self.kept_by_debug(&header)?;
        for block_bytes in &kept {
            if let Some(class) = classes.get_mut(block_bytes) {
                class.live_blocks = class.live_blocks.saturating_sub(1);
            }
        }
        let classes: Vec<_> = classes
            .into_values()
            .filter(|class| class.live_blocks > 0)
            .collect();
        let total = |figure: fn(&ClassUse) -> u64| classes.iter().map(figure).sum();

        let faults = tally.with_earlier_sizes(raw::Faults::read(&header[..]));
        let peak_bytes = peak_bytes(&header, self.geometry);
        Ok(Report {
            heap_bytes: self.bytes,
            capacity_bytes: self.geometry.data_bytes(),
            page_bytes: shape.page_bytes().into(),
            live_blocks: total(|class| class.live_blocks),
            live_bytes: total(|class| class.live_blocks * class.block_bytes),
            held_bytes,
            peak_bytes,
            largest_free_run: shape.offset(longest_gap),
            failed: faults.failed(),
            failed_full: faults.full,
            failed_fragmented: faults.fragmented,
            failed_too_large: faults.too_large,
            smallest_failed: unpadded(&header, faults.smallest),
            largest_failed: unpadded(&header, faults.largest),
            overruns: header.load(debug::OVERRUNS),
            writes_after_free: header.load(debug::WRITES_AFTER_FREE),
            debug_bytes: kept.iter().sum(),
            bad_frees: faults.bad_frees,
            recommended_bytes: size_to_hold(peak_bytes).max(self.suggested_bytes(&tally, &header)),
            classes,
        })
    }
}
