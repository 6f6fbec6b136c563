//! Reading and copying a heap at rest.

#[path = "../../src/cuda/service/wire.rs"]
mod wire;

use warpheap::raw::{BASE_ALIGN, Shape, Word, Words, census};

/// Metadata that nothing writes, so that loads may be plain and cached.
#[derive(Clone, Copy)]
struct AtRest(*const u64);

impl Words for AtRest {
    #[inline(always)]
    fn load(self, word: Word) -> u64 {
        // SAFETY: the census reads only words of the heap whose base this is.
        unsafe { self.0.sub(word.0 as usize + 1).read() }
    }
}

#[inline(always)]
fn thread() -> u32 {
    let index;
    // SAFETY: it reads special registers.
    unsafe {
        core::arch::asm!(
            "{{ .reg .u32 b, n, t; mov.u32 b, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 t, %tid.x;",
            "mad.lo.u32 {0}, b, n, t; }}",
            out(reg32) index,
            options(pure, nomem, nostack),
        );
    }
    index
}

/// Writes what starts at each of the `pages` pages of the heap `bits` to `out`.
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn warpheap_census(bits: u64, out: *mut u64, pages: u32) {
    let page = thread();
    if page < pages {
        let words = AtRest((bits & !(BASE_ALIGN as u64 - 1)) as *const u64);
        // SAFETY: `out` has a word for each page.
        unsafe {
            out.add(page as usize)
                .write(wire::pack(census(words, Shape::from_bits(bits), page)))
        };
    }
}

/// Makes `count` copies, each by `2^lanes_shift` threads.
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn warpheap_copy(
    pieces: *const [u64; wire::PIECE_WORDS],
    count: u32,
    lanes_shift: u32,
) {
    let (piece, lanes) = (thread() >> lanes_shift, 1 << lanes_shift);
    if piece < count {
        // SAFETY: the host wrote `count` pieces and vouches for them; each unit divides all three.
        unsafe {
            let [from, to, bytes] = pieces.add(piece as usize).read();
            match from | to | bytes {
                all if all % 8 == 0 => copy_share::<u64>(from, to, bytes, lanes),
                all if all % 4 == 0 => copy_share::<u32>(from, to, bytes, lanes),
                _ => copy_share::<u8>(from, to, bytes, lanes),
            }
        }
    }
}

/// Copies every `lanes`-th unit.
#[inline(always)]
unsafe fn copy_share<Unit>(from: u64, to: u64, bytes: u64, lanes: u32) {
    let unit = size_of::<Unit>() as u64;
    let mut at = u64::from(thread() & (lanes - 1)) * unit;
    while at < bytes {
        // SAFETY: the unit is inside the piece, and aligned.
        unsafe { ((to + at) as *mut Unit).write(((from + at) as *const Unit).read()) };
        at += u64::from(lanes) * unit;
    }
}
