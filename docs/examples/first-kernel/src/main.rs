use warpheap_host::cust::memory::DeviceBuffer;
use warpheap_host::{CpuHeap, DeviceHeap, Launch, Module};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let heap = DeviceHeap::new(512 << 20)?;
    let module = Module::load(include_str!(env!("KERNELS_PTX")))?;
    let kernel = module.kernel("collatz")?;
    let out = DeviceBuffer::<u64>::zeroed(256 * 256)?;
    // SAFETY: after the heap, the kernel takes an array with an element for each thread.
    unsafe { heap.launch(Launch::new(&kernel, 256, 256), (out.as_device_ptr(),))? };
    println!("{}", heap.report()?);

    let cpu = CpuHeap::new(1 << 20)?;
    for (n, middle) in (0..).zip(out.as_host_vec()?) {
        assert_eq!(middle, kernels::middle_step(cpu.heap(), n).unwrap_or(0));
    }
    println!("The GPU's {} results agree with the CPU's.", out.len());
    Ok(())
}
