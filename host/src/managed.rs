//! A heap's life, whatever memory it is in: formatting, growth, reset and access to its bytes.

use crate::memory::Memory;
use crate::tally::Tally;
use crate::{Error, Result, Span};
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use warpheap::raw::{self, Geometry, MAX_BYTES, MIN_BYTES, layout};

/// Memory that holds a formatted heap, and what the host remembers about it.
#[derive(Debug)]
pub struct Managed<M> {
    pub(crate) memory: M,
    pub(crate) geometry: Geometry,
    /// The size asked for, which the geometry may fall short of by a little.
    pub(crate) bytes: u64,
    /// The size at first, which chose the geometry's shape.
    pub(crate) first_bytes: u64,
    pub(crate) stamp: u64,
    pub(crate) tally: Mutex<Tally>,
}

/// The geometry of a new heap.
pub(crate) fn geometry_for(bytes: u64) -> Result<Geometry> {
    if bytes < MIN_BYTES {
        return Err(Error::TooSmall { bytes });
    }
    Geometry::new(bytes).ok_or(Error::TooLarge {
        bytes,
        most: MAX_BYTES,
    })
}

/// The largest size, up to `limit`, that a heap's page size lets it grow to.
pub(crate) fn growth_limit(geometry: Geometry, limit: u64) -> u64 {
    let (mut fits, mut too_much) = (geometry.bytes(), limit.min(MAX_BYTES) + 1);
    while fits + 1 < too_much {
        let bytes = fits.midpoint(too_much);
        // A heap may take a little less than the least that can be asked for.
        if bytes < MIN_BYTES || geometry.grown(bytes).is_some() {
            fits = bytes;
        } else {
            too_much = bytes;
        }
    }
    fits
}

impl<M: Memory> Managed<M> {
    /// Formats memory that has room for `geometry`.
    pub(crate) fn new(memory: M, geometry: Geometry, bytes: u64) -> Result<Self> {
        let mut heap = Self::unformatted(memory, geometry, bytes);
        heap.format()?;
        Ok(heap)
    }

    /// The caller formats it, or fills it from elsewhere.
    pub(crate) fn unformatted(memory: M, geometry: Geometry, bytes: u64) -> Self {
        Self {
            memory,
            geometry,
            bytes,
            first_bytes: bytes,
            stamp: 0,
            tally: Mutex::default(),
        }
    }

    pub(crate) fn bits(&self) -> u64 {
        self.geometry.heap_bits(self.memory.base())
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.memory.wait().map_err(|error| self.explain(error))
    }

    fn format(&mut self) -> Result<()> {
        let metadata = self.geometry.metadata_bytes();
        self.memory.zero(-(metadata as i64), metadata)?;
        // Random, so that handles from other heaps and other processes do not match; never zero, so
        // that zeroed handles do not.
        self.stamp = RandomState::new().hash_one(self.stamp) | 1;
        self.tally = Mutex::default();
        self.clear_beacon();
        self.write_identity()
    }

    /// Writes the words that the host owns.
    pub(crate) fn write_identity(&mut self) -> Result<()> {
        let identity = [
            (layout::STAMP, self.stamp),
            (layout::BEACON, self.memory.beacon().1),
        ];
        self.memory.set_words(
            &self
                .geometry
                .capacity_words()
                .chain(identity)
                .collect::<Vec<_>>(),
        )
    }

    pub(crate) fn reset(&mut self) -> Result<()> {
        self.wait()?;
        self.format()
    }

    pub(crate) fn grow(&mut self, bytes: u64) -> Result<()> {
        if bytes < self.bytes {
            return Err(Error::Shrink {
                now: self.bytes,
                bytes,
            });
        }
        if bytes == self.bytes {
            return Ok(());
        }
        let too_large = || Error::TooLarge {
            bytes,
            most: growth_limit(self.geometry, MAX_BYTES),
        };
        let grown = self.geometry.grown(bytes).ok_or_else(too_large)?;
        self.wait()?;
        self.memory.extend(grown)?;
        let added = grown.metadata_bytes() - self.geometry.metadata_bytes();
        self.memory.zero(-(grown.metadata_bytes() as i64), added)?;
        (self.geometry, self.bytes) = (grown, bytes);
        self.write_identity()
    }

    pub(crate) fn audit(&self) -> Result<()> {
        self.sound_metadata().map(drop)
    }

    /// An audited copy of the metadata, once no kernel is running.
    pub(crate) fn sound_metadata(&self) -> Result<Vec<u64>> {
        self.wait()?;
        let metadata = self.memory.words(self.geometry.metadata_words())?;
        raw::audit(&metadata[..], self.geometry).map_err(Error::Corrupt)?;
        Ok(metadata)
    }

    pub(crate) fn read(&mut self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.ensure_inside(Span {
            offset,
            len: out.len() as u64,
        })?;
        self.wait()?;
        self.memory.load(offset as i64, out)
    }

    pub(crate) fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.ensure_inside(Span {
            offset,
            len: bytes.len() as u64,
        })?;
        self.wait()?;
        self.memory.store(offset as i64, bytes)
    }

    pub(crate) fn gather(&mut self, spans: &[Span], out: &mut [u8]) -> Result<()> {
        let mut total = 0u64;
        for &span in spans {
            self.ensure_inside(span)?;
            total = total.saturating_add(span.len);
        }
        if total != out.len() as u64 {
            return Err(Error::BufferLength {
                spans: total,
                buffer: out.len() as u64,
            });
        }
        self.wait()?;
        self.memory.gather(spans, out)
    }

    fn ensure_inside(&self, Span { offset, len }: Span) -> Result<()> {
        let data_bytes = self.geometry.data_bytes();
        match offset.checked_add(len) {
            Some(end) if end <= data_bytes => Ok(()),
            _ => Err(Error::OutOfRange {
                offset,
                len,
                data_bytes,
            }),
        }
    }
}
