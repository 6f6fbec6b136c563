//! `build-with-rust-cuda MODULE FILE` compiles one module of the kernels into a PTX file. It
//! runs in its own folder.

use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, module, file] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: build-with-rust-cuda MODULE FILE".into());
    };
    cuda_builder::CudaBuilder::new("kernels")
        .build_args(&["--features", &format!("warpheap-kernels/{module}")])
        .copy_to(file)
        .build()
        .map_err(|error| error.to_string())?;
    Ok(())
}
