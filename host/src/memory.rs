//! What a heap needs from the memory that it lives in.

use crate::Result;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use warpheap::raw::{Geometry, PageUse, Word};

/// Some of a heap's bytes, by their offset in it.
///
/// ```
/// let first_block = warpheap_host::Span { offset: 0, len: 16 };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// Where they start.
    pub offset: u64,
    /// How many there are.
    pub len: u64,
}

impl Span {
    /// The span in pieces that are neither empty nor longer than `most`.
    pub(crate) fn pieces(self, most: u64) -> impl Iterator<Item = Self> {
        (0..self.len.div_ceil(most)).map(move |index| Self {
            offset: self.offset + index * most,
            len: (self.len - index * most).min(most),
        })
    }
}

/// Each span's position, and its place in a buffer that holds them back to back.
pub(crate) fn in_buffer(spans: &[Span]) -> impl Iterator<Item = (i64, Range<usize>)> {
    let mut end = 0;
    spans.iter().filter(|span| span.len > 0).map(move |span| {
        end += span.len as usize;
        (span.offset as i64, end - span.len as usize..end)
    })
}

/// The bytes of spans that lie in one heap.
pub(crate) fn total_len(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.len as usize).sum()
}

/// A range around a base address, with metadata below and pages above.
///
/// A position is a distance from the base. Callers keep every access inside the geometry last
/// passed to `extend`, and call `wait` before a method that takes `&mut self`. Nothing outside this
/// crate can get hold of one.
pub trait Memory {
    /// The base address, as kernels see it.
    fn base(&self) -> u64;
    /// The beacon's words, and their address as kernels see it.
    fn beacon(&self) -> (&[AtomicU64], u64);
    /// Waits until no kernel is running.
    fn wait(&self) -> Result<()>;
    /// Makes room for a larger geometry, without moving.
    fn extend(&mut self, geometry: Geometry) -> Result<()>;

    /// A copy of `count` words that threads access only atomically.
    fn words_at(&self, position: i64, count: usize) -> Result<Vec<u64>>;
    /// A copy of the first `count` words of metadata as they lie in memory, so with word 0 last.
    fn words(&self, count: u32) -> Result<Vec<u64>> {
        self.words_at(-8 * i64::from(count), count as usize)
    }
    fn set_words(&self, words: &[(Word, u64)]) -> Result<()>;
    /// Passes on what starts at each page, in order.
    fn census(&self, geometry: Geometry, visit: impl FnMut(PageUse)) -> Result<()>;

    fn load(&mut self, position: i64, out: &mut [u8]) -> Result<()>;
    /// Loads spans back to back into a buffer of their total length.
    fn gather(&mut self, spans: &[Span], out: &mut [u8]) -> Result<()>;
    fn store(&mut self, position: i64, bytes: &[u8]) -> Result<()>;
    /// Stores a buffer into spans of its total length.
    fn scatter(&mut self, spans: &[Span], bytes: &[u8]) -> Result<()>;
    fn zero(&mut self, position: i64, bytes: u64) -> Result<()>;
}
