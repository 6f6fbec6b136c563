//! Matrices that own their elements, with operators that make temporaries.

use crate::{Buf, kernel, random::hash};
use core::ops::{Add, Mul};
use warpheap::{Heap, HeapBox};

/// The side of a thread's matrices.
pub fn side(thread: u32) -> usize {
    2 + thread as usize % 3
}

/// An element of a thread's first, second or third matrix.
pub fn element(thread: u32, matrix: u32, index: usize) -> u32 {
    hash(thread * 3 + matrix, index as u32)
}

/// A square matrix of integers that wrap.
struct Matrix<'h> {
    heap: Heap<'h>,
    side: usize,
    cells: HeapBox<'h, [u32]>,
}

impl<'h> Matrix<'h> {
    fn new(heap: Heap<'h>, side: usize, cell: impl FnMut(usize) -> u32) -> Option<Self> {
        let cells = heap.slice_with(side * side, cell)?;
        Some(Self { heap, side, cells })
    }
}

impl<'h> Add for &Matrix<'h> {
    type Output = Option<Matrix<'h>>;

    fn add(self, other: Self) -> Self::Output {
        Matrix::new(self.heap, self.side, |i| {
            self.cells[i].wrapping_add(other.cells[i])
        })
    }
}

impl<'h> Mul for &Matrix<'h> {
    type Output = Option<Matrix<'h>>;

    fn mul(self, other: Self) -> Self::Output {
        let n = self.side;
        Matrix::new(self.heap, n, |i| {
            let term =
                |k: usize| self.cells[i / n * n + k].wrapping_mul(other.cells[k * n + i % n]);
            (0..n).map(term).fold(0, u32::wrapping_add)
        })
    }
}

/// Replaces A by (A + B) * C, `rounds` times, and sums its elements.
fn iterate(heap: Heap<'_>, thread: u32, rounds: u32) -> Option<u32> {
    let matrix = |which| Matrix::new(heap, side(thread), |i| element(thread, which, i));
    let (mut a, b, c) = (matrix(0)?, matrix(1)?, matrix(2)?);
    for _ in 0..rounds {
        a = (&(&a + &b)? * &c)?;
    }
    Some(a.cells.iter().copied().fold(0, u32::wrapping_add))
}

kernel! {
    /// Each thread iterates on matrices of its own.
    pub fn matrices(t, heap, rounds: u32, sums: Buf<'a, u32>) {
        if let Some(sum) = iterate(heap, t.id(), rounds) {
            sums.set(t.index(), sum);
        }
    }
}
