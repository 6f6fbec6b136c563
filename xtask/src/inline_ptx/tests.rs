use super::*;

const SAMPLE: &str = r#".version 8.7
.global .align 4 .b8 table[4] = {1, 2, 3, 4};
.func  (.param .b32 func_retval0) slow
(
	.param .b64 slow_param_0
)
;
.visible .func  (.param .b64 func_retval0) take(
	.param .b64 take_param_0,
	.param .b64 take_param_1
)                                       // @take
{
	.reg .b64 	%rd<3>;

// %bb.0:
	ld.param.b64 	%rd1, [take_param_1];
$L__BB0_1:
	.pragma "nounroll";
	{ // callseq 0, 0
	st.param.b64 	[param0], %rd1;
	call.uni (retval0), slow, (param0);
	ld.param.b64 	%rd2, [retval0];
	} // callseq 0
	st.param.b64 	[func_retval0], %rd2;
	@%p1 ret;
	bra.uni 	$L__BB0_1;
}
.visible .func give(
	.param .b64 give_param_0
)
{
	ret;
}
.func  (.param .b32 func_retval0) slow(
	.param .b64 slow_param_0
)
{
	call.uni slower, ();
}
.func slower()
{
	ret;
}
"#;

fn exported_name(ptx: &str) -> String {
    format!("warpheap_{:08x}_slow", crc32fast::hash(ptx.as_bytes()))
}

#[test]
fn a_body_becomes_one_asm_block() -> Result<()> {
    let expected = r#"
__device__ __forceinline__ uint64_t take(uint64_t a0, uint64_t a1) {
  uint64_t result;
  asm volatile(
    "{\n"
    ".extern .func (.param .b32 func_retval0) SLOW( .param .b64 slow_param_0 );\n"
    ".reg .b64 func_retval0_value;\n"
    ".reg .b64 take_param_0_value;\n"
    "mov.b64 take_param_0_value, %1;\n"
    ".reg .b64 take_param_1_value;\n"
    "mov.b64 take_param_1_value, %2;\n"
    "{\n"
    ".reg .b64 %%rd<3>;\n"
    "mov.b64 %%rd1, take_param_1_value;\n"
    "warpheap_BB0_1:\n"
    ".pragma \"nounroll\";\n"
    "{\n"
    "st.param.b64 [param0], %%rd1;\n"
    "call.uni (retval0), SLOW, (param0);\n"
    "ld.param.b64 %%rd2, [retval0];\n"
    "}\n"
    "mov.b64 func_retval0_value, %%rd2;\n"
    "@%%p1 bra warpheap_return;\n"
    "bra.uni warpheap_BB0_1;\n"
    "}\n"
    "warpheap_return:\n"
    "mov.b64 %0, func_retval0_value;\n"
    "}\n"
    : "=l"(result) : "l"(a0), "l"(a1) : "memory");
  return result;
}
"#;
    let header = split(SAMPLE, &["take"])?.header;
    let expected = expected.replace("SLOW", &exported_name(SAMPLE));
    assert!(header.contains(&expected), "{header}");
    Ok(())
}

#[test]
fn without_a_result_the_parameters_start_at_operand_zero() -> Result<()> {
    let header = split(SAMPLE, &["give"])?.header;
    for part in [
        "void give(uint64_t a0) {",
        "mov.b64 give_param_0_value, %0;",
        r#": : "l"(a0) : "memory");"#,
    ] {
        assert!(header.contains(part), "no {part} in {header}");
    }
    Ok(())
}

#[test]
fn only_direct_callees_are_exported_and_each_build_names_them_differently() -> Result<()> {
    for ptx in [SAMPLE, &SAMPLE.replace("{1, 2,", "{2, 1,")] {
        let name = exported_name(ptx);
        let expected = ptx
            .replace(
                ".func  (.param .b32 func_retval0) slow",
                &format!(".visible .func  (.param .b32 func_retval0) {name}"),
            )
            .replace(", slow,", &format!(", {name},"));
        assert_eq!(split(ptx, &["take", "give"])?.module, expected);
    }
    Ok(())
}

#[test]
fn what_has_no_translation_is_refused() {
    let (load, parameter) = ("ld.param.b64 \t%rd1, [take_param_1];", ".b64 take_param_1");
    for (from, to, words) in [
        (" take(", " took(", "`take` is not defined"),
        (", slow,", ", vprintf,", "`vprintf` is not defined"),
        (", slow,", ", %rd1,", "`%rd1` is not defined"),
        (parameter, ".b32 take_param_1", "plain 64-bit"),
        (parameter, ".align 8 .b8 take_param_1[16]", "plain 64-bit"),
        (".b64 func_retval0", ".b32 func_retval0", "plain 64-bit"),
        (load, ".local .b8 __local_depot0[8];", "stack frame"),
        (load, "ld.param.b32 %r1, [take_param_1];", "`take_param_1`"),
        (load, "mov.b64 %rd1, table;", "`table`"),
        ("[func_retval0]", "[func_retval0+8]", "`func_retval0`"),
        ("@%p1 ret;", "ret.uni;", "`ret`"),
    ] {
        let error = split(&SAMPLE.replace(from, to), &["take"]).err();
        let message = error.map(|error| format!("{error:#}")).unwrap_or_default();
        assert!(message.contains(words), "{to}: {message}");
    }
}
