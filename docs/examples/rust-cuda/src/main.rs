//! Runs both kernels, and checks them against the CPU.

use cust::memory::DeviceBuffer;
use std::error::Error;
use warpheap_host::{DeviceHeap, Launch, Module};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const COUNT: u32 = 10_000;
const BLOCK: u32 = 256;

fn main() -> Result<(), Box<dyn Error>> {
    let _context = cust::quick_init()
        .map_err(|error| format!("CUDA did not start ({error:?}); check nvidia-smi"))?;
    let module = Module::load(PTX)?;
    let heap = DeviceHeap::new(64 << 20)?;
    let output = DeviceBuffer::from_slice(&[0u32; COUNT as usize])?;
    let arguments = (output.as_device_ptr(), COUNT);
    let blocks = COUNT.div_ceil(BLOCK);

    let kernel = module.kernel("middle_divisors")?;
    // SAFETY: the kernel takes a `Heap`, a pointer to `COUNT` values, and their count.
    unsafe { heap.launch(Launch::new(&kernel, blocks, BLOCK), arguments)? };
    let middles = output.as_host_vec()?;

    let attached = module.attach(&heap)?;
    let kernel = module.kernel("listing_lengths")?;
    // SAFETY: the kernel takes a pointer to `COUNT` values, and their count.
    unsafe { attached.launch(Launch::new(&kernel, blocks, BLOCK), arguments)? };
    let lengths = output.as_host_vec()?;

    for (n, (middle, length)) in (1..=COUNT).zip(middles.into_iter().zip(lengths)) {
        let divisors: Vec<u32> = (1..=n).filter(|&d| n.is_multiple_of(d)).collect();
        assert_eq!(middle, divisors[divisors.len() / 2], "for {n}");
        let brackets = 2;
        assert_eq!(
            length as usize,
            format!("{divisors:?}").len() - brackets,
            "for {n}"
        );
    }
    heap.audit()?;
    let report = heap.report()?;
    assert_eq!(report.live_blocks, 0);
    println!("Both kernels agree with the CPU on {COUNT} numbers.\n{report}");
    Ok(())
}
