//! The CUDA driver's entry points.
//!
//! They are declared here, returning integers, because `cust` lacks some calls and result codes,
//! and its two versions disagree on the raw bindings. The library is opened at run time, so that
//! a machine without a driver gets an error instead of a program that does not start.

use crate::{Error, Result};
use libloading::Library;
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

const LIBRARY: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// A context, module, function or stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Object(pub *mut c_void);

// SAFETY: the pointer is an opaque name, and the driver's calls are thread-safe.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

/// `CUmemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Location {
    pub kind: u32,
    pub device: i32,
}

/// `CUmemAllocationProp`.
#[repr(C)]
pub(crate) struct AllocationProperties {
    pub kind: u32,
    pub shareable_as: u32,
    pub location: Location,
    pub win32_metadata: usize,
    pub flags: u64,
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub(crate) struct Access {
    pub location: Location,
    pub flags: u32,
}

/// The `CUresult` values that this crate tells apart.
pub(crate) mod code {
    pub const INVALID_VALUE: u32 = 1;
    pub const OUT_OF_MEMORY: u32 = 2;
    pub const STUB_LIBRARY: u32 = 34;
    pub const NO_DEVICE: u32 = 100;
    pub const NO_BINARY_FOR_GPU: u32 = 209;
    pub const INVALID_PTX: u32 = 218;
    pub const UNSUPPORTED_PTX_VERSION: u32 = 222;
    pub const NOT_FOUND: u32 = 500;
    pub const LAUNCH_OUT_OF_RESOURCES: u32 = 701;

    /// Whether the code says that a kernel trapped or made a bad access, which ends the context.
    pub fn is_crash(code: u32) -> bool {
        matches!(code, 700 | 702 | 710 | 714..=719)
    }
}

type ParameterInfo = unsafe extern "system" fn(Object, usize, *mut usize, *mut usize) -> u32;

macro_rules! entry_points {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Driver {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> u32,)*
            /// Drivers older than CUDA 12.4 lack it.
            pub cuFuncGetParamInfo: Option<ParameterInfo>,
            _library: Library,
        }

        impl Driver {
            fn open() -> Result<Self, libloading::Error> {
                // SAFETY: the driver's initialisers have no preconditions, each signature is the
                // one in `cuda.h`, and the library stays open as long as the pointers live.
                unsafe {
                    let library = Library::new(LIBRARY)?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        cuFuncGetParamInfo: library.get(b"cuFuncGetParamInfo").ok().map(|f| *f),
                        _library: library,
                    })
                }
            }
        }
    };
}

entry_points! {
    cuInit(u32);
    cuGetErrorName(u32, *mut *const c_char);
    cuGetErrorString(u32, *mut *const c_char);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceTotalMem_v2(*mut usize, i32);
    cuDeviceGetName(*mut c_char, i32, i32);
    cuDeviceGetAttribute(*mut i32, u32, i32);
    cuDevicePrimaryCtxRetain(*mut Object, i32);
    cuDevicePrimaryCtxGetState(i32, *mut u32, *mut i32);
    cuCtxGetCurrent(*mut Object);
    cuCtxSetCurrent(Object);
    cuCtxPushCurrent_v2(Object);
    cuCtxPopCurrent_v2(*mut Object);
    cuCtxGetDevice(*mut i32);
    cuCtxSynchronize();
    cuCtxGetLimit(*mut usize, u32);
    cuCtxSetLimit(u32, usize);
    cuStreamSynchronize(Object);
    cuStreamIsCapturing(Object, *mut u32);
    cuModuleLoadDataEx(*mut Object, *const c_char, u32, *mut u32, *mut usize);
    cuModuleUnload(Object);
    cuModuleGetFunction(*mut Object, Object, *const c_char);
    cuModuleGetGlobal_v2(*mut u64, *mut usize, Object, *const c_char);
    cuFuncGetAttribute(*mut i32, u32, Object);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, Object, i32, usize);
    cuLaunchKernel(Object, u32, u32, u32, u32, u32, u32, u32, Object, *const *const c_void, *const *const c_void);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemHostAlloc(*mut *mut c_void, usize, u32);
    cuMemHostGetDevicePointer_v2(*mut u64, *mut c_void, u32);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoD_v2(u64, *const u8, usize);
    cuMemcpyDtoH_v2(*mut u8, u64, usize);
    cuMemcpyDtoHAsync_v2(*mut u8, u64, usize, Object);
    cuMemsetD8_v2(u64, u8, usize);
    cuMemsetD8Async(u64, u8, usize, Object);
    cuMemGetAllocationGranularity(*mut usize, *const AllocationProperties, u32);
    cuMemAddressReserve(*mut u64, usize, usize, u64, u64);
    cuMemAddressFree(u64, usize);
    cuMemCreate(*mut u64, usize, *const AllocationProperties, u64);
    cuMemRelease(u64);
    cuMemMap(u64, usize, usize, u64, u64);
    cuMemUnmap(u64, usize);
    cuMemSetAccess(u64, usize, *const Access, usize);
}

/// Calls the driver, and turns its result into a [`Result`] that names the call.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $driver.check(stringify!($name), ($driver.$name)($($argument),*))
    };
}
pub(crate) use call;

impl Driver {
    /// The initialised driver.
    pub fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
        let opened = DRIVER.get_or_init(|| Self::open().map_err(|error| error.to_string()));
        let no_driver = |cause: &str| Error::NoDriver {
            cause: cause.to_owned(),
        };
        let driver = opened.as_ref().map_err(|cause| no_driver(cause))?;
        // SAFETY: `cuInit` may be called any number of times.
        match unsafe { (driver.cuInit)(0) } {
            0 => Ok(driver),
            code::STUB_LIBRARY => Err(no_driver("the libcuda found is the toolkit's stub")),
            code::NO_DEVICE => Err(Error::NoDevice {
                ordinal: 0,
                count: 0,
            }),
            code => Err(no_driver(&driver.describe(code))),
        }
    }

    pub fn check(&self, call: &'static str, code: u32) -> Result<()> {
        match code {
            0 => Ok(()),
            code if code::is_crash(code) => Err(Error::Crashed {
                cause: self.describe(code),
                last_words: Default::default(),
            }),
            code => Err(Error::Driver {
                call,
                code,
                cause: self.describe(code),
            }),
        }
    }

    fn describe(&self, code: u32) -> String {
        let [name, text] = [self.cuGetErrorName, self.cuGetErrorString].map(|look_up| {
            let mut text = std::ptr::null();
            // SAFETY: on success the driver stores the address of a static C string.
            unsafe {
                (look_up(code, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        });
        match name.zip(text) {
            Some((name, text)) => format!("{text} ({name})"),
            None => format!("CUDA error {code}"),
        }
    }
}

/// The text that the driver wrote at the start of a zeroed buffer.
pub(crate) fn text_in(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).unwrap_or_default();
    text.to_string_lossy().trim().to_owned()
}
