//! The steps by which a group gets its slots. No step waits for another warp.

use super::layout::Bin;
use super::records::{Cursor, Slots};

/// The lanes of one warp that want the same class from the same heap.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub bin: Bin,
    pub count: u32,
}

/// What a group's leader does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Step {
    /// Look for freed slots, unless that gets hard. Without any, reopen the cursor.
    Recycle,
    /// Look for freed slots while there are many, as pages are scarce. Then join, or reopen the cursor.
    Spare,
    /// Look for freed slots everywhere, as the cursor is starved. Without any, scout.
    Forage,
    /// Look for freed slots, now that all cursors have given theirs up. Without any, fail.
    Scavenge,
    /// Draw from the cursor.
    Draw,
    /// Refill the cursor from a ticket's pages or some nearby, or close it. Others wait, so it is never skipped.
    Refill,
    /// That failed: refill it from wherever pages are, or close it.
    Restock,
    /// See whether pages are to be had. Taking them is left to the cursor's one refill, or a crowd
    /// would take a slab for each lane.
    Scout,
    /// Draw from the cursor that the group's shard shares with others while pages are scarce.
    Join,
    /// Draw from the cursor once its refill is over.
    Wait,
    /// The lane has its slot.
    Done,
    /// The heap is full.
    Fail,
}

impl Step {
    /// The inverse of `as u32`.
    #[inline(always)]
    pub fn numbered(number: u32) -> Self {
        match number {
            0 => Self::Recycle,
            1 => Self::Spare,
            2 => Self::Forage,
            3 => Self::Scavenge,
            4 => Self::Draw,
            5 => Self::Refill,
            6 => Self::Restock,
            7 => Self::Scout,
            8 => Self::Join,
            9 => Self::Wait,
            10 => Self::Done,
            _ => Self::Fail,
        }
    }

    /// Whether its leader has anything to do now.
    #[inline(always)]
    pub fn is_due(self) -> bool {
        self < Self::Join
    }

    #[inline(always)]
    pub fn seeks_freed_slots(self) -> bool {
        self <= Self::Scavenge
    }

    /// Whether a search for freed slots goes on to the last, as there may be no pages.
    #[inline(always)]
    pub fn needs_every_slot(self) -> bool {
        self > Self::Spare
    }
}

/// The result of a step: slots for the group's first lanes, and what the others do next.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub slots: Slots,
    /// If not 0, the slots are the first of a slab of so many pages, which the group must now make.
    pub claimed_pages: u32,
    pub next: Step,
}

impl Outcome {
    #[inline(always)]
    pub fn of(slots: Slots, next: Step) -> Self {
        Self {
            slots,
            claimed_pages: 0,
            next,
        }
    }

    #[inline(always)]
    pub fn nothing(next: Step) -> Self {
        Self::of(Slots::NONE, next)
    }

    /// All but the slots' end and mask, in one register.
    #[inline(always)]
    pub fn packed(self) -> u32 {
        self.next as u32 | self.claimed_pages << 4 | self.slots.back << 12
    }

    /// The inverse of [`Self::packed`].
    #[inline(always)]
    pub fn unpacked(end: u32, mask: u32, rest: u32) -> Self {
        Self {
            slots: Slots {
                end,
                back: rest >> 12,
                mask,
            },
            claimed_pages: rest >> 4 & 0xff,
            next: Step::numbered(rest & 0xf),
        }
    }

    /// What `count` lanes got from a cursor that read `old`.
    #[inline(always)]
    pub fn drawn(old: Cursor, count: u32) -> Self {
        let next = if old.is(Cursor::RECYCLING) {
            Step::Recycle
        } else if old.is(Cursor::SPARING) {
            Step::Spare
        } else if old.is(Cursor::STARVED) {
            Step::Forage
        } else if old.is_refilling() {
            Step::Wait
        } else {
            // They were the first to draw past the end.
            Step::Refill
        };
        Self::of(Slots::consecutive(old.end(), old.remaining(), count), next)
    }
}
