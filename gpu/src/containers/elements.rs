//! Laying out and filling runs of elements, for containers and arenas alike.

use crate::platform::rolled;
use crate::units::{BURST, Parts, Unit, store_burst};
use core::alloc::Layout;
use core::mem::{self, MaybeUninit};
use core::num::NonZero;
use core::ptr::{self, NonNull};

/// The layout of `len` elements, cut down to the largest valid one if it would overflow.
///
/// No heap or arena can serve that layout, so an overflow is refused and counted like any other
/// oversized request, and costs no branch.
#[inline(always)]
pub(crate) fn array_layout<T>(len: usize) -> Layout {
    let most = const {
        match (isize::MAX as usize).checked_div(size_of::<T>()) {
            Some(most) => most,
            None => usize::MAX,
        }
    };
    // SAFETY: the size is at most `isize::MAX`, and already a multiple of the alignment.
    unsafe { Layout::from_size_align_unchecked(len.min(most) * size_of::<T>(), align_of::<T>()) }
}

/// An aligned address for a value that takes no memory.
#[inline(always)]
pub(crate) fn dangling(layout: Layout) -> NonNull<u8> {
    // SAFETY: an alignment is never zero.
    NonNull::without_provenance(unsafe { NonZero::new_unchecked(layout.align()) })
}

/// Writes `make(i)` into each slot. If `make` panics, what it has made so far is dropped.
///
/// Small elements are collected into units and bursts, from the first aligned slot on. `rolled`
/// keeps the compiler from making a `memset` or `memcpy`, which go byte by byte on a GPU.
#[inline(always)]
pub(crate) fn fill_with<T>(
    slots: &mut [MaybeUninit<T>],
    mut make: impl FnMut(usize) -> T,
) -> &mut [T] {
    struct Made<T>(*mut T, usize);
    impl<T> Drop for Made<T> {
        fn drop(&mut self) {
            // SAFETY: exactly this many slots were written, and nothing else owns them yet.
            unsafe { ptr::slice_from_raw_parts_mut(self.0, self.1).drop_in_place() }
        }
    }

    let (first, len) = (slots.as_mut_ptr().cast::<T>(), slots.len());
    let mut made = Made(first, 0);
    let wide = const { matches!(size_of::<T>(), 1 | 2 | 4 | 8 | 16) && !mem::needs_drop::<T>() };
    // SAFETY: each store covers slots that are left, and units are stored only where aligned.
    unsafe {
        while made.1 < len {
            if wide && first.add(made.1).addr() % size_of::<Unit>() == 0 {
                let group = size_of::<Unit>() / size_of::<T>();
                while len - made.1 >= BURST * group {
                    let burst = [
                        collect(made.1, &mut make),
                        collect(made.1 + group, &mut make),
                        collect(made.1 + 2 * group, &mut make),
                        collect(made.1 + 3 * group, &mut make),
                    ];
                    store_burst(first.add(made.1).cast(), burst);
                    made.1 += rolled((BURST * group) as u32) as usize;
                }
                while len - made.1 >= group {
                    let unit = collect(made.1, &mut make);
                    (*first.add(made.1).cast::<Unit>()).set(unit);
                    made.1 += rolled(group as u32) as usize;
                }
                if made.1 == len {
                    break;
                }
            }
            first.add(made.1).write(make(made.1));
            made.1 += rolled(1) as usize;
        }
    }
    mem::forget(made);
    // SAFETY: every slot was written above.
    unsafe { core::slice::from_raw_parts_mut(first, len) }
}

/// As many elements as fit a unit, from `make(index)` on. They are never dropped.
#[inline(always)]
fn collect<T>(index: usize, make: &mut impl FnMut(usize) -> T) -> Parts {
    let mut unit = Unit::UNINIT;
    for step in 0..size_of::<Unit>() / size_of::<T>() {
        let element = make(index + step);
        // SAFETY: the element lies inside the unit, which is aligned for whatever fits it.
        unsafe { (&raw mut unit).cast::<T>().add(step).write(element) };
    }
    unit.get()
}
