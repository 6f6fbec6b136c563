//! Faults and leaks with their places.

use std::fmt;

/// A call in a kernel's source, and the thread that made it.
///
/// ```
/// # fn show(site: &warpheap_host::Site) {
/// println!("{}:{} in block and thread {:?}", site.file, site.line, site.block_and_thread);
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The last 112 bytes of the file's path; empty once a heap has seen 64 files.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The block's number in the grid and the thread's in the block, each counting along x first.
    /// A CPU thread has neither.
    pub block_and_thread: Option<(u64, u32)>,
}

/// What went wrong in an [`Incident`]. See there for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IncidentKind {
    /// An allocation got `None`.
    Failed,
    /// A pointer was freed that is not a live block.
    BadFree,
    /// A block was written past its end.
    Overrun,
    /// A block was written after it was freed.
    WriteAfterFree,
}

/// One fault that the `debug` feature caught. It prints as a sentence.
///
/// ```
/// use warpheap_host::{Faults, IncidentKind};
/// fn show_overruns(faults: &Faults) {
///     for incident in &faults.incidents {
///         if incident.kind == IncidentKind::Overrun {
///             println!("{incident}");
///         }
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Incident {
    /// What went wrong.
    pub kind: IncidentKind,
    /// The pointer, as kernels see it; 0 for a failed allocation.
    pub address: u64,
    /// The size that was asked for, where it is known.
    pub bytes: Option<u64>,
    /// For a stray write, how far from the block's start the first changed byte is.
    pub damaged_byte: Option<u64>,
    /// The call that failed, freed badly or came upon the damage; `None` if the host did.
    pub call: Option<Site>,
    /// The call that allocated the block, unless the record of it is gone.
    pub allocated: Option<Site>,
}

/// A live block.
///
/// ```
/// use warpheap_host::{CpuHeap, HostHeap};
/// let mut cpu = CpuHeap::new(1 << 20)?;
/// std::mem::forget(cpu.heap().slice(16, 0u8));
/// for leak in cpu.leaks()? {
///     assert_eq!(leak.bytes, 16);
///     println!("{leak}");
/// }
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leak {
    /// The pointer, as kernels see it.
    pub address: u64,
    /// The size asked for with the `debug` feature, and the whole block's without it.
    pub bytes: u64,
    /// The call that allocated it, with the `debug` feature.
    pub allocated: Option<Site>,
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        match self.block_and_thread {
            Some((block, thread)) => write!(out, " (block {block}, thread {thread})"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Incident {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (address, byte) = (self.address, self.damaged_byte.unwrap_or(0));
        let block = match self.bytes {
            Some(bytes) => format!("{bytes} bytes at {address:#x}"),
            None => format!("the block at {address:#x}"),
        };
        let (what, when) = match (self.kind, self.bytes) {
            (IncidentKind::Failed, bytes) => (
                format!("no room for {} bytes", bytes.unwrap_or(0)),
                "asked for",
            ),
            (IncidentKind::BadFree, Some(_)) => (format!("double free of {block}"), "freed again"),
            (IncidentKind::BadFree, None) => {
                (format!("no live block starts at {address:#x}"), "freed")
            }
            (IncidentKind::Overrun, Some(_)) => {
                (format!("overrun to byte {byte} of {block}"), "found")
            }
            (IncidentKind::Overrun, None) => (
                format!("long overrun of {block}, over the record of its origin"),
                "found",
            ),
            (IncidentKind::WriteAfterFree, _) => (
                format!("write after free to byte {byte} of {block}"),
                "found",
            ),
        };
        out.write_str(&what)?;
        for (verb, site) in [("allocated", &self.allocated), (when, &self.call)] {
            if let Some(site) = site {
                write!(out, ", {verb} at {site}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Leak {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} bytes at {:#x}", self.bytes, self.address)?;
        match &self.allocated {
            Some(site) => write!(out, ", allocated at {site}"),
            None => Ok(()),
        }
    }
}
