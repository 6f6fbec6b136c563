//! Compiles a `no_std` kernel crate to PTX with upstream rustc, stable or nightly.
//!
//! In the host program's `build.rs`:
//!
//! ```no_run
//! fn main() -> Result<(), warpheap_build::Error> {
//!     warpheap_build::Ptx::new("kernels").embed("KERNELS_PTX")
//! }
//! ```
//!
//! The program then has the text as `include_str!(env!("KERNELS_PTX"))`. The kernel crate is an
//! ordinary library, so the host can also depend on it and test its functions on the CPU.

mod error;
mod ptx;
mod toolchain;
mod version;

pub use error::Error;
pub use ptx::Ptx;
pub use toolchain::Toolchain;
