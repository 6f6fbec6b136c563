//! Everything that can go wrong, each with its cause and remedy.

use crate::bytes::{Bytes, MIB};
use crate::{Faults, FileFault, LastWords};
use std::path::PathBuf;
use warpheap::raw::{BASE_ALIGN, MIN_BYTES, Violation};

/// The result of this crate's calls. See [`Error`] for an example.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the cause and the remedy.
///
/// ```
/// let error = warpheap_host::CpuHeap::new(64).unwrap_err();
/// assert!(matches!(error, warpheap_host::Error::TooSmall { bytes: 64 }));
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "each variant's message documents it and its fields"
)]
pub enum Error {
    #[error(
        "a heap of {bytes} bytes is too small; sizes are in bytes, so ask for at least {MIN_BYTES} ({})",
        Bytes(MIN_BYTES)
    )]
    TooSmall { bytes: u64 },
    #[error("{} is more than this heap can span; ask for at most {}", Bytes(*bytes), Bytes(*most))]
    TooLarge { bytes: u64, most: u64 },
    #[error("the heap needs {} of GPU memory, but only {} MiB of {} are free; ask for less, or free other allocations first", Bytes(*bytes), free / MIB, Bytes(*total))]
    OutOfDeviceMemory { bytes: u64, free: u64, total: u64 },
    #[error("the system refused {} of host memory ({cause}); ask for a smaller heap", Bytes(*bytes))]
    OutOfHostMemory { bytes: u64, cause: std::io::Error },
    #[error("a heap of {} cannot shrink to {}; make a new one instead", Bytes(*now), Bytes(*bytes))]
    Shrink { now: u64, bytes: u64 },
    #[error("the attempt was undone, since allocations still failed in a heap of {}; raise the cap, or let its check return the error to see why", Bytes(*bytes))]
    Undone { bytes: u64 },
    #[error("no heap serves an alignment of {align}; use at most {BASE_ALIGN}")]
    Alignment { align: u64 },

    #[error("cannot save the heap as {}: {cause}; any earlier file is untouched", path.display())]
    Save {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("cannot restore a heap from {}: {fault}", path.display())]
    Restore { path: PathBuf, fault: FileFault },

    #[error(
        "a heap inside the driver's heap cannot grow, since the driver's heap cannot; make a larger one in a new process, or use `DeviceHeap::new`"
    )]
    CannotGrow,
    #[error("the driver would give its heap only {}, not the {} asked for, so it stays as it was; ask for less, or use a DeviceHeap, which can take the whole card", Bytes(*granted), Bytes(*bytes))]
    DriverHeapClamped { bytes: u64, granted: u64 },
    #[error("too late to make the driver's heap {}: a kernel that calls malloc has run, which fixes it at {}; size it before loading any such module", Bytes(*bytes), Bytes(*now))]
    DriverHeapInUse { bytes: u64, now: u64 },
    #[error("malloc found no {} in one piece in the driver's heap of {}; make this heap before kernels call malloc, or ask for less", Bytes(*bytes), Bytes(*limit))]
    DriverHeapFull { bytes: u64, limit: u64 },

    #[error("{0}")]
    Faults(Box<Faults>),
    #[error("{0}; a kernel wrote outside its blocks, or a call was still in flight")]
    Corrupt(Violation),
    #[error(
        "{len} bytes at offset {offset} reach past the heap's {data_bytes}; check that the offset came from this heap"
    )]
    OutOfRange {
        offset: u64,
        len: u64,
        data_bytes: u64,
    },
    #[error("the spans hold {spans} bytes but the buffer has {buffer}; make the two equal")]
    BufferLength { spans: u64, buffer: u64 },
    #[error("cannot read handle {index}: {cause}")]
    Handle {
        index: usize,
        cause: warpheap::HandleError,
    },
    #[error("{failed} allocations found no room in a launch arena of {}; make it larger or reset it more often, and ask for at most half of it at once", Bytes(*capacity))]
    ArenaFull { failed: u64, capacity: u64 },

    #[error("no usable NVIDIA driver: {cause}; install the driver, or use a CpuHeap")]
    NoDriver { cause: String },
    #[error(
        "there is no GPU number {ordinal}: the driver sees {count}; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use a CpuHeap"
    )]
    NoDevice { ordinal: u32, count: u32 },
    #[error(
        "the PTX is for {target}, which this sm_{card} GPU cannot run; build the kernels for sm_{card} or older"
    )]
    WrongArchitecture { target: String, card: u32 },
    #[error(
        "the PTX version is newer than the driver supports; update the driver, or build for an older PTX version: {log}"
    )]
    PtxTooNew { log: String },
    #[error("the PTX does not compile: {log}")]
    InvalidPtx { log: String },
    #[error(
        "the module has no kernel `{name}`, only {available:?}; a kernel needs `#[unsafe(no_mangle)] extern \"ptx-kernel\"`, or `#[kernel]` under rust-cuda"
    )]
    NoKernel {
        name: String,
        available: Vec<String>,
    },
    #[error(
        "the module has no static `{name}`; it needs `#[unsafe(no_mangle)]` and a kernel that uses it"
    )]
    NoGlobal { name: String },
    #[error(
        "the static `{name}` has {bytes} bytes but the value has {given}; pass a value of the static's type"
    )]
    GlobalSize {
        name: String,
        bytes: usize,
        given: usize,
    },
    #[error("kernel `{kernel}` takes {} arguments of {expected:?} bytes, but got {} of {given:?}; a heap's launch passes the Heap first by itself, and an integer literal is an i32 unless it has a suffix", expected.len(), given.len())]
    Arguments {
        kernel: String,
        expected: Vec<usize>,
        given: Vec<usize>,
    },
    #[error(
        "kernel `{kernel}` cannot start with a grid of {grid:?}, blocks of {block:?} and {shared_bytes} bytes of shared memory; use no zero, at most {max_threads} threads a block, and sizes within the GPU's limits"
    )]
    LaunchShape {
        kernel: String,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        max_threads: u32,
    },
    #[error(
        "kernel `{kernel}` is loaded in another context than the heap; load its module on the heap's `gpu()`"
    )]
    OtherContext { kernel: String },
    #[error(
        "a checked launch waits, which a stream under graph capture cannot; use `launch_async`, and `check` after the graph has run"
    )]
    Capturing,
    #[error(
        "the module has no global allocator to attach a heap to; write `warpheap::global_allocator!();` in the kernel crate, and use Box, Vec or String in a kernel"
    )]
    NoGlobalAllocator,
    #[error("the module has a heap attached already; drop the earlier `Attached` first")]
    AlreadyAttached,
    #[error("the module is in another context than the heap; load it on the heap's `gpu()`")]
    ModuleElsewhere,
    #[error(
        "a kernel's Box, Vec or String could not have {bytes} bytes because no heap is attached to its module{}; call `Module::attach` before the launch, and keep what it returns",
        if *crashed { ", and the kernel crashed, which ends the CUDA context" } else { "" }
    )]
    NotAttached { bytes: u64, crashed: bool },
    #[error(
        "a kernel trapped or made a bad access, which ends the CUDA context: {cause}{last_words}"
    )]
    Crashed {
        cause: String,
        last_words: Box<LastWords>,
    },
    #[error("{call} failed: {cause}")]
    Driver {
        call: &'static str,
        code: u32,
        cause: String,
    },
}

impl Error {
    /// Whether the machine has no driver or no GPU, so that a [`CpuHeap`](crate::CpuHeap) is the
    /// way on.
    ///
    /// ```
    /// assert!(!warpheap_host::CpuHeap::new(0).unwrap_err().is_no_gpu());
    /// ```
    pub fn is_no_gpu(&self) -> bool {
        matches!(
            self,
            Self::NoDriver { .. } | Self::NoDevice { count: 0, .. }
        )
    }
}

/// The message, since this is what `unwrap` and a failing `main` print.
impl std::fmt::Debug for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, out)
    }
}
