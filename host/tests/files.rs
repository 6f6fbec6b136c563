//! Saved heaps: whole, damaged, cut short and forged.

mod common;

use common::for_all;
use proptest::prelude::*;
use std::alloc::Layout;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use tempfile::TempDir;
use warpheap::SliceHandle;
use warpheap::raw::{Class, Geometry};
use warpheap_host::{CpuHeap, Error, FileFault, HostHeap};

/// The places that docs/saving.md gives.
const HEADER: Range<usize> = 0..88;
const SHAPE_AND_PAGES: Range<usize> = 32..48;
const METADATA_BYTES: Range<usize> = 48..56;

/// A file of a heap with slabs, runs, holes and a fault.
struct Saved {
    folder: TempDir,
    heap: CpuHeap,
    lists: Vec<SliceHandle<u8>>,
    bytes: Vec<u8>,
}

impl Saved {
    fn new() -> Self {
        let heap = CpuHeap::new(1 << 20).unwrap();
        let all = Vec::from_iter((1..60).map(|n| heap.heap().slice(n * n * 3, n as u8).unwrap()));
        let lists = all
            .into_iter()
            .step_by(3)
            .map(|list| list.into_handle())
            .collect();
        assert!(heap.heap().slice_uninit::<u8>(5 << 20).is_none());
        heap.check_expecting_none().unwrap();
        Self::of(heap, lists)
    }

    fn of(mut heap: CpuHeap, lists: Vec<SliceHandle<u8>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        heap.save(folder.path().join("heap")).unwrap();
        let bytes = fs::read(folder.path().join("heap")).unwrap();
        Self {
            folder,
            heap,
            lists,
            bytes,
        }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("heap")
    }

    fn restore(&self, bytes: &[u8]) -> Result<CpuHeap, FileFault> {
        fs::write(self.path(), bytes).unwrap();
        CpuHeap::restore(self.path()).map_err(|error| match error {
            Error::Restore { fault, .. } => fault,
            other => panic!("{other}"),
        })
    }

    fn metadata(&self) -> Range<usize> {
        let len = u64::from_le_bytes(self.bytes[METADATA_BYTES].try_into().unwrap());
        HEADER.end + 4..HEADER.end + 4 + len as usize
    }

    /// The file with one bit of a section flipped, and its checksum made to match.
    fn forged(&self, section: Range<usize>, byte: usize, bit: u8) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        bytes[byte] ^= 1 << bit;
        seal(&mut bytes, section);
        bytes
    }
}

/// Makes a section's checksum match it.
fn seal(bytes: &mut [u8], section: Range<usize>) {
    let checksum = crc32fast::hash(&bytes[section.clone()]);
    bytes[section.end..][..4].copy_from_slice(&checksum.to_le_bytes());
}

/// Fills the heap with blocks of several sizes, none of which may overlap another or leave it.
fn assert_usable(cpu: &CpuHeap) {
    let (heap, mut blocks) = (cpu.heap(), Vec::new());
    for size in [30_000, 5000, 700, 272] {
        while let Some(block) = heap.alloc(Layout::array::<u8>(size).unwrap()) {
            blocks.push((heap.offset_of(block).unwrap(), size as u64, block));
        }
    }
    blocks.sort();
    let starts = blocks
        .iter()
        .skip(1)
        .map(|block| block.0)
        .chain([cpu.data_bytes()]);
    assert!(
        blocks
            .iter()
            .zip(starts)
            .all(|(&(start, size, _), next)| start + size <= next)
    );
    // SAFETY: each block is live, and not used again.
    blocks
        .into_iter()
        .for_each(|(_, _, block)| unsafe { heap.free(block) });
    cpu.audit().unwrap();
    println!("{}", cpu.map().unwrap().report);
}

#[test]
fn a_file_without_directories_gets_them() {
    const BYTES: u64 = 64 << 20;
    let heap = CpuHeap::new(BYTES).unwrap();
    let layout = Layout::array::<u8>(1024).unwrap();
    let blocks = Vec::from_iter(std::iter::from_fn(|| heap.heap().alloc(layout)));
    let offset = |heap: &CpuHeap, block| heap.heap().offset_of(block).unwrap();
    let freed = offset(&heap, blocks[777]);
    // SAFETY: the block is live, and not used again.
    unsafe { heap.heap().free(blocks[777]) };
    let saved = Saved::of(heap, Vec::new());

    let (mut bytes, metadata) = (saved.bytes.clone(), saved.metadata());
    let word = Geometry::new(BYTES)
        .unwrap()
        .shape
        .directory(Class::of(1024));
    let directory = &mut bytes[metadata.end - 8 * (word.0 as usize + 1)..][..8];
    assert_ne!(directory, [0; 8]);
    directory.fill(0);
    seal(&mut bytes, metadata);

    let restored = saved.restore(&bytes).unwrap();
    let block = restored.heap().alloc(layout).expect("one slot is free");
    assert_eq!(offset(&restored, block), freed);
}

#[test]
fn a_whole_file_gives_the_same_heap_without_its_old_errors() {
    let saved = Saved::new();
    let restored = saved.restore(&saved.bytes).unwrap();
    restored.check().unwrap();
    let report = restored.report();
    assert_eq!((report.failed, report.largest_failed), (1, 5 << 20));
    assert_eq!(report, saved.heap.report());
    for list in &saved.lists {
        // SAFETY: the lists are allocated in both heaps, and nothing writes to them.
        assert_eq!(unsafe { list.get(restored.heap()).unwrap() }, unsafe {
            list.get(saved.heap.heap()).unwrap()
        });
    }
    assert_usable(&restored);
}

