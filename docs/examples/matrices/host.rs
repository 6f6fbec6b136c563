//! Two million temporaries pass through a small heap, and none is left.

use anyhow::ensure;
use std::{array, num::Wrapping};
use warpheap_suite::{MIB, Machine, Result, demo::Options, kernels::examples::matrices::*};

const THREADS: u32 = 1024;
const ROUNDS: u32 = 1000;

pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let heap = machine.heap(8 * MIB)?;
    let mut sums = machine.zeroed(THREADS as usize)?;
    machine.launch(&heap, THREADS, matrices(ROUNDS, sums.buf()))?;
    for (thread, sum) in (0..).zip(sums.read()?) {
        ensure!(
            sum == plain_sum(thread),
            "thread {thread} has a wrong result"
        );
    }
    println!("{THREADS} threads computed (A + B) * C {ROUNDS} times, as a plain CPU loop does.");
    println!("Nothing is live afterwards:\n{}", heap.report()?);
    options.draw_map(&heap)?;
    heap.audit_empty()
}

fn plain_sum(thread: u32) -> u32 {
    let n = side(thread);
    let matrix = |which| array::from_fn::<_, 16, _>(|i| Wrapping(element(thread, which, i)));
    let (mut a, b, c) = (matrix(0), matrix(1), matrix(2));
    for _ in 0..ROUNDS {
        let mut next = [Wrapping(0); 16];
        for row in 0..n {
            for column in 0..n {
                for k in 0..n {
                    next[row * n + column] += (a[row * n + k] + b[row * n + k]) * c[k * n + column];
                }
            }
        }
        a = next;
    }
    a.into_iter().sum::<Wrapping<u32>>().0
}
