//! A heap's size from a description of what a kernel allocates.

mod waste;

use crate::bytes::MIB;
use crate::managed::geometry_for;
use crate::{Error, Result};
use warpheap::debug;
use warpheap::raw::{Fit, Geometry, MAX_BYTES, MIN_BYTES, Shape};
use waste::Demand;

/// What the driver's heap is until it is set.
pub(crate) const DEFAULT_DRIVER_HEAP: u64 = 8 * MIB;

/// What each thread of a launch allocates.
///
/// ```
/// use warpheap_host::{CpuHeap, Needs};
/// let needs = Needs::new(100_000)
///     .resident(4096)
///     .scratch::<f64>(1, 150) // one array of 150, freed before the thread ends
///     .kept::<[u32; 6]>(2, 1); // two values that outlive it
/// let heap = CpuHeap::new(needs.heap_bytes()?)?;
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Needs {
    threads: u64,
    resident: u64,
    debug: bool,
    requests: Vec<Request>,
}

/// Blocks of one layout that each thread holds at once.
#[derive(Clone, Copy, Debug)]
struct Request {
    blocks: u64,
    size: u64,
    align: u64,
    kept: bool,
}

impl Needs {
    /// A launch of `threads`, which all run at once until [`resident`](Self::resident) says
    /// otherwise. `Launch::needs` knows both numbers. See [`Needs`] for an example.
    pub fn new(threads: u64) -> Self {
        Self {
            threads,
            resident: threads,
            debug: false,
            requests: Vec::new(),
        }
    }

    /// Says that at most this many threads run at once. See [`Needs`] for an example.
    pub fn resident(self, threads: u64) -> Self {
        Self {
            resident: threads.clamp(1, self.threads.max(1)),
            ..self
        }
    }

    /// Each thread holds up to `blocks` arrays of `len` values at once, and frees them before it
    /// ends. See [`Needs`] for an example.
    pub fn scratch<T>(self, blocks: u64, len: u64) -> Self {
        self.with::<T>(blocks, len, false)
    }

    /// Each thread leaves `blocks` arrays of `len` values allocated. See [`Needs`] for an example.
    pub fn kept<T>(self, blocks: u64, len: u64) -> Self {
        self.with::<T>(blocks, len, true)
    }

    /// Allows for kernels that have warpheap's `debug` feature.
    ///
    /// ```
    /// let needs = warpheap_host::Needs::new(1 << 20).kept::<u64>(1, 2);
    /// assert!(needs.clone().debug_checks().heap_bytes()? > 3 * needs.heap_bytes()?);
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn debug_checks(self) -> Self {
        Self {
            debug: true,
            ..self
        }
    }

    /// The size of a fresh heap in which none of these allocations fails, in whole MiB. See
    /// [`Needs`] for an example.
    ///
    /// Above 64 MiB it is within 1.3 times the least that would do, unless scratch blocks are so
    /// large that they take whole pages: those can fragment a heap, and get a wider margin.
    pub fn heap_bytes(&self) -> Result<u64> {
        let mut bytes = MIN_BYTES;
        loop {
            let geometry = geometry_for(bytes)?;
            let short = self
                .data_bytes(geometry)?
                .saturating_sub(geometry.data_bytes());
            // The page size follows the heap's size and changes the need, so go up in small steps.
            bytes = match (bytes + short.min(bytes / 64)).next_multiple_of(MIB) {
                _ if short == 0 => return Ok(bytes),
                next @ ..=MAX_BYTES => next,
                _ => bytes.saturating_add(short),
            };
        }
    }

    /// The `cudaLimitMallocHeapSize` for the same allocations made with CUDA's `malloc`.
    ///
    /// ```
    /// let needs = warpheap_host::Needs::new(6000).kept::<f64>(1, 150);
    /// assert!(needs.driver_heap_bytes() > 2 * 6000 * 1200);
    /// ```
    pub fn driver_heap_bytes(&self) -> u64 {
        // `malloc` has measured up to twice a block's size, and 92 bytes for a block of 48. It also
        // slows down badly as it fills, which the default size on top keeps it from doing.
        let taken = |request: &Request| {
            let each = request.size.saturating_mul(2).saturating_add(128);
            self.blocks(request).saturating_mul(each)
        };
        let total = self.requests.iter().map(taken).fold(0, u64::saturating_add);
        total.saturating_add(total / 8 + DEFAULT_DRIVER_HEAP) / MIB * MIB
    }

    fn with<T>(mut self, blocks: u64, len: u64, kept: bool) -> Self {
        let (size, align) = (
            len.saturating_mul(size_of::<T>() as u64),
            align_of::<T>() as u64,
        );
        // An empty array takes no block.
        if blocks > 0 && size > 0 {
            self.requests.push(Request {
                blocks,
                size,
                align,
                kept,
            });
        }
        self
    }

    /// How many of a request's blocks can be live at once.
    fn blocks(&self, request: &Request) -> u64 {
        let threads = if request.kept {
            self.threads
        } else {
            self.resident.min(self.threads)
        };
        request.blocks.saturating_mul(threads)
    }

    /// The pages, in bytes, that a heap of this shape needs.
    fn data_bytes(&self, Geometry { shape, .. }: Geometry) -> Result<u64> {
        let mut demands = Vec::new();
        for request in &self.requests {
            let (block, count) = (self.block_bytes(request, shape)?, self.blocks(request));
            if count > 0 {
                demands.push(Demand {
                    block,
                    count: count as f64,
                    kept: request.kept,
                });
            }
        }
        let mut needed = waste::with_waste(&demands, shape);
        if self.debug {
            // The checks delay the reuse of up to an eighth of the heap, and keep tables in it.
            needed += needed / 6.0 + (MIB / 16) as f64;
        }
        Ok(needed as u64)
    }

    /// The whole block that serves a request.
    fn block_bytes(&self, request: &Request, shape: Shape) -> Result<u64> {
        let Request { size, align, .. } = *request;
        if Fit::of(shape, 1, align) == Fit::Never {
            return Err(Error::Alignment { align });
        }
        let size = size.saturating_add(if self.debug { debug::PADDING } else { 0 });
        // If it is too many of these pages, a heap that is large enough has larger ones.
        let block = Fit::of(shape, size, align).bytes(shape).unwrap_or(size);
        Ok(block.checked_next_multiple_of(align).unwrap_or(block))
    }
}
