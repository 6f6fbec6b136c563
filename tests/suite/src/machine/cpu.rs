//! Running a kernel on CPU threads.

use super::Grid;
use std::{
    ptr::NonNull,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};
use warpheap::{Block, Heap};
use warpheap_kernels::launch::{Arg, Call, SHARED_BYTES, Thread};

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
            let mut shared = vec![0u128; SHARED_BYTES / size_of::<u128>()];
            let address = shared.as_mut_ptr().expose_provenance();
            let barrier = Barrier::new(grid.block as usize);
            in_parallel(grid.block, |offset| {
                let memory = NonNull::new(address as *mut u8).expect("it is a vector's");
                let memory = NonNull::slice_from_raw_parts(memory, SHARED_BYTES);
                let wait = || _ = barrier.wait();
                // SAFETY: the block's threads all run at once, with this memory and this barrier.
                let block = unsafe { Block::on_cpu(offset, grid.block, memory, &wait) };
                run_thread(first + offset, Some(block));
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
