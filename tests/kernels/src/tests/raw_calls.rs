//! Kernels for the edges of the raw calls.

use super::blocks::layout;
use crate::{Buf, View, kernel, random::Sizes};
use core::ptr::NonNull;

kernel! {
    /// Each thread frees the address that it is given.
    pub fn free_addresses(t, heap, addresses: View<'a, u64>) {
        if let Some(block) = NonNull::new(addresses[t.index()] as *mut u8) {
            // SAFETY: nothing is allocated meanwhile, and no test uses a block that it has freed.
            unsafe { heap.free(block) };
        }
    }
}

kernel! {
    /// Writes whether slices of `len` bytes and of `len` doubles could be had.
    pub fn try_slices(_t, heap, len: u64, served: Buf<'a, u32>) {
        served.set(0, heap.slice(len as usize, 0u8).is_some().into());
        served.set(1, heap.slice(len as usize, 0f64).is_some().into());
    }
}

kernel! {
    /// Each thread takes a zeroed block, fills it and resizes it, and counts each wrong byte.
    pub fn zero_then_resize(t, heap, sizes: Sizes, wrong: Buf<'a, u32>) {
        let [old, new] = [0, 1].map(|step| sizes.draw(t.id(), step) as usize);
        let pattern = |i: usize| (t.index() + i) as u8 | 1;
        let Some(block) = heap.alloc_zeroed(layout(old as u64, 1)) else { return };
        let mut count = 0;
        // SAFETY: each access is inside the thread's own block, which is used only until it moves.
        unsafe {
            for i in 0..old {
                count += u32::from(block.add(i).replace(pattern(i)) != 0);
            }
            let Some(block) = heap.realloc(block, layout(new as u64, 1)) else { return };
            for i in 0..old.min(new) {
                count += u32::from(block.add(i).read() != pattern(i));
            }
            count += u32::from(heap.usable_size(block) < Some(new));
            heap.free(block);
        }
        wrong.add(0, count);
    }
}
