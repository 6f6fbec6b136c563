//! [`LaunchArena`]: a bump allocator that a whole grid shares.
//!
//! One counter for a whole GPU takes three times as long as the launch itself, so the memory is
//! cut into zones, each with a counter. Half of it is a shard for each SM, which serves that SM's
//! small requests. The other half is one zone for large requests and for SMs whose shard is full.
//! When that is full too, requests search the shards.

use super::bump::{Bump, align_claim, claim};
use crate::atomic::AtomicU64;
use crate::platform::tickets::{add_for_warp, multiprocessor};
use bytemuck::{Pod, Zeroable};
use core::alloc::Layout;
use core::marker::PhantomData;
use core::ptr::NonNull;

/// Every claim is a multiple of this.
const STEP: usize = 16;

/// A shard's counter is wound back once this high. Failed claims raise it, and it must not wrap.
const RUNAWAY: u64 = 1 << 62;

/// Where a launch arena lies. All-zero counters are an empty arena.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ArenaParts {
    /// The address of the counters; the data follows them.
    pub counters: u64,
    pub capacity: u64,
    shard_bytes: u64,
    shards: u64,
}

// SAFETY: four integers, with no padding.
unsafe impl Zeroable for ArenaParts {}
// SAFETY: as above.
unsafe impl Pod for ArenaParts {}

impl ArenaParts {
    /// The alignment of the counters, and the distance between them: one counter a cache line.
    pub const STRIDE: u64 = 256;
    /// The counter of refused requests.
    pub const FAILED: u64 = 0;
    /// The complement of a claim that is known not to fit anywhere.
    const HOPELESS: u64 = 1;
    /// The counter of zone 0. The shards come first, and the large zone last.
    const ZONES: u64 = 2;

    /// The layout for `capacity` bytes on a GPU with this many SMs, not yet at any address.
    pub fn new(capacity: u64, multiprocessors: u32) -> Self {
        const UNIT: u64 = 4096;
        let units = capacity / 2 / UNIT;
        let shards = units.min(multiprocessors.into());
        let shard_bytes = units.checked_div(shards).unwrap_or(0) * UNIT;
        Self {
            counters: 0,
            capacity,
            shard_bytes,
            shards,
        }
    }

    #[inline]
    pub fn counter_bytes(&self) -> u64 {
        (Self::ZONES + self.shards + 1) * Self::STRIDE
    }

    #[inline]
    pub fn data(&self) -> u64 {
        self.counters + self.counter_bytes()
    }

    /// The bytes claimed in all zones, given a reader of counters.
    pub fn used(&self, counter: impl Fn(u64) -> u64) -> u64 {
        (0..=self.shards)
            .map(|zone| counter(Self::ZONES + zone).min(self.zone_bytes(zone)))
            .sum()
    }

    #[inline]
    fn zone_bytes(&self, zone: u64) -> u64 {
        if zone < self.shards {
            self.shard_bytes
        } else {
            self.capacity - self.shards * self.shard_bytes
        }
    }
}

/// A bump allocator shared by all threads of a launch, or of several. It is a kernel parameter;
/// the host makes it, as a `DeviceArena` or a `CpuArena`, and resets it all at once.
///
/// Allocate through [`Bump`]. Results are aligned to 16 at least, and sizes round up to 16. Small
/// requests can fill the whole arena; a single request can be as large as half of it.
///
/// ```
/// use warpheap::Bump;
///
/// let mut owner = warpheap_host::CpuArena::new(1 << 20).unwrap();
/// let arena = owner.arena();
/// assert_eq!(arena.slice(3, 7u32).unwrap(), [7; 3]);
/// owner.reset();
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct LaunchArena<'a> {
    parts: ArenaParts,
    memory: PhantomData<&'a ()>,
}

