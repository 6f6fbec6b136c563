//! The three arenas, and the atomics that they are used with.

use super::verdict::{Verdict, check, record, some};
use crate::{Buf, GridArena, Thread, View, kernel, random::Sizes};
use core::{alloc::Layout, hint::black_box};
use warpheap::{
    BlockArena, Bump, Heap,
    atomic::{AtomicU32, AtomicU64},
};

/// An odd number of bytes, then a value that needs more alignment than any arena gives by itself.
fn odd_then_aligned(arena: &impl Bump, id: u32) -> Result<(&[u8], &u32), u32> {
    #[repr(align(64))]
    struct Line(u32);
    let bytes = some!(arena.slice(1 + id as usize % 20 * 2, id as u8));
    let line = some!(arena.value(Line(id)));
    check!(black_box((&raw const *line).addr()) & 63 == 0);
    Ok((bytes, &line.0))
}

fn is_intact((bytes, word): (&[u8], &u32), id: u32) -> bool {
    black_box(bytes).iter().all(|&byte| byte == id as u8) && *black_box(word) == id
}

fn own_arena(heap: Heap<'_>, id: u32) -> Verdict {
    let mut arena = some!(heap.arena(512));
    for _ in 0..3 {
        let outer = odd_then_aligned(&arena, id)?;
        let used = arena.used();
        arena.scope(|inner| -> Verdict {
            let middle = odd_then_aligned(inner, !id)?;
            check!(arena.value(0u8).is_none());
            check!(inner.scope(|last| last.slice(last.capacity(), 0xffu8).is_some()));
            check!(is_intact(middle, !id));
            Ok(())
        })?;
        check!(arena.used() == used && arena.slice(513 - used, 0u8).is_none());
        check!(arena.slice_uninit::<u64>(usize::MAX).is_none());
        check!(arena.slice(512 - used, 0u8).is_some() && is_intact(outer, id));
        arena.reset();
    }
    Ok(())
}

kernel! {
    /// Scopes, limits and resets of a thread's own arena.
    pub fn thread_arena(t, heap, verdicts: Buf<'a, u32>) {
        record(t, verdicts, own_arena(heap, t.id()));
    }
}

/// It has no early return, since every thread must reach every barrier.
///
/// # Safety
/// Every thread of the block makes this same call.
unsafe fn block_round(t: Thread<'_>, arena: &BlockArena<'_>, words: usize) -> Verdict {
    // SAFETY: the caller's promise.
    let table = unsafe { arena.shared_slice_with(words, |i| AtomicU64::new(i as u64)) };
    let mine = odd_then_aligned(arena, t.id());
    for word in table.unwrap_or_default() {
        word.fetch_add(1 << 32);
    }
    // SAFETY: the caller's promise.
    unsafe { t.sync_block() };
    let expected = (0..words as u64).map(|i| i + ((t.block_size() as u64) << 32));
    check!(some!(table).iter().map(AtomicU64::load).eq(expected));
    check!(is_intact(mine?, t.id()));
    Ok(())
}

kernel! {
    /// Rounds on an arena of 8 KiB at an odd address, with a shared table of `words`.
    pub fn block_arena(t, heap, words: u32, spill: u32, verdicts: Buf<'a, u32>) {
        let mut verdict = Ok(());
        // SAFETY: all threads come this way, and only the arena uses the shared memory.
        unsafe {
            let memory = core::ptr::NonNull::slice_from_raw_parts(t.shared().add(3), 8192);
            let mut arena = BlockArena::new(t.team(), memory, (spill != 0).then_some(heap));
            for _ in 0..3 {
                arena.reset();
                verdict = verdict.and(block_round(t, &arena, words as usize));
            }
            if spill == 0 && arena.shared_slice_with(8192, |_| 0u8).is_some() {
                verdict = Err(line!());
            }
        }
        record(t, verdicts, verdict);
    }
}

/// What [`launch_arena_take`] writes for a thread that got nothing.
pub const NO_OFFSET: u64 = u64::MAX;

kernel! {
    /// Two threads in three take a slice of words from one of two arenas, fill it with their
    /// number, and write its offset.
    pub fn launch_arena_take(t, _heap, even: GridArena<'a>, odd: GridArena<'a>, sizes: Sizes, offsets: Buf<'a, u64>) {
        let arena = if t.id() & 1 == 0 { even.0 } else { odd.0 };
        let words = sizes.draw(t.id(), 0) as usize / 4;
        let slice = (t.id() % 3 != 2).then(|| arena.slice(words, t.id())).flatten();
        let offset = slice.and_then(|slice| arena.offset_of(slice));
        offsets.set(t.index(), offset.unwrap_or(NO_OFFSET));
    }
}

kernel! {
    /// Each thread takes the size and alignment that it is given, and writes the address or 0.
    pub fn launch_arena_layouts(t, _heap, arena: GridArena<'a>, layouts: View<'a, [u64; 2]>, addresses: Buf<'a, u64>) {
        let [size, align] = layouts[t.index()];
        // SAFETY: the host passes valid layouts.
        let layout = unsafe { Layout::from_size_align_unchecked(size as usize, align as usize) };
        addresses.set(t.index(), arena.0.take(layout).map_or(0, |at| at.as_ptr() as u64));
    }
}

fn every_operation(narrow: &AtomicU32, wide: &AtomicU64) -> Verdict {
    macro_rules! on {
        ($word:expr) => {
            let word = black_box($word);
            word.store(6);
            check!(word.fetch_add(3) == 6 && word.fetch_and(3) == 9 && word.fetch_or(4) == 1);
            check!(word.fetch_xor(3) == 5 && word.fetch_min(2) == 6 && word.fetch_max(8) == 2);
            check!(word.compare_exchange(7, 1) == Err(8) && word.compare_exchange(8, 1) == Ok(8));
            check!(word.swap(4) == 1 && word.load() == 4 && word.peek() == 4);
        };
    }
    on!(narrow);
    on!(wide);
    Ok(())
}

kernel! {
    /// Every atomic operation, on the stack and in the heap.
    pub fn atomics_anywhere(t, heap, verdicts: Buf<'a, u32>) {
        let on_stack = every_operation(&AtomicU32::new(0), &AtomicU64::new(0));
        let boxed = heap.boxed((AtomicU32::new(0), AtomicU64::new(0))).ok_or(line!());
        record(t, verdicts, on_stack.and(boxed.and_then(|pair| every_operation(&pair.0, &pair.1))));
    }
}
