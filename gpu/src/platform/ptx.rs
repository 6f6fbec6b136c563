//! The GPU as a machine, for sm_75 and newer.
//!
//! Atomics are inline PTX at `.gpu` scope, because both Rust compilers drop the orderings of
//! `core::sync::atomic`. Addresses go in registers, since a `sym` operand breaks rust-cuda.

use super::{Machine, Native, Op, Order, Purpose, Stretch, Word, Words};
use core::arch::asm;

/// `dividend / divisor` when that divides evenly and `dividend` is below 2^24; otherwise near it.
///
/// The quotient must be below 2^20, so that the reciprocal's error rounds away.
#[inline(always)]
pub fn exact_quotient(dividend: u32, divisor: u32) -> u32 {
    let quotient;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!(
            "{{ .reg .f32 a, b;",
            "cvt.rn.f32.u32 a, {1}; cvt.rn.f32.u32 b, {2}; rcp.approx.ftz.f32 b, b;",
            "mul.ftz.f32 a, a, b; cvt.rni.u32.f32 {0}, a; }}",
            out(reg32) quotient, in(reg32) dividend, in(reg32) divisor,
            options(pure, nomem, nostack),
        );
    }
    quotient
}

/// Whether any bit is set, by one comparison. The assembler repeats a wide one at each use.
#[inline(always)]
pub fn any_bit(word: u64) -> bool {
    let either: u32;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!(
            "{{ .reg .b32 low, high; mov.b64 {{low, high}}, {1}; or.b32 {0}, low, high; }}",
            out(reg32) either, in(reg64) word, options(pure, nomem, nostack),
        )
    };
    either != 0
}

/// The highest of `lanes`, or `u32::MAX` if there are none.
#[inline(always)]
pub fn last_lane(lanes: u32) -> u32 {
    let lane;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("bfind.u32 {0}, {1};", out(reg32) lane, in(reg32) lanes, options(pure, nomem, nostack))
    };
    lane
}

/// One instruction on a metadata word, at `[g]`. The address is one multiply-add from the base,
/// and is made here so that no 64-bit register has to hold it.
macro_rules! global {
    ($heap:ident, $word:ident, [$($text:tt)*] $(, $($operand:tt)*)?) => {
        // SAFETY: by the contract of `Native::new` the word is live, aligned metadata in global
        // memory, and every access to it is atomic.
        unsafe {
            asm!(
                concat!(
                    "{{ .reg .u64 g; and.b64 g, {bits}, -4096; cvta.to.global.u64 g, g; mad.wide.s32 g, {word}, 8, g; ",
                    $($text)*,
                    " }}"
                ),
                bits = in(reg64) $heap.bits(),
                word = in(reg32) !$word.0,
                $($($operand)*,)?
                options(nostack),
            )
        }
    };
}

/// An `atom` instruction on a metadata word, with an [`Order`].
macro_rules! atom {
    ($heap:ident, $word:ident, $order:ident, [$($text:tt)*], $($operand:tt)*) => {
        match $order {
            Order::Relaxed => global!($heap, $word, ["atom.relaxed.gpu.global.", $($text)*], $($operand)*),
            Order::Acquire => global!($heap, $word, ["atom.acquire.gpu.global.", $($text)*], $($operand)*),
        }
    };
}

/// A warp operation or special register that yields 32 bits in `{0}`.
macro_rules! warp {
    ($text:expr $(, $register:ident $input:expr)*) => {{
        let output: u32;
        // SAFETY: it touches only registers, and every lane in its mask executes it.
        unsafe { asm!($text, out(reg32) output, $(in($register) $input,)* options(nostack)) };
        output
    }};
}

/// Makes a warp operation look too long to copy into the arms of a branch, which the compiler may do
/// since it does not know what `asm!` holds. Lanes that meet at different copies part again.
#[inline(always)]
fn pad() {
    // SAFETY: no instructions.
    unsafe {
        asm!("", options(nomem, nostack));
        asm!("", options(nomem, nostack));
        asm!("", options(nomem, nostack));
    }
}

