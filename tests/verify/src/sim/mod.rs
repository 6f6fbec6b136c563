//! A deterministic GPU: lanes are coroutines that a seeded scheduler switches at every atomic.
//!
//! Warps gather in arbitrary subsets, lanes stall and change their SM, and a warp operation that
//! not all of its lanes reach is a hang. Values are sequentially consistent, but `causality` tracks
//! what the orderings really promise.

mod causality;
mod lane;
mod warp;

pub use causality::Clock;
pub use lane::Lane;

use crate::solo::Solo;
use causality::Causality;
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use warp::Status;

/// A launch that takes more turns than this is taken to hang.
const MAX_TURNS: u64 = 30_000_000;
const STACK_BYTES: usize = 128 << 10;

/// The heaps, and what is known about the lanes that use them.
pub struct Gpu {
    /// The heaps' metadata.
    pub heaps: Vec<Solo>,
    causality: RefCell<Causality>,
    rng: RefCell<fastrand::Rng>,
    together: Cell<bool>,
}

impl Gpu {
    /// A GPU that runs `warps` warps at once.
    pub fn new(heaps: Vec<Solo>, warps: usize, seed: u64) -> Rc<Self> {
        let (causality, rng) = (Causality::new(warps * 32), fastrand::Rng::with_seed(seed));
        Rc::new(Self {
            heaps,
            causality: causality.into(),
            rng: rng.into(),
            together: false.into(),
        })
    }

    /// From now on, lanes that come to the same gathering always wait for one another, and keep their SM.
    pub fn keep_warps_together(&self) {
        self.together.set(true);
    }

    /// The threads in a launch.
    pub fn threads(&self) -> usize {
        self.causality.borrow().threads()
    }

    /// A number below `bound`.
    pub fn below(&self, bound: usize) -> usize {
        self.rng.borrow_mut().usize(..bound)
    }

    /// Runs `kernel` on every lane, to the end.
    pub fn launch(self: &Rc<Self>, kernel: impl Fn(Lane<'_>) + 'static) {
        let (kernel, threads) = (Rc::new(kernel), self.threads());
        let mut lanes: Vec<Coroutine<u32, Status, ()>> = (0..threads)
            .map(|thread| {
                let (gpu, kernel) = (self.clone(), kernel.clone());
                let stack = DefaultStack::new(STACK_BYTES).expect("there is memory for a stack");
                Coroutine::with_stack(stack, move |yielder, _| {
                    kernel(Lane::new(&gpu, yielder, thread))
                })
            })
            .collect();
        let mut status = vec![Status::Ready(0); threads];
        let mut stalled_until = vec![0; threads];
        // Some launches keep their warps together, and some scatter them.
        let stray = [2, 30, 3000][self.below(3)];
        let mut turn = 0;
        while status.iter().any(|status| *status != Status::Exited) {
            let start = self.below(threads);
            let movable =
                |thread: &usize| matches!(status[*thread], Status::Ready(_) | Status::Gathering(_));
            let thread = (start..threads)
                .chain(0..start)
                .find(movable)
                .expect("hang: lanes wait for one another");
            let (first, lane) = (thread / 32 * 32, thread % 32);
            for _ in 0..1 + self.below(4) {
                turn += 1;
                assert!(turn < MAX_TURNS, "hang: lanes spin without end");
                let Status::Ready(reply) = status[thread] else {
                    break;
                };
                if stalled_until[thread] > turn {
                    break;
                }
                status[thread] = match lanes[thread].resume(reply) {
                    CoroutineResult::Yield(status) => status,
                    CoroutineResult::Return(()) => Status::Exited,
                };
                if self.below(200) == 0 {
                    let longest = 1 << self.below(15);
                    stalled_until[thread] = turn + self.below(longest) as u64;
                }
            }
            let warp = &mut status[first..first + 32];
            warp::gather(warp, lane, || {
                self.below(stray) == 0 && !self.together.get()
            });
            if let Some(synced) = warp::meet(warp, lane) {
                self.causality
                    .borrow_mut()
                    .barrier(warp::members(synced).map(|lane| first + lane));
            }
        }
        self.causality.borrow_mut().barrier(0..threads);
    }
}
