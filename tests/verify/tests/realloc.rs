//! Any sequence of reallocs on the public calls, against blocks whose bytes are known.

use core::alloc::Layout;
use core::ptr::NonNull;
use warpheap_host::CpuHeap;
use warpheap_verify::{each_seed, effort};

struct Block {
    start: NonNull<u8>,
    expected: Vec<u8>,
}

impl Block {
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the block is live, and that many of its bytes have been written.
        unsafe { NonNull::slice_from_raw_parts(self.start, self.expected.len()).as_mut() }
    }

    /// Checks what the block should have kept, and then fills `size` bytes anew.
    fn renew(&mut self, size: usize, rng: &mut fastrand::Rng) {
        self.expected.truncate(size);
        assert!(
            self.expected.clone() == self.bytes(),
            "a block lost its bytes"
        );
        self.expected.resize(size, 0);
        rng.fill(&mut self.expected);
        // SAFETY: the block holds `size` bytes.
        unsafe { self.start.as_ptr().copy_from(self.expected.as_ptr(), size) };
    }
}

#[test]
fn a_block_keeps_its_bytes_whether_it_moves_stays_or_fails() {
    each_seed(effort(20, 2000), |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let cpu = CpuHeap::new(1 << rng.u32(20..23)).unwrap();
        let (heap, mut blocks, mut refused) = (cpu.heap(), Vec::<Block>::new(), 0);
        for _ in 0..400 {
            let size = rng.usize(..1 << 21) >> rng.u32(..21);
            let layout =
                Layout::from_size_align(size, 1 << (rng.u32(..13) * rng.u32(..2))).unwrap();
            let mut block = if blocks.len() < rng.usize(1..40) {
                let Some(start) = heap.alloc_zeroed(layout) else {
                    continue;
                };
                Block {
                    start,
                    expected: vec![0; size],
                }
            } else {
                let mut block = blocks.swap_remove(rng.usize(..blocks.len()));
                // SAFETY: the block is live, and only the result is used from here on.
                match unsafe { heap.realloc(block.start, layout) } {
                    Some(start) => block.start = start,
                    None => {
                        assert!(
                            size > block.expected.len() || layout.align() > 16,
                            "shrinking failed"
                        );
                        refused += 1;
                        block.renew(block.expected.len(), &mut rng);
                        blocks.push(block);
                        continue;
                    }
                }
                block
            };
            assert!(
                block
                    .start
                    .addr()
                    .get()
                    .is_multiple_of(layout.align().max(16))
            );
            assert!(heap.usable_size(block.start) >= Some(size));
            block.renew(size, &mut rng);
            blocks.push(block);
        }
        assert_eq!(cpu.report().live_blocks, blocks.len() as u64);
        for mut block in blocks {
            block.renew(block.expected.len(), &mut rng);
            // SAFETY: the block is not used again.
            unsafe { heap.free(block.start) };
        }
        let report = cpu.report();
        assert_eq!((report.live_blocks, report.bad_frees), (0, 0));
        assert!(report.failed >= refused);
        cpu.audit().unwrap();
    });
}
