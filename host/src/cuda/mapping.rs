//! Device memory that grows at both ends without moving.

use super::Gpu;
use super::driver::{Access, AllocationProperties, Location, call, code};
use crate::{Error, Result};
use std::ops::Range;

const PINNED: u32 = 1;
const ON_DEVICE: u32 = 1;
const READ_WRITE: u32 = 3;

/// A reserved range of addresses, of which one stretch around `base` has memory behind it.
#[derive(Debug)]
pub(super) struct Mapping {
    gpu: Gpu,
    pub base: u64,
    granule: u64,
    reserved: Range<u64>,
    mapped: Range<u64>,
    pieces: Vec<Range<u64>>,
}

impl Mapping {
    /// Reserves addresses for `most_below` and `most_above` bytes around a base, placed so that
    /// the first `below` bytes under it start a granule and so waste none.
    pub fn reserve(gpu: &Gpu, below: u64, most_below: u64, most_above: u64) -> Result<Self> {
        let driver = gpu.enter()?;
        let (mut granule, mut start) = (0, 0);
        // SAFETY: it reads the properties and writes one size.
        unsafe {
            call!(
                driver,
                cuMemGetAllocationGranularity(&mut granule, &properties(gpu), 0)
            )?
        };
        let granule = granule as u64;
        let spare = most_below.next_multiple_of(granule);
        let bytes = (spare + below + most_above).next_multiple_of(granule);
        // SAFETY: it writes one address.
        unsafe {
            call!(
                driver,
                cuMemAddressReserve(&mut start, bytes as usize, granule as usize, 0, 0)
            )?
        };
        let first = start + spare;
        Ok(Self {
            gpu: gpu.clone(),
            base: first + below,
            granule,
            reserved: start..start + bytes,
            mapped: first..first,
            pieces: Vec::new(),
        })
    }

    /// Puts memory behind `below` and `above` bytes around the base. What is new is not zeroed.
    pub fn commit(&mut self, below: u64, above: u64) -> Result<()> {
        // The reservation spans the whole card.
        if below > self.base - self.reserved.start || above > self.reserved.end - self.base {
            return self.gpu.enter()?.check("cuMemCreate", code::OUT_OF_MEMORY);
        }
        let start = (self.base - below) / self.granule * self.granule;
        let end = (self.base + above).next_multiple_of(self.granule);
        // The larger piece goes first, as it is the one likely to be refused.
        if end > self.mapped.end {
            self.map(self.mapped.end..end)?;
            self.mapped.end = end;
        }
        if start < self.mapped.start {
            self.map(start..self.mapped.start)?;
            self.mapped.start = start;
        }
        Ok(())
    }

    pub fn committed_bytes(&self) -> u64 {
        self.mapped.end - self.mapped.start
    }

    fn map(&mut self, piece: Range<u64>) -> Result<()> {
        let driver = self.gpu.enter()?;
        let bytes = (piece.end - piece.start) as usize;
        let properties = properties(&self.gpu);
        let access = Access {
            location: properties.location,
            flags: READ_WRITE,
        };
        let mut memory = 0;
        // SAFETY: the piece is whole granules of our reservation, not yet mapped. The mapping keeps
        // the memory alive after its handle is released.
        unsafe {
            call!(driver, cuMemCreate(&mut memory, bytes, &properties, 0))?;
            let mapped = call!(driver, cuMemMap(piece.start, bytes, 0, memory, 0));
            (driver.cuMemRelease)(memory);
            mapped?;
            call!(driver, cuMemSetAccess(piece.start, bytes, &access, 1)).inspect_err(|_| {
                (driver.cuMemUnmap)(piece.start, bytes);
            })?;
        }
        self.pieces.push(piece);
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Ok(driver) = self.gpu.enter() else { return };
        // SAFETY: unmapping does not wait for kernels, so this does; the ranges are ours.
        unsafe {
            (driver.cuCtxSynchronize)();
            for piece in &self.pieces {
                (driver.cuMemUnmap)(piece.start, (piece.end - piece.start) as usize);
            }
            (driver.cuMemAddressFree)(
                self.reserved.start,
                (self.reserved.end - self.reserved.start) as usize,
            );
        }
    }
}

/// Whether the driver refused for want of memory.
pub(super) fn is_out_of_memory(error: &Error) -> bool {
    matches!(
        error,
        Error::Driver {
            code: code::OUT_OF_MEMORY,
            ..
        }
    )
}

fn properties(gpu: &Gpu) -> AllocationProperties {
    AllocationProperties {
        kind: PINNED,
        shareable_as: 0,
        location: Location {
            kind: ON_DEVICE,
            device: gpu.device,
        },
        win32_metadata: 0,
        flags: 0,
    }
}
