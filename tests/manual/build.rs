//! Makes each Rust sample the documentation of an empty module that is named after its place.

mod pages;

use std::{env, error::Error, fmt::Write, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    for watched in ["README.md", "docs"] {
        println!("cargo::rerun-if-changed=../../{watched}");
    }
    let mut modules = String::new();
    for (name, page) in pages::pages() {
        let name = name
            .to_string_lossy()
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "_");
        for sample in pages::samples(&page)
            .iter()
            .filter(|sample| sample.is_doc_test())
        {
            let pages::Sample {
                line, tag, code, ..
            } = sample;
            let setup = sample.note("setup").unwrap_or_default();
            let end = if code.contains("fn main(") {
                ""
            } else {
                "Ok::<(), Box<dyn std::error::Error>>(())"
            };
            let doc = format!("```{tag}\n{setup}\n{code}{end}\n```");
            writeln!(
                modules,
                "#[cfg(doctest)] #[doc = {doc:?}] mod {name}_line_{line} {{}}"
            )?;
        }
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("samples.rs"),
        modules,
    )?)
}
