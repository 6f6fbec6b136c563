//! Which thread of a launch is running, as one number.

/// The low bits of a position, which hold the thread's number in its block.
pub const THREAD_BITS: u32 = 10;
/// The position of a CPU thread, which has no grid.
pub const OFF_GRID: u64 = u64::MAX;

/// The block's number in the grid above the thread's in the block, each counting along x first.
#[cfg(target_arch = "nvptx64")]
#[inline]
pub fn position() -> u64 {
    let block: u64;
    // SAFETY: only reads special registers.
    unsafe {
        core::arch::asm!(
            "{{ .reg .u32 row, a, b; .reg .u64 x;",
            "mov.u32 row, %ctaid.z; mov.u32 a, %nctaid.y; mov.u32 b, %ctaid.y; mad.lo.u32 row, row, a, b;",
            "mov.u32 a, %nctaid.x; mov.u32 b, %ctaid.x; cvt.u64.u32 x, b; mad.wide.u32 {0}, row, a, x; }}",
            out(reg64) block,
            options(nomem, nostack),
        );
    }
    block << THREAD_BITS | super::block::Block::current().thread() as u64
}

/// [`OFF_GRID`].
#[cfg(not(target_arch = "nvptx64"))]
#[inline]
pub fn position() -> u64 {
    OFF_GRID
}
