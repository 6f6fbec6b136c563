//! A launch arena as a kernel argument.

use super::Arg;
use warpheap::LaunchArena;

/// A [`LaunchArena`], as an argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct GridArena<'a>(pub LaunchArena<'a>);

// SAFETY: only the lifetime differs.
unsafe impl Arg for GridArena<'_> {
    type Unbound = GridArena<'static>;
}
