use cuda_builder::CudaBuilder;
use std::{env, path::PathBuf};

fn main() {
    // `CudaBuilder` watches only the kernel crate's own folder, not its path dependencies.
    println!("cargo::rerun-if-changed=../../../gpu/src");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    CudaBuilder::new("kernels")
        .copy_to(out.join("kernels.ptx"))
        .build()
        .expect("the kernels compile");
}
