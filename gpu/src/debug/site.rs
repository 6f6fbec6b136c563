//! Where a call was made, in the source and in the grid.
//!
//! A file's name lies in its module, which the host cannot read after a trap or once it is unloaded.
//! So each name is copied into the area's table, and a site holds its number there.

use super::Area;
use crate::Heap;
use crate::atomic::AtomicU64;
use crate::platform::{position::position, rolled};
use core::panic::Location;

const FILES: u32 = 64;
/// The words that hold the end of a file's name, padded with zeros.
pub const NAME_WORDS: usize = 14;
pub const FILE_TABLE_WORDS: u64 = FILES as u64 * (size_of::<File>() as u64 / 8);

#[repr(C)]
struct File {
    /// A hash of the name, or zero while the entry is unused.
    key: AtomicU64,
    /// Nonzero once the name is whole.
    named: AtomicU64,
    name: [AtomicU64; NAME_WORDS],
}

#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The file's number above the line, which is never zero.
    pub source: u64,
    /// The thread's [`position`].
    pub position: u64,
}

impl Site {
    pub const UNKNOWN: Self = Self {
        source: 0,
        position: 0,
    };

    /// The running thread, at `location`.
    #[inline(never)]
    pub fn here(heap: Heap<'_>, location: &Location<'_>) -> Self {
        let file = Area::of(heap).map_or(FILES, |area| number(heap, area, location.file()));
        Self {
            source: u64::from(file) << 32 | u64::from(location.line()),
            position: position(),
        }
    }

    /// Passes on the line, the position and the [`NAME_WORDS`] words of the file's name.
    #[inline]
    pub fn encode(self, heap: Heap<'_>, put: &mut impl FnMut(u64)) {
        put(u64::from(self.source as u32));
        put(self.position);
        let area = Area::existing(heap);
        let file = area.and_then(|area| entry(heap, area, (self.source >> 32) as u32));
        let mut index = 0;
        while index < NAME_WORDS {
            put(file.map_or(0, |file| file.name[index].peek()));
            // Unrolled, this would take a register for each word from every kernel.
            index += rolled(1) as usize;
        }
    }
}

#[inline]
fn entry(heap: Heap<'_>, area: Area, number: u32) -> Option<&File> {
    // SAFETY: an area starts with `FILES` entries, made of atomic words.
    (number < FILES).then(|| unsafe {
        let table = heap.core().0.base().add(area.offset() as usize);
        &*table.cast::<File>().add(number as usize)
    })
}

/// The number of a file, which is entered if it is new; `FILES` if the table is full.
#[inline]
fn number(heap: Heap<'_>, area: Area, name: &str) -> u32 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let key = name.bytes().fold(1, mix) | 1;
    for probe in 0..FILES {
        let number = ((key >> 32) as u32).wrapping_add(probe) % FILES;
        let Some(file) = entry(heap, area, number) else {
            break;
        };
        let owner = match file.key.peek() {
            0 => file.key.compare_exchange(0, key).err().unwrap_or(key),
            owner => owner,
        };
        if owner == key {
            // Threads that arrive together write the same words, so none has to wait.
            if file.named.load() == 0 {
                write_name(file, name);
            }
            return number;
        }
    }
    FILES
}

#[cold]
fn write_name(file: &File, name: &str) {
    let mut bytes = name.bytes().skip(name.len().saturating_sub(8 * NAME_WORDS));
    for word in &file.name {
        let mut value = 0;
        for place in 0..8 {
            value |= u64::from(bytes.next().unwrap_or(0)) << (8 * place);
        }
        word.poke(value);
    }
    file.named.store(1);
}
