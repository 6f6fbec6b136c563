//! The heap as a kernel sees it, and its raw calls.

use crate::platform::{Machine, Native};
use crate::raw::{Core, Fit, layout};
use crate::units;
use core::alloc::Layout;
use core::marker::PhantomData;
use core::ptr::NonNull;
#[cfg(feature = "debug")]
use {crate::debug, core::panic::Location};

/// With the `debug` feature, returns this instead of going on.
macro_rules! checked {
    ($call:expr) => {
        #[cfg(feature = "debug")]
        if debug::ENABLED {
            return $call;
        }
    };
}

/// A heap that lives for `'h`. It is one pointer wide, and arrives as a kernel parameter.
///
/// Any thread may allocate from it, and free what any other thread allocated, in this launch or an
/// earlier one. No call traps, prints or waits for memory to be freed.
///
/// ```
/// use core::alloc::Layout;
///
/// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
/// # let heap = cpu.heap();
/// let block = heap.alloc(Layout::new::<[f64; 150]>()).expect("the heap is empty");
/// // SAFETY: the block is not used again.
/// unsafe { heap.free(block) };
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Heap<'h> {
    machine: Native,
    memory: PhantomData<&'h ()>,
}

static_assertions::assert_eq_size!(Heap<'_>, Option<Heap<'_>>, u64);

// SAFETY: all metadata is accessed atomically, and each block has one owner.
unsafe impl Send for Heap<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Heap<'_> {}

