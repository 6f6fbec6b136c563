//! Reading a heap's file. Nothing in it is believed before it is checked, and the cheap checks come
//! first: the heap's memory is taken only once everything but the contents has passed.

use super::header::{CHECKSUM_BYTES, Header, Signature};
use super::{FileFault, batches};
use crate::managed::Managed;
use crate::memory::{Memory, total_len};
use crate::snapshot::held_spans;
use crate::tally::note_words;
use crate::{Error, Result, debug};
use crc32fast::Hasher;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use warpheap::raw::{self, Geometry, Words, layout};

/// The heap in the file, in memory from `allocate`.
pub(crate) fn restore<M: Memory>(
    path: &Path,
    allocate: impl FnOnce(Geometry) -> Result<M>,
) -> Result<Managed<M>> {
    let refused = |fault| Error::Restore {
        path: path.to_owned(),
        fault,
    };
    let (mut file, header) = Reader::open(path).map_err(refused)?;
    let geometry = header.geometry().map_err(refused)?;
    let metadata = file.metadata(geometry).map_err(refused)?;
    let spans = held_spans(&metadata, geometry);
    if total_len(&spans) as u64 != header.content_bytes {
        return Err(refused(FileFault::breaks(
            "its file has the pages that hold live blocks",
        )));
    }

    let mut heap = Managed::unformatted(allocate(geometry)?, geometry, header.bytes);
    let mut contents = Vec::new();
    for batch in batches(&spans) {
        contents.resize(total_len(&batch), 0);
        file.read(&mut contents).map_err(refused)?;
        heap.memory.scatter(&batch, &contents)?;
    }
    file.end_section("contents").map_err(refused)?;

    heap.first_bytes = header.first_bytes;
    heap.stamp = metadata.load(layout::STAMP);
    heap.replace_metadata(&metadata)?;
    heap.memory
        .set_words(&note_words().map(|word| (word, 0)).collect::<Vec<_>>())?;
    // The report goes on counting, but old faults are not the next launch's errors.
    let mut tally = heap.tally();
    tally.catch_up(&metadata);
    (tally.seen.smallest, tally.seen.largest) = (header.smallest_failed, header.largest_failed);
    tally.suggested_bytes = header.suggested_bytes;
    drop(tally);
    Ok(heap)
}

struct Reader {
    file: File,
    checksum: Hasher,
}

impl Reader {
    /// Reads the header, and sees that the file is as long as it says.
    fn open(path: &Path) -> Result<(Self, Header), FileFault> {
        let file = File::open(path)?;
        let bytes = file.metadata()?.len();
        let mut start = Vec::new();
        (&file).take(Header::BYTES as u64).read_to_end(&mut start)?;
        Signature::check(&start)?;
        let least = Header::BYTES as u64 + CHECKSUM_BYTES;
        let header = bytemuck::try_pod_read_unaligned::<Header>(&start)
            .ok()
            .filter(|_| bytes >= least);
        let header = header.ok_or(FileFault::NoHeader { bytes })?;

        let mut reader = Self {
            file,
            checksum: Hasher::new(),
        };
        reader.checksum.update(&start);
        reader.end_section("header")?;
        match header.file_bytes() {
            expected if expected == bytes => Ok((reader, header)),
            expected => Err(FileFault::Length { bytes, expected }),
        }
    }

    fn metadata(&mut self, geometry: Geometry) -> Result<Vec<u64>, FileFault> {
        let mut metadata = vec![0; geometry.metadata_words() as usize];
        self.read(bytemuck::cast_slice_mut(&mut metadata))?;
        self.end_section("metadata")?;
        // They follow from the rest, and not every release keeps them.
        raw::rebuild_directories(&mut metadata, geometry.shape);
        raw::audit(&metadata[..], geometry).map_err(FileFault::Unsound)?;
        if !debug::area_is_sound(&metadata, geometry) {
            return Err(FileFault::breaks(
                "the debug checks' tables are a live block",
            ));
        }
        Ok(metadata)
    }

    fn read(&mut self, out: &mut [u8]) -> Result<(), FileFault> {
        self.file.read_exact(out)?;
        self.checksum.update(out);
        Ok(())
    }

    fn end_section(&mut self, section: &'static str) -> Result<(), FileFault> {
        let mut stored = [0; CHECKSUM_BYTES as usize];
        self.file.read_exact(&mut stored)?;
        let matches = std::mem::take(&mut self.checksum).finalize() == u32::from_le_bytes(stored);
        matches.then_some(()).ok_or(FileFault::Checksum { section })
    }
}
