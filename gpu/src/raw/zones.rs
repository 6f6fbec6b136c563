//! Guessing where free pages are, so that claims neither collide nor scatter.
//!
//! Slabs fill the heap from the bottom and runs from the top. A zone hands out tickets, each for the
//! pages after the last one's, and starts over when they get too far ahead of what is in use. Zones
//! of slabs interleave in stripes, and threads pick one at random, so all advance together. Only the
//! page map says who owns a page.

use super::gaps::Wanted;
use super::layout::{self, RUN_ZONE};
use super::pages::Run;
use super::policy::Load;
use super::records::{Origin, Usage};
use super::{Core, Shape, policy};
use crate::platform::bits::below;
use crate::platform::{Machine, Op, Order};

/// The pages in a stripe.
pub const STRIPE: u32 = 1024;
/// How many places to try at random after a ticket has failed.
const PROBES: u32 = 8;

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

    /// The heap's load, going by this zone alone, with all that it counts as slabs.
    #[inline(always)]
    pub fn slab_load(self, shape: Shape) -> Load {
        Load {
            slabs: self.used(shape),
            runs: 0,
            capacity: self.origin.capacity(),
        }
    }

    /// The zone's part of the capacity.
    #[inline(always)]
    fn share(self, shape: Shape) -> u32 {
        self.origin.capacity() >> shape.sharing(self.zone)
    }

    /// Whether a ticket for `pages` would be too far ahead of what is in use.
    #[inline(always)]
    fn is_out_of_reach(self, shape: Shape, pages: u32) -> bool {
        let share = self.share(shape);
        let reach = policy::reach(self.zone == RUN_ZONE, self.usage.pages().min(share), share);
        // Each of the zone's shards may want as much next.
        let crowd = if self.zone == RUN_ZONE {
            0
        } else {
            pages << shape.shard_shift().min(3)
        };
        let reach = (shape.homes_in(self.zone) + reach + crowd).min(share.saturating_sub(pages));
        self.origin.depth(self.usage) > reach
    }

    /// The `pages` of this ticket, and whether they are plain: within reach, and in one word of the
    /// page map.
    #[inline(always)]
    pub fn plain_run(self, shape: Shape, pages: u32) -> (Run, bool) {
        let run = Run::new(
            self.place(shape, self.origin.depth(self.usage), pages),
            pages,
        );
        let is_inside = run.end <= self.origin.capacity();
        (
            run,
            !self.is_out_of_reach(shape, pages) & run.is_in_one_word() & is_inside,
        )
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
            origin: self.origin(zone),
        }
    }

    #[inline(always)]
    fn origin(self, zone: u32) -> Origin {
        Origin(self.0.load(layout::zone_origin(zone)))
    }

    /// The heap's load, going by a survey of one zone of slabs.
    #[inline(always)]
    pub(super) fn load(self, survey: Survey) -> Load {
        Load {
            slabs: survey.used(self.shape()),
            runs: Usage(self.0.load(layout::zone_usage(RUN_ZONE))).pages(),
            capacity: survey.origin.capacity(),
        }
    }

    /// The same where no zone has been surveyed.
    #[inline(always)]
    pub(super) fn heap_load(self) -> Load {
        self.load(self.survey(0))
    }

    /// Counts a run that was claimed without a ticket.
    #[inline(always)]
    pub(super) fn charge(self, zone: u32, pages: u32) {
        let before = self.take_ticket(zone, 0, pages);
        self.note_peak(zone, before.pages().wrapping_add(pages));
    }

    #[inline(always)]
    pub(super) fn refund(self, zone: u32, pages: u32) {
        let amount = u64::from(pages).wrapping_neg();
        self.0.post(layout::zone_usage(zone), Op::Add, amount);
    }

    /// Lane 0 refunds the `pages` of a slab that has been given back, and lane 1 advances the
    /// generation. The two words lie in one sector, so the zone's busy line gets one request.
    #[inline(always)]
    pub(super) fn refund_and_advance(self, zone: u32, pages: u32) {
        let (word, amount) = match self.0.lane() {
            0 => (layout::zone_usage(zone), u64::from(pages).wrapping_neg()),
            _ => (layout::zone_generation(zone), 1),
        };
        if self.0.lane() < 2 {
            self.0.post(word, Op::Add, amount);
        }
    }

    #[inline(always)]
    pub(super) fn note_peak(self, zone: u32, pages: u32) {
        self.0.post(layout::zone_peak(zone), Op::Max, pages.into());
    }

    /// Takes a ticket for `pages`, and charges `charged` of them.
    #[inline(always)]
    pub(super) fn take_ticket(self, zone: u32, pages: u32, charged: u32) -> Usage {
        let (word, amount) = (
            layout::zone_usage(zone),
            Usage::ticket(pages) + u64::from(charged),
        );
        Usage(self.0.update(word, Op::Add, amount, Order::Relaxed))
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
        self.charge_next(shape, survey, wanted, ceiling, true)
    }

    /// The same if it `claims`. Otherwise the caller claims the pages, or refunds them.
    #[inline(always)]
    pub(super) fn charge_next(
        self,
        shape: Shape,
        survey: Survey,
        wanted: Wanted,
        ceiling: u32,
        claims: bool,
    ) -> Run {
        let ticket = Survey {
            zone: survey.zone,
            origin: self.rewind(shape, survey, wanted.most),
            usage: self.take_ticket(survey.zone, wanted.most, wanted.most),
        };
        self.redeem(shape, ticket, wanted, ticket.used(shape) <= ceiling, claims)
    }

    /// Takes and charges a ticket for `pages` without waiting for a survey first.
    #[inline(always)]
    pub(super) fn hasty_ticket(self, zone: u32, pages: u32) -> Survey {
        Survey {
            zone,
            origin: self.origin(zone),
            usage: self.take_ticket(zone, pages, pages),
        }
    }

    /// Claims the pages of a hasty `ticket`, or refunds it.
    #[inline(always)]
    pub(super) fn redeem_hasty(self, shape: Shape, mut ticket: Survey, pages: u32) -> Run {
        // Whether a thread with a later ticket has started them over.
        let is_void = |ticket: Survey| (ticket.origin.depth(ticket.usage) as i32) < 0;
        if !is_void(ticket) {
            ticket.origin = self.rewind(shape, ticket, pages);
        }
        if is_void(ticket) {
            ticket.usage = ticket
                .usage
                .with_tickets_of(self.take_ticket(ticket.zone, pages, 0));
        }
        self.redeem(shape, ticket, Wanted::exactly(pages, 1), true, true)
    }

    /// Claims the pages of `ticket` if that is `allowed` and they are free, and refunds the rest.
    #[inline(always)]
    fn redeem(
        self,
        shape: Shape,
        ticket: Survey,
        wanted: Wanted,
        allowed: bool,
        claims: bool,
    ) -> Run {
        let Survey {
            zone,
            usage,
            origin,
        } = ticket;
        let (mut depth, mut pages) = (origin.depth(usage), wanted.most);
        let in_stripe = STRIPE - depth % STRIPE;
        if shape.sharing(zone) != 0 && in_stripe < pages {
            // Take the longer side of the stripe's end, or another ticket if that is too short.
            let longer = in_stripe.max(pages - in_stripe);
            if longer < wanted.least {
                depth = origin.depth(self.take_ticket(zone, pages, 0));
            } else if longer == in_stripe {
                pages = longer;
            } else {
                (depth, pages) = (depth.wrapping_add(in_stripe), longer);
            }
        }
        let run = Run::new(ticket.place(shape, depth, pages), pages);
        let fits = (run.end <= origin.capacity()) & (run.first & (wanted.align - 1) == 0) & allowed;
        if fits && (!claims || self.claim(self.shape(), run)) {
            self.note_peak(zone, usage.pages().wrapping_add(pages));
        } else {
            pages = 0;
        }
        if pages != wanted.most {
            self.refund(zone, wanted.most - pages);
        }
        Run::new(run.first, pages)
    }

    /// Starts the zone's tickets over if they are out of reach.
    #[inline(always)]
    pub(super) fn rewind(self, shape: Shape, survey: Survey, pages: u32) -> Origin {
        if survey.is_out_of_reach(shape, pages) {
            self.start_over(self.shape(), survey, pages)
        } else {
            survey.origin
        }
    }

    /// Moves the zone's origin, and returns the new one. Of a crowd, one thread does.
    #[inline(always)]
    fn start_over(self, shape: Shape, survey: Survey, pages: u32) -> Origin {
        let Survey {
            zone,
            usage,
            origin,
        } = survey;
        let (share, homes) = (survey.share(shape), shape.homes_in(zone));
        // What is in use lies either packed at the zone's start, or just behind the latest ticket.
        let middle = survey
            .place(shape, homes + usage.pages() / 2, 1)
            .min(origin.capacity() - 1);
        let packed = usage.pages() != 0
            && self.0.load(shape.page_map(middle / 64)) >> (middle % 64) & 1 == 1;
        let mut start = homes + if packed { usage.pages() } else { 0 };
        if (homes != 0) & (start + pages > share) {
            start = 0;
        }
        let new = origin.moved(usage, start);
        match self
            .0
            .replace(layout::zone_origin(zone), origin.0, new.0, Order::Relaxed)
        {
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
