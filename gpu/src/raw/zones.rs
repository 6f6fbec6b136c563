//! Guessing where free pages are, so that claims neither collide nor scatter.
//!
//! Slabs fill the heap from the bottom and runs from the top. A zone hands out tickets, each for the
//! pages after the last one's, and starts over when they get too far ahead of what is in use. Zones
//! of slabs interleave in stripes, and threads pick one at random, so all advance together. Only the
//! page map says who owns a page.

use super::layout::{self, RUN_ZONE};
use super::pages::{Run, Wanted};
use super::records::{Origin, Usage};
use super::{Core, Shape, policy};
use crate::platform::{Machine, Op, Order};

/// The pages in a stripe.
pub const STRIPE: u32 = 1024;
/// How many places to try at random after a ticket has failed.
const PROBES: u32 = 8;

/// A number below `bound`, or 0.
#[inline(always)]
pub fn below(noise: u32, bound: u32) -> u32 {
    ((u64::from(noise) * u64::from(bound)) >> 32) as u32
}

/// A zone, as it was a moment ago.
#[derive(Clone, Copy, Debug)]
pub struct Survey {
    pub zone: u32,
    pub usage: Usage,
    pub origin: Origin,
}

impl Shape {
    /// The zone that counts the slab which starts at `page`.
    #[inline(always)]
    pub fn zone_of(self, page: u32) -> u32 {
        (page / STRIPE) & (self.zones() - 1)
    }

    /// The logarithm of how many zones share the heap with `zone`.
    #[inline(always)]
    fn sharing(self, zone: u32) -> u32 {
        if zone == RUN_ZONE {
            0
        } else {
            self.zone_shift()
        }
    }
}

impl Survey {
    /// The pages of all zones of this kind, going by this one.
    #[inline(always)]
    pub fn used(self, shape: Shape) -> u32 {
        self.usage.pages() << shape.sharing(self.zone)
    }

    /// The page at which `pages` would start, `depth` pages into the zone.
    #[inline(always)]
    fn place(self, shape: Shape, depth: u32, pages: u32) -> u32 {
        let (capacity, depth) = (self.origin.capacity(), depth.min(self.origin.capacity()));
        if self.zone == RUN_ZONE {
            capacity.saturating_sub(depth + pages)
        } else {
            (((depth / STRIPE) << shape.zone_shift()) + self.zone) * STRIPE + depth % STRIPE
        }
    }
}

impl<M: Machine> Core<M> {
    /// A zone of slabs, at random.
    #[inline(always)]
    pub(super) fn any_zone(self) -> u32 {
        self.0.noise() & (self.shape().zones() - 1)
    }

    #[inline(always)]
    pub(super) fn survey(self, zone: u32) -> Survey {
        Survey {
            zone,
            usage: Usage(self.0.load(layout::zone_usage(zone))),
            origin: Origin(self.0.load(layout::zone_origin(zone))),
        }
    }

    /// Counts a run that was claimed without a ticket.
    #[inline(always)]
    pub(super) fn charge(self, zone: u32, pages: u32) {
        let word = layout::zone_usage(zone);
        let before = Usage(self.0.update(word, Op::Add, pages.into(), Order::Relaxed));
        self.note_peak(zone, before.pages().wrapping_add(pages));
    }

    #[inline(always)]
    pub(super) fn refund(self, zone: u32, pages: u32) {
        let amount = u64::from(pages).wrapping_neg();
        self.0.post(layout::zone_usage(zone), Op::Add, amount);
    }

    #[inline(always)]
    fn note_peak(self, zone: u32, pages: u32) {
        self.0.post(layout::zone_peak(zone), Op::Max, pages.into());
    }

