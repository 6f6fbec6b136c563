//! Every invariant of a heap at rest, as code. Metadata that passes is safe to allocate from,
//! wherever it came from.

use super::layout::Bin;
use super::listing::needed_directory;
use super::records::{
    Cursor, Descriptor, MAX_SLAB_PAGES, MAX_SLAB_SLOTS, Memo, Origin, State, Usage, slots_in,
};
use super::slabs::freed_halves;
use super::{Class, Geometry, Shape, layout};
use crate::platform::{Words, bits};
use core::fmt;

/// An invariant that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The invariant.
    pub rule: &'static str,
    /// The page where it fails, if it is about one.
    pub page: Option<u32>,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the heap breaks the rule that {}", self.rule)?;
        self.page
            .map_or(Ok(()), |page| write!(out, " (page {page})"))
    }
}

impl core::error::Error for Violation {}

type Verdict<T = ()> = Result<T, Violation>;

fn require(holds: bool, page: impl Into<Option<u32>>, rule: &'static str) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(Violation {
            rule,
            page: page.into(),
        })
    }
}

/// Checks a heap on which no call is in flight.
pub fn audit(words: impl Words, geometry: Geometry) -> Verdict {
    let audit = Audit {
        words,
        shape: geometry.shape,
        capacity: geometry.pages,
    };
    for (word, value) in geometry
        .capacity_words()
        .filter(|&(word, _)| word != layout::NO_RUN)
    {
        require(
            Origin(words.load(word)).capacity() == Origin(value).capacity(),
            None,
            "every copy of the capacity is right",
        )?;
    }
    let blank = words.load(layout::NOTHING) == 0;
    require(blank, None, "nothing lies outside the heap")?;
    let longest_gap = audit.pages()?;
    audit.index()?;
    let offers = audit.cursors()?;

    let memo = Memo(words.load(layout::NO_RUN));
    let zones = (0..audit.shape.zones()).map(|zone| words.load(layout::zone_generation(zone)));
    let current = zones.fold(0, u64::wrapping_add) as u32 == memo.generation();
    let stands = memo.pages() == 0 || !current || (longest_gap < memo.pages() && !offers);
    require(stands, None, "a heap that is known to be full is full")
}

struct Audit<W> {
    words: W,
    shape: Shape,
    capacity: u32,
}

impl<W: Words> Audit<W> {
    fn taken(&self, page: u32) -> bool {
        self.words.load(self.shape.page_map(page / 64)) >> (page % 64) & 1 == 1
    }

    fn descriptor(&self, page: u32) -> Descriptor {
        Descriptor(self.words.load(self.shape.descriptor(page)))
    }

    fn state(&self, page: u32) -> State {
        State(self.words.load(self.shape.state(page)))
    }

    fn classes(&self) -> impl Iterator<Item = Class> + use<W> {
        (1..=self.shape.classes()).map(Class)
    }

    /// Walks the pages. Returns the longest run of free ones.
    fn pages(&self) -> Verdict<u32> {
        let mut charged = [0; layout::RUN_ZONE as usize + 1];
        let (mut page, mut gap, mut longest_gap) = (0, 0, 0);
        while page < self.capacity.next_multiple_of(64) {
            let head = self.descriptor(page);
            let pages = if head.is_slab() {
                head.slab_pages()
            } else {
                head.run_pages()
            };
            if head.0 == 0 {
                require(
                    !self.taken(page),
                    page,
                    "a taken page belongs to a slab or a run",
                )?;
                require(
                    self.state(page).0 == 0,
                    page,
                    "a free page has no references",
                )?;
                self.idle_word(page)?;
                gap += u32::from(page < self.capacity);
                (page, longest_gap) = (page + 1, longest_gap.max(gap));
                continue;
            }
            let inside = pages != 0 && pages <= self.capacity.saturating_sub(page);
            require(inside, page, "slabs and runs lie inside the heap")?;
            for index in 0..pages {
                let expected = match index {
                    0 => head,
                    _ if head.is_slab() => head.later(index),
                    _ => Descriptor(0),
                };
                let page = page + index;
                require(
                    self.descriptor(page) == expected,
                    page,
                    "a page has one owner",
                )?;
                require(self.taken(page), page, "a page in use is marked as taken")?;
                let first_slot = self.shape.offset(index) / 16;
                if !head.is_slab() || first_slot >= head.slots().into() {
                    self.idle_word(page)?;
                }
                let counted = index == 0 && head.is_slab();
                require(
                    counted || self.state(page).0 == 0,
                    page,
                    "only slabs have references",
                )?;
            }
            let zone = if head.is_slab() {
                self.slab(page, head)?;
                self.shape.zone_of(page)
            } else {
                layout::RUN_ZONE
            };
            charged[zone as usize] += pages;
            (page, gap) = (page + pages, 0);
        }
        for zone in self.shape.all_zones() {
            let used = Usage(self.words.load(layout::zone_usage(zone))).pages();
            require(
                used == charged[zone as usize],
                None,
                "each zone counts the pages charged to it",
            )?;
        }
        Ok(longest_gap)
    }

