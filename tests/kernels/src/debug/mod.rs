//! One kernel for each misuse that warpheap's `debug` feature catches, and one with none.
//!
//! Each writes the line of its allocation and of its misuse to `lines`. Only
//! thread [`CULPRIT`] does wrong, unless the kernel says otherwise.

use crate::{Buf, kernel};
use core::alloc::Layout;
use core::ptr::NonNull;
use warpheap::Heap;

/// The thread that does wrong: number 44 of block 1.
pub const CULPRIT: u32 = 300;
/// The size of the blocks, which is no multiple of 16.
pub const BYTES: usize = 100;
const LAYOUT: Layout = Layout::new::<[u8; BYTES]>();

/// Notes the line that it is called on.
#[track_caller]
fn at<T>(lines: Buf<'_, u32>, index: usize, value: T) -> T {
    lines.set(index, core::panic::Location::caller().line());
    value
}

/// # Safety
/// The bytes lie in the heap, and no other thread uses them.
unsafe fn scribble(block: NonNull<u8>, first: u32, count: u32) {
    for index in first..first + count {
        // SAFETY: the caller's promise.
        unsafe { block.add(index as usize).write_volatile(7) };
    }
}

/// Frees enough blocks to end the wait of every earlier one.
fn churn(heap: Heap<'_>, rounds: u32) {
    for _ in 0..rounds {
        drop(heap.slice(BYTES, 1u8));
    }
}

kernel! {
    /// Uses every call as it should, to the last byte of odd sizes. Counts the threads that
    /// read back what they wrote.
    pub fn debug_innocent(t, heap, intact: Buf<'a, u32>) {
        let len = 1 + t.index() % 97;
        let mut bytes = heap.vec::<u8>();
        let pushed = (0..len).all(|index| bytes.push(index as u8).is_ok());
        bytes.truncate(len / 3 + 1);
        let shrunk = bytes.shrink_to_fit().is_ok();
        let (Ok(odd), Ok(less)) = (Layout::array::<u8>(len + 90), Layout::array::<u8>(len / 4 + 1)) else {
            return;
        };
        // SAFETY: the block is zeroed, and each pointer is used only until it is given up.
        let zeroed = heap.alloc_zeroed(odd).and_then(|block| unsafe {
            let small = heap.realloc(block, less)?;
            let last = small.add(less.size() - 1).read();
            heap.free(small);
            Some(last)
        });
        let counted = bytes.iter().enumerate().all(|(index, &byte)| byte == index as u8);
        if pushed && shrunk && counted && zeroed == Some(0) {
            intact.add(0, 1);
        }
    }
}

kernel! {
    /// Writes `count` bytes past the end of a block, and frees it unless told to `keep` it.
    pub fn debug_overrun(t, heap, lines: Buf<'a, u32>, count: u32, keep: u32) {
        let Some(block) = at(lines, 0, heap.alloc(LAYOUT)) else { return };
        // SAFETY: the checks' padding takes the stray bytes, and the block is not used again.
        unsafe {
            if t.id() == CULPRIT {
                scribble(block, BYTES as u32, count);
            }
            if keep == 0 {
                at(lines, 1, heap).free(block);
            }
        }
    }
}

kernel! {
    /// Writes byte 40 of a freed block, and then frees `rounds` others.
    pub fn debug_write_after_free(t, heap, lines: Buf<'a, u32>, rounds: u32) {
        if t.id() != CULPRIT {
            return;
        }
        let Some(block) = at(lines, 0, heap.alloc(LAYOUT)) else { return };
        // SAFETY: the checks keep the freed block from other owners for a while.
        unsafe {
            heap.free(block);
            scribble(block, 40, 1);
        }
        churn(heap, rounds);
    }
}

kernel! {
    /// Frees a block, allocates others of its size, and frees it again. It also reads it, and counts
    /// in `lines[2]` the later blocks that took its place.
    pub fn debug_stale_free(t, heap, lines: Buf<'a, u32>) {
        if t.id() != CULPRIT {
            return;
        }
        let Some(block) = at(lines, 0, heap.alloc_zeroed(LAYOUT)) else { return };
        // SAFETY: the checks keep the freed block from other owners for a while.
        unsafe {
            heap.free(block);
            for _ in 0..8 {
                let later = heap.slice(BYTES, 1u8);
                lines.add(2, later.is_some_and(|later| later.as_ptr() == block.as_ptr()).into());
            }
            lines.set(3, block.cast::<u32>().read_volatile());
            at(lines, 1, heap).free(block);
        }
    }
}

kernel! {
    /// Frees a pointer into a block, or resizes it if told to, and then frees the block.
    pub fn debug_free_inside(t, heap, lines: Buf<'a, u32>, resize: u32) {
        let Some(block) = heap.alloc(LAYOUT) else { return };
        // SAFETY: no block starts at the inner pointer, and the block is not used again.
        unsafe {
            match (t.id(), resize) {
                (CULPRIT, 0) => at(lines, 1, heap).free(block.add(16)),
                (CULPRIT, _) => _ = at(lines, 1, heap).realloc(block.add(16), LAYOUT),
                _ => {}
            }
            heap.free(block);
        }
    }
}

kernel! {
    /// Forgets a box.
    pub fn debug_leak(t, heap, lines: Buf<'a, u32>) {
        let block = at(lines, 0, heap.slice(BYTES, 0u8));
        if t.id() == CULPRIT {
            core::mem::forget(block);
        }
    }
}

kernel! {
    /// Threads from `first` on ask for `bytes`, and trap on `None` if told to.
    pub fn debug_run_out(t, heap, lines: Buf<'a, u32>, first: u32, bytes: u32, trap: u32) {
        if t.id() >= first {
            let block = at(lines, 1, heap.slice_uninit::<u8>(bytes as usize));
            assert!(trap == 0 || block.is_some());
        }
    }
}
