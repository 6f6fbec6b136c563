//! What the doc tests leave: that no sample escapes them, and that links lead somewhere.

#[path = "../pages.rs"]
mod pages;

use pages::{Sample, pages, root, samples};
use pulldown_cmark::{Event, Options, Parser, Tag};
use std::fs;

/// The tags of blocks that hold no program text.
const NOT_CODE: [&str; 6] = ["text", "sh", "console", "toml", "json", "csv"];

fn fault(sample: &Sample) -> Option<String> {
    let Some(file) = sample.note("from") else {
        let is_covered = sample.is_doc_test() || NOT_CODE.contains(&sample.tag.as_str());
        return (!is_covered).then(|| {
            format!("nothing tests this block: tag it `rust` or one of {NOT_CODE:?}, or name its file in `<!-- from: FILE -->`")
        });
    };
    let Ok(source) = fs::read_to_string(root().join(file)) else {
        return Some(format!("cannot read {file}"));
    };
    let unindented = |text: &str| {
        text.lines()
            .fold("\n".to_owned(), |all, line| all + line.trim() + "\n")
    };
    (!unindented(&source).contains(&unindented(&sample.code)))
        .then(|| format!("these are not consecutive lines of {file}"))
}

#[test]
fn every_sample_is_a_doc_test_or_part_of_a_compiled_file() {
    let mut faults = String::new();
    for (name, page) in pages() {
        for sample in samples(&page) {
            if let Some(fault) = fault(&sample) {
                faults += &format!("{}:{}: {fault}\n", name.display(), sample.line);
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn untested_and_stale_samples_are_faults() {
    let is_fault = |page: &str| fault(&samples(page)[0]).is_some();
    let from = "<!-- from: tests/manual/pages.rs -->";
    assert!(!is_fault("```rust\nlet x = 1;\n```"));
    assert!(!is_fault(&format!(
        "{from}\n```rust\npub line: usize,\n```"
    )));
    assert!(is_fault(&format!("{from}\n```rust\npub line: u8,\n```")));
    assert!(is_fault(&format!(
        "{from}\n\nWords.\n\n```cuda\npub line: usize,\n```"
    )));
    for untested in [
        "```rust,ignore\nx\n```",
        "```cuda\nx\n```",
        "```\nx\n```",
        "    x",
    ] {
        assert!(is_fault(untested), "{untested}");
    }
}

#[test]
fn every_relative_link_leads_to_a_file() {
    let mut broken = Vec::new();
    for (name, page) in pages() {
        for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let file = dest_url.split('#').next().unwrap_or_default();
                if !file.contains("://") && !root().join(&name).with_file_name(file).exists() {
                    broken.push(format!("{}: {dest_url}", name.display()));
                }
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
