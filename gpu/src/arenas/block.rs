//! [`BlockArena`]: a bump allocator over a block's shared memory.

use super::bump::{Bump, align_claim, claim, padding};
use super::spills::Spills;
use crate::atomic::AtomicU32;
use crate::{Block, Heap};
use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

/// Every claim is a multiple of this.
const STEP: usize = 8;

/// Far above any GPU's shared memory, and so low that 1,024 racing claims cannot wrap the counter.
const MOST_BYTES: usize = 1 << 21;

/// What the threads agree on. It lies at the start of the memory. Only thread 0 writes the cells,
/// and a barrier separates that from every read.
#[repr(C)]
struct Header {
    used: AtomicU32,
    /// Threads that have not yet dropped their arena; counted only if there are `spills`.
    holders: AtomicU32,
    /// The shared slice being handed out.
    latest: Cell<Option<NonNull<u8>>>,
    /// Shared slices that went to the heap.
    spills: Spills,
}

/// A bump allocator over a block's shared memory, which can spill to a [`Heap`].
///
/// Each thread of the block holds its own value. Through [`Bump`] a thread takes memory for
/// itself, at any time; [`shared_slice_with`](Self::shared_slice_with) gives all of them the same
/// slice. Results are aligned for any type, and what spilled is freed on drop.
///
/// ```
/// use warpheap::{BlockArena, Bump, atomic::AtomicU32};
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// warpheap_host::run_block(4, |block| {
///     // SAFETY: all threads come this way, and only the arena uses the shared memory.
///     let arena = unsafe { BlockArena::new(block, block.shared_memory::<1024>(), Some(heap)) };
///     // SAFETY: all threads come this way.
///     let votes = unsafe { arena.shared_slice_with(2, |_| AtomicU32::new(0)) }.unwrap();
///     let mine = arena.slice(5, block.thread()).unwrap();
///     votes[mine[0] % 2].fetch_add(1);
///     // SAFETY: all threads come this way.
///     unsafe { block.sync() };
///     assert_eq!(votes[1].load(), 2);
/// });
/// ```
pub struct BlockArena<'a> {
    block: Block<'a>,
    /// `capacity` bytes follow it.
    header: NonNull<Header>,
    capacity: usize,
    spill_to: Option<Heap<'a>>,
    own_spills: Spills,
}

impl<'a> BlockArena<'a> {
    /// The bytes at the start of the memory that the arena keeps for itself.
    ///
    /// ```
    /// const BYTES: usize = warpheap::BlockArena::OVERHEAD + 256 * size_of::<f64>();
    /// ```
    pub const OVERHEAD: usize = size_of::<Header>();

    /// An arena over `memory`. What does not fit there comes from `spill_to`, or is refused.
    /// See [`BlockArena`] for an example.
    ///
    /// # Panics
    /// If `memory` has no room for the [`OVERHEAD`](Self::OVERHEAD).
    ///
    /// # Safety
    /// Every thread of the block makes this same call with the same arguments. All of them can
    /// reach `memory`, and nothing else uses it until all have dropped the arena.
    #[inline]
    pub unsafe fn new(block: Block<'a>, memory: NonNull<[u8]>, spill_to: Option<Heap<'a>>) -> Self {
        let padding = padding(memory.cast(), Layout::new::<Header>());
        let capacity = memory.len().checked_sub(padding + Self::OVERHEAD);
        let capacity = capacity
            .expect("the memory is smaller than BlockArena::OVERHEAD")
            .min(MOST_BYTES);
        // SAFETY: the header fits, as just checked.
        let header = unsafe { memory.cast::<u8>().add(padding).cast() };
        let arena = Self {
            block,
            header,
            capacity,
            spill_to,
            own_spills: Spills::default(),
        };
        // SAFETY: the caller's promise. The first barrier ends any earlier use of the memory.
        unsafe {
            block.sync();
            arena.start_empty();
        }
        arena
    }

