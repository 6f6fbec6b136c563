//! PTX functions as inline assembly for CUDA C++, because nvcc inlines nothing from a linked file.

#[cfg(test)]
mod tests;

use crate::ptx_check::functions::{Definition, Functions, definitions};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;

/// LLVM's name for a function's result.
const RESULT: &str = "func_retval0";

/// Two files that only work together.
pub struct Split {
    /// A C++ function for each inlined one, which takes and returns `uint64_t`.
    pub header: String,
    /// The PTX, which now exports what the header calls.
    pub module: String,
}

/// Makes a header of the functions named in `inlined`.
pub fn split(ptx: &str, inlined: &[&str]) -> Result<Split> {
    let module = export_callees(ptx, inlined);
    let mut header = String::from(
        "// Written by `cargo xtask cpp`, for the warpheap.o of the same build. Include warpheap.cuh.\n\
         #pragma once\n\n#include <cstdint>\n\nnamespace warpheap::detail {\n",
    );
    for name in inlined {
        header += &cpp_function(&module, name)
            .with_context(|| format!("`{name}` cannot become inline assembly"))?;
    }
    header += "\n}  // namespace warpheap::detail\n";
    Ok(Split { header, module })
}

/// Exports under names that hold a checksum, so that another build's header does not link.
fn export_callees(ptx: &str, callers: &[&str]) -> String {
    let prefix = format!("warpheap_{:08x}_", crc32fast::hash(ptx.as_bytes()));
    let functions = Functions::parse(ptx);
    let callees = callees(&functions, callers);
    let renamed = pieces(ptx).flat_map(|piece| {
        let is_exported = callees.contains(piece) && functions.body(piece).is_ok();
        [if is_exported { &prefix } else { "" }, piece]
    });
    let renamed = String::from_iter(renamed);
    let lines = renamed.split_inclusive('\n').flat_map(|line| {
        let is_exported = line.starts_with(".func") && line.contains(&prefix);
        [if is_exported { ".visible " } else { "" }, line]
    });
    lines.collect()
}

fn callees<'a>(functions: &'a Functions, callers: &[&str]) -> BTreeSet<&'a str> {
    let calls = functions.calls();
    calls
        .filter_map(|(caller, callee)| callers.contains(&caller).then_some(callee))
        .collect()
}

fn cpp_function(module: &str, name: &str) -> Result<String> {
    let definitions = definitions(module);
    let find = |name: &str| {
        let found = definitions.iter().find(|function| function.name == name);
        found.with_context(|| format!("`{name}` is not defined in the module"))
    };
    let function = find(name)?;
    let (returns, parameters) = signature(function)?;

    let mut lines = vec!["{".to_owned()];
    // C++ has no way to put a declaration at the top of its PTX, but ptxas takes one in a block.
    for callee in callees(&Functions::parse(module), &[name]) {
        lines.push(format!(
            ".extern .func {};",
            one_line(&find(callee)?.header)
        ));
    }
    // The body's registers hide the caller's, so operands are copied outside the body's braces.
    let operands = returns.then_some(RESULT).into_iter();
    for (index, operand) in operands.chain(parameters.iter().copied()).enumerate() {
        lines.push(format!(".reg .b64 {};", register(operand)));
        if operand != RESULT {
            lines.push(format!("mov.b64 {}, %{index};", register(operand)));
        }
    }
    lines.push("{".into());
    let mut outside = variables(module);
    outside.extend(parameters.iter().chain(&[RESULT]));
    for line in function.body.lines().filter(|line| !line.trim().is_empty()) {
        lines.push(translate(&one_line(line), &parameters, &outside)?);
    }
    lines.extend(["}".into(), "warpheap_return:".into()]);
    lines.extend(returns.then(|| format!("mov.b64 %0, {};", register(RESULT))));
    lines.push("}".into());

    let text = String::from_iter(
        lines
            .into_iter()
            .map(|line| format!("    {:?}\n", line + "\n")),
    );
    let list =
        |form: fn(usize) -> String| Vec::from_iter((0..parameters.len()).map(form)).join(", ");
    let arguments = list(|index| format!("uint64_t a{index}"));
    let inputs = list(|index| format!("\"l\"(a{index})"));
    let [result, start, output, end] = match returns {
        true => [
            "uint64_t",
            "  uint64_t result;\n",
            "\"=l\"(result) ",
            "  return result;\n",
        ],
        false => ["void", "", "", ""],
    };
    Ok(format!(
        "\n__device__ __forceinline__ {result} {name}({arguments}) {{\n{start}  asm volatile(\n\
         {text}    : {output}: {inputs} : \"memory\");\n{end}}}\n"
    ))
}

/// Whether there is a result, and the parameters' names.
fn signature(function: &Definition) -> Result<(bool, Vec<&str>)> {
    let lists = function.header.split(['(', ')']).skip(1).step_by(2);
    let mut names = Vec::new();
    for item in lists.flat_map(|list| list.split(',')).map(str::trim) {
        let name = item.strip_prefix(".param .b64 ");
        names.push(name.with_context(|| format!("`{item}` is not a plain 64-bit parameter"))?);
    }
    let returns = function.header.trim_start().starts_with('(');
    Ok((returns, names.split_off(returns.into())))
}

/// One line of a body as a line of an `asm` block, in which the names in `outside` mean nothing.
fn translate(line: &str, parameters: &[&str], outside: &BTreeSet<&str>) -> Result<String> {
    ensure!(
        !line.starts_with(".local"),
        "`{line}` is a stack frame: keep the values in registers, or move them to a rare path"
    );
    let load = line.strip_prefix("ld.param.b64 ");
    let load = load.and_then(|operands| operands.strip_suffix("];")?.split_once(", ["));
    let line = if let Some((to, from)) = load.filter(|(_, from)| parameters.contains(from)) {
        format!("mov.b64 {to}, {};", register(from))
    } else if let Some(value) = line.strip_prefix(&format!("st.param.b64 [{RESULT}],")) {
        format!("mov.b64 {},{value}", register(RESULT))
    } else if let Some(predicate) = line.strip_suffix("ret;") {
        format!("{predicate}bra warpheap_return;")
    } else {
        line.into()
    };
    let stray = pieces(&line).find(|piece| *piece == "ret" || outside.contains(piece));
    if let Some(stray) = stray {
        bail!("the use of `{stray}` in `{line}` has no translation");
    }
    // nvcc names its own labels as rustc does.
    Ok(line.replace('%', "%%").replace("$L__", "warpheap_"))
}

/// The register that stands for a parameter or the result.
fn register(parameter: &str) -> String {
    format!("{parameter}_value")
}

/// The names of the module's variables.
fn variables(module: &str) -> BTreeSet<&str> {
    let names = module.lines().filter_map(|line| {
        let mut words = line.split(['[', '=', ';', '/']).next()?.split_whitespace();
        words.find(|word| [".global", ".const", ".shared"].contains(word))?;
        words.last()
    });
    names.collect()
}

/// The text, cut into identifiers and the single characters between them.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"_$".contains(c);
    text.split_inclusive(is_separator).flat_map(move |piece| {
        <[_; 2]>::from(piece.split_at(piece.trim_end_matches(is_separator).len()))
    })
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
