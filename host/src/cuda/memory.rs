//! GPU memory for a heap.

use super::driver::{Object, call};
use super::mapping::{Mapping, is_out_of_memory};
use super::pinned::Pinned;
use super::service::Service;
use super::{Gpu, transfer};
use crate::managed::growth_limit;
use crate::memory::{Memory, position_of};
use crate::{Error, Result, Span};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};
use warpheap::beacon;
use warpheap::raw::{self, Geometry, PageUse, Word, layout};

/// Up to this much, copying the metadata is quicker than loading a kernel to read it in place.
const COPIED_METADATA: u64 = 1 << 20;

#[derive(Debug)]
pub struct DeviceMemory {
    pub(super) gpu: Gpu,
    /// First, because dropping it waits for the kernels that may write the beacon.
    mapping: Mapping,
    beacon: Pinned,
    header: Mutex<Pinned>,
    service: Mutex<Option<Service>>,
}

impl DeviceMemory {
    pub(super) fn new(gpu: &Gpu, geometry: Geometry) -> Result<Self> {
        let total = gpu.total_bytes()?;
        if geometry.bytes() > total {
            return Err(out_of_memory(gpu, geometry.bytes()));
        }
        let most = geometry
            .grown(growth_limit(geometry, total))
            .unwrap_or(geometry);
        let mut memory = Self {
            gpu: gpu.clone(),
            mapping: Mapping::reserve(
                gpu,
                geometry.metadata_bytes(),
                most.metadata_bytes(),
                most.data_bytes(),
            )?,
            beacon: Pinned::new(gpu, beacon::WORDS)?,
            header: Mutex::new(Pinned::new(gpu, layout::FIXED_WORDS as usize)?),
            service: Mutex::default(),
        };
        memory.extend(geometry)?;
        Ok(memory)
    }

    /// Waits for `stream`, and returns the header as its work left it. Queueing the copy behind that
    /// work saves a round trip.
    pub(super) fn header_after(&self, stream: Object) -> Result<Vec<u64>> {
        let mut header = self.header.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(header.words());
        let (driver, from) = (self.gpu.enter()?, self.base() - bytes.len() as u64);
        // SAFETY: the buffer has the length passed, and is not touched until the copy has ended.
        unsafe {
            call!(
                driver,
                cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), from, bytes.len(), stream)
            )?
        };
        self.gpu.wait_for(stream)?;
        Ok(header.words().to_vec())
    }

    fn address(&self, position: i64) -> u64 {
        self.base().wrapping_add_signed(position)
    }

    fn with_service<T>(&self, work: impl FnOnce(&mut Service) -> Result<T>) -> Result<T> {
        let mut service = self.service.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *service {
            Some(service) => work(service),
            unloaded => work(unloaded.insert(Service::load(&self.gpu)?)),
        }
    }

    fn download(&self, position: i64, out: &mut [u8]) -> Result<()> {
        transfer::download(&self.gpu, self.address(position), out)
    }

    fn upload(&self, position: i64, bytes: &[u8]) -> Result<()> {
        // SAFETY: callers stay inside the heap.
        unsafe { transfer::upload(&self.gpu, self.address(position), bytes) }
    }
}

impl Memory for DeviceMemory {
    fn base(&self) -> u64 {
        self.mapping.base
    }

    fn beacon(&self) -> (&[AtomicU64], u64) {
        (self.beacon.atomics(), self.beacon.address)
    }

    fn wait(&self) -> Result<()> {
        self.gpu.synchronize()
    }

    fn extend(&mut self, geometry: Geometry) -> Result<()> {
        match self
            .mapping
            .commit(geometry.metadata_bytes(), geometry.data_bytes())
        {
            Err(error) if is_out_of_memory(&error) => Err(out_of_memory(
                &self.gpu,
                geometry
                    .bytes()
                    .saturating_sub(self.mapping.committed_bytes()),
            )),
            result => result,
        }
    }

    fn words(&self, count: u32) -> Result<Vec<u64>> {
        let mut words = vec![0; count as usize];
        self.download(-8 * i64::from(count), bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    fn set_words(&self, words: &[(Word, u64)]) -> Result<()> {
        words
            .iter()
            .try_for_each(|&(word, value)| self.upload(position_of(word), &value.to_ne_bytes()))
    }

    fn census(&self, geometry: Geometry, mut visit: impl FnMut(PageUse)) -> Result<()> {
        if geometry.metadata_bytes() > COPIED_METADATA {
            let bits = geometry.heap_bits(self.base());
            let counted = self.with_service(|service| {
                // SAFETY: the bits and the pages are this heap's.
                unsafe { service.census(bits, geometry.pages, &mut visit) }
            });
            match counted {
                // A heap that takes the whole card leaves no room to load the kernel.
                Err(error) if is_out_of_memory(&error) => {}
                result => return result,
            }
        }
        let words = self.words(geometry.metadata_words())?;
        (0..geometry.pages)
            .map(|page| raw::census(&words[..], geometry.shape, page))
            .for_each(visit);
        Ok(())
    }

    fn load(&mut self, position: i64, out: &mut [u8]) -> Result<()> {
        self.download(position, out)
    }

    fn gather(&mut self, spans: &[Span], out: &mut [u8]) -> Result<()> {
        // SAFETY: callers stay inside the heap.
        self.with_service(|service| unsafe { service.gather(self.base(), spans, out) })
    }

    fn store(&mut self, position: i64, bytes: &[u8]) -> Result<()> {
        self.upload(position, bytes)
    }

    fn zero(&mut self, position: i64, bytes: u64) -> Result<()> {
        // SAFETY: callers stay inside the heap.
        unsafe { transfer::zero(&self.gpu, self.address(position), bytes) }
    }
}

fn out_of_memory(gpu: &Gpu, bytes: u64) -> Error {
    match gpu
        .free_bytes()
        .and_then(|free| Ok((free, gpu.total_bytes()?)))
    {
        Ok((free, total)) => Error::OutOfDeviceMemory { bytes, free, total },
        Err(error) => error,
    }
}