/// The assembler joins pieces only at a kind of warp operation that the kernel has in one place.
#[inline(never)]
fn meet(lanes: u32) {
    warp!("match.all.sync.b32 {0}, 0, {1};", reg32 lanes);
}

impl Words for Native {
    #[inline(always)]
    fn load(self, word: Word) -> u64 {
        let value;
        global!(self, word, ["ld.relaxed.gpu.global.u64 {value}, [g];"], value = out(reg64) value);
        value
    }
}

impl Machine for Native {
    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline(always)]
    fn store(self, word: Word, value: u64) {
        global!(self, word, ["st.relaxed.gpu.global.u64 [g], {value};"], value = in(reg64) value);
    }

    /// Eight stores to a turn, and then the rest. The compilers would work out each address anew.
    #[inline(always)]
    #[allow(named_asm_labels, reason = "in PTX a label is local to its braces")]
    fn zero(self, first: Word, count: u32) {
        macro_rules! store {
            ($($offset:literal)*) => {
                concat!($("st.relaxed.gpu.global.u64 [g+", $offset, "], 0; ",)*)
            };
            ($($index:literal $offset:literal),*) => {
                concat!($("setp.gt.s32 p, n, ", $index, "; @p ", store!($offset),)*)
            };
        }
        global!(self, first, [
            ".reg .s32 n; .reg .pred p; mov.s32 n, {count}; setp.le.s32 p, n, 8; @p bra REST; ",
            "TURN: .pragma \"nounroll\"; ", store!("0" "-8" "-16" "-24" "-32" "-40" "-48" "-56"),
            "sub.u64 g, g, 64; sub.s32 n, n, 8; setp.gt.s32 p, n, 8; @p bra TURN; ",
            "REST: ", store!("0"), store!(1 "-8", 2 "-16", 3 "-24"), "@!p bra END; ",
            store!(4 "-32", 5 "-40", 6 "-48", 7 "-56"), "END:"
        ], count = in(reg32) count);
    }

    /// Four looks are in flight at once. Written in Rust, that takes twice the registers. They have
    /// no predicates, for which the assembler would wait after each: the last word is read again.
    #[inline(always)]
    #[allow(named_asm_labels, reason = "in PTX a label is local to its braces")]
    fn leading(self, words: Stretch, bit: bool, conclusive: bool) -> (u32, u64) {
        macro_rules! four {
            (look $instruction:literal $operand:literal) => {
                concat!(
                    four!($instruction $operand: 0 1, 1 2, 2 3),
                    $instruction, " v3, [g]", $operand, "; ",
                )
            };
            ($instruction:literal $operand:literal: $($word:literal $next:literal),*) => {
                concat!($(
                    $instruction, " v", $word, ", [g]", $operand, "; setp.gt.s32 p, n, ", $next,
                    "; selp.s32 step, {stride}, 0, p; mad.wide.s32 g, step, -8, g; ",
                )*)
            };
            (judge $($word:literal)*) => {
                concat!($(
                    "@q mov.u64 v0, v", $word, "; setp.eq.and.u64 q, v", $word,
                    ", {dull}, q; @q sub.s32 n, n, 1; ",
                )*)
            };
        }
        let (first, left, next): (Word, i32, u64);
        first = words.first;
        global!(self, first, [
            ".reg .u64 v<4>; .reg .s32 n, step; .reg .pred p, q; mov.s32 n, {count}; ",
            "TURN: .pragma \"nounroll\"; setp.ne.u32 p, {conclusive}, 0; @p bra WRITE; ",
            four!(look "ld.relaxed.gpu.global.u64" ""), "bra JUDGE; WRITE: ",
            four!(look "atom.relaxed.gpu.global.or.b64" ", 0"),
            "JUDGE: setp.eq.s32 q, n, n; ", four!(judge 0 1 2 3),
            "mad.wide.s32 g, {stride}, -8, g; setp.gt.and.s32 p, n, 0, q; @p bra TURN; max.s32 {left}, n, 0; ",
            // A second reading of the last word may differ from the first, and must not be returned.
            "setp.gt.s32 p, n, 0; selp.b64 {next}, v0, {dull}, p;"
        ], left = out(reg32) left, next = out(reg64) next, count = in(reg32) words.count,
            stride = in(reg32) words.stride, dull = in(reg64) u64::from(bit).wrapping_neg(),
            conclusive = in(reg32) u32::from(conclusive));
        (words.count - left as u32, next)
    }

    #[inline(always)]
    fn update(self, word: Word, op: Op, value: u64, order: Order) -> u64 {
        let old;
        macro_rules! apply {
            ($op:literal) => {
                atom!(self, word, order, [$op, " {old}, [g], {value};"],
                    old = out(reg64) old, value = in(reg64) value)
            };
        }
        match op {
            Op::Add => apply!("add.u64"),
            Op::Or => apply!("or.b64"),
            Op::And => apply!("and.b64"),
            Op::Max => apply!("max.u64"),
            Op::Swap => apply!("exch.b64"),
        }
        old
    }

    #[inline(always)]
    fn post(self, word: Word, op: Op, value: u64) {
        macro_rules! red {
            ($op:literal) => {
                global!(self, word, ["red.relaxed.gpu.global.", $op, " [g], {value};"],
                    value = in(reg64) value)
            };
        }
        match op {
            Op::Add => red!("add.u64"),
            Op::Or => red!("or.b64"),
            Op::And => red!("and.b64"),
            Op::Max => red!("max.u64"),
            Op::Swap => self.store(word, value),
        }
    }

    #[inline(always)]
    fn replace(self, word: Word, expected: u64, new: u64, order: Order) -> u64 {
        let old;
        atom!(self, word, order, ["cas.b64 {old}, [g], {expected}, {new};"],
            old = out(reg64) old, expected = in(reg64) expected, new = in(reg64) new);
        old
    }

    #[inline(always)]
    fn fence(self) {
        // SAFETY: a fence has no operands.
        unsafe { asm!("fence.acq_rel.gpu;", options(nostack)) };
    }

    #[inline(always)]
    fn home(self) -> u32 {
        warp!("mov.u32 {0}, %smid;")
    }

    #[inline(always)]
    fn noise(self) -> u32 {
        super::bits::scramble(warp!(
            "{{ .reg .u32 sm, lane; mov.u32 {0}, %clock; mov.u32 sm, %smid; mov.u32 lane, %laneid; \
             mad.lo.u32 lane, sm, 32, lane; mad.lo.u32 {0}, lane, 0x80001, {0}; }}"
        ))
    }

    #[inline(always)]
    fn pause(self, nanoseconds: u32) {
        // SAFETY: sleeping touches nothing.
        unsafe { asm!("nanosleep.u32 {0};", in(reg32) nanoseconds, options(nostack)) };
    }

    #[inline(always)]
    fn lane(self) -> u32 {
        let lane: u32;
        // SAFETY: reads a register that is constant for a thread, and always below 32.
        unsafe {
            asm!("mov.u32 {0}, %laneid;", out(reg32) lane, options(pure, nomem, nostack));
            core::hint::assert_unchecked(lane < 32);
        }
        lane
    }

    /// Read anew at each use, or it would take a register for the whole of a loop.
    #[inline(always)]
    fn lanes_below(self) -> u32 {
        warp!("mov.u32 {0}, %lanemask_lt;")
    }

    /// Adding the lane's own bit changes nothing, but the assembler does not know that. It takes a
    /// bare `activemask` to be the same in all lanes that later run together, which is false once
    /// two gatherings merge. Lanes then skip a shuffle or a vote that their fellows wait in.
    #[inline(always)]
    fn gather(self, purpose: Purpose) -> u32 {
        macro_rules! active {
            ($purpose:literal) => {
                warp!(concat!(
                    "{{ .reg .b32 own; activemask.b32 {0}; mov.u32 own, %lanemask_eq; ",
                    "or.b32 {0}, {0}, own; }} // ",
                    $purpose
                ))
            };
        }
        match purpose {
            Purpose::Alloc => active!("alloc"),
            Purpose::Pages => active!("pages"),
            Purpose::Comb => active!("comb"),
            Purpose::Refusal => active!("refusal"),
            Purpose::Free => active!("free"),
            Purpose::Arena => active!("arena"),
        }
    }

    /// Matching among whichever lanes are here needs no check that all of `lanes` are.
    #[inline(always)]
    fn matching(self, lanes: u32, key: u32) -> u32 {
        let same = warp!(
            "{{ .reg .b32 here; activemask.b32 here; match.any.sync.b32 {0}, {1}, here; }}",
            reg32 key
        );
        same & lanes
    }

    #[inline(always)]
    fn same_heap(self, lanes: u32) -> u32 {
        let same = warp!(
            "{{ .reg .b32 here; activemask.b32 here; match.any.sync.b64 {0}, {1}, here; }}",
            reg64 self.bits()
        );
        same & lanes
    }

    #[inline(always)]
    fn all_same(self, value: u64) -> bool {
        warp!("match.all.sync.b64 {0}, {1}, -1;", reg64 value) != 0
    }

    #[inline(always)]
    fn ballot(self, lanes: u32, vote: bool) -> u32 {
        pad();
        warp!(
            "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, {2}; }}",
            reg32 u32::from(vote), reg32 lanes
        )
    }

    #[inline(always)]
    fn shuffle(self, lanes: u32, value: u32, from: u32) -> u32 {
        warp!("shfl.sync.idx.b32 {0}, {1}, {2}, 31, {3};", reg32 value, reg32 from, reg32 lanes)
    }

    #[inline(always)]
    fn sync(self, lanes: u32) {
        pad();
        // SAFETY: every lane in the mask executes it.
        unsafe { asm!("bar.warp.sync {0};", in(reg32) lanes, options(nostack)) };
    }

    #[inline(always)]
    fn converge(self, lanes: u32) {
        pad();
        if warp!("activemask.b32 {0}; // converge") != lanes {
            meet(lanes);
        }
    }
}

