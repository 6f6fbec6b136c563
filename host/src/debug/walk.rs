//! Visiting every live block. The heap is copied into host memory, where the same code that kernels
//! run can look at it.

use super::Leak;
use super::log::Record;
use crate::cpu::HostMemory;
use crate::managed::Managed;
use crate::memory::Memory;
use crate::report::Holding;
use crate::{Faults, IncidentKind, Result};
use std::ptr::NonNull;
use warpheap::Heap;
use warpheap::debug::incident::{Incident, RECORD_WORDS, RECORDS};
use warpheap::debug::{AREA, Guarded};
use warpheap::platform::Native;
use warpheap::raw::{Core, Words};

/// A live block of the copy.
struct Found<'h> {
    heap: Heap<'h>,
    start: NonNull<u8>,
    offset: u64,
    bytes: u64,
    /// Whether the heap's kernels have the checks.
    checked: bool,
}

impl Found<'_> {
    fn record(&self, incident: Incident) -> Record {
        let mut words = Vec::with_capacity(RECORD_WORDS);
        incident.encode(self.heap, 0, |word| words.push(word));
        Record(std::array::from_fn(|index| words[index]))
    }
}

impl<M: Memory> Managed<M> {
    pub(crate) fn leaks(&mut self) -> Result<Vec<Leak>> {
        let (base, mut leaks) = (self.memory.base(), Vec::new());
        self.walk(|found| {
            let (address, mut bytes, mut allocated) = (base + found.offset, found.bytes, None);
            if found.checked {
                let guarded = Guarded::at(found.heap, found.start);
                let Some(live) = guarded.and_then(|block| block.live()) else {
                    return;
                };
                let record = found.record(live);
                (bytes, allocated) = (record.size(), record.origin());
            }
            leaks.push(Leak {
                address,
                bytes,
                allocated,
            });
        })?;
        Ok(leaks)
    }

    pub(crate) fn check_blocks(&mut self) -> Result<()> {
        self.wait()?;
        if self.header()?.load(AREA) == 0 {
            return Ok(());
        }
        let base = self.memory.base();
        let mut faults = Faults {
            heap_bytes: self.bytes,
            ..Faults::default()
        };
        self.walk(|found| {
            // SAFETY: no other thread knows of the copy.
            let damage =
                Guarded::at(found.heap, found.start).and_then(|block| unsafe { block.damage() });
            if let Some(incident) = damage.and_then(|damage| found.record(damage).incident(base)) {
                match incident.kind {
                    IncidentKind::Overrun => faults.overruns += 1,
                    _ => faults.writes_after_free += 1,
                }
                if faults.incidents.len() < RECORDS {
                    faults.incidents.push(incident);
                }
            }
        })?;
        faults.into_result()
    }

    /// Visits each block that the core counts as live, in order of address.
    fn walk(&mut self, mut visit: impl FnMut(Found<'_>)) -> Result<()> {
        let (snapshot, geometry) = (self.snapshot()?, self.geometry);
        let mut copy = Managed::unformatted(HostMemory::new(geometry)?, geometry, self.bytes);
        copy.stamp = self.stamp;
        copy.revert(&snapshot)?;
        // SAFETY: the copy is a whole heap, and outlives both.
        let (heap, core) =
            unsafe { (Heap::from_bits(copy.bits()), Core(Native::new(copy.bits()))) };
        let checked = snapshot.metadata.load(AREA) != 0;
        for holding in Holding::all(&snapshot.metadata, geometry) {
            let (span, bytes) = (holding.span(geometry.shape), holding.block_bytes);
            let is_live = |offset: &u64| core.block_size(copy.memory.base() + offset).is_some();
            // Where in its pages a slab's slots start is the core's business.
            let end = span.offset + span.len;
            let first = (span.offset..end).step_by(16).find(is_live).unwrap_or(end);
            for offset in (first..end).step_by(bytes as usize).filter(is_live) {
                // SAFETY: the offset is inside the heap's data.
                let start = unsafe { heap.data().cast().add(offset as usize) };
                visit(Found {
                    heap,
                    start,
                    offset,
                    bytes,
                    checked,
                });
            }
        }
        Ok(())
    }
}