#[test]
fn a_failure_that_no_check_has_seen_still_sets_the_recommended_size() {
    let mut saved = Saved::new();
    assert!(saved.heap.heap().slice_uninit::<u8>(50 << 20).is_none());
    saved.heap.save(saved.path()).unwrap();
    let report = CpuHeap::restore(saved.path()).unwrap().report();
    assert!(report.recommended_bytes > 50 << 20);
    assert_eq!(report, saved.heap.report());
}

#[test]
fn any_flipped_bit_is_refused() {
    let saved = Saved::new();
    let len = saved.bytes.len();
    for_all(
        (prop_oneof![0..100usize, 0..len, len - 8..len], 0..8u8),
        |(byte, bit)| {
            let mut bytes = saved.bytes.clone();
            bytes[byte] ^= 1 << bit;
            match (byte, saved.restore(&bytes).unwrap_err()) {
                (0..8, FileFault::NotAHeap) | (8..16, FileFault::Version) => {}
                (16.., FileFault::Checksum { .. }) => {}
                (_, fault) => panic!("{fault}"),
            }
        },
    );
}

#[test]
fn any_other_length_is_refused() {
    let saved = Saved::new();
    for_all(prop_oneof![0..100usize, 0..saved.bytes.len()], |len| {
        let message = saved.restore(&saved.bytes[..len]).unwrap_err().to_string();
        assert!(message.contains("cut short"), "{message}");
    });
    let longer = saved
        .restore(&[&saved.bytes, &b"\n"[..]].concat())
        .unwrap_err();
    assert!(longer.to_string().contains("added to"), "{longer}");
}

#[test]
fn a_file_that_was_treated_as_text_is_named_so() {
    let saved = Saved::new();
    let lines = Vec::from_iter(saved.bytes.split(|&byte| byte == b'\n'));
    let spoilt = [
        [&b"\xef\xbb\xbf"[..], &saved.bytes].concat(),
        lines.join(&b"\r\n"[..]),
        saved
            .bytes
            .iter()
            .copied()
            .filter(|&byte| byte != b'\r')
            .collect(),
        String::from_utf8_lossy(&saved.bytes)
            .into_owned()
            .into_bytes(),
    ];
    for bytes in spoilt {
        assert!(
            saved
                .restore(&bytes)
                .unwrap_err()
                .to_string()
                .contains("copied as text")
        );
    }
}

#[test]
fn a_forged_header_is_refused_or_harmless() {
    let saved = Saved::new();
    for (byte, bit) in HEADER.flat_map(|byte| [0, 3, 7].map(|bit| (byte, bit))) {
        if let Ok(heap) = saved.restore(&saved.forged(HEADER, byte, bit)) {
            assert_usable(&heap);
        }
    }
}

/// The core trusts its geometry, so a file may only confirm the one that follows from its sizes.
#[test]
fn a_file_cannot_choose_its_shape_or_its_pages() {
    let saved = Saved::new();
    for (byte, bit) in SHAPE_AND_PAGES.flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
        let fault = saved.restore(&saved.forged(HEADER, byte, bit)).unwrap_err();
        assert!(matches!(fault, FileFault::Version), "{fault}");
    }
}

#[test]
fn forged_metadata_is_refused_or_harmless() {
    let saved = Saved::new();
    let metadata = saved.metadata();
    let word_is_set =
        |&byte: &usize| saved.bytes[byte - (byte - metadata.start) % 8..][..8] != [0; 8];
    let in_use = prop::sample::select(Vec::from_iter(metadata.clone().filter(word_is_set)));
    let header = metadata.end - 256..metadata.end;
    let refused = std::cell::Cell::new(0);
    for_all(
        (prop_oneof![in_use, header, metadata.clone()], 0..8u8),
        |(byte, bit)| match saved.restore(&saved.forged(metadata.clone(), byte, bit)) {
            Ok(heap) => assert_usable(&heap),
            Err(FileFault::Unsound(_)) => refused.set(refused.get() + 1),
            Err(fault) => panic!("{fault}"),
        },
    );
    assert!(refused.get() > 20, "the forgeries miss what matters");
}

#[test]
fn a_save_replaces_the_file_whole_or_leaves_nothing() {
    let mut saved = Saved::new();
    let (path, folder) = (saved.path(), saved.folder.path().join("folder"));
    fs::create_dir(&folder).unwrap();
    for bad in [&folder, &folder.join("missing/heap")] {
        assert!(matches!(saved.heap.save(bad), Err(Error::Save { .. })));
        assert!(matches!(CpuHeap::restore(bad), Err(Error::Restore { .. })));
    }
    assert_eq!(fs::read_dir(saved.folder.path()).unwrap().count(), 2);

    // A second name of the old file shows that it was never written to.
    fs::hard_link(&path, folder.join("old")).unwrap();
    saved.heap.reset().unwrap();
    saved.heap.save(&path).unwrap();
    assert_eq!(fs::read(folder.join("old")).unwrap(), saved.bytes);
    assert_eq!(CpuHeap::restore(path).unwrap().report().live_blocks, 0);
}
