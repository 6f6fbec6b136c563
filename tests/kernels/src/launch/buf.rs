//! Arrays that are kernel arguments.

use super::atomic::{self, Word};
use bytemuck::Pod;
use core::{marker::PhantomData, ops::Deref};

/// An array that a kernel only reads. It dereferences to a slice.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct View<'a, T> {
    address: u64,
    len: u64,
    borrow: PhantomData<&'a [T]>,
}

impl<T: Pod> View<'_, T> {
    /// # Safety
    /// Where the view is used, `address` must be that of `len` values that nothing writes.
    pub unsafe fn from_raw(address: u64, len: usize) -> Self {
        Self {
            address,
            len: len as u64,
            borrow: PhantomData,
        }
    }
}

impl<T: Pod> Deref for View<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: promised to `from_raw`.
        unsafe { core::slice::from_raw_parts(self.address as *const T, self.len as usize) }
    }
}

/// An array that all of a kernel's threads may read and write. Every access is bounds-checked;
/// one that races with a write may see a mixture of the old value's words and the new one's.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buf<'a, T>(View<'a, T>);

/// Ends the kernel unless `index` is below `len`. A branch to a panic would do, but where Rust 1.100 puts
/// that last, the assembler adds two instructions to each of the kernel's memory accesses.
#[inline(always)]
fn check_bounds(index: usize, len: usize) {
    #[cfg(not(target_os = "cuda"))]
    assert!(index < len);
    #[cfg(target_os = "cuda")]
    // SAFETY: it touches only registers. Later accesses stay behind it, as it may touch memory.
    unsafe {
        core::arch::asm!(
            "{{ .reg .pred p; setp.ge.u64 p, {0}, {1}; @p trap; }}",
            in(reg64) index, in(reg64) len, options(nostack),
        );
    }
}

impl<T: Pod> Buf<'_, T> {
    /// # Safety
    /// Where the array is used, `address` must be that of `len` values that only it accesses.
    pub unsafe fn from_raw(address: u64, len: usize) -> Self {
        // SAFETY: the view is never dereferenced.
        Self(unsafe { View::from_raw(address, len) })
    }

    /// The number of values.
    #[inline]
    pub fn len(self) -> usize {
        self.0.len as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The address of a value.
    #[inline]
    pub fn at(self, index: usize) -> *mut T {
        check_bounds(index, self.len());
        (self.0.address as *mut T).wrapping_add(index)
    }

    /// Reads a value.
    #[inline]
    pub fn get(self, index: usize) -> T {
        // SAFETY: in bounds, and only ever accessed through `atomic`.
        unsafe { atomic::load(self.at(index)) }
    }

    /// Writes a value.
    #[inline]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: as in `get`.
        unsafe { atomic::store(self.at(index), value) }
    }
}

impl<'a, T: Word> Buf<'a, T> {
    /// A value as an atomic word.
    #[inline]
    pub fn atomic(self, index: usize) -> &'a T::Atomic {
        // SAFETY: as in `get`, and the layouts are the same.
        unsafe { &*self.at(index).cast() }
    }

    /// Adds atomically, ordering nothing else, and returns the old value.
    #[inline]
    pub fn add(self, index: usize, value: T) -> T {
        T::add(self.atomic(index), value)
    }

    /// Exchanges atomically, with acquire and release, and returns the old value.
    #[inline]
    pub fn swap(self, index: usize, value: T) -> T {
        T::swap(self.atomic(index), value)
    }

    /// Writes `new` if the value is `old`, with acquire and release, and returns what it was.
    #[inline]
    pub fn compare_swap(self, index: usize, old: T, new: T) -> T {
        T::compare_swap(self.atomic(index), old, new)
    }
}
