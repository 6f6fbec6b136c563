//! Decoding the records that kernels write.

use super::{Incident, IncidentKind, Site};
use crate::managed::Managed;
use crate::memory::Memory;
use std::sync::atomic::Ordering;
use warpheap::beacon;
use warpheap::debug::incident::{FIRST, Kind, RECORD_WORDS, SITE_WORDS};
use warpheap::platform::position::{OFF_GRID, THREAD_BITS};

/// The words of one record.
pub(super) struct Record(pub [u64; RECORD_WORDS]);

impl Record {
    fn tag(&self) -> u64 {
        self.0[RECORD_WORDS - 1]
    }

    pub fn size(&self) -> u64 {
        self.0[1]
    }

    pub fn origin(&self) -> Option<Site> {
        self.site(1)
    }

    fn site(&self, index: usize) -> Option<Site> {
        let words = &self.0[3 + index * SITE_WORDS..][..SITE_WORDS];
        let (line, position) = (words[0] as u32, words[1]);
        let name = String::from_utf8_lossy(bytemuck::cast_slice(&words[2..]));
        (line != 0).then(|| Site {
            file: name.trim_end_matches('\0').to_owned(),
            line,
            block_and_thread: (position != OFF_GRID).then_some((
                position >> THREAD_BITS,
                position as u32 % (1 << THREAD_BITS),
            )),
        })
    }

    /// The fault in a heap at `base`, unless the record is unwritten.
    pub fn incident(&self, base: u64) -> Option<Incident> {
        let kinds = [
            (Kind::Failed, IncidentKind::Failed),
            (Kind::BadFree, IncidentKind::BadFree),
            (Kind::Overrun, IncidentKind::Overrun),
            (Kind::WriteAfterFree, IncidentKind::WriteAfterFree),
        ];
        let (_, kind) = kinds
            .into_iter()
            .find(|&(tag, _)| tag as u64 == self.tag() & !FIRST)?;
        let (failed, allocated) = (kind == IncidentKind::Failed, self.origin());
        let written = !failed && kind != IncidentKind::BadFree;
        Some(Incident {
            kind,
            address: if failed {
                0
            } else {
                base.wrapping_add(self.0[0])
            },
            bytes: (failed || allocated.is_some()).then_some(self.size()),
            damaged_byte: (written && allocated.is_some()).then_some(self.0[2]),
            call: self.site(0),
            allocated,
        })
    }
}

impl<M: Memory> Managed<M> {
    /// What the beacon's log holds: the first fault, the other misuses, then failed allocations.
    pub(crate) fn incidents(&self) -> Vec<Incident> {
        let (log, _) = self.memory.beacon().0[beacon::LOG..].as_chunks::<RECORD_WORDS>();
        let written = log
            .iter()
            .filter(|words| words[RECORD_WORDS - 1].load(Ordering::Acquire) != 0);
        let mut records: Vec<_> = written
            .map(|words| Record(words.each_ref().map(|word| word.load(Ordering::Relaxed))))
            .collect();
        records.sort_by_key(|record| record.tag() & FIRST == 0);
        records
            .iter()
            .filter_map(|record| record.incident(self.memory.base()))
            .collect()
    }
}
