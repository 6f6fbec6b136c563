#![no_std]
#![cfg_attr(target_os = "cuda", feature(abi_ptx, stdarch_nvptx))]

/// The middle step of the Collatz path from `n`, whose length nobody can know beforehand.
pub fn middle_step(heap: warpheap::Heap, mut n: u64) -> Option<u64> {
    let mut path = heap.vec(); // freed when it is dropped
    while n > 1 {
        path.push(n).ok()?; // a full heap is an error to handle, never a null pointer
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
    }
    path.get(path.len() / 2).copied()
}

#[cfg(target_os = "cuda")]
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn collatz(heap: warpheap::Heap, out: *mut u64) {
    let i = thread_index();
    // SAFETY: `out` has an element for each thread.
    unsafe { *out.add(i) = middle_step(heap, i as u64).unwrap_or(0) };
}

#[cfg(target_os = "cuda")]
fn thread_index() -> usize {
    use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x};
    // SAFETY: these only read registers.
    unsafe { (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize }
}

#[cfg(target_os = "cuda")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the kernel.
    unsafe { core::arch::nvptx::trap() }
}

#[test]
fn the_path_from_six_has_sixteen_in_its_middle() -> warpheap_host::Result<()> {
    let cpu = warpheap_host::CpuHeap::new(1 << 20)?;
    assert_eq!(middle_step(cpu.heap(), 6), Some(16)); // 6 3 10 5 16 8 4 2
    assert_eq!(cpu.report().live_blocks, 0);
    cpu.audit()
}
