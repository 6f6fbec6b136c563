//! What a heap needs from the memory that it lives in.

use crate::Result;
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

    /// A copy of the first `count` words as they lie in memory, so with word 0 last.
    fn words(&self, count: u32) -> Result<Vec<u64>>;
    fn set_words(&self, words: &[(Word, u64)]) -> Result<()>;
    /// Passes on what starts at each page, in order.
    fn census(&self, geometry: Geometry, visit: impl FnMut(PageUse)) -> Result<()>;

    fn load(&mut self, position: i64, out: &mut [u8]) -> Result<()>;
    /// Loads spans back to back into a buffer of their total length.
    fn gather(&mut self, spans: &[Span], out: &mut [u8]) -> Result<()>;
    fn store(&mut self, position: i64, bytes: &[u8]) -> Result<()>;
    fn zero(&mut self, position: i64, bytes: u64) -> Result<()>;
}

/// The position of a word's first byte, which is also where the words up to it start.
pub(crate) fn position_of(word: Word) -> i64 {
    -8 * (i64::from(word.0) + 1)
}
