//! The block in which the debug checks keep their tables.

use crate::Result;
use crate::managed::Managed;
use crate::memory::Memory;
use warpheap::debug::{AREA, Area, Held};
use warpheap::platform::Native;
use warpheap::raw::{BASE_ALIGN, Core, Fit, Geometry, Words};

/// Whether audited metadata names no tables, or a live block that has room for them.
pub(crate) fn area_is_sound(metadata: &[u64], geometry: Geometry) -> bool {
    let word = metadata.load(AREA);
    let Some(area) = Area::from_word(word) else {
        return !Area::is_being_made(word);
    };
    // The core finds its metadata below an aligned base.
    let mut copy = vec![0; metadata.len() + BASE_ALIGN / 8];
    let gap = copy[metadata.len()..].as_ptr().align_offset(BASE_ALIGN);
    copy[gap..][..metadata.len()].copy_from_slice(metadata);
    let base = copy.as_mut_ptr().expose_provenance() as u64 + 8 * (gap + metadata.len()) as u64;
    // SAFETY: the metadata has passed the audit, and asking for a block's size reads nothing else.
    let core = Core(unsafe { Native::new(geometry.heap_bits(base)) });
    core.block_size(base.wrapping_add(area.offset())) >= Some(area.bytes())
}

impl<M: Memory> Managed<M> {
    /// The size of each block that is live only for the debug checks' sake.
    pub(crate) fn kept_by_debug(&self, header: &[u64]) -> Result<Vec<u64>> {
        let inside = |area: &Area| area.offset() + area.bytes() <= self.geometry.data_bytes();
        let Some(area) = Area::from_word(header.load(AREA)).filter(inside) else {
            return Ok(Vec::new());
        };
        let (rings, shape) = (area.rings(), self.geometry.shape);
        let position = (area.offset() + 8 * rings.start) as i64;
        let rings = self.memory.words_at(position, rings.count())?;
        let waiting = rings.into_iter().map(|word| Held(word).bytes());
        let tables = Fit::of(shape, area.bytes(), 1).bytes(shape);
        Ok(waiting.filter(|&bytes| bytes > 0).chain(tables).collect())
    }
}
