//! rustfmt, clippy and rustdoc, with every warning an error.

use crate::{kernels, shell, tally::Tally, tools, workspace::Workspace};
use anyhow::{Result, ensure};
use xshell::cmd;

/// Lints everything, and prints a summary.
pub fn run() -> Result<()> {
    let mut tally = Tally::new(false);
    check_all(&mut tally, &Workspace::new()?);
    tally.finish()
}

pub fn check_all(tally: &mut Tally, workspace: &Workspace) {
    tally.check("format", format);
    tally.check("clippy", || {
        Ok(workspace
            .cargo("clippy")
            .args(["--all-targets", "--keep-going", "--", "-Dwarnings"])
            .run()?)
    });
    tally.check("clippy without CUDA", || {
        let sh = shell()?;
        Ok(cmd!(sh, "cargo clippy --package warpheap-suite -- -Dwarnings").run()?)
    });
    tally.check("API docs", || {
        let doc = workspace
            .cargo("doc")
            .args(["--no-deps", "--lib", "--keep-going"]);
        Ok(doc.env("RUSTDOCFLAGS", "-Dwarnings").run()?)
    });
    let compiler = tools::rust().map(drop);
    for module in kernels::MODULES {
        tally.check_with(&compiler, &format!("clippy for the GPU: {module}"), || {
            clippy_for_gpu("tests/kernels", module)
        });
    }
    tally.check_with(&compiler, "clippy for the GPU: the C++ interface", || {
        clippy_for_gpu("cpp/device", "")
    });
    tally.check_with(
        &compiler,
        "clippy for the GPU: the host's own kernels",
        || clippy_for_gpu("host/service", "inspect,claim"),
    );
}

/// The workspace, and the projects that are workspaces of their own.
fn format() -> Result<()> {
    let sh = shell()?;
    let mut files = Vec::new();
    let mut folders = vec![sh.current_dir()];
    while let Some(folder) = folders.pop() {
        for path in sh.read_dir(folder)? {
            if path.extension() == Some("rs".as_ref()) {
                files.push(path);
            } else if path.is_dir() && !path.ends_with("target") && !path.ends_with(".git") {
                folders.push(path);
            }
        }
    }
    Ok(cmd!(sh, "rustfmt --check --edition 2024 {files...}")
        .quiet()
        .run()?)
}

fn clippy_for_gpu(folder: &str, features: &str) -> Result<()> {
    let build = kernels::upstream(folder, kernels::NEWEST_ARCH)?.feature(features);
    let status = build.cargo("clippy")?.args(["--", "-Dwarnings"]).status()?;
    ensure!(status.success(), "clippy found faults");
    Ok(())
}
