//! Wide stores and spills put every element where it belongs, and touch nothing else.

use std::fmt::Debug;
use warpheap::{BlockArena, Bump};
use warpheap_host::CpuHeap;

/// Fills every length around a few bursts, from every offset in a unit.
fn fills<T: Copy + PartialEq + Debug>(make: fn(usize) -> T) {
    let cpu = CpuHeap::new(1 << 20).unwrap();
    for (skip, len) in (0..17).flat_map(|skip| (0..150).map(move |len| (skip, len))) {
        let mut arena = cpu.heap().arena(4096).unwrap();
        arena.slice(4096, 0xa5u8).unwrap();
        arena.reset();
        let before = arena.slice(skip, 0xa5u8).unwrap();
        let mut order = 0..;
        let in_order = |index| make(order.next().filter(|&next| next == index).unwrap());
        let filled = arena.slice_with(len, in_order).unwrap();
        assert!(filled.iter().copied().eq((0..len).map(make)));
        assert_eq!(order.start, len);
        let after = arena.slice_uninit::<u8>(64).unwrap();
        // SAFETY: the whole arena was written above.
        let mut after = after.iter().map(|byte| unsafe { byte.assume_init() });
        assert!(after.all(|byte| byte == 0xa5));
        assert!(before.iter().all(|&byte| byte == 0xa5));
    }
}

#[test]
fn slices_of_every_width() {
    fills(|_| ());
    fills(|i| i as u8);
    fills(|i| [i as u8, 7]);
    fills(|i| [i as u8; 3]);
    fills(|i| (i as u8, i as u16));
    fills(|i| &[1, 2, 3][i % 3]);
    fills(|i| [i as f32, 1.0, 2.0, 3.0]);
    fills(|i| (i as u8, i as u64));
    fills(|i| i as u128);
}

#[test]
fn boxes_of_every_shape() {
    fn holds<const BYTES: usize>(cpu: &CpuHeap) {
        let value: [u8; BYTES] = std::array::from_fn(|i| i as u8);
        assert_eq!(*cpu.heap().boxed(value).unwrap(), value);
    }
    let cpu = CpuHeap::new(1 << 20).unwrap();
    for holds in [
        holds::<1>,
        holds::<63>,
        holds::<64>,
        holds::<65>,
        holds::<112>,
        holds::<255>,
    ] {
        holds(&cpu);
    }
    let owners: [_; 9] = std::array::from_fn(|i| (i as u8, cpu.heap().boxed(i).unwrap()));
    let owners = cpu.heap().boxed(owners).unwrap();
    assert!(owners.iter().map(|owner| *owner.1).eq(0..9));
    drop(owners);
    assert_eq!(cpu.report().live_blocks, 0);
    cpu.check().unwrap();
}

#[test]
fn spills_are_aligned_as_blocks_and_all_freed() {
    let cpu = CpuHeap::new(1 << 20).unwrap();
    let heap = cpu.heap();
    warpheap_host::run_block(3, |block| {
        // SAFETY: all threads come this way, and only the arena uses the shared memory.
        let arena = unsafe { BlockArena::new(block, block.shared_memory::<64>(), Some(heap)) };
        let slices = [1024, 65, 1024, 127].map(|len| arena.slice(len, len as u8 | 1).unwrap());
        for slice in slices {
            assert_eq!(slice.as_ptr().addr() % 16, 0);
            assert!(slice.iter().all(|&byte| byte == slice.len() as u8 | 1));
        }
    });
    assert_eq!(cpu.report().live_blocks, 0);
    cpu.check().unwrap();
}
