//! Work that one thread does while the others wait.

use crate::platform::{Machine, Native, Op, Order, Word, Words};

pub const BUSY: u64 = 1;
/// The least result that work may have.
pub const DONE: u64 = 2;

/// The value of `word`, which comes from `work` if it is still zero.
///
/// The work is inside the loop, so that no lane spins while its sibling waits to reconverge.
#[inline]
pub fn once(machine: Native, word: Word, mut work: impl FnMut() -> u64) -> u64 {
    loop {
        let value = machine.load(word);
        if value >= DONE {
            machine.fence();
            return value;
        }
        if value == 0 && machine.replace(word, 0, BUSY, Order::Acquire) == 0 {
            let value = work();
            machine.fence();
            machine.update(word, Op::Swap, value, Order::Relaxed);
        } else {
            machine.pause(200);
        }
    }
}
