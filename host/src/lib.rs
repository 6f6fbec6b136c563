//! Makes, sizes and inspects [`warpheap`] heaps, and launches the kernels that use them.
//!
//! `DeviceHeap` is a heap on a GPU, behind the default `cuda` feature. [`CpuHeap`] is the same
//! allocator in host memory, for unit-testing device code. [`HostHeap`] has what both can do
//! between launches.
//!
//! ```
//! let cpu = warpheap_host::CpuHeap::new(8 << 20)?;
//! let scratch = cpu.heap().slice(150, 0.0f64);
//! assert_eq!(cpu.report().live_blocks, 1);
//! # Ok::<(), warpheap_host::Error>(())
//! ```

mod arena;
mod bulk;
mod bytes;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod debug;
mod error;
mod faults;
mod file;
mod handles;
mod host_heap;
mod last_words;
mod managed;
mod memory;
mod report;
mod retry;
mod sizing;
mod snapshot;
mod tally;

pub use arena::{CpuArena, HostArena};
pub use cpu::{CpuHeap, run_block};
#[cfg(feature = "cuda")]
pub use cuda::{
    Argument, Arguments, Attached, DeviceArena, DeviceHeap, Gpu, Kernel, Launch, Module,
};
#[cfg(feature = "cuda")]
pub use cust;
pub use debug::{Incident, IncidentKind, Leak, Site};
pub use error::{Error, Result};
pub use faults::Faults;
pub use file::FileFault;
pub use handles::{ReadHandles, Slices};
pub use host_heap::HostHeap;
pub use last_words::LastWords;
pub use memory::Span;
pub use report::{ClassUse, Left, MapCell, PageMap, Report};
pub use sizing::Needs;
pub use warpheap;
