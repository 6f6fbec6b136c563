//! Why a file is refused.

use warpheap::raw::Violation;

/// Why a heap could not be restored from a file.
///
/// ```
/// use warpheap_host::{CpuHeap, Error, FileFault};
/// let error = CpuHeap::restore("Cargo.toml").unwrap_err();
/// assert!(matches!(error, Error::Restore { fault: FileFault::NotAHeap, .. }));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "each variant's message documents it and its fields"
)]
pub enum FileFault {
    #[error("{0}")]
    Unreadable(#[from] std::io::Error),
    #[error(
        "it does not start as a saved heap does; if it is one, it was compressed or copied as text, so unpack it or copy it again as binary"
    )]
    NotAHeap,
    #[error(
        "a newer version of warpheap saved it, whose heaps are laid out differently; upgrade warpheap"
    )]
    Version,
    #[error("it has {bytes} bytes, too few for a header, so it was cut short; copy it again")]
    NoHeader { bytes: u64 },
    #[error("it has {bytes} bytes where it should have {expected}, so it was {}; copy it again", if bytes < expected { "cut short" } else { "added to" })]
    Length { bytes: u64, expected: u64 },
    #[error("it is damaged: the checksum of its {section} does not match; copy it again")]
    Checksum { section: &'static str },
    #[error("its checksums match, but {0}, so warpheap did not write it")]
    Unsound(Violation),
}

impl FileFault {
    /// For a file that does not keep to `rule`.
    pub(super) fn breaks(rule: &'static str) -> Self {
        Self::Unsound(Violation { rule, page: None })
    }
}
