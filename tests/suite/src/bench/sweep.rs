//! The sweep: cells that look for cliffs across sizes, thread counts and heap sizes.

use super::{
    blocks::{ALIGNED, BLOCKS, REALLOC, SPARSE, USE},
    cell::{Cell, Workload},
    cells::named,
    wear::{AGEING, FULL, PACKED, SURVIVORS},
};
use crate::MIB;

/// The workloads that only the sweep has.
pub(super) const WORKLOADS: &[Workload] = &[
    BLOCKS, SPARSE, ALIGNED, REALLOC, USE, SURVIVORS, FULL, PACKED, AGEING,
];

const MILLION: u32 = 1 << 20;
const USUAL_HEAP_MIB: u32 = 16384;
/// Odd sizes about four times apart, and a gibibyte.
const SIZES: [u32; 16] = [
    1,
    17,
    67,
    259,
    1001,
    4099,
    17_001,
    65_537,
    270_001,
    1_100_001,
    4_200_001,
    17_000_001,
    67_000_001,
    270_000_001,
    600_000_001,
    1 << 30,
];
const THREADS: [u32; 6] = [1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// How many blocks of `size` take at most five eighths of a heap.
fn room(heap_mib: u32, size: u32) -> u32 {
    let blocks = u64::from(heap_mib) * MIB * 5 / 8 / u64::from(size.next_multiple_of(16));
    blocks.try_into().unwrap_or(u32::MAX)
}

pub(super) fn cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    let mut blocks = |threads, size, heap_mib| {
        if (1..=room(heap_mib, size)).contains(&threads) {
            cells.push(Cell::new(&BLOCKS, threads, size, heap_mib));
        }
    };
    for threads in [MILLION, 16384, 256, 8] {
        for size in SIZES {
            blocks(threads, size, USUAL_HEAP_MIB);
        }
    }
    for size in [16, 80, 1000] {
        for threads in THREADS {
            blocks(threads, size, USUAL_HEAP_MIB);
        }
    }
    for heap_mib in [8, 256, 65536] {
        for size in SIZES.into_iter().skip(1).step_by(2) {
            blocks(room(heap_mib, size).min(MILLION), size, heap_mib);
        }
    }
    for heap_mib in [8, 256, 65536] {
        // Blocks here are held only by the threads that are running, four each in `churn`.
        let (scratch, churn) = (room(heap_mib, 1200), room(heap_mib, 1024));
        let scratch = if scratch > 300_000 { MILLION } else { scratch };
        for (name, threads, size) in [
            ("mixed", room(heap_mib, 768).min(MILLION), 0),
            ("scratch", scratch, 1200),
            ("churn", churn.min(MILLION / 4), 0),
        ] {
            cells.push(Cell::new(named(name), threads, size, heap_mib));
        }
    }
    // Eight times what the heap holds: most are refused.
    cells.push(Cell::new(&BLOCKS, MILLION, 64, 8));
    for workload in &WORKLOADS[1..] {
        let sizes = if workload.sizes.is_empty() {
            &[0]
        } else {
            workload.sizes
        };
        let cell = |&size| Cell::new(workload, workload.threads[0], size, workload.heap_mib);
        cells.extend(sizes.iter().map(cell));
    }
    cells
}
