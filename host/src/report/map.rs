//! Where in a heap its live blocks lie.

use super::Report;
use crate::Result;
use crate::managed::Managed;
use crate::memory::Memory;
use serde::{Deserialize, Serialize};

/// A larger heap has several pages in a cell.
const MOST_CELLS: u32 = 2048;

/// A report with the heap's pages, as plain data that draws as a picture.
///
/// ```
/// use warpheap_host::{CpuHeap, HostHeap};
/// let cpu = CpuHeap::new(8 << 20)?;
/// let block = cpu.heap().slice(150, 0.0f64);
/// let map = cpu.map()?;
/// assert!(map.cells.iter().any(|cell| cell.block_bytes >= 1200));
/// assert!(map.to_svg().starts_with("<svg"));
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PageMap {
    /// The heap's report.
    pub report: Report,
    /// The bytes of a cell: whole pages. The last cell may have fewer.
    pub cell_bytes: u64,
    /// The cells, in order of address.
    pub cells: Vec<MapCell>,
}

/// One or more neighbouring pages. See [`PageMap`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapCell {
    /// The block size of the slab or run that has the most live bytes here; 0 if none has any.
    pub block_bytes: u64,
    /// The live bytes here, with each slab's spread evenly over its pages.
    pub live_bytes: u64,
}

impl<M: Memory> Managed<M> {
    pub(crate) fn map(&self) -> Result<PageMap> {
        let report = self.report()?;
        let cell_pages = self.geometry.pages.div_ceil(MOST_CELLS).next_power_of_two();
        let count = self.geometry.pages.div_ceil(cell_pages) as usize;
        let (mut cells, mut largest_share) = (vec![MapCell::default(); count], vec![0; count]);
        self.holdings(|holding| {
            let live = u128::from(holding.block_bytes) * u128::from(holding.live);
            let before = |page: u32| {
                (live * u128::from(page - holding.page) / u128::from(holding.pages)) as u64
            };
            let (mut page, end) = (holding.page, holding.page.saturating_add(holding.pages));
            while page < end.min(self.geometry.pages) {
                let (index, next) = (
                    (page / cell_pages) as usize,
                    (page + 1).next_multiple_of(cell_pages).min(end),
                );
                let share = before(next) - before(page);
                cells[index].live_bytes += share;
                if share >= largest_share[index] {
                    (largest_share[index], cells[index].block_bytes) = (share, holding.block_bytes);
                }
                page = next;
            }
        })?;
        let cell_bytes = self.geometry.shape.offset(cell_pages);
        Ok(PageMap {
            report,
            cell_bytes,
            cells,
        })
    }
}
