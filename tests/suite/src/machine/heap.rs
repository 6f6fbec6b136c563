//! A heap in either place.

use crate::Result;
use warpheap_host::{CpuHeap, Report};
use warpheap_kernels::OtherHeap;

/// A `CpuHeap` or a `DeviceHeap`.
#[allow(clippy::large_enum_variant, reason = "there are only ever a few")]
pub enum AnyHeap {
    /// In host memory.
    Cpu(CpuHeap),
    /// On the GPU.
    #[cfg(feature = "cuda")]
    Gpu(warpheap_host::DeviceHeap),
}

/// Evaluates an expression on whichever heap an [`AnyHeap`] holds:
/// `on_heap!(&mut any, heap => heap.reset())`.
#[macro_export]
macro_rules! on_heap {
    ($any:expr, $heap:ident => $body:expr) => {
        match $any {
            $crate::AnyHeap::Cpu($heap) => $body,
            #[cfg(feature = "cuda")]
            $crate::AnyHeap::Gpu($heap) => $body,
        }
    };
}

impl AnyHeap {
    /// The heap's report.
    pub fn report(&self) -> Result<Report> {
        Ok(match self {
            Self::Cpu(heap) => heap.report(),
            #[cfg(feature = "cuda")]
            Self::Gpu(heap) => heap.report()?,
        })
    }

    /// Checks every invariant.
    pub fn audit(&self) -> Result<()> {
        Ok(on_heap!(self, heap => heap.audit())?)
    }

    /// An error if an allocation failed or a free was bad since the last check.
    pub fn check(&self) -> warpheap_host::Result<()> {
        on_heap!(self, heap => heap.check())
    }

    /// Checks every invariant, and that nothing is allocated.
    pub fn audit_empty(&self) -> Result<()> {
        self.audit()?;
        let report = self.report()?;
        anyhow::ensure!(report.live_blocks == 0, "blocks are still live:\n{report}");
        Ok(())
    }

    /// This heap as an argument of a kernel that is launched on another.
    pub fn as_other(&self) -> OtherHeap<'_> {
        OtherHeap(match self {
            Self::Cpu(heap) => heap.heap(),
            // SAFETY: the bits are those of a live heap, and only GPU kernels are given the value.
            #[cfg(feature = "cuda")]
            Self::Gpu(heap) => unsafe { warpheap::Heap::from_bits(heap.to_bits()) },
        })
    }
}
