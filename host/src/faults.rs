//! What went wrong in kernels, in figures and in words.

use crate::Incident;
use crate::bytes::{Bytes, Count, MIB, Sizes};
use std::fmt;

/// How many incidents a message spells out.
const SHOWN: usize = 5;

/// The failed allocations and misuses since the last check.
///
/// ```
/// use warpheap_host::{CpuHeap, Error};
/// let cpu = CpuHeap::new(1 << 20)?;
/// assert!(cpu.heap().slice(2 << 20, 0u8).is_none());
/// let Err(Error::Faults(faults)) = cpu.check() else { panic!() };
/// assert_eq!((faults.failed, faults.largest), (1, 2 << 20));
/// let roomy = CpuHeap::new(faults.suggested_bytes.unwrap())?;
/// assert!(roomy.heap().slice(2 << 20, 0u8).is_some());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Faults {
    /// Allocations that got `None`: the sum of the next three.
    pub failed: u64,
    /// Those that found too little free memory.
    pub full: u64,
    /// Those that found enough free memory, but not in one piece.
    pub fragmented: u64,
    /// Those that were larger than the whole heap, or aligned beyond 4096.
    pub too_large: u64,
    /// The smallest size that failed, in bytes.
    pub smallest: u64,
    /// The largest size that failed, in bytes.
    pub largest: u64,
    /// Frees of a pointer that was not a live block.
    pub bad_frees: u64,
    /// The address given to the latest of those.
    pub last_bad_free: u64,
    /// Blocks that were written past their end. Only the `debug` feature finds them.
    pub overruns: u64,
    /// Blocks that were written after they were freed. Only the `debug` feature finds them.
    pub writes_after_free: u64,
    /// With the `debug` feature, where the first 64 misuses and the first 64 failed allocations
    /// happened. The first fault of all comes first.
    pub incidents: Vec<Incident>,
    /// The heap's size at the time.
    pub heap_bytes: u64,
    /// A size with room for what the heap held and what failed, if a larger heap would help.
    pub suggested_bytes: Option<u64>,
}

impl Faults {
    /// Bad frees, overruns and writes after free.
    pub(crate) fn misuses(&self) -> u64 {
        self.bad_frees
            .saturating_add(self.overruns)
            .saturating_add(self.writes_after_free)
    }

    /// An error, unless nothing went wrong.
    pub(crate) fn into_result(self) -> crate::Result<()> {
        if self.failed == 0 && self.misuses() == 0 {
            Ok(())
        } else {
            Err(crate::Error::Faults(Box::new(self)))
        }
    }

    /// What is left for a kernel that handles `None`.
    pub(crate) fn without_failures(mut self) -> Self {
        self.incidents
            .retain(|incident| incident.kind != crate::IncidentKind::Failed);
        Self {
            failed: 0,
            full: 0,
            fragmented: 0,
            too_large: 0,
            smallest: 0,
            largest: 0,
            suggested_bytes: None,
            ..self
        }
    }

    fn describe_failures(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} of {} failed in a heap of {}: ",
            Count(self.failed, "allocation"),
            Sizes(self.smallest, self.largest),
            Bytes(self.heap_bytes)
        )?;
        let too_large = match self.suggested_bytes {
            None if self.largest < self.heap_bytes => "the alignment was above 4096",
            _ => "the heap was smaller than the request",
        };
        let causes = [
            (self.full, "the heap was full"),
            (
                self.fragmented,
                "the heap was fragmented, with enough free bytes but not in one piece",
            ),
            (self.too_large, too_large),
        ];
        let causes: Vec<_> = causes
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, cause)| {
                if count == self.failed {
                    cause.to_owned()
                } else {
                    format!("for {count} {cause}")
                }
            })
            .collect();
        write!(out, "{}. ", causes.join("; "))?;
        match self.suggested_bytes {
            Some(bytes) => write!(out, "Try a heap of {} MiB", bytes / MIB)?,
            None => write!(
                out,
                "No heap can serve that, so check how the kernel works out the layout"
            )?,
        }
        write!(
            out,
            ", or launch with `expect_none` if the kernel handles None."
        )
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.failed > 0 {
            self.describe_failures(out)?;
        }
        let mut gap = if self.failed > 0 { " " } else { "" };
        if self.bad_frees > 0 {
            write!(
                out,
                "{gap}{} changed nothing, the latest at {:#x}: a double free, or a pointer that this heap did not give out.",
                Count(self.bad_frees, "bad free"),
                self.last_bad_free,
            )?;
            if self.incidents.is_empty() {
                write!(
                    out,
                    " Build the kernels with warpheap's `debug` feature to see where."
                )?;
            }
            gap = " ";
        }
        for (count, what) in [
            (self.overruns, "past the end"),
            (self.writes_after_free, "after being freed"),
        ] {
            if count > 0 {
                write!(out, "{gap}{} written {what}.", Count(count, "block"))?;
                gap = " ";
            }
        }
        for incident in self.incidents.iter().take(SHOWN) {
            write!(out, "\n  {incident}")?;
        }
        if self.incidents.len() > SHOWN {
            write!(
                out,
                "\n  and {} more in `Faults::incidents`",
                self.incidents.len() - SHOWN
            )?;
        }
        Ok(())
    }
}
