//! Reads SNAP's text form: two vertex numbers on each line, and comments after `#`.

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
};
use warpheap_suite::{Result, kernels::examples::graph::Edge};

/// The edges, with vertices numbered from 0 in the order in which they first appear.
pub fn read(mut input: impl BufRead) -> Result<Vec<Edge>> {
    // SNAP's downloads come this way.
    let is_gzip = input.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    ensure!(!is_gzip, "it is compressed: unpack it with gunzip");
    let (mut edges, mut vertices, mut number) = (Vec::new(), HashMap::new(), 0u64);
    for bytes in BufReader::new(DecodeReaderBytes::new(input)).split(b'\n') {
        let bytes = bytes?;
        // Only comments may hold anything but ASCII, so their encoding does not matter.
        for line in String::from_utf8_lossy(&bytes)
            .trim_end_matches('\r')
            .split('\r')
        {
            number += 1;
            let ends = parse(line).with_context(|| format!("line {number}"))?;
            edges.extend(ends.map(|ends| {
                ends.map(|end| {
                    let next = vertices.len() as u32;
                    *vertices.entry(end).or_insert(next)
                })
            }));
            ensure!(
                edges.len() < 1 << 31,
                "it has more than the 2^31 edges that are supported"
            );
        }
    }
    ensure!(
        !edges.is_empty(),
        "it has no edges: each line needs two vertex numbers"
    );
    Ok(edges)
}

/// Some of SNAP's own vertex numbers need more than 64 bits.
fn parse(line: &str) -> Result<Option<[u128; 2]>> {
    let data = line.split('#').next().unwrap_or(line);
    let mut fields = data.split_whitespace().map(str::parse);
    match (fields.next(), fields.next(), fields.next()) {
        (None, ..) => Ok(None),
        (Some(Ok(from)), Some(Ok(to)), None) => Ok(Some([from, to])),
        _ => bail!(
            "{:?} is not an edge: write exactly two whole numbers from 0 up, with a tab or spaces \
             between them, or start the line with # to skip it",
            String::from_iter(line.chars().take(60))
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn every_spelling_gives_the_same_edges() {
        for text in [
            &b"# From\tTo\n7\t9\n9\t116374117927631468606\n"[..],
            b"\xef\xbb\xbf7 9\r\n\r\n  9   5 # caf\xe9\r\n",
            b"# old Mac\r7 9\r9 5",
            b"\xff\xfe7\0\t\x009\0\r\0\n\x009\0\t\x005\0",
        ] {
            assert_eq!(read(text).unwrap(), [[0, 1], [1, 2]]);
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (text, message) in [
            (&b"# c\r\n1 2\r\n3\r\n"[..], "line 3: \"3\" is not an edge"),
            (b"1 2 0.5\n", "line 1: \"1 2 0.5\""),
            (b"\n1,2\n", "line 2"),
            (b"1 -2\n", "line 1"),
            (b"# nothing\n", "no edges"),
            (b"\x1f\x8b\x08", "gunzip"),
        ] {
            let error = format!("{:#}", read(text).unwrap_err());
            assert!(error.contains(message), "{error}");
        }
    }
}
