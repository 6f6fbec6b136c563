//! [`Arena`]: a bump allocator that belongs to one thread.

use super::bump::{Bump, padding};
use crate::{Heap, HeapBox};
use core::alloc::Layout;
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// One thread's bump allocator, cut from the heap by [`Heap::arena`] and given back on drop.
///
/// Allocating, through [`Bump`], is a few instructions and no atomic.
///
/// ```
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// use warpheap::Bump;
///
/// let mut arena = heap.arena(4096).unwrap();
/// for step in 0..1000 {
///     let forces = arena.slice(300, step as f64).unwrap();
///     assert_eq!(forces.len(), 300);
///     arena.reset();
/// }
/// ```
#[must_use = "dropping the arena frees it at once"]
pub struct Arena<'h> {
    start: NonNull<u8>,
    capacity: usize,
    /// At most `capacity`. The bytes past it are free.
    used: Cell<usize>,
    /// The heap of which `start` is a block; a scope only borrows its memory.
    owner: Option<Heap<'h>>,
}

// SAFETY: the arena has its memory to itself, and cannot move while anything in it is borrowed.
unsafe impl Send for Arena<'_> {}

impl<'h> Heap<'h> {
    /// An arena of `bytes` for the calling thread, or `None` if the heap has no such block.
    /// See [`Arena`] for an example.
    #[inline]
    #[track_caller]
    #[must_use = "allocation can fail"]
    pub fn arena(self, bytes: usize) -> Option<Arena<'h>> {
        let (memory, heap) = HeapBox::into_raw(self.slice_uninit::<u8>(bytes)?);
        Some(Arena {
            start: memory.cast(),
            capacity: bytes,
            used: Cell::new(0),
            owner: Some(heap),
        })
    }
}

impl Arena<'_> {
    /// Lends all the free space to `work` as a nested arena, and takes it back afterwards.
    ///
    /// What was allocated before stays usable. Until `work` returns, this arena has no room.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// # use warpheap::Bump;
    /// let arena = heap.arena(1024).unwrap();
    /// let sums = arena.slice(10, 0u32).unwrap();
    /// for (i, sum) in sums.iter_mut().enumerate() {
    ///     *sum = arena.scope(|inner| inner.slice(200, i as u32).unwrap().iter().sum());
    /// }
    /// assert_eq!((sums[9], arena.used()), (1800, 40));
    /// ```
    #[inline]
    pub fn scope<R>(&self, work: impl FnOnce(&mut Arena<'_>) -> R) -> R {
        struct Rewind<'a>(&'a Cell<usize>, usize);
        impl Drop for Rewind<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }

        let mark = self.used.replace(self.capacity);
        let _rewind = Rewind(&self.used, mark);
        work(&mut Arena {
            // SAFETY: the mark is inside the arena, or at its end.
            start: unsafe { self.start.add(mark) },
            capacity: self.capacity - mark,
            used: Cell::new(0),
            owner: None,
        })
    }

    /// Frees everything in the arena at once. See [`Arena`] for an example.
    #[inline]
    pub fn reset(&mut self) {
        self.used.set(0);
    }

    /// The bytes taken, padding included. See [`scope`](Self::scope) for an example.
    #[inline]
    pub fn used(&self) -> usize {
        self.used.get()
    }

    /// The arena's size in bytes.
    ///
    /// ```
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert_eq!(heap.arena(1000).unwrap().capacity(), 1000);
    /// ```
    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity
    }
}

// SAFETY: `used` moves past each result, and back only through `&mut self` or when a scope, whose
// results cannot leave it, ends.
unsafe impl Bump for Arena<'_> {
    #[inline]
    fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        let used = self.used.get();
        // SAFETY: `used` is inside the arena, or at its end.
        let free = unsafe { self.start.add(used) };
        let padding = padding(free, layout);
        // A layout's size plus its alignment cannot overflow.
        let needed = padding + layout.size();
        if needed > self.capacity - used {
            return None;
        }
        self.used.set(used + needed);
        // SAFETY: checked above.
        Some(unsafe { free.add(padding) })
    }
}

impl Drop for Arena<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(heap) = self.owner {
            let memory =
                NonNull::slice_from_raw_parts(self.start.cast::<MaybeUninit<u8>>(), self.capacity);
            // SAFETY: these are the parts of the box that `Heap::arena` took apart.
            drop(unsafe { HeapBox::from_raw(memory, heap) });
        }
    }
}