    /// Claims and charges the pages of the zone's next ticket, if they are free and at most
    /// `ceiling` pages were in use, as [`Survey::used`] counts them.
    #[inline(always)]
    pub(super) fn claim_next(
        self,
        shape: Shape,
        survey: Survey,
        wanted: Wanted,
        ceiling: u32,
    ) -> Run {
        let Survey { zone, .. } = survey;
        let origin = self.rewind(shape, survey, wanted.most);
        let take = |amount| {
            let word = layout::zone_usage(zone);
            Usage(self.0.update(word, Op::Add, amount, Order::Relaxed))
        };
        let usage = take(Usage::ticket(wanted.most) + u64::from(wanted.most));
        let survey = Survey {
            zone,
            usage,
            origin,
        };
        let (mut depth, mut pages) = (origin.depth(usage), wanted.most);
        let in_stripe = STRIPE - depth % STRIPE;
        if shape.sharing(zone) != 0 && in_stripe < pages {
            // Take the longer side of the stripe's end, or another ticket if that is too short.
            let longer = in_stripe.max(pages - in_stripe);
            if longer < wanted.least {
                depth = origin.depth(take(Usage::ticket(pages)));
            } else if longer == in_stripe {
                pages = longer;
            } else {
                (depth, pages) = (depth.wrapping_add(in_stripe), longer);
            }
        }
        let run = Run::new(survey.place(shape, depth, pages), pages);
        let fits = (run.end <= origin.capacity())
            & (run.first & (wanted.align - 1) == 0)
            & (survey.used(shape) <= ceiling);
        if fits && self.claim(shape, run) {
            self.note_peak(zone, usage.pages().wrapping_add(pages));
        } else {
            pages = 0;
        }
        if pages != wanted.most {
            self.refund(zone, wanted.most - pages);
        }
        Run::new(run.first, pages)
    }

    /// Starts the zone's tickets over if they are out of reach. Of a crowd, one thread does.
    #[inline(always)]
    fn rewind(self, shape: Shape, survey: Survey, pages: u32) -> Origin {
        let Survey {
            zone,
            usage,
            origin,
        } = survey;
        let share = origin.capacity() >> shape.sharing(zone);
        let homes = shape.homes_in(zone);
        let reach = homes + policy::reach(zone == RUN_ZONE, usage.pages().min(share), share);
        if origin.depth(usage) <= reach.min(share.saturating_sub(pages)) {
            return origin;
        }
        // What is in use lies either packed at the zone's start, or just behind the latest ticket.
        let middle = survey
            .place(shape, homes + usage.pages() / 2, 1)
            .min(origin.capacity() - 1);
        let packed = self.0.load(shape.page_map(middle / 64)) >> (middle % 64) & 1 == 1;
        let mut start = homes + if packed { usage.pages() } else { 0 };
        if (homes != 0) & (start + pages > share) {
            start = 0;
        }
        let new = origin.moved(usage, start);
        match self.0.replace(layout::zone_origin(zone), origin.0, new.0) {
            seen if seen == origin.0 => new,
            seen => Origin(seen),
        }
    }

    /// Tries a few places: in turn among the zone's older pages, and in a widening band beyond them.
    #[inline(always)]
    pub(super) fn claim_nearby(self, survey: Survey, wanted: Wanted) -> Run {
        let capacity = survey.origin.capacity();
        let used = survey.usage.pages().min(capacity);
        let mut probe = 0;
        if !policy::is_worth_probing(survey.used(self.shape()), capacity) {
            return Run::NONE;
        }
        while probe < PROBES {
            let noise = self.0.noise();
            let band = (used / 8 + wanted.most) << (probe / 2);
            let depth = match probe % 2 {
                0 => below(noise, used),
                _ => used + below(noise, band),
            };
            let depth = depth + self.shape().homes_in(survey.zone);
            let mut first = survey.place(self.shape(), depth, wanted.most);
            // Starting inside a word keeps a crowd apart, but splits gaps; later probes take a gap
            // from its start, and settle for a short one.
            let mut least = wanted.most;
            if probe >= 2 {
                first &= !63;
                least = wanted.least.max(wanted.most >> (probe / 2));
            }
            let within = Run {
                first,
                end: (first + 64 + wanted.most).min(capacity),
            };
            let run = self.find(within, Wanted { least, ..wanted }, false);
            if !run.is_empty() && self.claim(self.shape(), run) {
                return run;
            }
            probe += 1;
        }
        Run::NONE
    }
}
