//! One test, and the macros that list tests.

use crate::{Machine, Place, Result};

type Body = Box<dyn Fn(&Machine) -> Result<()>>;

/// A function of a [`Machine`] that returns an error or panics when it finds a fault.
pub struct Test {
    pub(super) name: String,
    /// Absent for a GPU test in a build without the `cuda` feature.
    pub(super) body: Option<Body>,
    pub(super) places: &'static [Place],
    pub(super) alone: bool,
    pub(super) upstream_only: bool,
}

impl Test {
    /// A test for both places, in the topic that ends `module`.
    pub fn new(module: &str, name: &str, body: impl Fn(&Machine) -> Result<()> + 'static) -> Self {
        Self {
            body: Some(Box::new(body)),
            ..Self::unbuilt(module, name)
        }
    }

    /// A test whose body is not part of this build.
    pub fn unbuilt(module: &str, name: &str) -> Self {
        let last = |path: &str| path.rsplit(':').next().unwrap_or(path).trim().to_owned();
        Self {
            name: format!("{}::{}", last(module), last(name)),
            body: None,
            places: &[Place::Cpu, Place::Gpu],
            alone: false,
            upstream_only: false,
        }
    }

    /// Runs it only on the GPU.
    pub fn on_gpu(self) -> Self {
        Self {
            places: &[Place::Gpu],
            ..self
        }
    }

    /// Gives it a process of its own: for a test that traps, or needs an unused context.
    pub fn alone(self) -> Self {
        Self {
            alone: true,
            ..self
        }
    }

    /// Skips it on the GPU if rust-cuda built the kernels.
    pub fn upstream_only(self) -> Self {
        Self {
            upstream_only: true,
            ..self
        }
    }
}

/// The [`Test`] of a function that runs in both places.
#[macro_export]
macro_rules! case {
    ($function:path) => {
        $crate::runner::Test::new(module_path!(), stringify!($function), $function)
    };
}

/// The [`Test`] of a function that exists only with the `cuda` feature. Without it, the test is
/// still named as skipped. With `in`, its topic is that module and not the calling one.
#[macro_export]
macro_rules! gpu_case {
    ($function:ident in $topic:ident) => {
        $crate::gpu_case!(stringify!($topic), $topic::$function)
    };
    ($function:path) => {
        $crate::gpu_case!(module_path!(), $function)
    };
    ($topic:expr, $function:path) => {{
        #[cfg(feature = "cuda")]
        let test = $crate::runner::Test::new($topic, stringify!($function), $function);
        #[cfg(not(feature = "cuda"))]
        let test = $crate::runner::Test::unbuilt($topic, stringify!($function));
        test.on_gpu()
    }};
}
