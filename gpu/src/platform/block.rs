//! [`Block`]: a thread's place in its block, the block's barrier and its shared memory.

use core::ptr::NonNull;

/// The calling thread's block, of any shape.
///
/// A kernel gets it from [`Block::current`]. On the CPU, `warpheap_host::run_block` runs the same
/// code on a block of real threads.
///
/// ```
/// warpheap_host::run_block(4, |block| assert!(block.thread() < block.threads()));
/// ```
#[derive(Clone, Copy)]
pub struct Block<'b> {
    thread: u32,
    threads: u32,
    common: place::Common<'b>,
}

impl Block<'_> {
    /// The most that [`shared_memory`](Self::shared_memory) gives: CUDA's limit for static arrays.
    ///
    /// ```
    /// assert_eq!(warpheap::Block::MAX_SHARED_BYTES, 48 * 1024);
    /// ```
    pub const MAX_SHARED_BYTES: usize = 48 * 1024;

    /// The block of the running GPU thread.
    ///
    /// ```no_run
    /// let first_in_block = warpheap::Block::current().thread() == 0;
    /// ```
    ///
    /// # Panics
    /// On the CPU.
    #[inline]
    pub fn current() -> Self {
        place::current()
    }

    /// The thread's number in the block, counting along x first. See [`Block`] for an example.
    #[inline]
    pub fn thread(self) -> usize {
        self.thread as usize
    }

    /// How many threads the block has. See [`Block`] for an example.
    #[inline]
    pub fn threads(self) -> usize {
        self.threads as usize
    }

    /// `BYTES` of uninitialised shared memory, aligned to 16, the same for all the block's threads.
    /// Calls with the same size give the same memory; those with different sizes may overlap.
    ///
    /// ```
    /// warpheap_host::run_block(4, |block| assert_eq!(block.shared_memory::<256>().len(), 256));
    /// ```
    #[inline]
    pub fn shared_memory<const BYTES: usize>(self) -> NonNull<[u8]> {
        const {
            assert!(
                0 < BYTES && BYTES <= Block::MAX_SHARED_BYTES,
                "ask for 1 to 49,152 bytes"
            )
        };
        NonNull::slice_from_raw_parts(place::shared_memory::<BYTES>(self.common), BYTES)
    }

    /// Waits for the block's other threads, and makes their writes visible: `__syncthreads`.
    /// See [`BlockArena`](crate::BlockArena) for an example.
    ///
    /// # Safety
    /// Every thread of the block makes this same call.
    #[inline]
    pub unsafe fn sync(self) {
        // SAFETY: the caller's promise.
        unsafe { place::sync(self.common) }
    }
}

#[cfg(target_arch = "nvptx64")]
mod place {
    use super::{Block, NonNull};
    use core::arch::asm;
    use core::marker::PhantomData;

    pub type Common<'b> = PhantomData<&'b *const ()>;

    macro_rules! register {
        ($name:literal) => {{
            let value: u32;
            // SAFETY: only reads a special register.
            unsafe { asm!(concat!("mov.u32 {}, %", $name, ";"), out(reg32) value, options(nomem, nostack)) };
            value
        }};
    }

    #[inline(always)]
    pub fn current<'b>() -> Block<'b> {
        let (width, height) = (register!("ntid.x"), register!("ntid.y"));
        Block {
            thread: (register!("tid.z") * height + register!("tid.y")) * width + register!("tid.x"),
            threads: register!("ntid.z") * height * width,
            common: PhantomData,
        }
    }

    // Each inlined copy would declare an array of its own.
    #[inline(never)]
    pub fn shared_memory<const BYTES: usize>(_: Common<'_>) -> NonNull<u8> {
        let address: u64;
        // SAFETY: only takes the address of an array, which is not null.
        unsafe {
            asm!(
                "{{ .shared .align 16 .b8 warpheap_shared[{bytes}]; cvta.shared.u64 {address}, warpheap_shared; }}",
                bytes = const BYTES,
                address = out(reg64) address,
            );
            NonNull::new_unchecked(address as *mut u8)
        }
    }

    #[inline(always)]
    pub unsafe fn sync(_: Common<'_>) {
        // SAFETY: the caller's promise. `asm!` is not convergent, so the compiler may copy this
        // into the arms of a branch; `barrier.sync` allows that, and `bar.sync` does not.
        unsafe { asm!("barrier.sync 0;") }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
mod place {
    use super::{Block, NonNull};

    #[derive(Clone, Copy)]
    pub struct Common<'b> {
        memory: NonNull<[u8]>,
        barrier: &'b dyn Fn(),
    }

    impl<'b> Block<'b> {
        /// # Safety
        /// `threads` threads, at most 1,024, each make one with a number of its own. They pass the
        /// same memory, aligned to 16 and valid for the lifetime, and a barrier for them all.
        #[doc(hidden)]
        pub unsafe fn on_cpu(
            thread: u32,
            threads: u32,
            memory: NonNull<[u8]>,
            barrier: &'b dyn Fn(),
        ) -> Self {
            Self {
                thread,
                threads,
                common: Common { memory, barrier },
            }
        }
    }

    pub fn current<'b>() -> Block<'b> {
        panic!("Block::current needs a GPU; on the CPU, use warpheap_host::run_block")
    }

    pub fn shared_memory<const BYTES: usize>(common: Common<'_>) -> NonNull<u8> {
        assert!(
            BYTES <= common.memory.len(),
            "this block has less shared memory"
        );
        common.memory.cast()
    }

    pub unsafe fn sync(common: Common<'_>) {
        (common.barrier)();
    }
}
