//! The new user's trial: the first-kernel project, in an empty folder outside the checkout, on the
//! packaged crates and on the repository's git URL.

use crate::{root, shell, suite, tally::Tally, tools};
use anyhow::{Result, ensure};
use std::path::Path;
use warpheap_build::Toolchain;
use xshell::{Shell, cmd};

const PROJECT: &str = "docs/examples/first-kernel";
const MANIFESTS: [&str; 2] = ["Cargo.toml", "kernels/Cargo.toml"];
const SOURCES: [&str; 3] = ["build.rs", "src/main.rs", "kernels/src/lib.rs"];
/// The published crates.
const CRATES: [&str; 3] = ["warpheap", "warpheap-host", "warpheap-build"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where the user gets warpheap.
#[derive(Clone, Copy)]
enum Source {
    Packages,
    /// What is committed.
    Git,
}

/// `cargo xtask trial`.
pub fn run() -> Result<()> {
    let mut tally = Tally::new(false);
    check_all(&mut tally, &Ok(()));
    tally.finish()
}

/// Builds the project from each source, and leaves its programs in `target/trial`.
pub fn check_all(tally: &mut Tally, compilers: &Result<()>) {
    for (name, source) in [("packages", Source::Packages), ("git", Source::Git)] {
        let program = root().join(format!("target/trial/first-kernel-from-{name}"));
        let name = format!("a new user's project, from {name}");
        tally.check_with(compilers, &name, || build_and_unit_test(source, &program));
        tally.check_on_gpu(&name, || {
            let sh = shell()?;
            Ok(cmd!(sh, "{program}").run()?)
        });
    }
}

fn build_and_unit_test(source: Source, program: &Path) -> Result<()> {
    let sh = suite::cuda_shell()?;
    sh.remove_path(program)?;
    // Not xshell's temporary folder, which may be inside the checkout.
    let folder = tempfile::tempdir()?;
    let project = folder.path().join("my project");
    for file in SOURCES {
        sh.write_file(
            project.join(file),
            sh.read_file(Path::new(PROJECT).join(file))?,
        )?;
    }
    let (dependency, patches) = match source {
        Source::Packages => (
            format!("version = {VERSION:?}"),
            unpack(&sh, folder.path())?,
        ),
        Source::Git => (
            format!("git = {:?}", format!("file://{}", root().display())),
            String::new(),
        ),
    };
    for (manifest, patches) in MANIFESTS.into_iter().zip([&*patches, ""]) {
        let text = sh.read_file(Path::new(PROJECT).join(manifest))?;
        sh.write_file(
            project.join(manifest),
            without_paths(&text, &dependency)? + patches,
        )?;
    }

    sh.change_dir(project);
    sh.set_var(Toolchain::VARIABLE, tools::rust()?.sysroot());
    // Only to keep the dependencies' builds from one trial to the next.
    let target = root().join("target/trial/build");
    sh.set_var("CARGO_TARGET_DIR", &target);
    sh.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    cmd!(sh, "cargo build").run()?;
    let tests = cmd!(sh, "cargo test --package kernels").read()?;
    ensure!(
        tests.contains("ok. 1 passed"),
        "the unit test did not run:\n{tests}"
    );
    Ok(sh.copy_file(target.join("debug/first-kernel"), program)?)
}

/// The manifest with `dependency` in place of each path into the checkout.
fn without_paths(manifest: &str, dependency: &str) -> Result<String> {
    let mut pieces = manifest.split("path = \"../");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((_, rest)) = piece.split_once('"') else {
            anyhow::bail!("a path has no closing quote")
        };
        text = text + dependency + rest;
    }
    Ok(text)
}

/// Packages the crates and unpacks them in `folder`. Returns the patches that make them stand in
/// for the registry's.
fn unpack(sh: &Shell, folder: &Path) -> Result<String> {
    let packages = CRATES.map(|name| format!("--package={name}"));
    cmd!(
        sh,
        "cargo package --allow-dirty --no-verify --target-dir target {packages...}"
    )
    .run()?;
    let mut patches = String::from("\n[patch.crates-io]\n");
    for name in CRATES {
        cmd!(
            sh,
            "tar -xzf target/package/{name}-{VERSION}.crate -C {folder}"
        )
        .run()?;
        patches += &format!(
            "{name}.path = {:?}\n",
            folder.join(format!("{name}-{VERSION}"))
        );
    }
    Ok(patches)
}
