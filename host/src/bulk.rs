//! Filling much new host memory. Its page faults cost several times what the bus does.

/// Asks Linux to back `memory` with 2 MiB pages where they fit. It is only a hint.
pub(crate) fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE;
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE * HUGE;
    if bytes > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies inside `memory`, and this advice changes no contents.
        unsafe {
            libc::madvise(start.add(skipped).cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}

/// `to.copy_from_slice(from)`, on several threads if it is long enough to pay for them.
#[cfg(any(feature = "cuda", test))]
pub(crate) fn copy(from: &[u8], to: &mut [u8]) {
    use std::{sync::Mutex, thread};
    const SHARE: usize = 2 << 20;
    const MOST_THREADS: usize = 4;

    assert_eq!(from.len(), to.len());
    if from.len() < 2 * SHARE {
        return to.copy_from_slice(from);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let shares = Mutex::new(from.chunks(SHARE).zip(to.chunks_mut(SHARE)));
    let next = || shares.lock().ok()?.next();
    let work = || std::iter::from_fn(next).for_each(|(from, to)| to.copy_from_slice(from));
    thread::scope(|scope| {
        for _ in 1..(from.len() / SHARE).min(cores).min(MOST_THREADS) {
            // The others do the share of a thread that cannot start.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_and_stays() {
        for len in [0, 5, 4 << 20, (9 << 20) + 3] {
            let from: Vec<u8> = (0..len).map(|index| (index % 251) as u8).collect();
            let mut to = vec![0; len];
            copy(&from, &mut to);
            prefer_huge_pages(&mut to);
            assert!(from == to);
        }
    }
}
