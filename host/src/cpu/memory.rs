//! Host memory for a heap: an anonymous mapping with addresses to spare at both ends.

use crate::managed::growth_limit;
use crate::memory::{Memory, in_buffer};
use crate::{Error, Result, Span};
use memmap2::{MmapOptions, MmapRaw};
use std::sync::atomic::{AtomicU64, Ordering};
use warpheap::debug::incident::BEACON_WORDS;
use warpheap::platform::{Machine, Native};
use warpheap::raw::{self, Geometry, PageUse, Word};

/// A heap can grow to this many times its first size, or to [`LEAST_ROOM`].
const GROWTH_FACTOR: u64 = 16;
const LEAST_ROOM: u64 = 16 << 30;

#[derive(Debug)]
pub struct HostMemory {
    map: MmapRaw,
    /// The largest geometry that the mapping has room for.
    most: Geometry,
    beacon: Box<[AtomicU64]>,
}

impl HostMemory {
    pub fn new(geometry: Geometry) -> Result<Self> {
        let room = growth_limit(geometry, (geometry.bytes() * GROWTH_FACTOR).max(LEAST_ROOM));
        let reserve = |most: Geometry| {
            let map = MmapOptions::new()
                .len(most.bytes() as usize)
                .no_reserve_swap()
                .map_anon()?;
            Ok((map.into(), most))
        };
        // Pages cost nothing until they are touched, but a process may be limited in addresses.
        let (map, most) = reserve(geometry.grown(room).unwrap_or(geometry))
            .or_else(|_: std::io::Error| reserve(geometry))
            .map_err(|cause| Error::OutOfHostMemory {
                bytes: geometry.bytes(),
                cause,
            })?;
        let beacon = (0..BEACON_WORDS).map(|_| AtomicU64::new(0)).collect();
        Ok(Self { map, most, beacon })
    }

    fn machine(&self) -> Native {
        // SAFETY: the value is used at once, and only for words inside the geometry.
        unsafe { Native::new(self.base()) }
    }

    fn bytes(&mut self, position: i64, len: usize) -> &mut [u8] {
        let start = self.most.metadata_bytes().strict_add_signed(position) as usize;
        // SAFETY: the mapping is ours, and `&mut self` means that no `Heap` refers to it. Blocks may
        // have left padding uninitialised, but for all the compiler knows the assembly, which is
        // given the address, writes every byte.
        let all = unsafe {
            std::arch::asm!("/* {0} */", in(reg) self.map.as_mut_ptr(), options(nostack, preserves_flags));
            std::slice::from_raw_parts_mut(self.map.as_mut_ptr(), self.map.len())
        };
        &mut all[start..][..len]
    }
}

impl Memory for HostMemory {
    fn base(&self) -> u64 {
        self.map.as_mut_ptr().expose_provenance() as u64 + self.most.metadata_bytes()
    }

    fn beacon(&self) -> (&[AtomicU64], u64) {
        (
            &self.beacon,
            self.beacon.as_ptr().expose_provenance() as u64,
        )
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn extend(&mut self, geometry: Geometry) -> Result<()> {
        if geometry.pages > self.most.pages {
            return Err(Error::TooLarge {
                bytes: geometry.bytes(),
                most: self.most.bytes(),
            });
        }
        Ok(())
    }

    fn words_at(&self, position: i64, count: usize) -> Result<Vec<u64>> {
        let start = self.most.metadata_bytes().strict_add_signed(position) as usize;
        assert!(start.is_multiple_of(8) && start + 8 * count <= self.map.len());
        // SAFETY: the words are aligned and inside the mapping, and others access them atomically.
        let words: &[AtomicU64] =
            unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(start).cast(), count) };
        Ok(words
            .iter()
            .map(|word| word.load(Ordering::Acquire))
            .collect())
    }

    fn set_words(&self, words: &[(Word, u64)]) -> Result<()> {
        for &(word, value) in words {
            self.machine().store(word, value);
        }
        Ok(())
    }

    fn census(&self, geometry: Geometry, visit: impl FnMut(PageUse)) -> Result<()> {
        let machine = self.machine();
        (0..geometry.pages)
            .map(|page| raw::census(machine, geometry.shape, page))
            .for_each(visit);
        Ok(())
    }

    fn load(&mut self, position: i64, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(self.bytes(position, out.len()));
        Ok(())
    }

    fn gather(&mut self, spans: &[Span], out: &mut [u8]) -> Result<()> {
        in_buffer(spans).try_for_each(|(at, part)| self.load(at, &mut out[part]))
    }

    fn store(&mut self, position: i64, bytes: &[u8]) -> Result<()> {
        self.bytes(position, bytes.len()).copy_from_slice(bytes);
        Ok(())
    }

    fn scatter(&mut self, spans: &[Span], bytes: &[u8]) -> Result<()> {
        in_buffer(spans).try_for_each(|(at, part)| self.store(at, &bytes[part]))
    }

    fn zero(&mut self, position: i64, bytes: u64) -> Result<()> {
        // Writing only where needed leaves untouched pages unbacked.
        static ZEROS: [u8; 4096] = [0; 4096];
        for page in self.bytes(position, bytes as usize).chunks_mut(ZEROS.len()) {
            if *page != ZEROS[..page.len()] {
                page.fill(0);
            }
        }
        Ok(())
    }
}
