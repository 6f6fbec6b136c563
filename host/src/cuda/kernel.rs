//! A kernel, and what the driver knows about it.

use super::Gpu;
use super::arguments::Argument;
use super::driver::{Object, call, code};
use super::global::GlobalSlot;
use crate::{Error, Result};

const MAX_THREADS_PER_BLOCK: u32 = 0;
const REGISTERS: u32 = 4;

/// An entry point of a loaded module, from [`Module::kernel`](crate::Module::kernel).
///
/// ```no_run
/// # let module = warpheap_host::Module::load("")?;
/// let kernel = module.kernel("histogram")?;
/// println!("{} uses {} registers", kernel.name(), kernel.registers()?);
/// # Ok::<(), warpheap_host::Error>(())
/// ```
#[derive(Debug)]
pub struct Kernel<'m> {
    pub(super) gpu: Gpu,
    pub(super) function: Object,
    name: String,
    /// Each parameter's size, where the driver can tell.
    parameters: Option<Vec<usize>>,
    /// The global allocator of its module, if that is known to have one.
    pub(super) global_slot: Option<&'m GlobalSlot>,
}

impl<'m> Kernel<'m> {
    /// A kernel that `cust` loaded in the current context. The name is used in errors.
    ///
    /// ```no_run
    /// let module = cust::module::Module::from_file("kernels.ptx")?;
    /// let function = module.get_function("histogram")?;
    /// let kernel = warpheap_host::Kernel::from_cust(&function, "histogram")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_cust(function: &cust::function::Function<'m>, name: &str) -> Result<Self> {
        let function = Object(function.to_raw().cast());
        // SAFETY: `cust` keeps the function's module loaded for `'m`.
        unsafe { Self::from_raw(&Gpu::current()?, function, name, None) }
    }

    /// Without a `count` of parameters, the driver is asked for one more until it refuses, which
    /// compute-sanitizer reports as an error.
    ///
    /// # Safety
    /// `function` must be a `CUfunction` that lives for `'m`.
    pub(super) unsafe fn from_raw(
        gpu: &Gpu,
        function: Object,
        name: &str,
        count: Option<usize>,
    ) -> Result<Self> {
        let driver = gpu.enter()?;
        let parameters = driver.cuFuncGetParamInfo.and_then(|parameter_info| {
            let mut sizes = Vec::new();
            while Some(sizes.len()) != count {
                let (mut offset, mut size) = (0, 0);
                // SAFETY: the function is live, and the call writes two sizes.
                match unsafe { parameter_info(function, sizes.len(), &mut offset, &mut size) } {
                    0 => sizes.push(size),
                    code::INVALID_VALUE => break,
                    _ => return None,
                }
            }
            Some(sizes)
        });
        Ok(Self {
            gpu: gpu.clone(),
            function,
            name: name.to_owned(),
            parameters,
            global_slot: None,
        })
    }

    pub(super) fn with_global_slot(self, global_slot: Option<&'m GlobalSlot>) -> Self {
        Self {
            global_slot,
            ..self
        }
    }

    /// The entry point's name. See [`Kernel`] for an example.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Registers that each thread uses on this GPU. See [`Kernel`] for an example.
    pub fn registers(&self) -> Result<u32> {
        self.attribute(REGISTERS)
    }

    pub(super) fn max_threads_per_block(&self) -> Result<u32> {
        self.attribute(MAX_THREADS_PER_BLOCK)
    }

    fn attribute(&self, attribute: u32) -> Result<u32> {
        let driver = self.gpu.enter()?;
        let mut value = 0;
        // SAFETY: the function is live, and the call writes one integer.
        unsafe {
            call!(
                driver,
                cuFuncGetAttribute(&mut value, attribute, self.function)
            )?
        };
        Ok(value as u32)
    }

    pub(super) fn check_arguments(&self, arguments: &[Argument<'_>]) -> Result<()> {
        let given = arguments.iter().map(|argument| argument.bytes);
        match &self.parameters {
            Some(expected) if !given.clone().eq(expected.iter().copied()) => {
                Err(Error::Arguments {
                    kernel: self.name.clone(),
                    expected: expected.clone(),
                    given: given.collect(),
                })
            }
            _ => Ok(()),
        }
    }
}
