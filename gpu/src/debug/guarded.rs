//! A block of the core as the checks use it: the caller's bytes, a canary, and at the very end a
//! trailer. Nothing goes in front, so alignments and handles are as without the checks.

use super::incident::{Incident, Kind};
use super::site::Site;
use super::{Area, calls};
use crate::Heap;
use crate::atomic::AtomicU64;
use core::ops::Range;
use core::ptr::NonNull;

/// What is added to each request: the least canary, and the trailer.
pub const PADDING: u64 = 16 + TRAILER;
const TRAILER: u64 = size_of::<Trailer>() as u64;
const LONGEST_CANARY: u64 = 256;
const LONGEST_POISON: u64 = 64 << 10;
const CANARY: u8 = 0xfd;
/// As an address it faults, and as a number it stands out.
const POISON: u8 = 0xdd;

#[repr(C)]
struct Trailer {
    size: AtomicU64,
    source: AtomicU64,
    position: AtomicU64,
    /// A hash of the rest, of the block's place and of the heap's identity; inverted once freed.
    seal: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Live,
    /// Freed, and in quarantine.
    Freed,
    /// Something has overwritten the trailer.
    Damaged,
}

/// A block that the core counts as live, with what its trailer said when it was looked at.
#[derive(Clone, Copy, Debug)]
pub struct Guarded<'h> {
    heap: Heap<'h>,
    pub(super) start: NonNull<u8>,
    /// The whole block's bytes.
    pub(super) bytes: u64,
    /// The bytes that were asked for, or all that could have been.
    pub(super) size: u64,
    pub(super) state: State,
    origin: Site,
}

impl<'h> Guarded<'h> {
    /// The block that starts at `start`, unless there is none or it is the checks' own.
    #[inline(never)]
    pub fn at(heap: Heap<'h>, start: NonNull<u8>) -> Option<Self> {
        let bytes = heap.core().block_size(start.as_ptr() as u64)?;
        let offset = calls::offset_in(heap, start);
        if Area::existing(heap).is_some_and(|area| area.offset() == offset) {
            return None;
        }
        let damaged = Self {
            heap,
            start,
            bytes,
            size: bytes.saturating_sub(PADDING),
            state: State::Damaged,
            origin: Site::UNKNOWN,
        };
        if bytes < PADDING {
            return Some(damaged);
        }
        let trailer = damaged.trailer();
        let seal = trailer.seal.load();
        let read = Self {
            size: trailer.size.peek(),
            origin: Site {
                source: trailer.source.peek(),
                position: trailer.position.peek(),
            },
            ..damaged
        };
        let state = match seal ^ read.seal() {
            _ if read.size > damaged.size => return Some(damaged),
            0 => State::Live,
            u64::MAX => State::Freed,
            _ => return Some(damaged),
        };
        Some(Self { state, ..read })
    }

    /// Writes the canary and the trailer of a new block.
    ///
    /// # Safety
    /// The caller owns the block, whose `bytes` are at least `size` and [`PADDING`].
    #[inline]
    pub(super) unsafe fn arm(
        heap: Heap<'h>,
        start: NonNull<u8>,
        bytes: u64,
        size: u64,
        origin: Site,
    ) {
        let state = State::Live;
        let block = Self {
            heap,
            start,
            bytes,
            size,
            state,
            origin,
        };
        // SAFETY: the caller's promise.
        unsafe { block.fill(block.canary(), CANARY) };
        let trailer = block.trailer();
        trailer.size.poke(size);
        trailer.source.poke(origin.source);
        trailer.position.poke(origin.position);
        trailer.seal.store(block.seal());
    }

    /// Marks a live block as freed. Of threads that try at once, one succeeds.
    #[inline]
    pub(super) fn retire(&self) -> bool {
        let (word, seal) = (&self.trailer().seal, self.seal());
        word.compare_exchange(seal, !seal).is_ok()
    }

