//! A fault with its place, and the log of them in the beacon.

use super::once::{DONE, once};
use super::site::{NAME_WORDS, Site};
use super::{LOG_STATE, OVERRUNS, WRITES_AFTER_FREE};
use crate::atomic::AtomicU64;
use crate::platform::{Machine, Op, Order, Words};
use crate::raw::layout;
use crate::{Heap, beacon};

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Kind {
    Failed = 1,
    BadFree,
    Overrun,
    WriteAfterFree,
    /// Nothing wrong: a block is live.
    Live,
}

/// The words of a site: its line or zero, its position and its file's name.
pub const SITE_WORDS: usize = 2 + NAME_WORDS;
/// The words of a record: offset, size, the first damaged byte, two sites, and last its kind.
pub const RECORD_WORDS: usize = 3 + 2 * SITE_WORDS + 1;
/// Added to the kind of the first fault since the log was started.
pub const FIRST: u64 = 1 << 8;
/// Misuses have this many records. Failed allocations, which come in floods, have as many again.
pub const RECORDS: usize = 64;
/// The beacon's length in words, the log included.
pub const BEACON_WORDS: usize = beacon::LOG + 2 * RECORDS * RECORD_WORDS;

/// A fault, or a live block.
#[derive(Clone, Copy, Debug)]
pub struct Incident {
    pub(super) kind: Kind,
    /// The pointer's distance from the heap's base, wrapping.
    pub(super) offset: u64,
    /// The size that was asked for.
    pub(super) size: u64,
    /// How far into the block the first damaged byte is.
    pub(super) damaged: u64,
    /// The call that went wrong or found the damage.
    pub(super) call: Site,
    /// The call that allocated the block.
    pub(super) origin: Site,
}

impl Incident {
    #[inline]
    pub(super) fn new(kind: Kind, offset: u64) -> Self {
        Self {
            kind,
            offset,
            size: 0,
            damaged: 0,
            call: Site::UNKNOWN,
            origin: Site::UNKNOWN,
        }
    }

    /// Passes on the words of its record, in order.
    #[inline]
    pub fn encode(&self, heap: Heap<'_>, flags: u64, mut put: impl FnMut(u64)) {
        put(self.offset);
        put(self.size);
        put(self.damaged);
        self.call.encode(heap, &mut put);
        self.origin.encode(heap, &mut put);
        put(self.kind as u64 + flags);
    }

    /// Counts and logs it. No thread returns, and so perhaps traps, before the first is readable.
    #[cold]
    #[inline(never)]
    pub(super) fn report(&self, heap: Heap<'_>) {
        let machine = heap.core().0;
        match self.kind {
            Kind::Overrun => machine.post(OVERRUNS, Op::Add, 1),
            Kind::WriteAfterFree => machine.post(WRITES_AFTER_FREE, Op::Add, 1),
            // The core counts the others.
            _ => {}
        }
        let mut logged = false;
        once(machine, LOG_STATE[0], || {
            self.log(heap, FIRST);
            logged = true;
            DONE
        });
        if !logged {
            self.log(heap, 0);
        }
    }

    #[inline(never)]
    fn log(&self, heap: Heap<'_>, flags: u64) {
        let machine = heap.core().0;
        let (cursor, first) = match self.kind {
            Kind::Failed => (LOG_STATE[2], RECORDS),
            _ => (LOG_STATE[1], 0),
        };
        let words = machine.load(layout::BEACON) as *const AtomicU64;
        let index = machine.update(cursor, Op::Add, 1, Order::Relaxed) as usize;
        if words.is_null() || index >= RECORDS {
            return;
        }
        let (record, mut written) = (beacon::LOG + (first + index) * RECORD_WORDS, 0);
        self.encode(heap, flags, |value| {
            // SAFETY: the host keeps the beacon as long as the heap, and the record is inside it.
            let word = unsafe { &*words.add(record + written) };
            written += 1;
            // The kind goes last, once the rest has arrived: a trap cannot leave half a record.
            if written >= RECORD_WORDS - 1 {
                word.publish(value);
            } else {
                word.poke(value);
            }
        });
    }
}
