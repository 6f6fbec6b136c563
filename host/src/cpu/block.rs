//! A block of CPU threads, with shared memory and a barrier.

use std::ptr::NonNull;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{panic, thread};
use warpheap::Block;

const MOST_THREADS: u32 = 1024;

/// Runs `work` on `threads` threads at once, as one block of a launch, so that code with a
/// [`BlockArena`](warpheap::BlockArena) can be tested without a GPU.
///
/// # Panics
/// If `threads` is not 1 to 1,024, if `work` panics, or if a thread waits at a barrier that another
/// has ended without reaching.
///
/// ```
/// warpheap_host::run_block(32, |block| assert_eq!(block.threads(), 32));
/// ```
pub fn run_block(threads: u32, work: impl Fn(Block<'_>) + Sync) {
    assert!(
        (1..=MOST_THREADS).contains(&threads),
        "a block has 1 to {MOST_THREADS} threads, not {threads}"
    );
    let mut shared = Box::<[u128]>::new_uninit_slice(Block::MAX_SHARED_BYTES / 16);
    let address = NonNull::from(&mut *shared).expose_provenance();
    let barrier = Barrier::default();
    let run = |number| {
        let _leaving = Leaving(&barrier, number);
        let memory = NonNull::with_exposed_provenance(address);
        let memory = NonNull::slice_from_raw_parts(memory, Block::MAX_SHARED_BYTES);
        let wait = || barrier.wait(threads);
        // SAFETY: every thread has a number of its own, and this memory and this barrier.
        work(unsafe { Block::on_cpu(number, threads, memory, &wait) });
    };
    thread::scope(|scope| {
        let running = Vec::from_iter((0..threads).map(|number| scope.spawn(move || run(number))));
        let mut ends = Vec::from_iter(running.into_iter().map(|thread| thread.join()));
        // The first to leave is the cause of any panic at the barrier.
        ends.swap(0, barrier.state().first_to_leave.unwrap_or(0) as usize);
        if let Some(panic) = ends.into_iter().find_map(Result::err) {
            panic::resume_unwind(panic);
        }
    });
}

/// Unlike the standard one, it panics where it could only hang.
#[derive(Default)]
struct Barrier {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    arrivals: u64,
    first_to_leave: Option<u32>,
}

impl Barrier {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self, threads: u32) {
        let mut state = self.state();
        state.arrivals += 1;
        let full = state.arrivals.next_multiple_of(threads.into());
        if state.arrivals == full {
            self.changed.notify_all();
        }
        while state.arrivals < full {
            if let Some(number) = state.first_to_leave {
                panic!("thread {number} ended without reaching the block's barrier");
            }
            state = (self.changed.wait(state)).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// Tells the barrier when a thread has ended, even by a panic.
struct Leaving<'a>(&'a Barrier, u32);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.state().first_to_leave.get_or_insert(self.1);
        self.0.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::run_block;

    #[test]
    #[should_panic(expected = "the cause")]
    fn a_panic_does_not_leave_the_others_waiting() {
        run_block(8, |block| {
            assert!(block.thread() != 5, "the cause");
            // SAFETY: on the CPU a missing thread is a panic.
            unsafe { block.sync() };
        });
    }

    #[test]
    #[should_panic(expected = "thread 1 ended without reaching")]
    fn a_skipped_barrier_is_named() {
        run_block(2, |block| {
            if block.thread() == 0 {
                // SAFETY: on the CPU a missing thread is a panic.
                unsafe { block.sync() };
            }
        });
    }
}
