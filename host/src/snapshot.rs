//! A heap's whole state in host memory: its metadata, and the pages that hold live blocks.

use crate::managed::Managed;
use crate::memory::{Memory, total_len};
use crate::report::Holding;
use crate::tally::Tally;
use crate::{Result, Span};
use warpheap::raw::Geometry;

pub(crate) struct Snapshot {
    pub metadata: Vec<u64>,
    spans: Vec<Span>,
    contents: Vec<u8>,
    pub tally: Tally,
}

/// The pages that hold live blocks, with neighbours joined.
pub(crate) fn held_spans(metadata: &[u64], geometry: Geometry) -> Vec<Span> {
    let mut spans = Vec::<Span>::new();
    for span in Holding::all(metadata, geometry).map(|holding| holding.span(geometry.shape)) {
        match spans.last_mut() {
            Some(last) if last.offset + last.len == span.offset => last.len += span.len,
            _ => spans.push(span),
        }
    }
    spans
}

impl<M: Memory> Managed<M> {
    pub(crate) fn snapshot(&mut self) -> Result<Snapshot> {
        let metadata = self.sound_metadata()?;
        let spans = held_spans(&metadata, self.geometry);
        let mut contents = vec![0; total_len(&spans)];
        self.memory.gather(&spans, &mut contents)?;
        let tally = self.tally().clone();
        Ok(Snapshot {
            metadata,
            spans,
            contents,
            tally,
        })
    }

    /// Goes back to a snapshot of a heap with this identity, and this shape at most this large.
    pub(crate) fn revert(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.wait()?;
        self.memory.scatter(&snapshot.spans, &snapshot.contents)?;
        *self.tally() = snapshot.tally.clone();
        self.replace_metadata(&snapshot.metadata)
    }

    /// Overwrites the metadata with that of a heap that is no larger.
    pub(crate) fn replace_metadata(&mut self, metadata: &[u64]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(metadata);
        let all = self.geometry.metadata_bytes();
        self.memory.zero(-(all as i64), all - bytes.len() as u64)?;
        self.memory.store(-(bytes.len() as i64), bytes)?;
        self.clear_beacon();
        self.write_identity()
    }
}