    /// Takes a freed block out of quarantine. Of threads that try at once, one succeeds.
    #[inline]
    pub(super) fn release(&self) -> bool {
        self.trailer()
            .seal
            .compare_exchange(!self.seal(), 0)
            .is_ok()
    }

    /// Covers what the owner wrote, and mends the canary so that an overrun is told once.
    ///
    /// # Safety
    /// The caller has retired the block.
    #[inline]
    pub(super) unsafe fn poison(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            self.fill(self.poisoned(), POISON);
            self.fill(self.canary(), CANARY);
        }
    }

    /// What has been written where nothing should be.
    ///
    /// # Safety
    /// No other thread is using the block.
    #[inline(never)]
    pub unsafe fn damage(&self) -> Option<Incident> {
        // SAFETY: the caller's promise.
        let (kind, damaged) = unsafe {
            match self.state {
                State::Damaged => (Kind::Overrun, self.bytes.saturating_sub(TRAILER)),
                State::Live => (Kind::Overrun, self.first_other(self.canary(), CANARY)?),
                State::Freed => {
                    let changed = self.first_other(self.poisoned(), POISON);
                    let changed = changed.or_else(|| self.first_other(self.canary(), CANARY));
                    (Kind::WriteAfterFree, changed?)
                }
            }
        };
        Some(Incident {
            damaged,
            ..self.incident(kind)
        })
    }

    /// The block's size and origin, unless it has been freed.
    #[inline]
    pub fn live(&self) -> Option<Incident> {
        (self.state != State::Freed).then(|| self.incident(Kind::Live))
    }

    #[inline]
    pub(super) fn incident(&self, kind: Kind) -> Incident {
        Incident {
            size: self.size,
            origin: self.origin,
            ..Incident::new(kind, calls::offset_in(self.heap, self.start))
        }
    }

    #[inline]
    fn trailer(&self) -> &Trailer {
        // SAFETY: callers have seen that the block has room for one; blocks are multiples of 16.
        unsafe {
            self.start
                .add((self.bytes - TRAILER) as usize)
                .cast()
                .as_ref()
        }
    }

    #[inline]
    fn seal(&self) -> u64 {
        let mix = |hash: u64, word: u64| {
            let spread = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            spread ^ spread >> 29
        };
        let place = mix(self.heap.stamp(), calls::offset_in(self.heap, self.start));
        mix(
            mix(mix(place, self.size), self.origin.source),
            self.origin.position,
        )
    }

    #[inline]
    fn canary(&self) -> Range<u64> {
        self.size..(self.size + LONGEST_CANARY).min(self.bytes - TRAILER)
    }

    #[inline]
    fn poisoned(&self) -> Range<u64> {
        0..self.size.min(LONGEST_POISON)
    }

    /// # Safety
    /// The range is inside the block, which is the caller's to write.
    #[inline]
    unsafe fn fill(&self, Range { start: mut at, end }: Range<u64>, byte: u8) {
        while at < end {
            // SAFETY: the caller's promise; a word is written only where one is aligned and fits.
            unsafe {
                let place = self.start.add(at as usize);
                if at % 8 == 0 && end - at >= 8 {
                    place.cast().write_volatile(u64::from_ne_bytes([byte; 8]));
                    at += 8;
                } else {
                    place.write_volatile(byte);
                    at += 1;
                }
            }
        }
    }

    /// Where the first byte of the range is that differs from `byte`.
    ///
    /// # Safety
    /// The range is inside the block, which nothing is writing.
    #[inline]
    unsafe fn first_other(
        &self,
        Range { start: mut at, end }: Range<u64>,
        byte: u8,
    ) -> Option<u64> {
        while at < end {
            // SAFETY: the caller's promise; a word is read only where one is aligned and fits.
            unsafe {
                let place = self.start.add(at as usize);
                let whole = at % 8 == 0 && end - at >= 8;
                if whole && place.cast::<u64>().read_volatile() == u64::from_ne_bytes([byte; 8]) {
                    at += 8;
                } else if place.read_volatile() == byte {
                    at += 1;
                } else {
                    return Some(at);
                }
            }
        }
        None
    }
}
