//! Running a kernel on CPU threads.

use super::Grid;
use std::{
    thread,
    time::{Duration, Instant},
};
use warpheap::{Block, Heap};
use warpheap_kernels::launch::{Arg, Call, Thread};

/// More than a small machine has cores, so that threads are also preempted inside the allocator.
const WORKERS: u32 = 4;

pub(super) fn run<A: Arg>(heap: Heap<'_>, grid: Grid, call: Call<A>) -> Duration {
    let start = Instant::now();
    let run_thread = |id, block: Option<Block<'_>>| {
        (call.body)(
            Thread::new(id, grid.threads, grid.block, block),
            heap,
            call.args,
        );
    };
    if grid.cooperative {
        for first in (0..grid.threads).step_by(grid.block as usize) {
            warpheap_host::run_block(grid.block, |block| {
                run_thread(first + block.thread() as u32, Some(block));
            });
        }
    } else {
        in_parallel(WORKERS, |worker| {
            for id in (worker..grid.threads).step_by(WORKERS as usize) {
                run_thread(id, None);
            }
        });
    }
    start.elapsed()
}

fn in_parallel(count: u32, work: impl Fn(u32) + Sync) {
    thread::scope(|scope| {
        let work = &work;
        for index in 0..count {
            scope.spawn(move || work(index));
        }
    });
}
