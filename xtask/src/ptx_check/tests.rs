use super::check_text;

/// Sound PTX, in the forms that the two compilers write.
const SOUND: &str = r#"
.extern .func (.param .b32 result) vprintf(.param .b64 format);
.extern .func (.param .b64 result) malloc(.param .b64 size);
.func (.param .b64 result) refill
(
    .param .b64 heap
)
;
.global .align 1 .b8 text[2] = {1, 2};
.visible .entry probe_alloc(.param .u64 heap)
{
    { .reg .b32 own; activemask.b32 %r1; mov.u32 own, %lanemask_eq; or.b32 %r1, %r1, own; }
    { .reg .u64 g; atom.acquire.gpu.global.add.u64 %rd1, [g+-8], %rd2; }
    bar.warp.sync %r1; // trap;
    { // callseq 0
    call.uni (retval0),
    refill,
    (param0);
    }
}
.func (.param .b64 result) refill(.param .b64 heap)
{
    ld.relaxed.gpu.global.u64 %rd1, [g+-8];
    call.uni deep, ();
}
.func deep()
{
    .loc 1 2 3
$L__BB0_1:
    @%p1 ret;
}
.visible .entry probe_free()
{
    activemask.b32 %r2; mov.u32 own, %lanemask_eq;
    bar.warp.sync %r2; atom.release.gpu.global.or.b64 %rd1, [g], 1;
}
.visible .entry probe_resize() { st.global.u64 [%rd1], 0; }
.visible .entry probe_global() { fence.acq_rel.sys; }
.func core_panic_fmt() { ret; }
.visible .entry user() { trap; call.uni (retval0), vprintf, (param0); exit; }
"#;

#[test]
fn sound_ptx_passes_whatever_other_kernels_do() {
    check_text(SOUND).unwrap();
}

#[test]
fn each_kind_of_damage_is_named() {
    for (sound, damaged, complaint) in [
        ("atom.acquire.gpu", "atom.relaxed.gpu", "no acquire"),
        ("atom.release.gpu", "atom.relaxed.gpu", "no release"),
        ("atom.release.gpu", "atom", "states no ordering"),
        ("atom.acquire.gpu", "atom.acquire.cta", "scope"),
        ("fence.acq_rel.sys", "fence.acq_rel.cta", "scope"),
        ("ld.relaxed.gpu.global", "ld.global", "states no ordering"),
        (
            "ld.relaxed.gpu.global",
            "ld.global.nc",
            "outside the memory model",
        ),
        ("ld.relaxed.gpu.global", "ld.local", "the stack"),
        ("bar.warp.sync %r2;", "", "no warp barrier"),
        ("bar.warp.sync %r2", "bar.sync 0", "whole block"),
        ("@%p1 ret", "@%p1 trap", "`trap` in `deep`"),
        ("@%p1 ret", "call.uni core_panic_fmt, ()", "core_panic_fmt"),
        (
            "@%p1 ret",
            "call.uni (r), vprintf, (p)",
            "`vprintf` is not defined",
        ),
        (
            "@%p1 ret",
            "call (r), %rd9, (p), prototype",
            "`%rd9` is not defined",
        ),
        (
            "exit",
            "call.uni (r), malloc, (p)",
            "`user` calls the driver's `malloc`",
        ),
        ("%lanemask_eq", "0", "bare `activemask`"),
        ("probe_resize", "renamed", "`probe_resize` is not defined"),
    ] {
        let error = check_text(&SOUND.replace(sound, damaged)).expect_err(complaint);
        assert!(format!("{error:#}").contains(complaint), "{error:#}");
    }
}
