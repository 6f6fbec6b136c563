//! Links the kernels with `cuda_std`, which brings its panic handler and global allocator, as it
//! does in a user's crate.

extern crate cuda_std;
extern crate warpheap_kernels;
