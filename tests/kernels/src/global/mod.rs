//! Kernels that use `alloc`'s own types, in a module with warpheap as its global allocator.

extern crate alloc;

// hashbrown counts bits in 64-bit words, which rust-cuda gets wrong.
#[cfg(not(target_feature = "compute_50"))]
pub mod hash_map;
#[cfg(target_os = "cuda")]
mod probes;

use crate::{Buf, kernel};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::hint::black_box;

warpheap::global_allocator!();

/// What thread `id` computes with a `Vec`, a `Box`, a `String` and `format!`.
pub fn collections_checksum(id: u32) -> u64 {
    let mut squares = Vec::new();
    for i in 0..id % 200 {
        squares.push(u64::from(i * i));
    }
    let sum: Box<u64> = black_box(Box::new(squares.iter().sum()));
    let mut text = String::from("thread ");
    text += &format!("{id} of many");
    let zeros = black_box(alloc::vec![0u32; id as usize % 50]);
    let bytes = text.bytes().map(u32::from).chain(zeros);
    bytes.fold(*sum, |hash, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    })
}

kernel! {
    /// Writes each thread's [`collections_checksum`].
    pub fn global_collections(t, _heap, output: Buf<'a, u64>) {
        output.set(t.index(), collections_checksum(t.id()));
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(256))]
struct Line([u8; 768]);

#[repr(C, align(4096))]
struct Page(u8);

kernel! {
    /// Leaks a `Vec` aligned to 256 and a `Box` aligned to 4096, and writes their addresses.
    pub fn global_aligned(t, _heap, addresses: Buf<'a, [u64; 2]>) {
        let lines = Vec::<Line>::with_capacity(1 + t.index() % 7).leak();
        let page = Box::leak(Box::<Page>::new_uninit());
        addresses.set(t.index(), [lines.as_ptr() as u64, page.as_ptr() as u64]);
    }
}

kernel! {
    /// Counts the threads that can reserve `bytes`.
    pub fn global_try_reserve(_t, _heap, bytes: u64, successes: Buf<'a, u32>) {
        let mut list = Vec::<u8>::new();
        if list.try_reserve_exact(bytes as usize).is_ok() {
            successes.add(0, 1);
        }
        black_box(list);
    }
}

kernel! {
    /// Leaks a `Vec` of `bytes`, and traps if that cannot be had.
    pub fn global_hoard(_t, _heap, bytes: u64) {
        black_box(Vec::<u8>::with_capacity(bytes as usize).leak());
    }
}

// Leaks a `Vec` of `bytes` if that can be had. Unlike the others, it has no `Heap` parameter.
#[cfg(target_os = "cuda")]
kernel!(@entry global_leak(bytes: u64) {
    let mut list = Vec::<u8>::new();
    black_box(list.try_reserve_exact(bytes as usize).is_ok());
    black_box(list.leak());
});
