//! GPU memory for a heap.

use super::claim::Claim;
use super::driver::{Object, call};
use super::mapping::{Mapping, is_out_of_memory};
use super::pinned::Pinned;
use super::service::Service;
use super::{Gpu, transfer};
use crate::managed::growth_limit;
use crate::memory::{Memory, in_buffer};
use crate::{Error, Result, Span};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};
use warpheap::debug::incident::BEACON_WORDS;
use warpheap::raw::{self, Geometry, PageUse, Word, layout};

/// Up to this much, copying the metadata is quicker than loading a kernel to read it in place.
const COPIED_METADATA: u64 = 1 << 20;
/// Up to this many spans, a copy for each is quicker than a kernel for all.
const COPIED_SPANS: usize = 8;

#[derive(Debug)]
enum Backing {
    Mapped(Mapping),
    /// The driver refuses to copy from or to its own heap, so a kernel does.
    Claimed(Claim),
}

#[derive(Debug)]
pub struct DeviceMemory {
    pub(super) gpu: Gpu,
    /// First, because dropping it waits for the kernels that may write the beacon.
    backing: Backing,
    beacon: Pinned,
    header: Mutex<Pinned>,
    service: Mutex<Option<Service>>,
}

impl DeviceMemory {
    pub(super) fn new(gpu: &Gpu, geometry: Geometry) -> Result<Self> {
        let total = gpu.total_bytes()?;
        if geometry.bytes() > total {
            return Err(gpu.out_of_memory(geometry.bytes()));
        }
        let most = geometry
            .grown(growth_limit(geometry, total))
            .unwrap_or(geometry);
        let mapping = Mapping::reserve(
            gpu,
            geometry.metadata_bytes(),
            most.metadata_bytes(),
            most.data_bytes(),
        )?;
        let mut memory = Self::around(gpu, Backing::Mapped(mapping))?;
        memory.extend(geometry)?;
        Ok(memory)
    }

    /// A region of the driver's heap, beside `malloc_bytes` for others.
    pub(super) fn claimed(gpu: &Gpu, geometry: Geometry, malloc_bytes: u64) -> Result<Self> {
        Self::around(
            gpu,
            Backing::Claimed(Claim::new(gpu, geometry, malloc_bytes)?),
        )
    }

    fn around(gpu: &Gpu, backing: Backing) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            backing,
            beacon: Pinned::new(gpu, BEACON_WORDS)?,
            header: Mutex::new(Pinned::new(gpu, layout::FIXED_WORDS as usize)?),
            service: Mutex::default(),
        })
    }

    fn driver_can_copy(&self) -> bool {
        matches!(self.backing, Backing::Mapped(_))
    }

    /// Waits for `stream`, and returns the header as its work left it. Queueing the copy behind that
    /// work saves a round trip.
    pub(super) fn header_after(&self, stream: Object) -> Result<Vec<u64>> {
        if !self.driver_can_copy() {
            self.gpu.wait_for(stream)?;
            return self.words(layout::FIXED_WORDS);
        }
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
        let (address, whole) = (self.address(position), whole(out));
        if self.driver_can_copy() {
            return transfer::download(&self.gpu, address, out);
        }
        // SAFETY: callers stay inside the heap.
        self.with_service(|service| unsafe { service.gather(address, &whole, out) })
    }

    fn upload(&self, position: i64, bytes: &[u8]) -> Result<()> {
        let address = self.address(position);
        if self.driver_can_copy() {
            // SAFETY: callers stay inside the heap.
            return unsafe { transfer::upload(&self.gpu, address, bytes) };
        }
        // SAFETY: as above.
        self.with_service(|service| unsafe { service.scatter(address, &whole(bytes), bytes) })
    }
}

/// The position of a word's first byte.
fn position_of(word: Word) -> i64 {
    -8 * (i64::from(word.0) + 1)
}

fn whole(bytes: &[u8]) -> [Span; 1] {
    [Span {
        offset: 0,
        len: bytes.len() as u64,
    }]
}

impl Memory for DeviceMemory {
    fn base(&self) -> u64 {
        match &self.backing {
            Backing::Mapped(mapping) => mapping.base,
            Backing::Claimed(claim) => claim.base,
        }
    }

    fn beacon(&self) -> (&[AtomicU64], u64) {
        (self.beacon.atomics(), self.beacon.address)
    }

    fn wait(&self) -> Result<()> {
        self.gpu.synchronize()
    }

    fn extend(&mut self, geometry: Geometry) -> Result<()> {
        let Backing::Mapped(mapping) = &mut self.backing else {
            return Err(Error::CannotGrow);
        };
        let more = geometry.bytes().saturating_sub(mapping.committed_bytes());
        match mapping.commit(geometry.metadata_bytes(), geometry.data_bytes()) {
            Err(error) if is_out_of_memory(&error) => Err(self.gpu.out_of_memory(more)),
            result => result,
        }
    }

    fn words_at(&self, position: i64, count: usize) -> Result<Vec<u64>> {
        let mut words = vec![0; count];
        self.download(position, bytemuck::cast_slice_mut(&mut words))?;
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
        if spans.len() <= COPIED_SPANS {
            return in_buffer(spans).try_for_each(|(at, part)| self.download(at, &mut out[part]));
        }
        // SAFETY: callers stay inside the heap.
        self.with_service(|service| unsafe { service.gather(self.base(), spans, out) })
    }

    fn store(&mut self, position: i64, bytes: &[u8]) -> Result<()> {
        self.upload(position, bytes)
    }

    fn scatter(&mut self, spans: &[Span], bytes: &[u8]) -> Result<()> {
        if spans.len() <= COPIED_SPANS {
            return in_buffer(spans).try_for_each(|(at, part)| self.upload(at, &bytes[part]));
        }
        // SAFETY: callers stay inside the heap.
        self.with_service(|service| unsafe { service.scatter(self.base(), spans, bytes) })
    }

    fn zero(&mut self, position: i64, bytes: u64) -> Result<()> {
        if !self.driver_can_copy() {
            return self.upload(position, &vec![0; bytes as usize]);
        }
        // SAFETY: callers stay inside the heap.
        unsafe { transfer::zero(&self.gpu, self.address(position), bytes) }
    }
}
