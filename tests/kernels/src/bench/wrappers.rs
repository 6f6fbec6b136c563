//! Each container and arena, and the same work done with the raw calls. Both forms of a job give
//! the same result, which is 0 only if an allocation failed.

use super::{
    allocator::{free, take},
    standard::Quad,
};
use crate::{Buf, Thread, kernel, launch::SHARED_BYTES};
use core::{alloc::Layout, ptr::NonNull};
use warpheap::{BlockArena, Bump, Heap, platform::rolled};

/// The slices that a job cuts from an arena.
pub const PIECES: u32 = 8;

/// What a job is given.
#[derive(Clone, Copy)]
struct Job<'a> {
    t: Thread<'a>,
    heap: Heap<'a>,
    counters: Buf<'a, u64>,
    /// A multiple of 16.
    size: u32,
}

macro_rules! jobs {
    ($($name:ident($job:ident) $body:block)*) => {$(
        kernel! {
            /// One form of a job, whose result each thread writes.
            pub fn $name(t, heap, counters: Buf<'a, u64>, results: Buf<'a, u32>, size: u32) {
                #[inline(always)]
                fn work($job: Job<'_>) -> Option<u32> $body
                results.set(t.index(), work(Job { t, heap, counters, size }).unwrap_or(0));
            }
        }
    )*};
}

impl Job<'_> {
    #[inline(always)]
    fn words(self) -> usize {
        self.size as usize / 4
    }

    #[inline(always)]
    fn word(self, index: usize) -> u32 {
        self.t.id() + index as u32 + 1
    }

    #[inline(always)]
    fn take(self, bytes: u32) -> Option<NonNull<u32>> {
        Some(take(self.heap, self.counters, bytes)?.cast())
    }

    /// Fills `size` bytes by hand, 16 at a time, and reads the last word back.
    ///
    /// # Safety
    /// They are this thread's, and aligned to 16.
    #[inline(always)]
    unsafe fn fill(self, first: NonNull<u32>) -> u32 {
        let quad = |index: usize| {
            let word = self.word(index * 4);
            Quad(word, word + 1, word + 2, word + 3)
        };
        // SAFETY: the caller's promise.
        unsafe {
            fill_quads(first.cast(), self.words() / 4, quad);
            first.add(self.words() - 1).read_volatile()
        }
    }

    #[inline(always)]
    fn raw_slice(self) -> Option<u32> {
        let first = self.take(self.size)?;
        // SAFETY: the block is this thread's, and not used after it is freed.
        unsafe {
            let last = self.fill(first);
            free(self.heap, first.cast());
            Some(last)
        }
    }

    #[inline(always)]
    fn slice_in(self, arena: &impl Bump) -> Option<u32> {
        last(arena.slice_with(self.words(), |i| self.word(i))?)
    }

    #[inline(always)]
    fn safe_box<const WORDS: usize>(self) -> Option<u32> {
        last(
            &*self
                .heap
                .boxed(core::array::from_fn::<_, WORDS, _>(|i| self.word(i)))?,
        )
    }
}

/// # Safety
/// The thread owns `len` elements at `first`.
#[inline(always)]
pub(super) unsafe fn fill_quads(first: NonNull<Quad>, len: usize, make: impl Fn(usize) -> Quad) {
    for index in 0..len {
        // SAFETY: the caller's promise.
        unsafe { first.add(index).write(make(index)) };
        rolled(0);
    }
}

#[inline(always)]
fn last(words: &[u32]) -> Option<u32> {
    // SAFETY: it is a reference.
    Some(unsafe { core::ptr::read_volatile(words.last()?) })
}

jobs! {
    safe_box_16(job) { job.safe_box::<4>() }
    safe_box_256(job) { job.safe_box::<64>() }

    raw_slice(job) { job.raw_slice() }
    safe_slice(job) { last(&job.heap.slice_with(job.words(), |i| job.word(i))?) }

    raw_vec(job) {
        let (mut array, mut room) = (job.take(16)?, 4);
        // SAFETY: the block is this thread's, holds `room` words, and is replaced when it moves.
        unsafe {
            for index in 0..job.words() {
                if index == room {
                    room *= 2;
                    let layout = Layout::from_size_align_unchecked(room * 4, 4);
                    array = job.heap.realloc(array.cast(), layout)?.cast();
                }
                array.add(index).write(job.word(index));
            }
            let last = array.add(job.words() - 1).read_volatile();
            free(job.heap, array.cast());
            Some(last)
        }
    }
    safe_vec(job) {
        let mut list = job.heap.vec();
        for index in 0..job.words() {
            list.push(job.word(index)).ok()?;
        }
        last(&list)
    }

    raw_arena(job) {
        let block = job.take(PIECES * job.size)?;
        let mut sum = 0;
        // SAFETY: the block is this thread's, holds every piece, and is not used after it is freed.
        unsafe {
            for piece in 0..PIECES as usize {
                sum += job.fill(block.add(piece * job.words()));
            }
            free(job.heap, block.cast());
        }
        Some(sum)
    }
    safe_arena(job) {
        let arena = job.heap.arena((PIECES * job.size) as usize)?;
        (0..PIECES).map(|_| job.slice_in(&arena)).sum()
    }

    safe_block_arena(job) {
        let block = job.t.team();
        // SAFETY: all threads come this way, and only the arena uses the shared memory.
        let arena = unsafe { BlockArena::new(block, block.shared_memory::<SHARED_BYTES>(), Some(job.heap)) };
        job.slice_in(&arena)
    }
}