impl Heap<'_> {
    #[inline(always)]
    pub(crate) fn core(self) -> Core<Native> {
        Core(self.machine)
    }

    /// An uninitialised block, or `None` if the heap has no room for one.
    ///
    /// The block is aligned to 16, or to the layout's alignment if that is larger. An alignment above
    /// 4096 fails. A size of zero gets the smallest block.
    ///
    /// ```
    /// # use core::alloc::Layout;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// assert!(heap.alloc(Layout::new::<[u8; 100]>()).is_some());
    /// assert!(heap.alloc(Layout::new::<[u8; 2 << 20]>()).is_none());
    /// ```
    #[inline(always)]
    #[must_use = "the block leaks unless it is freed"]
    #[cfg_attr(feature = "debug", track_caller)]
    pub fn alloc(self, layout: Layout) -> Option<NonNull<u8>> {
        checked!(debug::alloc(self, layout, Location::caller()));
        self.core_alloc(layout.size() as u64, layout.align() as u64)
    }

    /// [`alloc`](Self::alloc) without the debug checks.
    #[inline(always)]
    pub(crate) fn core_alloc(self, size: u64, align: u64) -> Option<NonNull<u8>> {
        // The address is tested, not the pointer: rust-cuda takes any made from the base to be non-null.
        let address = self.core().alloc(size, align)?;
        // SAFETY: its address is not zero.
        Some(unsafe {
            NonNull::new_unchecked(self.machine.base().with_addr(address.get() as usize))
        })
    }

    /// As [`alloc`](Self::alloc), with the layout's bytes set to zero.
    ///
    /// ```
    /// # use core::alloc::Layout;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let block = heap.alloc_zeroed(Layout::new::<u64>()).unwrap();
    /// // SAFETY: the block holds a zeroed `u64`.
    /// assert_eq!(unsafe { block.cast::<u64>().read() }, 0);
    /// ```
    #[inline]
    #[must_use = "the block leaks unless it is freed"]
    #[cfg_attr(feature = "debug", track_caller)]
    pub fn alloc_zeroed(self, layout: Layout) -> Option<NonNull<u8>> {
        let block = self.alloc(layout)?;
        // SAFETY: the block is ours, and holds the layout's size in whole units.
        unsafe { units::zero(block, layout.size()) };
        Some(block)
    }

    /// Frees a block.
    ///
    /// A pointer that is not the start of a live block of this heap changes nothing, and counts as a
    /// bad free in the host's report.
    ///
    /// # Safety
    ///
    /// If a live block starts at `block`, the caller owns it and never uses it again. So a stale
    /// pointer must not be freed once its memory may have been allocated again.
    ///
    /// ```
    /// # use core::alloc::Layout;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let block = heap.alloc(Layout::new::<u32>()).unwrap();
    /// // SAFETY: the block is not used again, and nothing is allocated in between.
    /// unsafe {
    ///     heap.free(block);
    ///     heap.free(block);
    /// }
    /// assert_eq!(cpu.report().bad_frees, 1);
    /// ```
    #[inline(always)]
    #[cfg_attr(feature = "debug", track_caller)]
    pub unsafe fn free(self, block: NonNull<u8>) {
        // SAFETY: the caller's promise.
        checked!(unsafe { debug::free(self, block, Location::caller()) });
        self.core().free(block.as_ptr() as u64);
    }

    /// Resizes a block, keeping its bytes up to the smaller of the two sizes.
    ///
    /// The block stays in place if it has room and would not be more than half empty. On `None` it is
    /// untouched and still the caller's. Shrinking never gives `None`, though a move that finds no
    /// room counts as a failed allocation. A pointer that is not a live block gives `None`, and counts
    /// as a bad free.
    ///
    /// # Safety
    ///
    /// As for [`free`](Self::free), unless the result is `None`.
    ///
    /// ```
    /// # use core::alloc::Layout;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let small = heap.alloc_zeroed(Layout::new::<[u8; 16]>()).unwrap();
    /// // SAFETY: `small` is not used again, and `large` starts with its bytes.
    /// unsafe {
    ///     let large = heap.realloc(small, Layout::new::<[u8; 4000]>()).unwrap();
    ///     assert_eq!(large.read(), 0);
    /// }
    /// ```
    #[inline]
    #[must_use = "the block may have moved"]
    #[cfg_attr(feature = "debug", track_caller)]
    pub unsafe fn realloc(self, block: NonNull<u8>, layout: Layout) -> Option<NonNull<u8>> {
        let Some(room) = self.usable_size(block) else {
            checked!(debug::refuse(self, block, Location::caller()));
            self.core().record_bad_frees(block.as_ptr() as u64, 1);
            return None;
        };
        let fits = layout.size() <= room && block.addr().get() & (layout.align() - 1) == 0;
        if fits && self.rounded(layout).is_none_or(|needed| needed >= room / 2) {
            return Some(block);
        }
        let Some(moved) = self.alloc(layout) else {
            return fits.then_some(block);
        };
        // SAFETY: both blocks are the caller's, distinct, and hold the smaller size in whole units.
        unsafe {
            units::copy(block, moved, room.min(layout.size()));
            self.free(block);
        }
        Some(moved)
    }

    /// The bytes that the live block at `block` holds, or `None` if no live block starts there.
    ///
    /// ```
    /// # use core::alloc::Layout;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let block = heap.alloc(Layout::new::<[u8; 100]>()).unwrap();
    /// assert!(heap.usable_size(block) >= Some(100));
    /// ```
    #[inline]
    pub fn usable_size(self, block: NonNull<u8>) -> Option<usize> {
        checked!(debug::usable_size(self, block));
        self.core()
            .block_size(block.as_ptr() as u64)
            .map(|size| size as usize)
    }

    /// The bytes that a block for `layout` would hold, or `None` if no heap could serve it. This
    /// touches no memory.
    ///
    /// ```
    /// # use core::alloc::Layout;
    /// # let cpu = warpheap_host::CpuHeap::new(1 << 20).unwrap();
    /// # let heap = cpu.heap();
    /// let layout = Layout::new::<[f64; 150]>();
    /// assert_eq!(heap.rounded(layout), heap.usable_size(heap.alloc(layout).unwrap()));
    /// ```
    #[inline(always)]
    pub fn rounded(self, layout: Layout) -> Option<usize> {
        let shape = self.core().steady_shape();
        Fit::of(shape, layout.size() as u64, layout.align() as u64)
            .bytes(shape)
            // The debug checks' canary starts where the layout ends.
            .map(|size| {
                if cfg!(feature = "debug") {
                    layout.size()
                } else {
                    size as usize
                }
            })
    }

    /// The memory that blocks are cut from.
    #[doc(hidden)]
    #[inline]
    pub fn data(self) -> NonNull<[u8]> {
        let pages = self.machine.load_unchanging(layout::CAPACITY) as u32;
        let bytes = self.core().steady_shape().offset(pages) as usize;
        // SAFETY: a heap's base is never null.
        NonNull::slice_from_raw_parts(
            unsafe { NonNull::new_unchecked(self.machine.base()) },
            bytes,
        )
    }

    /// How far into [`data`](Self::data) `pointer` is, if it is inside.
    #[doc(hidden)]
    #[inline]
    pub fn offset_of(self, pointer: NonNull<u8>) -> Option<u64> {
        let offset = pointer
            .addr()
            .get()
            .wrapping_sub(self.machine.base().addr());
        (offset < self.data().len()).then_some(offset as u64)
    }

    /// The heap's identity, which a reset changes.
    #[doc(hidden)]
    #[inline]
    pub fn stamp(self) -> u64 {
        self.machine.load_unchanging(layout::STAMP)
    }

    /// The value that a kernel receives.
    #[doc(hidden)]
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.machine.bits()
    }

    /// # Safety
    ///
    /// `bits` must name a formatted heap, in memory that this processor can use for the lifetime.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_bits(bits: u64) -> Self {
        // SAFETY: the caller vouches for the heap, and the core stays inside its metadata.
        let machine = unsafe { Native::new(bits) };
        Self {
            machine,
            memory: PhantomData,
        }
    }
}
