//! The start of a heap's file.

use super::FileFault;
use bytemuck::{Pod, Zeroable};
use warpheap::raw::{Geometry, layout};

/// The high bit and the line end show a file that was treated as text.
const MAGIC: [u8; 8] = *b"\x89WHEAP\r\n";
/// Changes with this file's layout, and with that of the debug checks' tables and trailers.
const FORMAT: u32 = 1;
/// A CRC-32 follows each of the three sections.
pub const CHECKSUM_BYTES: u64 = 4;

const _: () = assert!(
    cfg!(target_endian = "little"),
    "the file holds words as a GPU does"
);

/// What every version's files start with.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Signature {
    magic: [u8; 8],
    format: u32,
    layout: u32,
}

impl Signature {
    pub const OURS: Self = Self {
        magic: MAGIC,
        format: FORMAT,
        layout: layout::VERSION,
    };

    /// Checks as much of a signature as `start` has.
    pub fn check(start: &[u8]) -> Result<(), FileFault> {
        let ours = bytemuck::bytes_of(&Self::OURS);
        match start
            .iter()
            .zip(ours)
            .position(|(found, expected)| found != expected)
        {
            None => Ok(()),
            Some(index) if index < MAGIC.len() => Err(FileFault::NotAHeap),
            Some(_) => Err(FileFault::Version),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub signature: Signature,
    /// The heap's size when it was made, which chose its shape.
    pub first_bytes: u64,
    pub bytes: u64,
    /// What follows from those two sizes, as this version works it out.
    pub shape: u64,
    pub pages: u64,
    pub metadata_bytes: u64,
    pub content_bytes: u64,
    /// The range of sizes that have failed, of which the metadata knows only the latest.
    pub smallest_failed: u64,
    pub largest_failed: u64,
    /// The heap size that those failures call for, which the metadata cannot tell either.
    pub suggested_bytes: u64,
}

impl Header {
    pub const BYTES: usize = size_of::<Self>();

    pub fn geometry(&self) -> Result<Geometry, FileFault> {
        let geometry = Geometry::new(self.first_bytes).and_then(|first| first.grown(self.bytes));
        let geometry = geometry.ok_or(FileFault::breaks("a heap's sizes are within limits"))?;
        let figures = [self.shape, self.pages, self.metadata_bytes];
        (figures == Self::figures(geometry))
            .then_some(geometry)
            .ok_or(FileFault::Version)
    }

    /// The shape, the pages and the metadata's bytes.
    pub fn figures(geometry: Geometry) -> [u64; 3] {
        let words = u64::from(geometry.metadata_words());
        [geometry.heap_bits(0), geometry.pages.into(), 8 * words]
    }

    pub fn file_bytes(&self) -> u64 {
        let sections = [Self::BYTES as u64, self.metadata_bytes, self.content_bytes];
        sections
            .into_iter()
            .fold(3 * CHECKSUM_BYTES, u64::saturating_add)
    }
}
