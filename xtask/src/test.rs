//! `cargo xtask test`: every check, in the order that finds faults soonest.

use crate::{
    cpp,
    kernels::{self, Backend, NEWEST_ARCH, OLDEST_ARCH, Target},
    lint, ptx_check, ptxas, root, rust_cuda, service,
    tally::Tally,
    tools, trial,
    workspace::Workspace,
};
use anyhow::Result;
use std::thread;
use xshell::cmd;

/// Each architecture that the PTX is built for, and those that it is then assembled for.
const ARCHITECTURES: [(&str, &[&str]); 2] = [
    (OLDEST_ARCH, &[OLDEST_ARCH, "sm_80"]),
    (NEWEST_ARCH, &[NEWEST_ARCH]),
];

/// How to test.
#[derive(clap::Args)]
pub struct Options {
    /// The compiler of the kernels
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// Fail if anything is skipped but the runs that need a GPU
    #[arg(long)]
    strict: bool,
}

pub fn run(&Options { backend, strict }: &Options) -> Result<()> {
    let (mut tally, workspace) = (Tally::new(strict), Workspace::new()?);
    let sh = &workspace.sh;
    if let Err(missing) = tools::cuda() {
        tally.skip(&format!(
            "the host code that uses CUDA, and the manual: {missing:#}"
        ));
    }
    lint::check_all(&mut tally, &workspace);
    tally.tests("unit, integration and doc tests", || {
        Ok(workspace.cargo("test").arg("--no-fail-fast").into())
    });
    tally.check("mutants", || {
        Ok(cmd!(
            sh,
            "cargo run --package warpheap-verify --bin mutants -- --quick"
        )
        .run()?)
    });

    let compilers = tools::rust().and(tools::cuda()).map(drop);
    for module in kernels::MODULES {
        tally.check_with(&compilers, &format!("PTX: {module}"), || {
            check_ptx(backend, module)
        });
    }

    tally.check("the host's own PTX is current", service::check);
    tally.check_with(&compilers, "CUDA C++", cpp::check);
    trial::check_all(&mut tally, &compilers);
    tally.check("the rust-cuda example", rust_cuda::check_example);
    if backend == Backend::RustCuda {
        let program = root().join("target/rust-cuda-example");
        tally.check("the rust-cuda example builds", || {
            rust_cuda::build_example(&root().join("target"))
        });
        tally.check_on_gpu("the rust-cuda example", || Ok(cmd!(sh, "{program}").run()?));
    }

    end_to_end(&mut tally, &workspace, backend, &compilers);
    // Last, since it builds the suite again with another feature.
    tally.tests("debug checks on the CPU", || {
        let suite = "run --package warpheap-suite --features debug".split(' ');
        Ok(cmd!(sh, "cargo {suite...} -- test cpu::debugging::").into())
    });
    tally.finish()
}

/// Builds a module, and assembles it for each architecture. That is most of a run's time and uses one
/// core, so they are assembled side by side.
fn check_ptx(backend: Backend, module: &str) -> Result<()> {
    thread::scope(|scope| {
        let mut assemblers = Vec::new();
        for (arch, assembled_for) in ARCHITECTURES {
            let target = Target {
                backend,
                arch: arch.into(),
            };
            let ptx = target.build(module, &root().join("target/checked").join(arch))?;
            if module == ptx_check::MODULE {
                ptx_check::check(&ptx)?;
            }
            for &arch in assembled_for {
                let ptx = ptx.clone();
                assemblers.push((arch, scope.spawn(move || ptxas::assemble(&ptx, arch))));
            }
        }
        for (arch, assembler) in assemblers {
            let usage = assembler.join().expect("assembling does not panic")?;
            if module == "bench" && arch == NEWEST_ARCH {
                ptxas::check_fixed_kernel(&usage, backend)?;
            }
        }
        Ok(())
    })
}

/// Runs the suite. Without a GPU it names each GPU test as skipped by itself.
fn end_to_end(tally: &mut Tally, workspace: &Workspace, backend: Backend, compilers: &Result<()>) {
    let (gpu, ptx) = (tools::gpu_arch(), root().join("target/ptx"));
    let only_cpu = gpu.as_ref().and(compilers.as_ref().err()).map(|missing| {
        tally.skip(&format!("the tests on the GPU: {missing:#}"));
        "cpu::"
    });
    tally.tests("end-to-end tests and examples", || {
        if let (Some(arch), None) = (gpu, only_cpu) {
            let target = Target { backend, arch };
            for module in kernels::MODULES {
                // Assembled once here, not by the driver in each test's process.
                ptxas::assemble(&target.build(module, &ptx)?, &target.arch)?;
            }
        }
        workspace.cargo("build").arg("--all-targets").run()?;
        let suite = root().join("target/debug/warpheap-suite");
        Ok(cmd!(workspace.sh, "{suite} test {only_cpu...}")
            .env("WARPHEAP_PTX", ptx)
            .into())
    });
}
