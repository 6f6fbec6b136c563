fn main() -> Result<(), warpheap_build::Error> {
    warpheap_build::Ptx::new("kernels").embed("KERNELS_PTX")
}
