//! The shape of a launch.

/// How many threads run a kernel, and in what blocks. A `u32` is that many in blocks of 256.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub(super) threads: u32,
    pub(super) block: u32,
    pub(super) cooperative: bool,
}

impl Grid {
    /// `threads` independent threads in blocks of `block`.
    pub fn new(threads: u32, block: u32) -> Self {
        Self {
            threads,
            block,
            cooperative: false,
        }
    }

    /// Whole blocks whose threads use shared memory or barriers. On the CPU each is an OS thread.
    pub fn cooperative(blocks: u32, block: u32) -> Self {
        Self {
            threads: blocks * block,
            block,
            cooperative: true,
        }
    }

    /// The number of blocks; even a launch in which no thread works has one.
    pub fn blocks(self) -> u32 {
        self.threads.div_ceil(self.block).max(1)
    }
}

impl From<u32> for Grid {
    fn from(threads: u32) -> Self {
        Self::new(threads, 256)
    }
}
