//! Reading what warpheap's `debug` feature leaves in a heap. The host needs no feature for it.

mod incident;
mod log;
mod tables;
mod walk;

pub use incident::{Incident, IncidentKind, Leak, Site};
pub(crate) use tables::area_is_sound;
