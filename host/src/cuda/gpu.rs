//! A device and the context in which it is used.

use super::driver::{Driver, Object, call, text_in};
use crate::{Error, Result};
use std::marker::PhantomData;

const MULTIPROCESSOR_COUNT: u32 = 16;
const THREADS_PER_MULTIPROCESSOR: u32 = 39;
const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
const COMPUTE_CAPABILITY_MINOR: u32 = 76;

/// A CUDA context. Heaps and modules remember theirs, so any host thread may use them.
///
/// As in the CUDA runtime, a device's primary context is kept until the process ends. A context
/// that the program created itself must outlive everything made in it.
///
/// ```no_run
/// let gpu = warpheap_host::Gpu::current()?;
/// println!("{}: {} bytes free", gpu.name()?, gpu.free_bytes()?);
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu {
    driver: &'static Driver,
    pub(crate) device: i32,
    context: Object,
}

impl Gpu {
    /// The primary context of the device with this number, which also becomes the calling
    /// thread's current context, so that `cust` calls work afterwards.
    ///
    /// ```no_run
    /// # use warpheap_host::*;
    /// let heap = DeviceHeap::on(&Gpu::new(1)?, 64 << 20)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(ordinal: u32) -> Result<Self> {
        let driver = Driver::get()?;
        let (mut count, mut device, mut context) = (0, 0, Object::NULL);
        // SAFETY: each call writes one value of the type passed; the context is a live one.
        unsafe {
            call!(driver, cuDeviceGetCount(&mut count))?;
            if ordinal >= count as u32 {
                return Err(Error::NoDevice {
                    ordinal,
                    count: count as u32,
                });
            }
            call!(driver, cuDeviceGet(&mut device, ordinal as i32))?;
            call!(driver, cuDevicePrimaryCtxRetain(&mut context, device))?;
            call!(driver, cuCtxSetCurrent(context))?;
        }
        Ok(Self {
            driver,
            device,
            context,
        })
    }

    /// The calling thread's current context, or else `Gpu::new(0)`. See [`Gpu`] for an example.
    pub fn current() -> Result<Self> {
        let driver = Driver::get()?;
        let (mut device, mut context) = (0, Object::NULL);
        let (mut flags, mut active, mut primary) = (0, 0, Object::NULL);
        // SAFETY: each call writes values of the types passed.
        unsafe {
            call!(driver, cuCtxGetCurrent(&mut context))?;
            if context == Object::NULL {
                return Self::new(0);
            }
            call!(driver, cuCtxGetDevice(&mut device))?;
            call!(
                driver,
                cuDevicePrimaryCtxGetState(device, &mut flags, &mut active)
            )?;
            // Dropping a `cust::Context` must not take a heap's memory with it.
            if active != 0 {
                call!(driver, cuDevicePrimaryCtxRetain(&mut primary, device))?;
            }
        }
        Ok(Self {
            driver,
            device,
            context,
        })
    }

    /// The device's product name. See [`Gpu`] for an example.
    pub fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer is longer than the length passed.
        unsafe {
            call!(
                self.driver,
                cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.device)
            )?
        };
        Ok(text_in(&name))
    }

    /// The architecture: `(9, 0)` is `sm_90`.
    ///
    /// ```no_run
    /// let (major, minor) = warpheap_host::Gpu::current()?.compute_capability()?;
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn compute_capability(&self) -> Result<(u32, u32)> {
        Ok((
            self.attribute(COMPUTE_CAPABILITY_MAJOR)?,
            self.attribute(COMPUTE_CAPABILITY_MINOR)?,
        ))
    }

    /// The most threads that the device runs at once, whatever the kernel.
    ///
    /// ```no_run
    /// assert!(warpheap_host::Gpu::current()?.resident_threads()? >= 1024);
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn resident_threads(&self) -> Result<u64> {
        let threads = self.attribute(THREADS_PER_MULTIPROCESSOR)?;
        Ok(u64::from(self.multiprocessors()?) * u64::from(threads))
    }

    /// Device memory that nobody holds. See [`Gpu`] for an example.
    pub fn free_bytes(&self) -> Result<u64> {
        let driver = self.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes two sizes.
        unsafe { call!(driver, cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free as u64)
    }

    /// Waits for all work in the context, on every stream.
    ///
    /// ```no_run
    /// warpheap_host::Gpu::current()?.synchronize()?;
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn synchronize(&self) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: it has no preconditions.
        unsafe { call!(driver, cuCtxSynchronize()) }
    }

    pub(crate) fn wait_for(&self, stream: Object) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: callers pass the null stream or one that they have borrowed.
        unsafe { call!(driver, cuStreamSynchronize(stream)) }
    }

    pub(crate) fn multiprocessors(&self) -> Result<u32> {
        self.attribute(MULTIPROCESSOR_COUNT)
    }

    pub(crate) fn total_bytes(&self) -> Result<u64> {
        let mut total = 0;
        // SAFETY: it writes one size.
        unsafe { call!(self.driver, cuDeviceTotalMem_v2(&mut total, self.device))? };
        Ok(total as u64)
    }

    /// The error for a refused request of `bytes`.
    pub(crate) fn out_of_memory(&self, bytes: u64) -> Error {
        match (self.free_bytes(), self.total_bytes()) {
            (Ok(free), Ok(total)) => Error::OutOfDeviceMemory { bytes, free, total },
            (Err(error), _) | (_, Err(error)) => error,
        }
    }

    fn attribute(&self, attribute: u32) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        unsafe {
            call!(
                self.driver,
                cuDeviceGetAttribute(&mut value, attribute, self.device)
            )?
        };
        Ok(value as u32)
    }

    /// The driver, with this context current until the result is dropped.
    pub(crate) fn enter(&self) -> Result<Entered> {
        let mut current = Object::NULL;
        // SAFETY: it writes one handle.
        unsafe { call!(self.driver, cuCtxGetCurrent(&mut current))? };
        let pushed = current != self.context;
        if pushed {
            // SAFETY: the context outlives `self`.
            unsafe { call!(self.driver, cuCtxPushCurrent_v2(self.context))? };
        }
        Ok(Entered {
            driver: self.driver,
            pushed,
            same_thread: PhantomData,
        })
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.context == other.context
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gpu")
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}

pub(crate) struct Entered {
    driver: &'static Driver,
    pushed: bool,
    same_thread: PhantomData<*const ()>,
}

impl std::ops::Deref for Entered {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.driver
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if self.pushed {
            let mut popped = Object::NULL;
            // SAFETY: this undoes the push in `enter`, on the same thread.
            unsafe { (self.driver.cuCtxPopCurrent_v2)(&mut popped) };
        }
    }
}
