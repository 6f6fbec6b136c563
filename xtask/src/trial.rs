//! The new user's trial: the first-kernel project, in an empty folder outside the checkout, on the
//! packaged crates and on the repository's git URL.

use crate::{root, shell, suite, tally::Tally, tools};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use warpheap_build::Toolchain;
use xshell::{Shell, cmd};

const PROJECT: &str = "docs/examples/first-kernel";
const GUIDE: &str = "docs/getting-started.md";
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
    let parent = sh.create_dir(folder.path().join("my projects"))?;
    let project = parent.join("first-kernel");
    match source {
        Source::Packages => copy_manifests(&sh, &unpack(&sh, &parent)?, &project)?,
        Source::Git => follow_the_guide(&parent)?,
    }
    for file in SOURCES {
        sh.write_file(
            project.join(file),
            sh.read_file(Path::new(PROJECT).join(file))?,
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

/// Runs the commands with which the guide makes the project.
fn follow_the_guide(parent: &Path) -> Result<()> {
    let sh = shell()?;
    let guide = sh.read_file(GUIDE)?;
    let mut blocks = guide
        .split("```")
        .filter_map(|block| block.strip_prefix("sh"));
    let commands = blocks.find(|block| block.contains("cargo new"));
    let commands = commands
        .with_context(|| format!("{GUIDE} has no `cargo new`"))?
        .replace("URL", "\"$URL\"");
    sh.change_dir(parent);
    Ok(cmd!(sh, "sh -ec {commands}")
        .env("URL", format!("file://{}", root().display()))
        .run()?)
}

/// Copies the example's manifests, with a version in place of each path into the checkout.
fn copy_manifests(sh: &Shell, patches: &str, project: &Path) -> Result<()> {
    for (manifest, patches) in [("Cargo.toml", patches), ("kernels/Cargo.toml", "")] {
        let original = sh.read_file(Path::new(PROJECT).join(manifest))?;
        let mut pieces = original.split("path = \"../");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for (_path, rest) in pieces.filter_map(|piece| piece.split_once('"')) {
            text += &format!("version = {VERSION:?}{rest}");
        }
        sh.write_file(project.join(manifest), text + patches)?;
    }
    Ok(())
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
