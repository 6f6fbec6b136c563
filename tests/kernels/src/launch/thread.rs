//! Where a thread is in its launch, and what it shares with its block.

use core::ptr::NonNull;
use warpheap::Block;

/// The size of each block's shared memory, which is aligned to 16.
pub const SHARED_BYTES: usize = 16384;

/// One thread of a one-dimensional launch.
#[derive(Clone, Copy)]
pub struct Thread<'b> {
    id: u32,
    count: u32,
    block_size: u32,
    in_block: u32,
    #[cfg(not(target_os = "cuda"))]
    block: Option<Block<'b>>,
    #[cfg(target_os = "cuda")]
    block: core::marker::PhantomData<&'b ()>,
}

impl Thread<'_> {
    /// The thread's number in the whole launch.
    #[inline]
    pub fn id(self) -> u32 {
        self.id
    }

    /// [`Self::id`], for indexing.
    #[inline]
    pub fn index(self) -> usize {
        self.id as usize
    }

    /// How many threads the launch has.
    #[inline]
    pub fn count(self) -> u32 {
        self.count
    }

    /// The thread's number in its block.
    #[inline]
    pub fn in_block(self) -> usize {
        self.in_block as usize
    }

    /// The number of the thread's block.
    #[inline]
    pub fn block(self) -> usize {
        (self.id / self.block_size) as usize
    }

    /// How many threads a block has.
    #[inline]
    pub fn block_size(self) -> usize {
        self.block_size as usize
    }

    /// The block's shared memory: [`SHARED_BYTES`] uninitialised bytes.
    #[inline]
    pub fn shared(self) -> NonNull<u8> {
        self.team().shared_memory::<SHARED_BYTES>().cast()
    }

    /// Waits for the block's other threads, and makes their writes visible.
    ///
    /// # Safety
    /// Every thread of the block must make this same call.
    #[inline]
    pub unsafe fn sync_block(self) {
        // SAFETY: the caller's promise.
        unsafe { self.team().sync() }
    }
}

#[cfg(not(target_os = "cuda"))]
impl<'b> Thread<'b> {
    /// Thread `id` of `count`. It has a `block` if its block's threads all run at once.
    pub fn new(id: u32, count: u32, block_size: u32, block: Option<Block<'b>>) -> Self {
        let in_block = id % block_size;
        Self {
            id,
            count,
            block_size,
            in_block,
            block,
        }
    }

    /// The thread's block, for block arenas.
    pub fn team(self) -> Block<'b> {
        self.block
            .expect("this kernel needs a grid made with `Grid::cooperative`")
    }
}

#[cfg(target_os = "cuda")]
impl<'b> Thread<'b> {
    /// The running thread, unless it is one of those that pad the last block.
    #[inline(always)]
    pub fn current(count: u32) -> Option<Self> {
        let (block, block_size, in_block): (u32, u32, u32);
        // SAFETY: only reads special registers.
        unsafe {
            core::arch::asm!(
                "mov.u32 {}, %ctaid.x; mov.u32 {}, %ntid.x; mov.u32 {}, %tid.x;",
                out(reg32) block, out(reg32) block_size, out(reg32) in_block,
                options(nomem, nostack),
            );
        }
        let id = block * block_size + in_block;
        let block = core::marker::PhantomData;
        (id < count).then_some(Self {
            id,
            count,
            block_size,
            in_block,
            block,
        })
    }

    /// The thread's block, for block arenas.
    #[inline]
    pub fn team(self) -> Block<'b> {
        Block::current()
    }
}