    /// A small slab opens without a fence, so a thread may still see what its word held before.
    fn idle_word(&self, page: u32) -> Verdict {
        let word = self.words.load(self.shape.freed(page, 0));
        let rule = "bits that no slab uses are all set or all clear";
        require(word == 0 || word == u64::MAX, page, rule)
    }

    /// Checks the slab at `page`.
    fn slab(&self, page: u32, head: Descriptor) -> Verdict {
        let (shape, class, shard) = (self.shape, head.bin().class(), head.bin().shard());
        let sound = (1..=shape.classes()).contains(&class.0)
            && head.slab_pages() <= MAX_SLAB_PAGES
            && (shard < shape.shards() || shard == Descriptor::NO_SHARD);
        require(sound, page, "a slab's class, length and shard exist")?;
        let slots = head.slots();
        require(
            (1..=slots_in(shape, class, head.slab_pages()).min(MAX_SLAB_SLOTS)).contains(&slots),
            page,
            "a slab's slots are within limits",
        )?;

        let derived = Descriptor::slab(head.bin(), head.slab_pages(), slots);
        require(
            head == derived,
            page,
            "a slab's figures follow from its class and length",
        )?;

        let (mut busy, mut any_freed) = (0, false);
        for index in 0..slots.div_ceil(64) {
            let freed = self.words.load(shape.freed(page, index));
            let existing = bits::run(0, (slots - index * 64).min(64));
            require(
                freed | existing == u64::MAX,
                page,
                "bits past the last slot are set",
            )?;
            busy += 2 - freed_halves(freed);
            any_freed |= freed & existing != 0;
        }
        let state = self.state(page);
        let agrees = state == State::new(class, head.slab_pages(), slots, state.references());
        require(agrees, page, "a slab's state agrees with its descriptor")?;
        require(
            state.references() == busy,
            page,
            "each half word in use holds one reference",
        )?;
        require(
            busy != 0,
            page,
            "a slab whose slots are all freed is dissolved",
        )?;
        let listed = self.words.load(shape.listing(page / 64, class)) >> (page % 64) & 1 == 1;
        require(
            listed || !any_freed,
            page,
            "a slab with freed slots is listed",
        )
    }

    fn index(&self) -> Verdict {
        let (shape, groups) = (self.shape, self.capacity.div_ceil(64));
        for class in self.classes() {
            for group in 0..groups {
                let listing = self.words.load(shape.listing(group, class));
                let (index, bit) = shape.summary_place(group);
                let summarised = self.words.load(shape.summary(index, class)) & bit != 0;
                require(
                    listing == 0 || summarised,
                    group * 64,
                    "listed slabs are summarised",
                )?;
                let inside = group * 64 + bits::width(listing) <= self.capacity;
                require(inside, group * 64, "listed pages exist")?;
            }
            for index in 0..shape.summaries() {
                let bits = bits::width(self.words.load(shape.summary(index, class)));
                let inside = bits == 0 || index + ((bits - 1) << shape.summary_shift()) < groups;
                require(inside, None, "summarised groups exist")?;
            }
            if shape.has_directory() {
                let directory = self.words.load(shape.directory(class));
                let is_whole = needed_directory(self.words, shape, class) & !directory == 0;
                require(is_whole, None, "summary words are in the directory")?;
            }
        }
        Ok(())
    }

    /// Returns whether any cursor offers slots.
    fn cursors(&self) -> Verdict<bool> {
        let (shape, mut offers) = (self.shape, false);
        for shard in 0..shape.shards() {
            for class in self.classes() {
                let bin = Bin::new(shard, class);
                let cursor = Cursor(self.words.load(bin.cursor()));
                require(
                    !cursor.is_refilling(),
                    None,
                    "no cursor is left waiting for a refill",
                )?;
                let sound = [Cursor::RECYCLING, Cursor::SPARING, Cursor::STARVED]
                    .into_iter()
                    .any(|closed| cursor.is(closed))
                    || cursor.end() <= self.capacity;
                require(
                    sound,
                    None,
                    "a cursor names a page that exists, or is closed for one reason",
                )?;
                if cursor.remaining() == 0 {
                    continue;
                }
                offers = true;
                let last = self.descriptor(cursor.end().saturating_sub(1));
                let own = last.is_slab()
                    && last.bin() == bin
                    && last.pages_to_end() == 1
                    && last.slab_pages() <= cursor.end()
                    && cursor.remaining() <= last.slots();
                require(own, None, "a cursor offers the slots of its own slab")?;
                let page = cursor.end() - last.slab_pages();
                let freed = |slot: u32| {
                    self.words.load(shape.freed(page, slot / 64)) >> (slot % 64) & 1 == 1
                };
                let mut offered = last.slots() - cursor.remaining()..last.slots();
                require(
                    !offered.any(freed),
                    page,
                    "a slot on offer is not also freed",
                )?;
            }
        }
        Ok(offers)
    }
}
