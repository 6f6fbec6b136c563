//! The PTX version that a module declares, which limits what its inline PTX may use.
//!
//! rustc declares the oldest that knows the architecture. Its flag for a newer one is unstable and on its
//! way out, and the linker refuses its own flag where rustc passes that too. So the line is edited.

use std::{fs, io, path::Path};

/// That of CUDA 12.8.
const LEAST: f32 = 8.7;

/// Makes the module in `file` declare at least [`LEAST`].
pub(crate) fn raise(file: &Path) -> io::Result<()> {
    raised(&fs::read_to_string(file)?).map_or(Ok(()), |ptx| fs::write(file, ptx))
}

fn raised(ptx: &str) -> Option<String> {
    let (before, rest) = ptx.split_once("\n.version ")?;
    let (version, after) = rest.split_once('\n')?;
    let is_older = version.trim().parse::<f32>().ok()? < LEAST;
    is_older.then(|| format!("{before}\n.version {LEAST}\n{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_older_version_is_replaced() {
        let module = |version| format!("// A comment\n.version {version}\n.target sm_75\n");
        assert_eq!(raised(&module("7.0")), Some(module("8.7")));
        assert_eq!(raised(&module("8.7")), None);
        assert_eq!(raised(&module("9.0")), None);
    }
}
