//! The pages, as the build script and the tests read them.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// A block of code, with the comment above it.
#[derive(Default)]
pub struct Sample {
    pub line: usize,
    /// The text after the opening fence.
    pub tag: String,
    pub code: String,
    comment: String,
}

impl Sample {
    /// The rest of a comment `<!-- key: ... -->` above the block.
    pub fn note(&self, key: &str) -> Option<&str> {
        let text = self
            .comment
            .trim()
            .strip_prefix("<!--")?
            .strip_suffix("-->")?;
        Some(text.trim().strip_prefix(key)?.strip_prefix(':')?.trim())
    }

    pub fn is_doc_test(&self) -> bool {
        ["rust", "rust,no_run", "rust,compile_fail"].contains(&self.tag.as_str())
            && self.note("from").is_none()
    }
}

/// The top of the repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The name and text of each Markdown file at the top and in `docs/`.
pub fn pages() -> Vec<(PathBuf, String)> {
    let mut pages = Vec::new();
    for folder in ["", "docs"] {
        for entry in fs::read_dir(root().join(folder)).expect("the folder is in the repository") {
            let name = Path::new(folder).join(entry.expect("the folder is readable").file_name());
            if name.extension() == Some("md".as_ref()) {
                let text = fs::read_to_string(root().join(&name)).expect("pages are UTF-8");
                pages.push((name, text));
            }
        }
    }
    pages.sort();
    pages
}

pub fn samples(page: &str) -> Vec<Sample> {
    let (mut samples, mut sample) = (Vec::new(), Sample::default());
    for (event, range) in Parser::new(page).into_offset_iter() {
        match event {
            Event::Html(text) => sample.comment += &text,
            Event::End(TagEnd::HtmlBlock) => {}
            Event::Start(Tag::CodeBlock(kind)) => {
                sample.line = page[..range.start].matches('\n').count() + 1;
                if let CodeBlockKind::Fenced(tag) = kind {
                    sample.tag = tag.to_string();
                }
            }
            Event::Text(text) if sample.line != 0 => sample.code += &text,
            Event::End(TagEnd::CodeBlock) => samples.push(std::mem::take(&mut sample)),
            _ => sample = Sample::default(),
        }
    }
    samples
}
