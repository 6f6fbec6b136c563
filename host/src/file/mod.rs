//! Saving a heap to a file, and restoring it. `docs/saving.md` describes the format.

mod fault;
mod header;
mod read;
mod write;

pub use fault::FileFault;
pub(crate) use read::restore;
pub(crate) use write::save;

use crate::Span;

/// The most contents that are in host memory at once, give or take as much again.
const BATCH_BYTES: u64 = 16 << 20;

/// The spans, in order, as lists that each make one transfer.
fn batches(spans: &[Span]) -> impl Iterator<Item = Vec<Span>> {
    let mut pieces = spans.iter().flat_map(|span| span.pieces(BATCH_BYTES));
    std::iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(piece) = pieces.next()
        {
            bytes += piece.len;
            batch.push(piece);
        }
        (bytes > 0).then_some(batch)
    })
}
