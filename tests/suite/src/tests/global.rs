//! `alloc`'s `Box`, `Vec` and `String` in kernels. On the CPU they use the program's allocator, so
//! these run on the GPU alone.

use crate::{gpu_case, runner::Test};

pub(super) fn tests() -> Vec<Test> {
    vec![
        gpu_case!(on_gpu::collections_match_the_cpu),
        gpu_case!(on_gpu::over_aligned_types_are_aligned),
        gpu_case!(on_gpu::try_reserve_survives_running_out),
        gpu_case!(on_gpu::a_kernel_needs_no_heap_parameter),
        gpu_case!(on_gpu::without_a_heap_allocation_fails_and_says_why),
        gpu_case!(on_gpu::attaching_twice_or_to_a_plain_module_is_refused),
        gpu_case!(on_gpu::a_trap_without_a_heap_says_why).alone(),
        gpu_case!(on_gpu::a_trap_in_a_full_heap_names_the_size).alone(),
    ]
}

#[cfg(feature = "cuda")]
mod on_gpu {
    use crate::{
        MIB, Machine, Result,
        kernels::global::*,
        kernels::launch::{Arg, Call},
    };
    use warpheap_host::{DeviceHeap, Error};

    /// A checked launch, with the host crate's own error.
    fn launch<A: Arg>(
        m: &Machine,
        heap: &DeviceHeap,
        threads: u32,
        call: Call<A>,
    ) -> Result<Result<(), Error>> {
        m.with_launch(threads, call, |launch, args| {
            // SAFETY: `kernel!` made the entry point and the call from one parameter list.
            Ok(unsafe { heap.launch(launch, args) })
        })
    }

    fn assert_says(outcome: Result<(), Error>, phrases: &[&str]) {
        let message = outcome.expect_err("the launch must fail").to_string();
        assert!(
            phrases.iter().all(|phrase| message.contains(phrase)),
            "{message}"
        );
    }

    pub fn collections_match_the_cpu(m: &Machine) -> Result<()> {
        const THREADS: u32 = 100_000;
        // The heap that the kernel is launched on is not the one that it may use.
        let (heap, unused) = (DeviceHeap::new(512 * MIB)?, DeviceHeap::new(MIB)?);
        let module = m.module("global")?;
        let _attached = module.attach(&heap)?;
        let mut output = m.zeroed(THREADS as usize)?;
        launch(m, &unused, THREADS, global_collections(output.buf()))??;
        for (id, checksum) in (0..).zip(output.read()?) {
            assert_eq!(checksum, collections_checksum(id), "thread {id}");
        }
        heap.check()?;
        let report = heap.report()?;
        assert!(report.live_blocks == 0 && report.peak_bytes > 0, "{report}");
        assert_eq!(unused.report()?.peak_bytes, 0);
        Ok(heap.audit()?)
    }

    pub fn over_aligned_types_are_aligned(m: &Machine) -> Result<()> {
        let (module, heap) = (m.module("global")?, DeviceHeap::new(64 * MIB)?);
        let _attached = module.attach(&heap)?;
        let mut addresses = m.zeroed(1000)?;
        launch(m, &heap, 1000, global_aligned(addresses.buf()))??;
        for [lines, page] in addresses.read()? {
            assert!(lines % 256 == 0 && page % 4096 == 0, "{lines:#x} {page:#x}");
        }
        assert_eq!(heap.report()?.live_blocks, 2000);
        Ok(heap.audit()?)
    }

    pub fn try_reserve_survives_running_out(m: &Machine) -> Result<()> {
        let (module, heap) = (m.module("global")?, DeviceHeap::new(8 * MIB)?);
        let _attached = module.attach(&heap)?;
        let mut successes = m.zeroed(1)?;
        let outcome = launch(m, &heap, 100, global_try_reserve(9 * MIB, successes.buf()))?;
        assert_says(outcome, &["100 allocations of 9437184 bytes failed"]);
        assert_eq!(successes.read()?, [0]);
        launch(m, &heap, 100, global_try_reserve(1000, successes.buf()))??;
        assert_eq!((successes.read()?[0], heap.report()?.live_blocks), (100, 0));
        Ok(heap.audit()?)
    }

    pub fn a_kernel_needs_no_heap_parameter(m: &Machine) -> Result<()> {
        let (module, heap) = (m.module("global")?, DeviceHeap::new(8 * MIB)?);
        let (attached, kernel) = (module.attach(&heap)?, module.kernel("global_leak")?);
        let launch = warpheap_host::Launch::new(&kernel, 2, 50);
        // SAFETY: the kernel's only parameter is a `u64`.
        let leak = |bytes: u64| unsafe { attached.launch(launch, (bytes,)) };
        leak(64)?;
        assert_eq!(heap.report()?.live_bytes, 6400);
        assert_says(leak(9 * MIB), &["100 allocations of 9437184 bytes failed"]);
        Ok(heap.audit()?)
    }

    pub fn without_a_heap_allocation_fails_and_says_why(m: &Machine) -> Result<()> {
        let (module, heap) = (m.module("global")?, DeviceHeap::new(8 * MIB)?);
        drop(module.attach(&heap)?);
        let mut successes = m.zeroed(1)?;
        let outcome = launch(m, &heap, 100, global_try_reserve(1234, successes.buf()))?;
        assert_says(
            outcome,
            &["1234 bytes", "no heap is attached", "Module::attach"],
        );
        assert_eq!(successes.read()?, [0]);
        // It is told once.
        module.check()?;
        Ok(heap.audit()?)
    }

    pub fn attaching_twice_or_to_a_plain_module_is_refused(m: &Machine) -> Result<()> {
        let (module, heap) = (m.module("global")?, DeviceHeap::new(MIB)?);
        let _attached = module.attach(&heap)?;
        assert_says(module.attach(&heap).map(drop), &["attached already"]);
        assert_says(
            m.module("tests")?.attach(&heap).map(drop),
            &["global_allocator!"],
        );
        Ok(heap.audit()?)
    }

    pub fn a_trap_without_a_heap_says_why(m: &Machine) -> Result<()> {
        // compute-sanitizer reports on each thread that traps.
        let threads = m.repeats(256, 100_000);
        let outcome = launch(m, &DeviceHeap::new(MIB)?, threads, global_hoard(1234))?;
        assert_says(outcome, &["1234 bytes", "no heap is attached", "crashed"]);
        Ok(())
    }

    pub fn a_trap_in_a_full_heap_names_the_size(m: &Machine) -> Result<()> {
        let (module, heap) = (m.module("global")?, DeviceHeap::new(8 * MIB)?);
        let _attached = module.attach(&heap)?;
        let outcome = launch(m, &heap, 100_000, global_hoard(1234))?;
        assert_says(outcome, &["trapped", "the heap ran out", "1234 bytes"]);
        Ok(())
    }
}
