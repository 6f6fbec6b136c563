//! What can still be said once a kernel has crashed.

use crate::bytes::Bytes;
use crate::managed::Managed;
use crate::memory::Memory;
use crate::{Error, Incident, IncidentKind};
use std::fmt;
use std::sync::atomic::Ordering;
use warpheap::beacon;

/// What the heap noted before a kernel crashed. Device memory is unreadable by then.
///
/// ```
/// # fn explain(error: warpheap_host::Error) {
/// if let warpheap_host::Error::Crashed { last_words, .. } = error {
///     println!("ran out: {}", last_words.failed_size.is_some());
/// }
/// # }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastWords {
    /// The size asked for by the first allocation that failed since the last check.
    pub failed_size: Option<u64>,
    /// With the `debug` feature, the faults since the last check, as in
    /// [`Faults::incidents`](crate::Faults::incidents).
    pub incidents: Vec<Incident>,
    /// The heap's size at the time, or 0 if the call that saw the crash involved no heap.
    pub heap_bytes: u64,
}

impl fmt::Display for LastWords {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(size) = self.failed_size {
            let heap = Bytes(self.heap_bytes);
            write!(
                out,
                ". Before that the heap ran out: an allocation of {size} bytes failed in a heap of {heap}. Try a larger heap, or handle None in the kernel"
            )?;
        }
        if let Some(first) = self.incidents.first() {
            write!(out, ". The first fault: {first}")?;
        } else if self.failed_size.is_none() && self.heap_bytes > 0 {
            write!(
                out,
                ". If the kernel unwraps an allocation, the heap may have run out: warpheap's `debug` feature would say so, and where"
            )?;
        }
        Ok(())
    }
}

impl<M: Memory> Managed<M> {
    /// Adds what the beacon knows to the news of a crash.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let Error::Crashed { cause, .. } = error else {
            return error;
        };
        let word = |index: usize| self.memory.beacon().0[index].load(Ordering::Acquire);
        let incidents = self.incidents();
        let logged = incidents
            .iter()
            .find(|incident| incident.kind == IncidentKind::Failed);
        let noted = (word(beacon::FAILED) != 0).then(|| word(beacon::FAILED_SIZE));
        let failed_size = noted.or(logged.and_then(|incident| incident.bytes));
        Error::Crashed {
            cause,
            last_words: Box::new(LastWords {
                failed_size,
                incidents,
                heap_bytes: self.bytes,
            }),
        }
    }

    pub(crate) fn clear_beacon(&self) {
        for word in self.memory.beacon().0 {
            word.store(0, Ordering::Relaxed);
        }
    }
}
