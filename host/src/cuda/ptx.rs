//! What can be told from PTX text without asking the driver.

use crate::{Error, Result};
use std::ffi::CString;

/// The text as the driver wants it. Editors add a byte-order mark, and some compilers a final NUL.
pub(super) fn source(ptx: &str) -> Result<CString> {
    let not_ptx = || Error::InvalidPtx {
        log: "this is not PTX text with a `.target` line; pass the file's contents, not its path"
            .to_owned(),
    };
    operands(ptx, ".target").next().ok_or_else(not_ptx)?;
    CString::new(ptx.trim_start_matches('\u{feff}').trim_end_matches('\0')).map_err(|_| not_ptx())
}

/// The name of each kernel, and how many parameters it has.
pub(super) fn kernels(ptx: &str) -> Vec<(String, usize)> {
    let (mut kernels, mut lines) = (Vec::new(), ptx.lines().map(without_comment));
    while let Some(first) = lines.next() {
        let Some(name) = operands(first, ".entry").next() else {
            continue;
        };
        let mut parameters = 0;
        for line in std::iter::once(first).chain(&mut lines) {
            let signature = line.split(['{', ';']).next().unwrap_or(line);
            parameters += signature.matches(".param").count();
            if signature != line {
                break;
            }
        }
        kernels.push((name.to_owned(), parameters));
    }
    kernels
}

/// The error for PTX that a card of this compute capability refused with this log.
pub(super) fn why_refused(ptx: &str, (major, minor): (u32, u32), log: String) -> Error {
    let target = operands(ptx, ".target").next().unwrap_or_default();
    let version = target.trim_start_matches("sm_");
    let card = major * 10 + minor;
    let fits = match version.trim_end_matches(['a', 'f']).parse::<u32>() {
        Ok(needed) if version.ends_with('a') => needed == card,
        Ok(needed) if version.ends_with('f') => needed / 10 == major && needed <= card,
        Ok(needed) => needed <= card,
        Err(_) => true,
    };
    if fits {
        Error::InvalidPtx { log }
    } else {
        Error::WrongArchitecture {
            target: target.to_owned(),
            card,
        }
    }
}

/// The word after each use of a directive.
fn operands<'p>(ptx: &'p str, directive: &'p str) -> impl Iterator<Item = &'p str> {
    ptx.lines()
        .filter(move |line| line.contains(directive))
        .filter_map(move |line| {
            let words = without_comment(line)
                .split([' ', '\t', ',', '('])
                .filter(|word| !word.is_empty());
            words.skip_while(|&word| word != directive).nth(1)
        })
}

fn without_comment(line: &str) -> &str {
    line.split("//").next().unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(target: &str) -> String {
        format!(".version 8.7\r\n.target {target}, debug\r\n// .entry old(\n.entry a()\n{{}}\n")
    }

    #[test]
    fn a_target_that_the_card_cannot_run_is_named_with_the_remedy() {
        for (target, card) in [
            ("sm_100", (9, 0)),
            ("sm_90a", (10, 0)),
            ("sm_100f", (12, 0)),
        ] {
            let message = why_refused(&module(target), card, String::new()).to_string();
            let remedy = format!("sm_{}{}", card.0, card.1);
            assert!(
                message.contains(target) && message.contains(&remedy),
                "{message}"
            );
        }
    }

    #[test]
    fn a_target_that_fits_leaves_the_compilers_log() {
        for target in ["sm_75", "sm_90", "sm_90a"] {
            let error = why_refused(&module(target), (9, 0), "line 3: syntax".to_owned());
            assert!(error.to_string().contains("line 3: syntax"), "{error}");
        }
    }

    #[test]
    fn kernels_are_listed_with_their_own_parameters() {
        let more = ".func (.param .b32 out) helper(.param .b32 x);
            .visible .entry b( // .param {
                .param .u64 .ptr .align 1 b_param_0,
                .param .align 8 .b8 b_param_1[16]
            )
            .maxntid 256, 1, 1
            { .param .b32 argument;
                ld.param.u64 %rd1, [b_param_0];
            }
            .entry c(.param .u32 x) { ld.param.u32 %r1, [x]; }";
        let expected = [("a", 0), ("b", 2), ("c", 1)].map(|(name, count)| (name.to_owned(), count));
        assert_eq!(kernels(&(module("sm_75") + more)), expected);
    }

    #[test]
    fn marks_around_the_text_are_dropped_and_a_path_is_refused() {
        let clean = module("sm_75");
        assert_eq!(
            source(&format!("\u{feff}{clean}\0")).unwrap().to_str(),
            Ok(&*clean)
        );
        assert!(
            source("kernels.ptx")
                .unwrap_err()
                .to_string()
                .contains("not its path")
        );
    }
}
