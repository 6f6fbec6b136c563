//! The CPU or a GPU, behind one interface.

mod arena;
mod buffer;
mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "no_gpu.rs")]
mod gpu;
mod grid;
mod heap;

pub use arena::AnyArena;
pub use buffer::Buffer;
pub use grid::Grid;
pub use heap::AnyHeap;

use crate::Result;
use bytemuck::Pod;
use std::{env, path::PathBuf, time::Duration};
use warpheap_kernels::launch::{Arg, Call};

/// Where the PTX modules are.
pub(crate) fn ptx_folder() -> Result<PathBuf> {
    Ok(match env::var_os("WARPHEAP_PTX") {
        Some(folder) => folder.into(),
        None => env::current_exe()?.with_file_name("ptx"),
    })
}

/// Where kernels run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Place {
    /// On CPU threads, with a `CpuHeap`.
    Cpu,
    /// On the first GPU, with a `DeviceHeap`.
    Gpu,
}

impl Place {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        }
    }

    /// `None` if there is a GPU. One that is present but broken is an error.
    pub(crate) fn why_no_gpu() -> Result<Option<String>> {
        #[cfg(feature = "cuda")]
        return match warpheap_host::Gpu::current() {
            Ok(_) => Ok(None),
            Err(error) if error.is_no_gpu() => Ok(Some(error.to_string())),
            Err(error) => Err(error.into()),
        };
        #[cfg(not(feature = "cuda"))]
        Ok(Some("this build is for a machine without one".into()))
    }
}

/// Makes heaps and arrays in one [`Place`], and runs kernels there.
pub struct Machine {
    #[cfg(feature = "cuda")]
    device: Option<gpu::Device>,
}

impl Machine {
    /// Opens the CPU or the GPU.
    pub fn new(place: Place) -> Result<Self> {
        anyhow::ensure!(
            cfg!(feature = "cuda") || place == Place::Cpu,
            "this build cannot use a GPU: turn on the `cuda` feature"
        );
        Ok(Self {
            #[cfg(feature = "cuda")]
            device: (place == Place::Gpu).then(gpu::Device::open).transpose()?,
        })
    }

    /// Whether kernels run on a GPU.
    pub fn is_gpu(&self) -> bool {
        #[cfg(feature = "cuda")]
        return self.device.is_some();
        #[cfg(not(feature = "cuda"))]
        false
    }

    /// One of two values, for problem sizes that would take a CPU too long.
    pub fn pick<T>(&self, on_cpu: T, on_gpu: T) -> T {
        if self.is_gpu() { on_gpu } else { on_cpu }
    }

    /// `brief` if `WARPHEAP_BRIEF` is set, for tools under which `usual` repeats would take too long.
    pub fn repeats<T>(&self, brief: T, usual: T) -> T {
        if std::env::var_os("WARPHEAP_BRIEF").is_some() {
            brief
        } else {
            usual
        }
    }

    /// The GPU's free memory; 0 on the CPU.
    pub fn free_device_bytes(&self) -> Result<u64> {
        #[cfg(feature = "cuda")]
        if self.is_gpu() {
            return Ok(self.gpu().free_bytes()?);
        }
        Ok(0)
    }

    /// A new heap of `bytes`, metadata included.
    pub fn heap(&self, bytes: u64) -> Result<AnyHeap> {
        #[cfg(feature = "cuda")]
        if self.is_gpu() {
            return Ok(AnyHeap::Gpu(warpheap_host::DeviceHeap::new(bytes)?));
        }
        Ok(AnyHeap::Cpu(warpheap_host::CpuHeap::new(bytes)?))
    }

    /// A copy of `values` that kernels can use.
    pub fn buffer<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::copy_of(self, values)
    }

    /// `len` zeroed values that kernels can use.
    pub fn zeroed<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeroed(self, len)
    }

    /// Runs a kernel to its end. A failed allocation or a bad free is an error.
    pub fn launch<A: Arg>(
        &self,
        heap: &AnyHeap,
        grid: impl Into<Grid>,
        call: Call<A>,
    ) -> Result<()> {
        self.time(heap, grid, call)?;
        Ok(heap.check()?)
    }

    /// Runs a kernel to its end and returns its time. The heap is not checked, so the kernel may
    /// run out or free badly; the report counts both.
    pub fn time<A: Arg>(
        &self,
        heap: &AnyHeap,
        grid: impl Into<Grid>,
        call: Call<A>,
    ) -> Result<Duration> {
        match heap {
            AnyHeap::Cpu(heap) => Ok(cpu::run(heap.heap(), grid.into(), call)),
            #[cfg(feature = "cuda")]
            AnyHeap::Gpu(heap) => self.time_on_gpu(heap, grid.into(), call),
        }
    }
}
