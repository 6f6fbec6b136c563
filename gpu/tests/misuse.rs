//! Mistakes that must not compile.
//!
//! Each function below is right as it stands, and wrong with its `misuse` line. The test builds this
//! file once for each of those, and checks the words of the error that do not vary with the compiler.
#![deny(unused_must_use)]
#![allow(unexpected_cfgs, reason = "only the test below sets `misuse`")]

use std::process::Command;
use warpheap::{Bump, HeapBox, unsize};
use warpheap_host::{CpuArena, CpuHeap, HostHeap, ReadHandles};

const ERRORS: &[(&str, &str)] = &[
    (
        "box_outlives_heap",
        "cannot move out of `cpu` because it is borrowed",
    ),
    ("box_outlives_reset", "cannot borrow `cpu` as mutable"),
    ("use_after_reset", "cannot borrow `arena` as mutable"),
    ("escape_from_scope", "lifetime may not live long enough"),
    ("use_after_launch_reset", "cannot borrow `owner` as mutable"),
    ("arena_value_with_drop", "an arena never drops its values"),
    ("reference_in_handle", "`&u32: Pod`"),
    ("dyn_in_handle", "`dyn Fn() -> u32: Pod`"),
    ("bool_to_host", "`bool: Pod`"),
    ("dyn_to_host", "`&dyn Fn(): Pod`"),
    ("ignored_box", "allocation can fail"),
    ("ignored_push", "unused `Result` that must be used"),
    ("ignored_handle", "losing the handle leaks the block"),
];

#[test]
fn each_misuse_is_refused_with_its_reason() {
    for (misuse, error) in ERRORS {
        let output = Command::new(env!("CARGO"))
            .args([
                "rustc",
                "--package=warpheap",
                "--test=misuse",
                "--color=never",
                "--",
            ])
            .arg(format!("--cfg=misuse=\"{misuse}\""))
            .arg("-Copt-level=0")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && printed.contains(error),
            "{misuse}:\n{printed}"
        );
    }
}

#[test]
fn a_box_ends_before_its_heap() {
    let mut cpu = CpuHeap::new(1 << 20).unwrap();
    let value = cpu.heap().boxed(7).unwrap();
    #[cfg(misuse = "box_outlives_heap")]
    drop(cpu);
    #[cfg(misuse = "box_outlives_reset")]
    cpu.reset().unwrap();
    assert_eq!(HeapBox::into_inner(value), 7);
    cpu.reset().unwrap();
}

#[test]
fn arena_values_end_before_a_reset() {
    let cpu = CpuHeap::new(1 << 20).unwrap();
    let mut arena = cpu.heap().arena(64).unwrap();
    let value = arena.value(7).unwrap();
    #[cfg(misuse = "use_after_reset")]
    arena.reset();
    #[cfg(misuse = "escape_from_scope")]
    let value = arena.scope(|inner| inner.value(7).unwrap());
    #[cfg(misuse = "arena_value_with_drop")]
    arena.value(String::new()).unwrap();
    assert_eq!(*value, 7);
    arena.reset();

    let mut owner = CpuArena::new(1 << 20).unwrap();
    let shared = owner.arena();
    let value = shared.value(7).unwrap();
    #[cfg(misuse = "use_after_launch_reset")]
    owner.reset().unwrap();
    assert_eq!(*value, 7);
    owner.reset().unwrap();
}

#[test]
fn only_plain_data_leaves_a_launch() {
    let mut cpu = CpuHeap::new(1 << 20).unwrap();
    let call: HeapBox<'_, dyn Fn() -> u32> = unsize!(cpu.heap().boxed(|| 7).unwrap());
    #[cfg(misuse = "dyn_in_handle")]
    let _ = call.into_handle();
    #[cfg(misuse = "reference_in_handle")]
    let _ = cpu.heap().boxed(&7u32).unwrap().into_handle();
    let handle = cpu.heap().boxed(call()).unwrap().into_handle();
    drop(call);
    #[cfg(misuse = "bool_to_host")]
    let _ = CpuArena::new(1 << 20).unwrap().read::<bool>(0, 1);
    #[cfg(misuse = "dyn_to_host")]
    let _ = cpu.values::<&dyn Fn()>(&[]);
    assert_eq!(cpu.value(handle).unwrap(), 7);
}

#[test]
fn results_are_looked_at() {
    let cpu = CpuHeap::new(1 << 20).unwrap();
    let mut list = cpu.heap().vec();
    #[cfg(misuse = "ignored_box")]
    cpu.heap().boxed(7);
    #[cfg(misuse = "ignored_push")]
    list.push(7);
    assert_eq!(list.push(7u32), Ok(()));
    #[cfg(misuse = "ignored_handle")]
    list.into_handle();
}
