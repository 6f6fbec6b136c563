//! The driver's own copies.

use super::Gpu;
use super::driver::{Object, call};
use crate::Result;

/// Copies from the device. The driver refuses a range that is not mapped.
pub(super) fn download(gpu: &Gpu, address: u64, out: &mut [u8]) -> Result<()> {
    let driver = gpu.enter()?;
    // SAFETY: `out` has the length passed, and the copy has ended when the call returns.
    unsafe {
        call!(
            driver,
            cuMemcpyDtoH_v2(out.as_mut_ptr(), address, out.len())
        )
    }
}

/// Copies to the device. It waits, since non-blocking streams would not.
///
/// # Safety
/// The range must be the caller's to overwrite.
pub(super) unsafe fn upload(gpu: &Gpu, address: u64, bytes: &[u8]) -> Result<()> {
    let driver = gpu.enter()?;
    // SAFETY: `bytes` has the length passed; the rest is the caller's promise.
    unsafe {
        call!(
            driver,
            cuMemcpyHtoD_v2(address, bytes.as_ptr(), bytes.len())
        )?
    };
    gpu.wait_for(Object::NULL)
}

/// Zeroes device memory, and waits as [`upload`] does.
///
/// # Safety
/// The range must be the caller's to overwrite.
pub(super) unsafe fn zero(gpu: &Gpu, address: u64, bytes: u64) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    let driver = gpu.enter()?;
    // SAFETY: the caller's promise.
    unsafe { call!(driver, cuMemsetD8_v2(address, 0, bytes as usize))? };
    gpu.wait_for(Object::NULL)
}