    /// One slice for the whole block, whose element `i` is `make(i)`. The threads share the work
    /// of filling it, and either all get it or all get `None`. To write to it, make its elements
    /// [atomics](crate::atomic). See [`BlockArena`] for an example.
    ///
    /// # Safety
    /// Every thread of the block makes this same call with the same `len`.
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub unsafe fn shared_slice_with<T: Send + Sync + 'static>(
        &self,
        len: usize,
        mut make: impl FnMut(usize) -> T,
    ) -> Option<&[T]> {
        let (header, block) = (self.header(), self.block);
        if block.thread() == 0 {
            let slots = ForBlock(self).slice_uninit::<T>(len).map(NonNull::from);
            header.latest.set(slots.map(NonNull::cast));
        }
        // SAFETY: all threads reach both barriers. Between them each writes its own elements,
        // and after them the slice is complete and `latest` is free for the next call.
        unsafe {
            block.sync();
            let first = header.latest.get().map(NonNull::cast::<T>);
            if let Some(first) = first {
                let mut i = block.thread();
                while i < len {
                    first.add(i).write(make(i));
                    i += block.threads();
                }
            }
            block.sync();
            Some(NonNull::slice_from_raw_parts(first?, len).as_ref())
        }
    }

    /// Frees everything that any thread took from the arena.
    ///
    /// ```
    /// # use warpheap::{BlockArena, Bump};
    /// warpheap_host::run_block(4, |block| unsafe {
    ///     let mut arena = BlockArena::new(block, block.shared_memory::<1024>(), None);
    ///     for tile in 0..10 {
    ///         assert!(arena.slice(50, tile).is_some());
    ///         arena.reset();
    ///     }
    /// });
    /// ```
    ///
    /// # Safety
    /// Every thread of the block makes this same call.
    #[inline]
    pub unsafe fn reset(&mut self) {
        // SAFETY: past the barrier every thread holds `&mut self`, so nothing is borrowed.
        unsafe {
            self.block.sync();
            self.free_spills(|| self.block.thread() == 0);
            self.start_empty();
        }
    }

    /// # Safety
    /// Every thread calls this, and none uses the memory meanwhile.
    #[inline]
    unsafe fn start_empty(&self) {
        if self.block.thread() == 0 {
            let empty = Header {
                used: AtomicU32::new(0),
                holders: AtomicU32::new(self.block.threads() as u32),
                latest: Cell::new(None),
                spills: Spills::default(),
            };
            // SAFETY: the others wait below.
            unsafe { self.header.write(empty) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.block.sync() };
    }

    /// # Safety
    /// This thread borrows nothing from the arena, and nor does any other if `alone` is true.
    #[inline]
    unsafe fn free_spills(&self, alone: impl FnOnce() -> bool) {
        let Some(heap) = self.spill_to else { return };
        // SAFETY: the caller's promise.
        unsafe {
            self.own_spills.free_all(heap);
            if alone() {
                self.header().spills.free_all(heap);
            }
        }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: `new` wrote it, and it outlives every thread's arena.
        unsafe { self.header.as_ref() }
    }

    #[inline]
    #[track_caller]
    fn take_or_spill(&self, layout: Layout, spills: &Spills) -> Option<NonNull<u8>> {
        let (used, bytes) = (&self.header().used, claim::<STEP>(layout));
        let fits = |offset: u32| bytes.saturating_add(offset as usize) <= self.capacity;
        // Looking first keeps a request that is too large from using up the room of smaller ones.
        if fits(used.peek()) {
            let offset = used.fetch_add(bytes as u32);
            if fits(offset) {
                // SAFETY: the claim lies inside the memory, at a multiple of `STEP`.
                return Some(unsafe {
                    align_claim::<STEP>(
                        self.header.add(1).cast::<u8>().add(offset as usize),
                        layout,
                    )
                });
            }
        }
        spills.take(self.spill_to?, layout)
    }
}

// SAFETY: claims on the counter are disjoint, and spills are blocks of their own. Both last until
// this thread drops or resets its arena, since a reset waits for every thread.
unsafe impl Bump for BlockArena<'_> {
    #[inline]
    #[track_caller]
    fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.take_or_spill(layout, &self.own_spills)
    }
}

/// The arena as thread 0 uses it on behalf of all, whose spills must outlast every thread.
struct ForBlock<'b, 'a>(&'b BlockArena<'a>);

// SAFETY: as for `BlockArena`.
unsafe impl Bump for ForBlock<'_, '_> {
    #[inline]
    #[track_caller]
    fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.0.take_or_spill(layout, &self.0.header().spills)
    }
}

impl Drop for BlockArena<'_> {
    /// Threads drop in divergent code, where a barrier could hang: the last one out cleans up.
    #[inline]
    fn drop(&mut self) {
        let header = self.header();
        // SAFETY: nothing is borrowed from this value, and the count says when that holds for all.
        unsafe { self.free_spills(|| !header.spills.is_empty() && header.holders.count_down()) }
    }
}
