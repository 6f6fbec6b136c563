//! What lets one kernel body run everywhere: its definition, its thread and its arrays.

mod arena;
mod atomic;
mod buf;
mod call;
mod thread;

pub use arena::GridArena;
pub use buf::{Buf, View};
pub use call::{Arg, Args, Call, OtherHeap, Params};
pub use thread::{SHARED_BYTES, Thread};
