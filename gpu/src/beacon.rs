//! Notes for the host in mapped host memory, which stays readable after a trap ends the context.

use crate::platform::Word;
use crate::raw::layout;

/// The beacon's length in 64-bit words.
pub const WORDS: usize = 2;
/// The beacon's word that is nonzero once an allocation has failed.
pub const FAILED: usize = 0;
/// The beacon's word with the size that the first failed allocation asked for.
pub const FAILED_SIZE: usize = 1;

/// The metadata word that picks the thread to write the note. The host zeroes it to get another.
pub const TURN: Word = layout::SPARE;