/// A loop's counter, unchanged. The compiler cannot count the loop's trips, so it neither unrolls it
/// nor turns it into `memcpy`; the assembler is told not to.
#[inline(always)]
pub fn rolled(mut counter: u32) -> u32 {
    // SAFETY: a directive to the assembler, and no instruction.
    unsafe { asm!(".pragma \"nounroll\"; // {0}", inout(reg32) counter, options(nostack)) };
    counter
}

/// `value`, in a way that neither the compiler nor the assembler can see through or move. Some lane
/// is always active, but they do not know that.
#[inline(always)]
pub fn afresh(value: u32) -> u32 {
    warp!(
        "{{ .reg .pred p; activemask.b32 {0}; setp.ne.u32 p, {0}, 0; selp.b32 {0}, {1}, 0, p; }}",
        reg32 value
    )
}

/// `value`, which the compiler may share between its uses but cannot take apart. It would otherwise
/// fold each use's constants into it, and so compute it anew for each.
#[inline(always)]
pub fn intact(mut value: u32) -> u32 {
    // SAFETY: no instruction.
    unsafe { asm!("// {0}", inout(reg32) value, options(pure, nomem, nostack)) };
    value
}

/// `value`, such that the compiler moves nothing that is computed from it out of a loop. It does not know what
/// registers cost, which the assembler does.
#[inline(always)]
pub fn in_place(mut value: u32) -> u32 {
    // SAFETY: no instruction.
    unsafe { asm!("// {0}", inout(reg32) value, options(nomem, nostack)) };
    value
}
