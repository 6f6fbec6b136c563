//! [`LaunchArena`]: a bump allocator that a whole grid shares.
//!
//! One counter for a whole GPU takes three times as long as the launch itself, so the memory is
//! cut into zones, each with a counter. Half of it is a shard for each SM, which serves that SM's
//! small requests. The other half is one zone for large requests and for SMs whose shard is full.
//! When that is full too, requests search the shards.

use super::bump::{Bump, align_claim, claim};
use super::parts::ArenaParts;
use crate::atomic::AtomicU64;
use crate::platform::tickets::{add_for_warp, multiprocessor};
use core::alloc::Layout;
use core::marker::PhantomData;
use core::ptr::NonNull;

/// Every claim is a multiple of this.
const STEP: usize = 16;

/// A shard's counter is wound back once this high. Failed claims raise it, and it must not wrap.
const RUNAWAY: u64 = 1 << 62;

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
/// owner.reset().unwrap();
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct LaunchArena<'a> {
    parts: ArenaParts,
    memory: PhantomData<&'a ()>,
}

impl LaunchArena<'_> {
    /// # Safety
    /// Wherever the arena is used, `bits` are the parts of memory that only it uses, aligned to
    /// 256, whose counters were zeroed and are not zeroed again during the lifetime.
    #[doc(hidden)]
    pub unsafe fn from_bits(bits: [u64; 4]) -> Self {
        Self {
            parts: bytemuck::cast(bits),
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
        let offset = (core::ptr::from_ref(value).addr() as u64).wrapping_sub(self.parts.data);
        (offset < self.parts.capacity).then_some(offset)
    }

    #[inline(always)]
    fn counter(&self, index: u64) -> &AtomicU64 {
        // SAFETY: callers name one of the arena's counters, which are only accessed atomically.
        unsafe { &*(self.parts.counter(index) as *const AtomicU64) }
    }

    /// The address of `bytes` claimed from `zone`, which has `room`; 0 if they do not fit.
    #[inline(always)]
    fn claim_in(&self, zone: u64, room: u64, bytes: u64) -> u64 {
        let counter = self.counter(ArenaParts::ZONES + zone);
        let offset = add_for_warp(counter, bytes);
        if offset + bytes <= room {
            return self.parts.data + zone * self.parts.shard_bytes + offset;
        }
        if offset >= RUNAWAY {
            counter.store(room);
        }
        0
    }

    /// The shard of this thread's SM. SM numbers have gaps, so a few can exceed the count of shards.
    #[inline(always)]
    fn home(&self) -> u64 {
        let (sm, shards) = (multiprocessor(), self.parts.shards as u32);
        u64::from(if sm < shards { sm } else { sm % shards.max(1) })
    }

    /// Tries the large zone, then every shard, starting after the SM's own so that SMs spread out.
    ///
    /// The arena comes as four numbers, since a whole one would be passed through the stack.
    #[inline(never)]
    fn search(data: u64, capacity: u64, shard_bytes: u64, shards: u64, bytes: u64) -> u64 {
        // SAFETY: these are the parts of an arena that the caller has.
        let arena = unsafe { Self::from_bits([data, capacity, shard_bytes, shards]) };
        let hopeless = arena.counter(ArenaParts::HOPELESS);
        if bytes <= capacity && bytes < !hopeless.peek() {
            let (mut zone, mut next) = (shards as u32, arena.home() as u32);
            for _ in 0..shards as u32 + 1 {
                let (used, room) = (
                    arena.counter(ArenaParts::ZONES + u64::from(zone)).peek(),
                    arena.parts.zone_bytes(zone.into()),
                );
                // Looking first keeps a large request from using up the room of smaller ones.
                if used + bytes <= room
                    && let address @ 1.. = arena.claim_in(zone.into(), room, bytes)
                {
                    return address;
                }
                next = if next + 1 < shards as u32 {
                    next + 1
                } else {
                    0
                };
                zone = next;
            }
            hopeless.fetch_max(!bytes);
        }
        add_for_warp(arena.counter(ArenaParts::FAILED), 1);
        0
    }
}

// SAFETY: claims on a counter are disjoint, as are the zones, and only the host resets them.
unsafe impl Bump for LaunchArena<'_> {
    #[inline]
    fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        let ArenaParts {
            data,
            capacity,
            shard_bytes,
            shards,
        } = self.parts;
        let (bytes, mut address) = (claim::<STEP>(layout).max(STEP) as u64, 0);
        // A shard serves what a whole warp can ask of it.
        if bytes <= shard_bytes / 32 {
            address = self.claim_in(self.home(), shard_bytes, bytes);
        }
        if address == 0 {
            address = Self::search(data, capacity, shard_bytes, shards, bytes);
        }
        // SAFETY: the claim lies inside the arena, at a multiple of `STEP`.
        Some(unsafe { align_claim::<STEP>(NonNull::new(address as *mut u8)?, layout) })
    }
}
