//! Boxes and vectors.

use super::verdict::{Verdict, check, record, some};
use crate::{Buf, kernel, random::hash};
use core::cell::Cell;
use warpheap::{Heap, HeapBox, OutOfMemory, SliceHandle, unsize};

/// The edits that each thread makes in [`vec_edits`].
pub const EDITS: u32 = 60;

/// Which edit a thread makes at `step`, and a number to use in it.
pub fn edit(thread: u32, step: u32) -> (u32, u16) {
    let random = hash(thread, step);
    (random % 12, (random >> 16) as u16)
}

kernel! {
    /// Each thread edits a vector at random, appends the sum of what it took out, and keeps it.
    pub fn vec_edits(t, heap, lists: Buf<'a, SliceHandle<u16>>) {
        let (mut list, mut taken) = (heap.vec::<u16>(), 0u16);
        for step in 0..EDITS {
            let (kind, number) = edit(t.id(), step);
            let (place, mut out) = (usize::from(number % 50), None);
            match kind {
                0 | 1 => out = list.push(number).err(),
                2 => out = list.pop(),
                3 => out = list.insert(place, number).err(),
                4 => out = list.remove(place),
                5 => out = list.swap_remove(place),
                6 => _ = list.resize(place, number),
                7 => _ = list.extend_from_slice(&[number, 1, 2]),
                8 => list.retain(|value| value % 5 != number % 5),
                9 => _ = list.shrink_to_fit(),
                10 => list = list.into_boxed_slice().into_vec(),
                _ => list = list.try_clone().unwrap_or(heap.vec()),
            }
            taken = taken.wrapping_add(out.unwrap_or(0));
        }
        _ = list.push(taken);
        lists.set(t.index(), list.into_handle());
    }
}

/// Each slice is read after the next is written, so a store past an end would show.
fn fills<T: Copy + PartialEq>(heap: Heap<'_>, len: usize, make: impl Fn(usize) -> T) -> Verdict {
    let indexed = some!(heap.slice_with(len, &make));
    let copied = some!(heap.slice_copy(&indexed[len.min(1)..]));
    let filled = some!(heap.slice(len, make(7)));
    check!(indexed.iter().copied().eq((0..len).map(&make)));
    check!(copied.iter().copied().eq((1..len).map(&make)));
    check!(filled.len() == len && filled.iter().all(|&value| value == make(7)));
    Ok(())
}

kernel! {
    /// Fills slices of each width of element, at a length of the thread's own.
    pub fn slice_fills(t, heap, verdicts: Buf<'a, u32>) {
        let (len, seed) = (t.index() % 70, t.index());
        let verdict = fills(heap, len, |i| (seed + i) as u8)
            .and(fills(heap, len, |i| (seed + i) as f32))
            .and(fills(heap, len, |i| (seed + i) as u64))
            .and(fills(heap, len, |i| (i as u8, seed as u8, 3u8)));
        record(t, verdicts, verdict);
    }
}

#[derive(Clone)]
struct Counted<'a>(&'a Cell<u32>);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

fn drops(heap: Heap<'_>) -> Verdict {
    let dropped = Cell::new(0);
    let value = HeapBox::into_inner(some!(heap.boxed(Counted(&dropped))));
    check!(dropped.get() == 0);
    let call: HeapBox<'_, dyn Fn() -> u32> =
        unsize!(some!(heap.boxed(move || value.clone().0.get())));
    check!(call() == 0 && dropped.get() == 1);
    drop(call);
    check!(dropped.replace(0) == 2);

    let mut list = some!(heap.slice_with(9, |_| Counted(&dropped))).into_vec();
    some!(list.reserve(100).ok());
    check!(dropped.get() == 0);
    list.truncate(6);
    check!(dropped.get() == 3);
    let mut rest = list.into_iter();
    drop((rest.next(), rest.next_back()));
    check!(dropped.get() == 5 && rest.len() == 4);
    drop(rest);
    check!(dropped.get() == 9);
    Ok(())
}

#[derive(Clone, Copy)]
#[repr(align(512))]
struct Wide(u32);

fn placement(heap: Heap<'_>, id: u32) -> Verdict {
    let mut wide = heap.vec();
    for i in 0..3 {
        check!(wide.push(Wide(id + i)).is_ok());
        check!(core::hint::black_box(wide.as_ptr().addr()) & 511 == 0 && wide[0].0 == id);
    }
    let mut list = some!(heap.vec_with_capacity::<u32>(id as usize % 100 + 1));
    let first = list.as_ptr();
    while list.len() < list.capacity() {
        check!(list.push(id).is_ok());
    }
    check!(list.as_ptr() == first);
    Ok(())
}

kernel! {
    /// Values are dropped once, are aligned, and stay where they are while there is room.
    pub fn container_ownership(t, heap, verdicts: Buf<'a, u32>) {
        record(t, verdicts, drops(heap).and(placement(heap, t.id())));
    }
}

fn sizeless(heap: Heap<'_>) -> Verdict {
    let mut units = some!(heap.slice(1000, ())).into_vec();
    check!(units.push(()).is_ok() && units.shrink_to_fit().is_ok() && units.len() == 1001);
    check!(units.reserve(usize::MAX) == Err(OutOfMemory));
    check!(heap.boxed(()).is_some() && heap.arena(0).is_some());
    let empty = some!(heap.slice(0, Wide(0)));
    check!(core::hint::black_box(empty.as_ptr().addr()) & 511 == 0);
    Ok(())
}

kernel! {
    /// Makes values that take no memory.
    pub fn container_sizeless(t, heap, verdicts: Buf<'a, u32>) {
        record(t, verdicts, sizeless(heap));
    }
}

fn outgrow(heap: Heap<'_>, id: u32) -> Verdict {
    check!(heap.slice_uninit::<u64>(usize::MAX / 4).is_none());
    let (mut list, mut next) = (heap.vec(), id);
    let refused = loop {
        match list.push(next) {
            Ok(()) => next += 1,
            Err(value) => break value,
        }
    };
    check!(refused == next && list.reserve(usize::MAX).is_err());
    check!(list.resize(1 << 30, 0).is_err());
    check!(list.iter().copied().eq(id..next));
    Ok(())
}

kernel! {
    /// Each thread pushes until the heap refuses, and must still have what it pushed.
    pub fn vec_outgrows(t, heap, verdicts: Buf<'a, u32>) {
        record(t, verdicts, outgrow(heap, t.id()));
    }
}
