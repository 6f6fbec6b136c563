//! A molecular-dynamics pair histogram: for each distance, how the dipoles of the molecules that
//! far apart are aligned, as a series of Legendre polynomials. Each thread needs scratch for them.

use crate::{Buf, View, driver_heap, kernel};
use warpheap::SliceHandle;

/// The polynomials of each pair.
pub const ORDERS: usize = 150;
/// The distance bins, each [`BIN_WIDTH`] wide. Pairs beyond the last are ignored.
pub const BINS: usize = 16;
/// In the units of [`Molecule::position`].
pub const BIN_WIDTH: u32 = 64;
/// Sums are kept in fixed point, so that their order does not matter.
pub const ONE: f64 = (1u64 << 32) as f64;

/// A point with a direction.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Molecule {
    /// A unit vector.
    pub dipole: [f64; 3],
    /// In picometres.
    pub position: [u16; 4],
}

impl Molecule {
    /// The pair's bin and the cosine between its dipoles, if it is close enough.
    pub fn pair(&self, other: &Self) -> Option<(usize, f64)> {
        let (mut squared, mut cosine) = (0, 0.0);
        for axis in 0..3 {
            squared += u32::from(self.position[axis].abs_diff(other.position[axis])).pow(2);
            cosine += self.dipole[axis] * other.dipole[axis];
        }
        let close = squared < (BINS as u32 * BIN_WIDTH).pow(2);
        close.then(|| ((squared.isqrt() / BIN_WIDTH) as usize, cosine))
    }
}

/// Fills `p` with the Legendre polynomials of `x`.
pub fn legendre(x: f64, p: &mut [f64]) {
    (p[0], p[1]) = (1.0, x);
    for order in 2..p.len() {
        let n = order as f64;
        p[order] = ((2.0 * n - 1.0) * x * p[order - 1] - (n - 1.0) * p[order - 2]) / n;
    }
}

kernel! {
    /// Each thread adds the pairs of one molecule with those before it.
    pub fn pair_histogram(t, heap, molecules: View<'a, Molecule>, sums: Buf<'a, u64>) {
        // If this fails the launch returns an error that says so.
        let Some(mut p) = heap.slice(ORDERS, 0.0f64) else { return };
        let mine = molecules[t.index()];
        for other in &molecules[..t.index()] {
            let Some((bin, cosine)) = mine.pair(other) else { continue };
            legendre(cosine, &mut p);
            for (order, value) in p.iter().enumerate() {
                sums.add(bin * ORDERS + order, (value * ONE) as i64 as u64);
            }
        }
    }
}

kernel! {
    /// Each thread takes its scratch and keeps it past the launch.
    pub fn hold_scratch(t, heap, held: Buf<'a, SliceHandle<f64>>) {
        if let Some(p) = heap.slice(ORDERS, 0.0f64) {
            held.set(t.index(), p.into_handle());
        }
    }
}

kernel! {
    /// Frees what [`hold_scratch`] kept.
    pub fn release_scratch(t, heap, held: View<'a, SliceHandle<f64>>) {
        // SAFETY: each handle is used once.
        drop(unsafe { held[t.index()].into_box(heap) });
    }
}

kernel! {
    /// [`hold_scratch`] with CUDA's malloc.
    pub fn hold_malloc(t, _heap, held: Buf<'a, u64>) {
        if let Some(block) = driver_heap::malloc(ORDERS * size_of::<f64>()) {
            held.set(t.index(), block.as_ptr() as u64);
        }
    }
}

kernel! {
    /// Frees what [`hold_malloc`] kept.
    pub fn release_malloc(t, _heap, held: View<'a, u64>) {
        if let Some(block) = core::ptr::NonNull::new(held[t.index()] as *mut u8) {
            // SAFETY: it came from malloc, and is freed once.
            unsafe { driver_heap::free(block) }
        }
    }
}
