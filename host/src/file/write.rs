//! Writing a heap's file.

use super::batches;
use super::header::{Header, Signature};
use crate::managed::Managed;
use crate::memory::{Memory, total_len};
use crate::snapshot::held_spans;
use crate::{Error, Result};
use crc32fast::Hasher;
use std::io::{self, Write};
use std::path::Path;
use tempfile::NamedTempFile;
use warpheap::raw::Faults;

pub(crate) fn save<M: Memory>(heap: &mut Managed<M>, path: &Path) -> Result<()> {
    let metadata = heap.sound_metadata()?;
    let spans = held_spans(&metadata, heap.geometry);
    let tally = heap.tally().clone();
    let faults = tally.with_earlier_sizes(Faults::read(&metadata[..]));
    let [shape, pages, metadata_bytes] = Header::figures(heap.geometry);
    let header = Header {
        signature: Signature::OURS,
        first_bytes: heap.first_bytes,
        bytes: heap.bytes,
        shape,
        pages,
        metadata_bytes,
        content_bytes: total_len(&spans) as u64,
        smallest_failed: faults.smallest,
        largest_failed: faults.largest,
        suggested_bytes: heap.suggested_bytes(&tally, &metadata),
    };

    let failed = |cause| Error::Save {
        path: path.to_owned(),
        cause,
    };
    let mut file = Writer::beside(path).map_err(failed)?;
    for section in [bytemuck::bytes_of(&header), bytemuck::cast_slice(&metadata)] {
        file.write(section)
            .and_then(|()| file.end_section())
            .map_err(failed)?;
    }
    let mut contents = Vec::new();
    for batch in batches(&spans) {
        contents.resize(total_len(&batch), 0);
        heap.memory.gather(&batch, &mut contents)?;
        file.write(&contents).map_err(failed)?;
    }
    file.finish(path).map_err(failed)
}

/// A temporary file, which is removed unless it is finished.
struct Writer {
    file: NamedTempFile,
    checksum: Hasher,
}

impl Writer {
    /// In the same folder as `path`, since a rename cannot cross file systems.
    fn beside(path: &Path) -> io::Result<Self> {
        let absolute = std::path::absolute(path)?;
        // Opened by hand, so that it has an ordinary file's permissions and not a secret's.
        let file = tempfile::Builder::new()
            .make_in(absolute.parent().unwrap_or(&absolute), |path| {
                std::fs::File::create_new(path)
            })?;
        Ok(Self {
            file,
            checksum: Hasher::new(),
        })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.file.write_all(bytes)
    }

    fn end_section(&mut self) -> io::Result<()> {
        let checksum = std::mem::take(&mut self.checksum).finalize();
        self.file.write_all(&checksum.to_le_bytes())
    }

    /// Ends the last section, and takes the place of `path` once all is on the disk.
    fn finish(mut self, path: &Path) -> io::Result<()> {
        self.end_section()?;
        self.file.as_file().sync_all()?;
        self.file.persist(path)?;
        Ok(())
    }
}
