//! The shape of a launch, and putting one on a stream.

use super::driver::{Object, call, code};
use super::{Arguments, Kernel};
use crate::{Error, Needs, Result};
use cust::function::{BlockSize, GridSize};
use cust::stream::Stream;

/// A kernel with its grid, ready for [`DeviceHeap::launch`](crate::DeviceHeap::launch).
///
/// ```no_run
/// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
/// # let stream = cust::stream::Stream::new(cust::stream::StreamFlags::NON_BLOCKING, None)?;
/// let launch = Launch::new(&kernel, 4096, 256).shared_bytes(1024).stream(&stream).expect_none();
/// println!("{} of {} threads run at once", launch.resident_threads()?, launch.threads());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Launch<'a> {
    pub(super) kernel: &'a Kernel<'a>,
    grid: GridSize,
    block: BlockSize,
    shared_bytes: u32,
    pub(super) stream: Object,
    pub(super) expects_none: bool,
}

impl<'a> Launch<'a> {
    /// A launch on the null stream. Sizes are numbers, pairs or triples. See [`Launch`] for an example.
    pub fn new(
        kernel: &'a Kernel<'a>,
        grid: impl Into<GridSize>,
        block: impl Into<BlockSize>,
    ) -> Self {
        Self {
            kernel,
            grid: grid.into(),
            block: block.into(),
            shared_bytes: 0,
            stream: Object::NULL,
            expects_none: false,
        }
    }

    /// Gives each block this much dynamic shared memory. See [`Launch`] for an example.
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    /// Runs on this stream. See [`Launch`] for an example.
    pub fn stream(self, stream: &'a Stream) -> Self {
        Self {
            stream: Object(stream.as_inner().cast()),
            ..self
        }
    }

    /// Says that the kernel handles `None`, so that a failed allocation is not an error. A bad free
    /// still is. See [`Launch`] for an example.
    pub fn expect_none(self) -> Self {
        Self {
            expects_none: true,
            ..self
        }
    }

    /// Threads in the grid. See [`Launch`] for an example.
    pub fn threads(&self) -> u64 {
        product([self.grid.x, self.grid.y, self.grid.z]).saturating_mul(self.block_threads())
    }

    /// The most threads of this launch that run at once. See [`Launch`] for an example.
    pub fn resident_threads(&self) -> Result<u64> {
        let gpu = &self.kernel.gpu;
        let driver = gpu.enter()?;
        let threads = i32::try_from(self.block_threads()).unwrap_or(i32::MAX);
        let mut blocks = 0;
        // SAFETY: the function is live, and the call writes one integer.
        unsafe {
            call!(
                driver,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut blocks,
                    self.kernel.function,
                    threads,
                    self.shared_bytes as usize
                )
            )
        }
        .map_err(|error| self.explain(error))?;
        if blocks == 0 {
            return Err(self.bad_shape());
        }
        Ok(product([blocks as u32, gpu.multiprocessors()?, threads as u32]).min(self.threads()))
    }

    /// An empty description of this launch's allocations, which knows how many threads it has and
    /// how many of them run at once.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
    /// let launch = Launch::new(&kernel, 4096, 256);
    /// let heap = DeviceHeap::new(launch.needs()?.scratch::<f64>(1, 150).heap_bytes()?)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn needs(&self) -> Result<Needs> {
        Ok(Needs::new(self.threads()).resident(self.resident_threads()?))
    }

    /// Starts a kernel that takes no `Heap`, and does not wait for it.
    ///
    /// # Safety
    /// The arguments must have the kernel's types, and what they point to must be valid for the
    /// kernel until it ends.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
    /// unsafe { Launch::new(&kernel, 4096, 256).enqueue((150u32,))? };
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn enqueue(&self, arguments: impl Arguments) -> Result<()> {
        // Compilers leave zero-sized parameters out of a kernel's signature.
        let arguments: Vec<_> = arguments
            .list()
            .filter(|argument| argument.bytes > 0)
            .collect();
        self.kernel.check_arguments(&arguments)?;
        let addresses: Vec<_> = arguments.iter().map(|argument| argument.address).collect();
        let Self { grid, block, .. } = *self;
        let driver = self.kernel.gpu.enter()?;
        // SAFETY: the driver copies the arguments during the call; the rest is the caller's promise.
        unsafe {
            call!(
                driver,
                cuLaunchKernel(
                    self.kernel.function,
                    grid.x,
                    grid.y,
                    grid.z,
                    block.x,
                    block.y,
                    block.z,
                    self.shared_bytes,
                    self.stream,
                    addresses.as_ptr(),
                    std::ptr::null()
                )
            )
        }
        .map_err(|error| self.explain(error))
    }

    /// Refuses a stream under capture, where waiting would spoil the graph.
    pub(super) fn ensure_not_captured(&self) -> Result<()> {
        let driver = self.kernel.gpu.enter()?;
        let mut status = 0;
        // SAFETY: the stream is borrowed, and the call writes one integer.
        unsafe { call!(driver, cuStreamIsCapturing(self.stream, &mut status))? };
        if status == 0 {
            Ok(())
        } else {
            Err(Error::Capturing)
        }
    }

    fn block_threads(&self) -> u64 {
        product([self.block.x, self.block.y, self.block.z])
    }

    fn explain(&self, error: Error) -> Error {
        match error {
            Error::Driver {
                code: code::INVALID_VALUE | code::LAUNCH_OUT_OF_RESOURCES,
                ..
            } => self.bad_shape(),
            error => error,
        }
    }

    fn bad_shape(&self) -> Error {
        let Self {
            grid,
            block,
            shared_bytes,
            ..
        } = *self;
        match self.kernel.max_threads_per_block() {
            Ok(max_threads) => Error::LaunchShape {
                kernel: self.kernel.name().to_owned(),
                grid: [grid.x, grid.y, grid.z],
                block: [block.x, block.y, block.z],
                shared_bytes,
                max_threads,
            },
            Err(error) => error,
        }
    }
}

fn product(factors: [u32; 3]) -> u64 {
    factors
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul)
}
