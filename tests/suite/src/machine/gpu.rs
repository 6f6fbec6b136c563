//! Running a kernel on the GPU.

use super::{Grid, Machine};
use crate::Result;
use anyhow::Context;
use std::{
    cell::RefCell,
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};
use warpheap_host::{
    DeviceHeap, Gpu, Launch, Module,
    cust::{
        context::{CurrentContext, ResourceLimit},
        event::{Event, EventFlags},
        stream::{Stream, StreamFlags},
    },
};
use warpheap_kernels::launch::{Arg, Call, Params};

pub(super) struct Device {
    modules: RefCell<HashMap<String, Rc<Module>>>,
    /// A blocking stream, so that copies and the heap's own work are ordered with it.
    stream: Stream,
    start: Event,
    stop: Event,
    gpu: Gpu,
}

impl Device {
    pub(super) fn open() -> Result<Self> {
        let gpu = Gpu::current()?;
        Ok(Self {
            modules: RefCell::default(),
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
            start: Event::new(EventFlags::DEFAULT)?,
            stop: Event::new(EventFlags::DEFAULT)?,
            gpu,
        })
    }
}

impl Machine {
    fn device(&self) -> &Device {
        self.device
            .as_ref()
            .expect("only GPU tests may use the GPU")
    }

    /// The GPU. Panics on the CPU, as do the other methods that need one.
    pub fn gpu(&self) -> &Gpu {
        &self.device().gpu
    }

    /// The text of a PTX module, such as `tests`.
    pub fn ptx(&self, module: &str) -> Result<String> {
        let file = ptx_file(module)?;
        fs::read_to_string(&file).with_context(|| missing(&file))
    }

    /// A module's file: one that is assembled for this GPU already, or else the PTX.
    pub(crate) fn module_file(&self, module: &str) -> Result<PathBuf> {
        let (major, minor) = self.gpu().compute_capability()?;
        let ptx = ptx_file(module)?;
        let cubin = ptx.with_extension(format!("sm_{major}{minor}.cubin"));
        Ok(if cubin.exists() { cubin } else { ptx })
    }

    /// A module, loaded on first use.
    pub fn module(&self, name: &str) -> Result<Rc<Module>> {
        if !self.device().modules.borrow().contains_key(name) {
            self.load_module(name, &self.module_file(name)?)?;
        }
        Ok(self.device().modules.borrow()[name].clone())
    }

    /// Loads a PTX or cubin file as the module `name`, in place of any before it.
    pub(crate) fn load_module(&self, name: &str, file: &Path) -> Result<()> {
        let module = if file.extension() == Some("cubin".as_ref()) {
            let image = fs::read(file).with_context(|| missing(file))?;
            // SAFETY: the file is ptxas's whole output.
            unsafe { Module::load_cubin(self.gpu(), &image) }
        } else {
            Module::load(&fs::read_to_string(file).with_context(|| missing(file))?)
        };
        let module = module.with_context(|| format!("loading {}", file.display()))?;
        self.device()
            .modules
            .borrow_mut()
            .insert(name.into(), Rc::new(module));
        Ok(())
    }

    /// Sizes the heap of CUDA's own malloc.
    pub(crate) fn set_driver_heap(&self, bytes: u64) -> Result<()> {
        Ok(CurrentContext::set_resource_limit(
            ResourceLimit::MallocHeapSize,
            bytes as usize,
        )?)
    }

    /// Gives `launcher` what `DeviceHeap`'s launch methods take to run `call`.
    pub fn with_launch<A: Arg, R>(
        &self,
        grid: impl Into<Grid>,
        call: Call<A>,
        launcher: impl FnOnce(Launch<'_>, (Params<A::Unbound>,)) -> Result<R>,
    ) -> Result<R> {
        let grid = grid.into();
        let module = self.module(call.module())?;
        let kernel = module.kernel(call.name)?;
        // SAFETY: the types differ only in lifetimes, and `call` keeps its borrows until the end.
        let args = unsafe { std::mem::transmute_copy(&call.args) };
        let params = Params {
            threads: grid.threads,
            args,
        };
        launcher(Launch::new(&kernel, grid.blocks(), grid.block), (params,))
            .with_context(|| format!("running `{}` on {grid:?}", call.name))
    }

    /// The time between CUDA events around whatever `enqueue` puts on the stream.
    pub fn time_stream(&self, enqueue: impl FnOnce(&Stream) -> Result<()>) -> Result<Duration> {
        let Device {
            stream,
            start,
            stop,
            ..
        } = self.device();
        start.record(stream)?;
        enqueue(stream)?;
        stop.record(stream)?;
        stop.synchronize()?;
        Ok(Duration::from_secs_f32(stop.elapsed_time_f32(start)? / 1e3))
    }

    pub(super) fn time_on_gpu<A: Arg>(
        &self,
        heap: &DeviceHeap,
        grid: Grid,
        call: Call<A>,
    ) -> Result<Duration> {
        self.with_launch(grid, call, |launch, args| {
            let time = self.time_stream(|stream| {
                // SAFETY: `kernel!` made the entry point and the call from one parameter list.
                Ok(unsafe { heap.launch_async(launch.stream(stream), args) }?)
            });
            // After a trap the heap can say more than the driver.
            time.or_else(|error| {
                heap.check()
                    .map_or_else(|cause| Err(cause.into()), |()| Err(error))
            })
        })
    }
}

fn ptx_file(module: &str) -> Result<PathBuf> {
    Ok(super::ptx_folder()?.join(module).with_extension("ptx"))
}

fn missing(file: &Path) -> String {
    format!(
        "cannot read {}: `cargo xtask ptx` builds the modules",
        file.display()
    )
}
