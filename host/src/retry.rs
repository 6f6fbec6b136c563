//! Growing a heap until an attempt fits in it.

use crate::host_heap::Sealed;
use crate::{Error, Result};

pub(crate) fn run_growing<H: Sealed + ?Sized, T, E: From<Error>>(
    heap: &mut H,
    most_bytes: u64,
    mut attempt: impl FnMut(&H) -> Result<T, E>,
) -> Result<T, E> {
    // Earlier launches' faults are not this attempt's, and undoing it must not hide them.
    heap.managed().check(false)?;
    let before = heap.managed_mut().snapshot()?;
    loop {
        heap.managed().tally().suggested_bytes = 0;
        let outcome = attempt(heap);
        let managed = heap.managed_mut();
        // The attempt may have checked by itself, so the counters say whether it ran out.
        managed.tally().expects_none = None;
        let checked = managed.check(false);
        let outcome = outcome.and_then(|value| Ok(checked.map(|()| value)?));
        let after = managed.tally().clone();
        if after.seen.failed() == before.tally.seen.failed() {
            managed.tally().suggested_bytes = before.tally.suggested_bytes;
            return outcome;
        }

        let (misused, now) = (after.misuses() != before.tally.misuses(), managed.bytes);
        managed.revert(&before)?;
        // A misuse is a fault of the kernel's, and with no suggestion no size would help.
        if misused || after.suggested_bytes == 0 || now >= most_bytes {
            return outcome.and(Err(Error::Undone { bytes: now }.into()));
        }
        // Threads stop at their first failure, so the suggestion may fall short.
        managed.grow(after.suggested_bytes.max(2 * now).min(most_bytes))?;
    }
}
