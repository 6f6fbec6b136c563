//! A launch arena in either place.

use super::Machine;
use crate::Result;
use bytemuck::Pod;
use warpheap_host::CpuArena;
use warpheap_kernels::GridArena;

/// A `CpuArena` or a `DeviceArena`, with the methods that they share.
#[allow(clippy::large_enum_variant, reason = "there are only ever a few")]
pub enum AnyArena {
    /// In host memory.
    Cpu(CpuArena),
    /// On the GPU.
    #[cfg(feature = "cuda")]
    Gpu(warpheap_host::DeviceArena),
}

macro_rules! forward {
    ($($name:ident $(<$generic:ident>)? ($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("See [`warpheap_host::HostArena::", stringify!($name), "`].")]
        pub fn $name$(<$generic: Pod>)?(&mut self, $($arg: $type),*) -> $result {
            match self {
                Self::Cpu(arena) => arena.$name($($arg),*),
                #[cfg(feature = "cuda")]
                Self::Gpu(arena) => arena.$name($($arg),*),
            }
        }
    )*};
}

impl AnyArena {
    forward! {
        capacity() -> u64;
        used() -> warpheap_host::Result<u64>;
        reset() -> warpheap_host::Result<()>;
        check() -> warpheap_host::Result<()>;
        read<T>(offset: u64, len: usize) -> warpheap_host::Result<Vec<T>>;
    }

    /// The argument for a kernel on the same [`Machine`].
    pub fn arg(&self) -> GridArena<'_> {
        GridArena(match self {
            Self::Cpu(arena) => arena.arena(),
            // SAFETY: the bits are those of a live arena, and only GPU kernels are given the value.
            #[cfg(feature = "cuda")]
            Self::Gpu(arena) => unsafe { warpheap::LaunchArena::from_bits(arena.to_bits()) },
        })
    }
}

impl Machine {
    /// A new launch arena of `bytes`.
    pub fn arena(&self, bytes: u64) -> Result<AnyArena> {
        #[cfg(feature = "cuda")]
        if self.is_gpu() {
            return Ok(AnyArena::Gpu(warpheap_host::DeviceArena::new(bytes)?));
        }
        Ok(AnyArena::Cpu(CpuArena::new(bytes)?))
    }
}
