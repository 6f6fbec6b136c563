//! One build of one kernel crate.

use crate::{Error, Toolchain, version};
use std::{
    env,
    path::{self, PathBuf},
    process::{Command, Stdio},
};

const OLDEST_ARCH: u32 = 75;

/// How to compile a kernel crate. The build is always optimised.
///
/// ```no_run
/// let file = warpheap_build::Ptx::new("kernels")
///     .arch("sm_90")
///     .feature("fast-math")
///     .target_dir("target/ptx")
///     .build()?;
/// println!("{}", std::fs::read_to_string(file)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Ptx {
    crate_dir: PathBuf,
    arch: String,
    features: Vec<String>,
    target_dir: Option<PathBuf>,
    toolchain: Option<Toolchain>,
}

impl Ptx {
    /// Compiles the library in `crate_dir`, the folder with its `Cargo.toml`. See [`Ptx`] for an
    /// example.
    pub fn new(crate_dir: impl Into<PathBuf>) -> Self {
        Self {
            crate_dir: crate_dir.into(),
            arch: format!("sm_{OLDEST_ARCH}"),
            features: Vec::new(),
            target_dir: env::var_os("OUT_DIR").map(PathBuf::from),
            toolchain: None,
        }
    }

    /// The oldest GPU that the PTX must run on. The default, `sm_75`, runs on all that are supported.
    /// See [`Ptx`] for an example.
    pub fn arch(mut self, arch: &str) -> Self {
        self.arch = arch.into();
        self
    }

    /// Turns on one of the kernel crate's features. See [`Ptx`] for an example.
    pub fn feature(mut self, name: &str) -> Self {
        self.features.push(name.into());
        self
    }

    /// Where to build. The default is the build script's `OUT_DIR`. See [`Ptx`] for an example.
    pub fn target_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.target_dir = Some(dir.into());
        self
    }

    /// The compiler. The default is [`Toolchain::find`].
    ///
    /// ```no_run
    /// # use warpheap_build::*;
    /// Ptx::new("kernels").toolchain(Toolchain::at("gpu-rust")?).build()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn toolchain(mut self, toolchain: Toolchain) -> Self {
        self.toolchain = Some(toolchain);
        self
    }

    /// For build scripts: compiles, puts the PTX file's path in the compile-time environment
    /// variable `name`, and has cargo run the script again when any source of the kernels changes.
    /// See the [crate] for an example.
    pub fn embed(&self, name: &str) -> Result<(), Error> {
        let built = self.compile()?;
        println!("cargo::rustc-env={name}={}", built.ptx.display());
        println!("cargo::rerun-if-env-changed={}", Toolchain::VARIABLE);
        for source in built.sources {
            println!("cargo::rerun-if-changed={}", source.display());
        }
        Ok(())
    }

    /// Compiles, and returns the path of the PTX file. See [`Ptx`] for an example.
    pub fn build(&self) -> Result<PathBuf, Error> {
        Ok(self.compile()?.ptx)
    }

    /// A cargo command for the GPU target with these settings, to which arguments can be added.
    ///
    /// ```no_run
    /// let mut lint = warpheap_build::Ptx::new("kernels").cargo("clippy")?;
    /// assert!(lint.args(["--", "-Dwarnings"]).status()?.success());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cargo(&self, subcommand: &str) -> Result<Command, Error> {
        if !self.crate_dir.join("Cargo.toml").is_file() {
            return Err(Error::NoCrate(self.crate_dir.clone()));
        }
        let number = self.arch.strip_prefix("sm_").unwrap_or_default();
        if number.trim_end_matches('a').parse().unwrap_or(0) < OLDEST_ARCH {
            return Err(Error::Arch(self.arch.clone()));
        }
        // A folder for each architecture: it is never the outer cargo's, which is locked, and
        // changing the architecture back and forth does not rebuild `core`.
        let target_dir = self.target_dir.as_ref().ok_or(Error::NoTargetDir)?;
        let target_dir = path::absolute(target_dir.join(&self.arch))
            .map_err(|cause| Error::Io(target_dir.clone(), cause))?;
        let toolchain = self.toolchain.clone().map_or_else(Toolchain::find, Ok)?;
        let flags = format!("-Ctarget-cpu={}", self.arch);
        let mut cargo = toolchain.cargo();
        cargo
            .current_dir(&self.crate_dir)
            .env("CARGO_ENCODED_RUSTFLAGS", flags)
            .args([subcommand, "--lib", "--release", "-Zbuild-std=core,alloc"])
            .args(["--target", "nvptx64-nvidia-cuda", "--features"])
            .arg(self.features.join(","))
            .arg("--target-dir")
            .arg(target_dir);
        Ok(cargo)
    }

    fn compile(&self) -> Result<Built, Error> {
        let mut cargo = self.cargo("rustc")?;
        let output = cargo
            .args([
                "--crate-type=cdylib",
                "--message-format=json-render-diagnostics",
            ])
            .stderr(Stdio::inherit())
            .output()
            .map_err(|cause| Error::Io(cargo.get_program().into(), cause))?;
        let built = output
            .status
            .success()
            .then(|| Built::from_messages(&output.stdout))
            .flatten()
            .ok_or_else(|| Error::Compile(self.crate_dir.clone()))?;
        version::raise(&built.ptx).map_err(|cause| Error::Io(built.ptx.clone(), cause))?;
        Ok(built)
    }
}

/// What a build made, and from what.
struct Built {
    ptx: PathBuf,
    sources: Vec<PathBuf>,
}

impl Built {
    fn from_messages(json_lines: &[u8]) -> Option<Self> {
        let (mut ptx, mut sources) = (None, Vec::new());
        let messages = serde_json::Deserializer::from_slice(json_lines).into_iter();
        for message in messages.map_while(Result::<serde_json::Value, _>::ok) {
            let files = message["filenames"].as_array().into_iter().flatten();
            ptx = files
                .filter_map(|file| file.as_str())
                .find(|file| file.ends_with(".ptx"))
                .map(PathBuf::from)
                .or(ptx);
            sources.extend(message["manifest_path"].as_str().map(PathBuf::from));
        }
        let ptx = ptx?;
        // Cargo lists the local source files in a Makefile rule beside the artifact.
        let rule = std::fs::read_to_string(ptx.with_extension("d")).ok()?;
        sources.extend(prerequisites(&rule));
        Some(Self { ptx, sources })
    }
}

/// The files after the colon of a Makefile rule, in which a space in a name is `\ `.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\ ", "\0");
    let files = rule.split_whitespace().skip(1);
    files.map(|file| file.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_names_may_hold_spaces() {
        let files = prerequisites("/my\\ app/k.ptx: /my\\ app/src/lib.rs /b.rs\n");
        assert_eq!(files, ["/my app/src/lib.rs", "/b.rs"].map(PathBuf::from));
    }

    #[test]
    fn old_and_misspelt_architectures_are_refused() {
        for arch in ["sm_70", "90", "compute_90", "sm_", ""] {
            let result = Ptx::new(env!("CARGO_MANIFEST_DIR")).arch(arch).build();
            assert!(matches!(result, Err(Error::Arch(named)) if named == arch));
        }
    }
}
