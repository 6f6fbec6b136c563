//! The only module that knows what the allocator runs on.
//!
//! The allocator is generic over [`Machine`]. [`Native`] is inline PTX on a GPU and threads on a
//! CPU; the model checker and the warp simulator bring machines of their own.

pub mod atomic;
pub mod bits;
pub mod block;
#[cfg(not(target_arch = "nvptx64"))]
mod cpu;
mod gathering;
pub mod position;
#[cfg(target_arch = "nvptx64")]
mod ptx;
pub mod tickets;
mod unchanging;

#[cfg(not(target_arch = "nvptx64"))]
pub use cpu::*;
pub use gathering::{ALL_LANES, Gathering};
#[cfg(target_arch = "nvptx64")]
pub use ptx::*;

use core::ptr::NonNull;

/// The alignment of a heap's base address, whose low bits carry the heap's shape.
pub const BASE_ALIGN: usize = 4096;

/// A 64-bit metadata word. Word `i` lies `8 * (i + 1)` bytes below the heap's base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u32);

/// A read-modify-write operation. Adding wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Or,
    And,
    Max,
    Swap,
}

/// A memory ordering at the scope of the whole GPU. A release is a fence and then any write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Relaxed,
    Acquire,
}

/// Why lanes gather. Compilers may hoist identical `activemask` text out of both arms of a branch,
/// so each sequence of warp operations has text of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Alloc,
    Pages,
    Comb,
    Refusal,
    Free,
    Arena,
}

/// Words at equal distances.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub first: Word,
    pub stride: u32,
    pub count: u32,
}

/// Read access to a heap's metadata: the heap itself, or a copy on the host.
pub trait Words: Copy {
    /// A relaxed atomic load.
    fn load(self, word: Word) -> u64;
}

/// One heap's metadata, and the warp that works on it.
///
/// The warp operations default to those of a warp with one lane, which is what a CPU thread is.
/// Each waits for all of `lanes`, and only `sync` orders memory.
pub trait Machine: Words {
    /// The base address, with the shape in its low bits.
    fn bits(self) -> u64;
    /// A relaxed atomic store.
    fn store(self, word: Word, value: u64);
    /// Stores zero to `count` words from `first` on, at least one.
    #[inline(always)]
    fn zero(self, first: Word, count: u32) {
        for index in 0..count {
            self.store(Word(first.0 + index), 0);
        }
    }
    /// A relaxed read. A `conclusive` one, which follows a fence, writes the word too. Then a thread
    /// that changes the word with an acquire is either seen, or sees all that came before that
    /// fence. That spares the frequent side of each such exchange a fence of its own.
    #[inline(always)]
    fn look(self, word: Word, conclusive: bool) -> u64 {
        if conclusive {
            self.update(word, Op::Or, 0, Order::Relaxed)
        } else {
            self.load(word)
        }
    }
    /// Looks at `words`, at least one, and counts how many from the first on have every bit equal to `bit`. Also
    /// returns the word after those, or one like them if there is none.
    #[inline(always)]
    fn leading(self, words: Stretch, bit: bool, conclusive: bool) -> (u32, u64) {
        let dull = u64::from(bit).wrapping_neg();
        let look = |index| self.look(Word(words.first.0 + index * words.stride), conclusive);
        (0..words.count)
            .map(|index| (index, look(index)))
            .find(|&(_, word)| word != dull)
            .unwrap_or((words.count, dull))
    }
    /// Applies `op` and returns the old value.
    fn update(self, word: Word, op: Op, value: u64, order: Order) -> u64;
    /// Applies `op`, relaxed, without waiting for the result.
    #[inline(always)]
    fn post(self, word: Word, op: Op, value: u64) {
        self.update(word, op, value, Order::Relaxed);
    }
    /// Compare-and-swap. Returns the old value.
    fn replace(self, word: Word, expected: u64, new: u64, order: Order) -> u64;
    /// An acquire-release fence.
    fn fence(self);

    /// A hint that is the same for threads that run close together. It may change at any time.
    fn home(self) -> u32;
    /// Bits that vary between threads and between calls.
    fn noise(self) -> u32;
    /// Lets other threads run, for about this long.
    fn pause(self, nanoseconds: u32);

    /// This thread's place in its warp.
    #[inline(always)]
    fn lane(self) -> u32 {
        0
    }
    /// The lanes before this one.
    #[inline(always)]
    fn lanes_below(self) -> u32 {
        (1 << self.lane()) - 1
    }
    /// Some lanes that are here together, this one among them.
    #[inline(always)]
    fn gather(self, _purpose: Purpose) -> u32 {
        1
    }
    /// Lanes that pass the same `key` and get the same answer: usually all of them.
    #[inline(always)]
    fn matching(self, lanes: u32, _key: u32) -> u32 {
        lanes
    }
    /// As [`matching`](Self::matching), for lanes that use the same heap.
    #[inline(always)]
    fn same_heap(self, lanes: u32) -> u32 {
        lanes
    }
    /// Whether all 32 lanes, which must be here, pass the same `value`.
    #[inline(always)]
    fn all_same(self, value: u64) -> bool {
        let warp = Gathering::of(self, ALL_LANES);
        !warp.any(warp.shuffle(value, 0) != value)
    }
    /// The lanes that vote yes.
    #[inline(always)]
    fn ballot(self, _lanes: u32, vote: bool) -> u32 {
        u32::from(vote)
    }
    /// The `value` of lane `from`.
    #[inline(always)]
    fn shuffle(self, _lanes: u32, value: u32, _from: u32) -> u32 {
        value
    }
    /// Orders the memory accesses of `lanes` before and after it.
    #[inline(always)]
    fn sync(self, _lanes: u32) {}
    /// Has `lanes` go on as one, after a loop that may have split them. Only speed depends on this:
    /// pieces of a warp take turns at all that follows.
    #[inline(always)]
    fn converge(self, _lanes: u32) {}
}

/// A heap in the memory of the processor that runs this code.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Native(NonNull<u8>);

impl Native {
    /// # Safety
    ///
    /// `bits` must name a formatted heap that outlives every use of the value, and only words
    /// inside that heap's metadata may be accessed.
    #[inline(always)]
    pub unsafe fn new(bits: u64) -> Self {
        // SAFETY: a heap's base is never null.
        Self(unsafe {
            NonNull::new_unchecked(core::ptr::with_exposed_provenance_mut(bits as usize))
        })
    }

    /// The address of the first page.
    #[inline(always)]
    pub fn base(self) -> *mut u8 {
        let tagged = self.0.as_ptr();
        tagged.map_addr(|address| address & !(BASE_ALIGN - 1))
    }
}

/// [`afresh`] for a word. The wait for a word that is on its way comes no earlier than this.
#[inline(always)]
pub fn afresh_word(word: u64) -> u64 {
    u64::from(afresh((word >> 32) as u32)) << 32 | u64::from(afresh(word as u32))
}
