//! An array in either place.

use super::Machine;
use crate::Result;
use bytemuck::Pod;
#[cfg(feature = "cuda")]
use warpheap_host::cust::memory::{CopyDestination, DeviceBuffer};
use warpheap_kernels::{Buf, View};

/// An array that kernels can use. The [`Buf`] or [`View`] of one is only for passing to a kernel
/// on the same [`Machine`].
pub struct Buffer<T>(Storage<T>);

enum Storage<T> {
    Cpu(Vec<T>),
    #[cfg(feature = "cuda")]
    Gpu(DeviceBuffer<u8>),
}

#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
impl<T: Pod> Buffer<T> {
    pub(super) fn copy_of(machine: &Machine, values: &[T]) -> Result<Self> {
        #[cfg(feature = "cuda")]
        if machine.is_gpu() {
            let bytes = DeviceBuffer::from_slice(bytemuck::cast_slice(values))?;
            return Ok(Self(Storage::Gpu(bytes)));
        }
        Ok(Self(Storage::Cpu(values.to_vec())))
    }

    pub(super) fn zeroed(machine: &Machine, len: usize) -> Result<Self> {
        #[cfg(feature = "cuda")]
        if machine.is_gpu() {
            return Ok(Self(Storage::Gpu(DeviceBuffer::zeroed(
                len * size_of::<T>(),
            )?)));
        }
        Ok(Self(Storage::Cpu(vec![T::zeroed(); len])))
    }

    /// A copy of the values.
    pub fn read(&self) -> Result<Vec<T>> {
        match &self.0 {
            Storage::Cpu(values) => Ok(values.clone()),
            #[cfg(feature = "cuda")]
            Storage::Gpu(bytes) => {
                let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
                bytes.copy_to(bytemuck::cast_slice_mut::<T, u8>(&mut values))?;
                Ok(values)
            }
        }
    }

    /// The argument for a kernel that only reads the array.
    pub fn view(&self) -> View<'_, T> {
        let (address, len) = self.extent();
        // SAFETY: the borrow keeps the values alive and unwritten.
        unsafe { View::from_raw(address, len) }
    }

    /// The argument for a kernel that writes the array.
    pub fn buf(&mut self) -> Buf<'_, T> {
        let (address, len) = match &mut self.0 {
            Storage::Cpu(values) => (values.as_mut_ptr() as u64, values.len()),
            #[cfg(feature = "cuda")]
            Storage::Gpu(_) => self.extent(),
        };
        // SAFETY: the borrow keeps the values alive, and everything else away from them.
        unsafe { Buf::from_raw(address, len) }
    }

    fn extent(&self) -> (u64, usize) {
        match &self.0 {
            Storage::Cpu(values) => (values.as_ptr() as u64, values.len()),
            // An empty device buffer is null, which no slice may be.
            #[cfg(feature = "cuda")]
            Storage::Gpu(bytes) => {
                let address = bytes.as_device_ptr().as_raw().max(align_of::<T>() as u64);
                (address, bytes.len() / size_of::<T>())
            }
        }
    }
}
