//! PTX text as functions of instructions, and which functions call which.

use anyhow::{Context, Result};
use std::collections::BTreeMap;

/// One statement of a function's body, without its label or predicate.
pub struct Instruction(String);

impl Instruction {
    fn parse(statement: &str) -> Option<Self> {
        let is_prefix = |word: &&str| word.starts_with('@') || word.ends_with(':');
        let words: Vec<_> = statement.split_whitespace().skip_while(is_prefix).collect();
        (!words.is_empty()).then(|| Self(words.join(" ")))
    }

    /// Whether one of `names` is the operation or a qualifier, as `atom` and `gpu` are of
    /// `atom.acquire.gpu.add.u64`.
    pub fn has(&self, names: &[&str]) -> bool {
        let opcode = self.0.split(' ').next().unwrap_or_default();
        opcode.split(['.', ':']).any(|part| names.contains(&part))
    }

    /// The function, or the register, that a call goes to.
    fn callee(&self) -> Option<&str> {
        let (_, operands) = self.0.split_once(' ').filter(|_| self.has(&["call"]))?;
        Some(name_after_results(operands))
    }
}

impl std::fmt::Display for Instruction {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// The name in `(RESULTS) NAME(PARAMETERS)`, where either list may be missing.
fn name_after_results(text: &str) -> &str {
    let text = text.trim_start();
    let results = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let mut words = results
        .map_or(text, |(_, rest)| rest)
        .split(|c: char| c.is_whitespace() || "(,".contains(c));
    words.find(|word| !word.is_empty()).unwrap_or_default()
}

/// The text of a kernel or function, without comments.
pub struct Definition {
    pub name: String,
    /// `(RESULTS) NAME(PARAMETERS)`, and any directives after that.
    pub header: String,
    /// What is between the outer braces.
    pub body: String,
}

pub fn definitions(ptx: &str) -> Vec<Definition> {
    // These two directives end with their line, not with a semicolon.
    let is_position =
        |line: &&str| matches!(line.split_whitespace().next(), Some(".loc" | ".file"));
    let lines = ptx.lines().filter(|line| !is_position(line));
    let code = Vec::from_iter(lines.filter_map(|line| line.split("//").next())).join("\n");
    let code = code.replace(".entry", ".func");
    let definitions = code.split(".func").skip(1).filter_map(|text| {
        let (header, rest) = text
            .split_once('{')
            .filter(|(header, _)| !header.contains(';'))?;
        let mut depth = 1;
        let end = rest.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        })?;
        Some(Definition {
            name: name_after_results(header).into(),
            header: header.into(),
            body: rest[..end].into(),
        })
    });
    definitions.collect()
}

/// The kernels and functions that a module defines.
pub struct Functions(BTreeMap<String, Vec<Instruction>>);

impl Functions {
    pub fn parse(ptx: &str) -> Self {
        let functions = definitions(ptx).into_iter().map(|function| {
            let body = function.body.replace(['{', '}'], " ");
            let instructions = body.split(';').filter_map(Instruction::parse).collect();
            (function.name, instructions)
        });
        Self(functions.collect())
    }

    pub fn body(&self, name: &str) -> Result<&[Instruction]> {
        let body = self.0.get(name).map(Vec::as_slice);
        body.with_context(|| format!("`{name}` is not defined in the module"))
    }

    /// Every call in the module, as caller and callee.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(caller, body)| {
            body.iter()
                .filter_map(|instruction| Some((caller.as_str(), instruction.callee()?)))
        })
    }

    /// `entry` and all that it can call. A call through a register, or out of the module, is an
    /// error: nothing is known about where it leads.
    pub fn reachable<'a>(&'a self, entry: &'a str) -> Result<BTreeMap<&'a str, &'a [Instruction]>> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![entry]);
        while let Some(name) = pending.pop() {
            let body = self.body(name)?;
            if found.insert(name, body).is_none() {
                pending.extend(body.iter().filter_map(Instruction::callee));
            }
        }
        Ok(found)
    }
}
