//! Happens-before, as vector clocks.

use std::collections::HashMap;
use warpheap::platform::Order;

/// For each thread, the latest of its epochs that is known to have happened.
#[derive(Clone, Debug, Default)]
pub struct Clock(Vec<u32>);

impl Clock {
    pub(super) fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
    }

    /// The latest epoch of `thread` that has happened.
    pub fn epoch(&self, thread: usize) -> u32 {
        self.0[thread]
    }
}

#[derive(Clone)]
struct Thread {
    known: Clock,
    /// What its next fence will acquire.
    observed: Clock,
    /// What its last fence released.
    fenced: Clock,
}

/// A heap and a word in it.
pub type Location = (usize, u32);

pub struct Causality {
    threads: Vec<Thread>,
    released: HashMap<Location, Clock>,
}

impl Causality {
    pub fn new(threads: usize) -> Self {
        let zero = Clock(vec![0; threads]);
        let thread = Thread {
            known: zero.clone(),
            observed: zero.clone(),
            fenced: zero,
        };
        Self {
            threads: vec![thread; threads],
            released: HashMap::new(),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads.len()
    }

    /// Starts a new epoch of `thread`, and returns all that it knows.
    pub fn tick(&mut self, thread: usize) -> &mut Clock {
        let known = &mut self.threads[thread].known;
        known.0[thread] += 1;
        known
    }

    pub fn read(&mut self, thread: usize, location: Location, order: Order) {
        let (thread, Some(released)) = (&mut self.threads[thread], self.released.get(&location))
        else {
            return;
        };
        match order {
            Order::Acquire => thread.known.join(released),
            Order::Relaxed => thread.observed.join(released),
        }
    }

    /// The write of a read-modify-write, which continues the word's release sequence.
    pub fn modify(&mut self, thread: usize, location: Location) {
        let fenced = &self.threads[thread].fenced;
        self.released.entry(location).or_default().join(fenced);
    }

    /// A relaxed store, which ends the word's release sequence.
    pub fn store(&mut self, thread: usize, location: Location) {
        self.released
            .insert(location, self.threads[thread].fenced.clone());
    }

    pub fn fence(&mut self, thread: usize) {
        let Thread {
            known,
            observed,
            fenced,
        } = &mut self.threads[thread];
        known.join(observed);
        fenced.clone_from(known);
    }

    pub fn barrier(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        let mut all = Clock::default();
        threads
            .clone()
            .for_each(|thread| all.join(&self.threads[thread].known));
        threads.for_each(|thread| self.threads[thread].known.clone_from(&all));
    }
}
