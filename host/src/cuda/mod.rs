//! Heaps on a GPU, and launching kernels.

mod arena;
mod arguments;
mod claim;
mod driver;
mod driver_heap;
mod global;
mod gpu;
mod heap;
mod kernel;
mod launch;
mod launching;
mod mapping;
mod memory;
mod module;
mod pinned;
mod ptx;
mod service;
mod transfer;

pub use arena::DeviceArena;
pub use arguments::{Argument, Arguments};
pub use global::Attached;
pub use gpu::Gpu;
pub use heap::DeviceHeap;
pub use kernel::Kernel;
pub use launch::Launch;
pub use module::Module;
