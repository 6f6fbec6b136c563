//! The crate's own kernels. Their source is `host/service`, and their PTX is kept here so that
//! users need no PTX toolchain.

mod wire;

use super::driver::Object;
use super::pinned::Pinned;
use super::{Arguments, Gpu, Launch, Module};
use crate::{Result, Span, bulk};
use warpheap::raw::PageUse;
use wire::PIECE_WORDS;

/// The module whose kernels call `malloc` and `free`.
pub(super) const CLAIM_PTX: &str = include_str!("claim.ptx");

const BLOCK: usize = 256;
/// The most bytes that one group of lanes copies.
const PIECE_BYTES: u64 = 8192;
/// Limits on one transfer, and so on the page-locked memory that a heap keeps.
const BATCH_BYTES: usize = 16 << 20;
const BATCH_PIECES: usize = 1 << 20;

/// The kernels read and write mapped host memory, so they need no device memory, which the heap may
/// have taken all of.
#[derive(Debug)]
pub(super) struct Service {
    module: Module,
    pieces: Pinned,
    staging: Pinned,
}

impl Service {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let module = Module::load_on(gpu, include_str!("inspect.ptx"))?;
        Ok(Self {
            module,
            pieces: Pinned::new(gpu, 0)?,
            staging: Pinned::new(gpu, 0)?,
        })
    }

    /// # Safety
    /// `bits` must name a heap with `pages` pages.
    pub unsafe fn census(
        &mut self,
        bits: u64,
        pages: u32,
        visit: impl FnMut(PageUse),
    ) -> Result<()> {
        self.staging.reserve(pages as usize)?;
        // SAFETY: the kernel reads the heap's metadata and writes a word for each page.
        unsafe {
            run(
                &self.module,
                "warpheap_census",
                pages as usize,
                (bits, self.staging.address, pages),
            )?
        };
        self.staging.words()[..pages as usize]
            .iter()
            .map(|&word| wire::unpack(word))
            .for_each(visit);
        Ok(())
    }

    /// # Safety
    /// The spans, counted from `base`, must be readable, and as long as `out` in all.
    pub unsafe fn gather(&mut self, base: u64, spans: &[Span], mut out: &mut [u8]) -> Result<()> {
        let mut pieces = split(spans).peekable();
        self.reserve(spans.len(), out.len())?;
        while pieces.peek().is_some() {
            let batch = self.plan(&mut pieces, |offset, staged| [base + offset, staged]);
            // SAFETY: the caller vouches for the sources.
            unsafe { self.copy(batch)? };
            let (part, rest) = out.split_at_mut(batch.bytes);
            bulk::copy(
                &bytemuck::cast_slice(self.staging.words())[..batch.bytes],
                part,
            );
            out = rest;
        }
        Ok(())
    }

    /// # Safety
    /// The spans, counted from `base`, must be the caller's to overwrite, and as long as `bytes`
    /// in all.
    pub unsafe fn scatter(&mut self, base: u64, spans: &[Span], mut bytes: &[u8]) -> Result<()> {
        let mut pieces = split(spans).peekable();
        self.reserve(spans.len(), bytes.len())?;
        while pieces.peek().is_some() {
            let batch = self.plan(&mut pieces, |offset, staged| [staged, base + offset]);
            let (part, rest) = bytes.split_at(batch.bytes);
            bytemuck::cast_slice_mut(self.staging.words())[..batch.bytes].copy_from_slice(part);
            // SAFETY: the caller vouches for the targets.
            unsafe { self.copy(batch)? };
            bytes = rest;
        }
        Ok(())
    }

    fn reserve(&mut self, spans: usize, bytes: usize) -> Result<()> {
        let pieces = (spans + bytes / PIECE_BYTES as usize).min(BATCH_PIECES);
        self.pieces.reserve(pieces * PIECE_WORDS)?;
        self.staging.reserve(bytes.min(BATCH_BYTES).div_ceil(8))
    }

    /// Writes down as many pieces as make one batch, after `reserve`. `route` gives a piece's source
    /// and target from its offset and its address in the staging buffer.
    fn plan(
        &mut self,
        pieces: &mut std::iter::Peekable<impl Iterator<Item = Span>>,
        route: impl Fn(u64, u64) -> [u64; 2],
    ) -> Batch {
        let (mut count, mut bytes) = (0, 0);
        for words in self.pieces.words().as_chunks_mut::<PIECE_WORDS>().0 {
            let Some(piece) = pieces.next_if(|piece| bytes + piece.len <= BATCH_BYTES as u64)
            else {
                break;
            };
            let [from, to] = route(piece.offset, self.staging.address + bytes);
            *words = [from, to, piece.len];
            (count, bytes) = (count + 1, bytes + piece.len);
        }
        Batch {
            count,
            bytes: bytes as usize,
        }
    }

    /// # Safety
    /// The ends of the planned pieces that are not staged must be the caller's to copy from or to.
    unsafe fn copy(&self, Batch { count, bytes }: Batch) -> Result<()> {
        // Enough lanes for a typical piece, so that neighbouring lanes make one bus transaction.
        let lanes = (bytes / count / 8).clamp(1, 32).next_power_of_two();
        let arguments = (self.pieces.address, count as u32, lanes.ilog2());
        // SAFETY: the staged ends lie inside the buffer, and the caller vouches for the others.
        unsafe { run(&self.module, "warpheap_copy", count * lanes, arguments) }
    }
}

#[derive(Clone, Copy)]
struct Batch {
    count: usize,
    bytes: usize,
}

/// Runs one of the crate's kernels to its end, on `threads` rounded up to whole blocks.
///
/// # Safety
/// As for [`Launch::enqueue`].
pub(super) unsafe fn run(
    module: &Module,
    name: &str,
    threads: usize,
    arguments: impl Arguments,
) -> Result<()> {
    let (kernel, block) = (module.kernel(name)?, threads.min(BLOCK));
    // SAFETY: the caller's promise.
    unsafe {
        Launch::new(&kernel, threads.div_ceil(block) as u32, block as u32).enqueue(arguments)?
    };
    module.gpu().wait_for(Object::NULL)
}

fn split(spans: &[Span]) -> impl Iterator<Item = Span> {
    spans.iter().flat_map(|span| span.pieces(PIECE_BYTES))
}
