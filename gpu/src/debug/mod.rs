//! The `debug` feature: canaries, poison, delayed reuse, and who did what where.
//!
//! It is a layer above the core, which sees only larger blocks that are freed later. A CPU build
//! always has it, since the host reads what a kernel's checks left whatever its own features are.
//!
//! 1. `area`: the block that holds the layer's own tables. `site`: places in source and grid.
//! 2. `incident`: faults, and the log of them in the beacon.
//! 3. `guarded`: a block with its canary and trailer. `quarantine`: freed blocks that wait.
//! 4. `calls`: what [`Heap`](crate::Heap) calls.

mod area;
mod calls;
mod guarded;
pub mod incident;
mod once;
mod quarantine;
mod site;

pub use area::Area;
pub use calls::{alloc, free, refuse, usable_size};
pub use guarded::{Guarded, PADDING};
pub use quarantine::Held;

use crate::platform::Word;
use crate::raw::layout;

/// Whether this build's `Heap` makes the checks.
pub const ENABLED: bool = cfg!(feature = "debug");

/// The header's words after [`beacon::TURN`](crate::beacon::TURN).
const fn spare(index: u32) -> Word {
    Word(layout::SPARE.0 + 1 + index)
}

/// The header word that holds the [`Area`]. It is zero until a call with the checks is made.
pub const AREA: Word = spare(0);
/// The header word that counts overruns.
pub const OVERRUNS: Word = spare(1);
/// The header word that counts writes after free.
pub const WRITES_AFTER_FREE: Word = spare(2);
/// The header words that the host zeroes to start the log afresh.
pub const LOG_STATE: [Word; 3] = [spare(3), spare(4), spare(5)];
