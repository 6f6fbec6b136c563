//! A checked allocator for GPU kernels.
#![no_std]
