//! Bump allocators for one thread, one block and one launch, which free everything at once.

mod block;
mod bump;
mod launch;
mod parts;
mod spills;
mod thread;

pub use block::BlockArena;
pub use bump::Bump;
pub use launch::LaunchArena;
pub use parts::ArenaParts;
pub use thread::Arena;
