//! Loading PTX.

use super::driver::{Object, call, code, text_in};
use super::global::GlobalSlot;
use super::{Gpu, Kernel, ptx, transfer};
use crate::{Error, Result};
use std::ffi::CString;

const JIT_ERROR_LOG: u32 = 5;
const JIT_ERROR_LOG_BYTES: u32 = 6;

/// Compiled kernels. Unlike `cust`'s module, it says why PTX did not load.
///
/// ```no_run
/// # let ptx = "";
/// let module = warpheap_host::Module::load(ptx)?;
/// let kernel = module.kernel("histogram")?;
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Debug)]
pub struct Module {
    gpu: Gpu,
    module: Object,
    /// Each kernel's name and number of parameters, if the module came as PTX.
    kernels: Vec<(String, usize)>,
    pub(super) global_slot: Option<GlobalSlot>,
}

impl Module {
    /// Compiles PTX for [`Gpu::current`]. See [`Module`] for an example.
    pub fn load(ptx: &str) -> Result<Self> {
        Self::load_on(&Gpu::current()?, ptx)
    }

    /// Compiles PTX for the given GPU.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let ptx = "";
    /// let module = Module::load_on(&Gpu::new(1)?, ptx)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn load_on(gpu: &Gpu, ptx: &str) -> Result<Self> {
        // SAFETY: the source is text that ends in NUL.
        unsafe { Self::load_image(gpu, ptx::source(ptx)?.as_bytes_with_nul(), ptx) }
    }

    /// Loads a cubin or fatbin, which saves the time to compile.
    ///
    /// # Safety
    /// The image must be whole: the driver reads as far as its headers say.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let module = unsafe { Module::load_cubin(&Gpu::current()?, &std::fs::read("k.cubin")?)? };
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub unsafe fn load_cubin(gpu: &Gpu, cubin: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::load_image(gpu, cubin, "") }
    }

    /// # Safety
    /// The image must be whole. `ptx` is its text, if it has any.
    unsafe fn load_image(gpu: &Gpu, image: &[u8], ptx: &str) -> Result<Self> {
        let driver = gpu.enter()?;
        let mut log = vec![0u8; 8192];
        let mut options = [JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES];
        let mut values = [log.as_mut_ptr().expose_provenance(), log.len() - 1];
        let mut module = Object::NULL;
        // SAFETY: the image is whole, there are two options, and the log has the length given.
        let loaded = unsafe {
            call!(
                driver,
                cuModuleLoadDataEx(
                    &mut module,
                    image.as_ptr().cast(),
                    2,
                    options.as_mut_ptr(),
                    values.as_mut_ptr()
                )
            )
        };
        match loaded {
            Ok(()) => Self {
                gpu: gpu.clone(),
                module,
                kernels: ptx::kernels(ptx),
                global_slot: None,
            }
            .with_global_slot(image),
            Err(Error::Driver {
                code: code::UNSUPPORTED_PTX_VERSION,
                ..
            }) => Err(Error::PtxTooNew { log: text_in(&log) }),
            Err(Error::Driver {
                code: code::INVALID_PTX | code::NO_BINARY_FOR_GPU,
                ..
            }) if !ptx.is_empty() => Err(ptx::why_refused(
                ptx,
                gpu.compute_capability()?,
                text_in(&log),
            )),
            Err(error) => Err(error),
        }
    }

    /// The kernel of this name. See [`Module`] for an example.
    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let missing = || Error::NoKernel {
            name: name.to_owned(),
            available: self.kernels.iter().map(|(name, _)| name.clone()).collect(),
        };
        let symbol = CString::new(name).map_err(|_| missing())?;
        let driver = self.gpu.enter()?;
        let mut function = Object::NULL;
        let listed = self.kernels.iter().find(|(listed, _)| listed == name);
        let parameters = listed.map(|&(_, count)| count);
        // SAFETY: the module is loaded and the name ends in NUL.
        match unsafe {
            call!(
                driver,
                cuModuleGetFunction(&mut function, self.module, symbol.as_ptr())
            )
        } {
            // SAFETY: the function lives until the module is dropped.
            Ok(()) => unsafe { Kernel::from_raw(&self.gpu, function, name, parameters) }
                .map(|kernel| kernel.with_global_slot(self.global_slot.as_ref())),
            Err(Error::Driver {
                code: code::NOT_FOUND | code::INVALID_VALUE,
                ..
            }) => Err(missing()),
            Err(error) => Err(error),
        }
    }

    /// The device address and size of a `#[no_mangle]` static.
    ///
    /// ```no_run
    /// # let module = warpheap_host::Module::load("")?;
    /// let (address, bytes) = module.global("SEED")?;
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn global(&self, name: &str) -> Result<(u64, usize)> {
        let missing = || Error::NoGlobal {
            name: name.to_owned(),
        };
        let symbol = CString::new(name).map_err(|_| missing())?;
        let driver = self.gpu.enter()?;
        let (mut address, mut bytes) = (0, 0);
        // SAFETY: the module is loaded and the name ends in NUL.
        match unsafe {
            call!(
                driver,
                cuModuleGetGlobal_v2(&mut address, &mut bytes, self.module, symbol.as_ptr())
            )
        } {
            Ok(()) => Ok((address, bytes)),
            Err(Error::Driver {
                code: code::NOT_FOUND | code::INVALID_VALUE,
                ..
            }) => Err(missing()),
            Err(error) => Err(error),
        }
    }

    /// Overwrites a static, between launches on any stream.
    ///
    /// # Safety
    /// The value must be valid for the static's type, and for the kernels that read it.
    ///
    /// ```no_run
    /// # let module = warpheap_host::Module::load("")?;
    /// unsafe { module.set_global("SEED", &7u64)? };
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub unsafe fn set_global<T: bytemuck::NoUninit>(&self, name: &str, value: &T) -> Result<()> {
        let (address, bytes) = self.global(name)?;
        if bytes != size_of::<T>() {
            return Err(Error::GlobalSize {
                name: name.to_owned(),
                bytes,
                given: size_of::<T>(),
            });
        }
        self.gpu.synchronize()?;
        // SAFETY: the static has the value's size, and the caller vouches for the value.
        unsafe { transfer::upload(&self.gpu, address, bytemuck::bytes_of(value)) }
    }

    /// The GPU that the module was compiled for.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?;
    /// let heap = DeviceHeap::on(module.gpu(), 64 << 20)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(driver) = self.gpu.enter() {
            // SAFETY: no `Kernel` borrows the module any more, and its launches are waited for.
            unsafe {
                (driver.cuCtxSynchronize)();
                (driver.cuModuleUnload)(self.module);
            }
        }
    }
}
