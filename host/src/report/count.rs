//! Adding up a census into a report.

use super::{ClassUse, Report};
use crate::Result;
use crate::managed::Managed;
use crate::memory::Memory;
use crate::tally::{peak_bytes, size_to_hold};
use std::collections::BTreeMap;
use warpheap::raw::{self, PageUse};

/// Pages that hold live blocks: a slab, or one block of whole pages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holding {
    pub page: u32,
    pub pages: u32,
    pub block_bytes: u64,
    pub live: u32,
}

impl<M: Memory> Managed<M> {
    /// Passes on each holding, in order of address.
    pub(crate) fn holdings(&self, mut visit: impl FnMut(Holding)) -> Result<()> {
        let shape = self.geometry.shape;
        let mut page = 0;
        self.memory.census(self.geometry, |starts| {
            match starts {
                PageUse::Slab {
                    class, pages, live, ..
                } if live > 0 => {
                    visit(Holding {
                        page,
                        pages,
                        block_bytes: class.size().into(),
                        live,
                    });
                }
                PageUse::Run { pages } => visit(Holding {
                    page,
                    pages,
                    block_bytes: shape.offset(pages),
                    live: 1,
                }),
                _ => {}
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
        let classes: Vec<_> = classes.into_values().collect();
        let total = |figure: fn(&ClassUse) -> u64| classes.iter().map(figure).sum();

        let faults = tally.with_earlier_sizes(raw::Faults::read(&header[..]));
        let suggested = self
            .new_faults(&tally, &header)
            .suggested_bytes
            .unwrap_or(0);
        let peak_bytes = peak_bytes(&header, self.geometry);
        Ok(Report {
            heap_bytes: self.bytes,
            capacity_bytes: self.geometry.data_bytes(),
            page_bytes: shape.page_bytes().into(),
            live_blocks: total(|class| class.live_blocks),
            live_bytes: total(|class| class.live_blocks * class.block_bytes),
            held_bytes: total(|class| class.held_bytes),
            peak_bytes,
            largest_free_run: shape.offset(longest_gap),
            failed: faults.failed(),
            failed_full: faults.full,
            failed_fragmented: faults.fragmented,
            failed_too_large: faults.too_large,
            smallest_failed: faults.smallest,
            largest_failed: faults.largest,
            bad_frees: faults.bad_frees,
            recommended_bytes: size_to_hold(peak_bytes)
                .max(suggested)
                .max(tally.suggested_bytes),
            classes,
        })
    }
}