impl LaunchArena<'_> {
    /// # Safety
    /// Wherever the arena is used, `parts` describes memory that only it uses, aligned to
    /// `STRIDE`, whose counters were zeroed and are not zeroed again during the lifetime.
    #[doc(hidden)]
    pub unsafe fn from_parts(parts: ArenaParts) -> Self {
        Self {
            parts,
            memory: PhantomData,
        }
    }

    /// Where `value` lies in the arena, for the host to read it; `None` if it lies elsewhere.
    ///
    /// ```
    /// # use warpheap::Bump;
    /// let mut owner = warpheap_host::CpuArena::new(1 << 20).unwrap();
    /// let arena = owner.arena();
    /// let offset = arena.offset_of(arena.slice(3, 7u32).unwrap()).unwrap();
    /// assert_eq!(owner.read::<u32>(offset, 3).unwrap(), [7; 3]);
    /// ```
    #[inline]
    pub fn offset_of<T: ?Sized>(&self, value: &T) -> Option<u64> {
        if size_of_val(value) == 0 {
            return Some(0);
        }
        let offset = (core::ptr::from_ref(value).addr() as u64).wrapping_sub(self.parts.data());
        (offset < self.parts.capacity).then_some(offset)
    }

    #[inline(always)]
    fn counter(&self, index: u64) -> &AtomicU64 {
        // SAFETY: callers name one of the arena's counters, which are only accessed atomically.
        unsafe { &*((self.parts.counters + index * ArenaParts::STRIDE) as *const AtomicU64) }
    }

    /// The offset in the arena of `bytes` claimed from `zone`.
    #[inline(always)]
    fn claim_in(&self, zone: u64, bytes: u64) -> Option<u64> {
        let (counter, room) = (
            self.counter(ArenaParts::ZONES + zone),
            self.parts.zone_bytes(zone),
        );
        let offset = add_for_warp(counter, bytes);
        if offset + bytes <= room {
            return Some(zone * self.parts.shard_bytes + offset);
        }
        if offset >= RUNAWAY {
            counter.store(room);
        }
        None
    }

    /// Tries the large zone, then every shard, starting after `home` so that SMs spread out.
    #[inline]
    fn search(&self, home: u64, bytes: u64) -> Option<u64> {
        let (shards, hopeless) = (self.parts.shards, self.counter(ArenaParts::HOPELESS));
        if bytes <= self.parts.capacity && bytes < !hopeless.peek() {
            let (mut zone, mut next) = (shards, home);
            for _ in 0..=shards {
                // Looking first keeps a large request from using up the room of smaller ones.
                let used = self.counter(ArenaParts::ZONES + zone).peek();
                if used + bytes <= self.parts.zone_bytes(zone)
                    && let Some(offset) = self.claim_in(zone, bytes)
                {
                    return Some(offset);
                }
                next = if next + 1 < shards { next + 1 } else { 0 };
                zone = next;
            }
            hopeless.fetch_max(!bytes);
        }
        add_for_warp(self.counter(ArenaParts::FAILED), 1);
        None
    }
}

// SAFETY: claims on a counter are disjoint, as are the zones, and only the host resets them.
unsafe impl Bump for LaunchArena<'_> {
    #[inline]
    fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        let bytes = claim::<STEP>(layout).max(STEP) as u64;
        let (mut home, mut offset) = (0, None);
        // A shard serves what a whole warp can ask of it.
        if bytes <= self.parts.shard_bytes / 32 {
            // SM numbers have gaps, so a few can exceed the count of shards.
            let (sm, shards) = (multiprocessor(), self.parts.shards as u32);
            home = u64::from(if sm < shards { sm } else { sm % shards.max(1) });
            offset = self.claim_in(home, bytes);
        }
        let address = self.parts.data() + offset.or_else(|| self.search(home, bytes))?;
        // SAFETY: the claim lies inside the arena, at a multiple of `STEP`.
        Some(unsafe { align_claim::<STEP>(NonNull::new_unchecked(address as *mut u8), layout) })
    }
}
