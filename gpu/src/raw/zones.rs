//! Guessing where free pages are, so that claims neither collide nor scatter.
//!
//! Slabs fill the heap from the bottom and runs from the top. A zone's count of charged pages is
//! the guess: after frees in any order that leave no holes, it is exactly the first free page, and
//! adding to it gives each thread a different one. Zones of slabs interleave in stripes, and threads
//! pick one at random, so all advance together. Only the page map says who owns a page.

use super::pages::{Run, Wanted};
use super::records::Usage;
use super::{Core, layout};
use crate::platform::{Machine, Op, Order};

/// The pages in a stripe.
const STRIPE: u32 = 256;
/// How many places to try at random after the guess has failed.
const PROBES: u32 = 8;

/// A number below `bound`, or 0.
#[inline(always)]
pub fn below(noise: u32, bound: u32) -> u32 {
    ((u64::from(noise) * u64::from(bound)) >> 32) as u32
}

/// A zone's pages in use when a thread charged it.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub zone: u32,
    pub before: u32,
    pub capacity: u32,
}

impl<M: Machine> Core<M> {
    /// A zone of slabs, at random.
    #[inline(always)]
    pub(super) fn any_zone(self) -> u32 {
        self.0.noise() & (self.shape().zones() - 1)
    }

    /// Charges `pages` to `zone`. [`Self::settle`] follows.
    #[inline(always)]
    pub(super) fn charge(self, zone: u32, pages: u32) -> Charge {
        let capacity = self.0.load(layout::zone_capacity(zone % layout::RUN_ZONE)) as u32;
        let old = self.0.update(
            layout::zone_usage(zone),
            Op::Add,
            pages.into(),
            Order::Relaxed,
        );
        // The zone of runs has no generation, as requests in flight may overdraw it by far.
        let before = if zone == layout::RUN_ZONE {
            old.min(capacity.into()) as u32
        } else {
            Usage(old).pages()
        };
        Charge {
            zone,
            before,
            capacity,
        }
    }

    /// Keeps `kept` of the `charged` pages and refunds the rest.
    #[inline(always)]
    pub(super) fn settle(self, charge: Charge, charged: u32, kept: u32) {
        if kept != 0 {
            self.0.post(
                layout::zone_peak(charge.zone),
                Op::Max,
                (charge.before + kept).into(),
            );
        }
        if kept != charged {
            let refund = u64::from(charged - kept).wrapping_neg();
            self.0
                .post(layout::zone_usage(charge.zone), Op::Add, refund);
        }
    }

    /// The free pages, going by one zone.
    #[inline(always)]
    pub(super) fn estimate_free(self, zone: u32) -> (u32, u32) {
        let capacity = self.0.load(layout::zone_capacity(zone));
        let slabs = u64::from(Usage(self.0.load(layout::zone_usage(zone))).pages());
        let runs = self.0.load(layout::zone_usage(layout::RUN_ZONE));
        let free = capacity.saturating_sub((slabs << self.shape().zone_shift()) + runs);
        (free as u32, capacity as u32)
    }

    /// The page at which `pages` would start, `depth` pages into the zone.
    #[inline(always)]
    fn place(self, charge: Charge, depth: u32, pages: u32) -> u32 {
        if charge.zone == layout::RUN_ZONE {
            charge.capacity.saturating_sub(depth + pages)
        } else {
            let stripe = ((depth / STRIPE) << self.shape().zone_shift()) + charge.zone;
            stripe.saturating_mul(STRIPE).min(charge.capacity) + depth % STRIPE
        }
    }

    /// Claims the pages that the charge itself points at, if they are free.
    #[inline(always)]
    pub(super) fn claim_guess(self, charge: Charge, wanted: Wanted) -> Run {
        let (mut depth, mut pages) = (charge.before, wanted.most);
        let in_stripe = STRIPE - depth % STRIPE;
        if charge.zone != layout::RUN_ZONE && self.shape().zones() > 1 && in_stripe < pages {
            // Take the longer side of the stripe's end. The whole charge stays, or later guesses
            // would fall on pages that are taken.
            if 2 * in_stripe < pages {
                depth += in_stripe;
            }
            pages = in_stripe.max(pages - in_stripe);
        }
        let first = self.place(charge, depth, pages);
        let fits = pages >= wanted.least
            && first + pages <= charge.capacity
            && first & (wanted.align - 1) == 0;
        let run = Run::new(first, pages);
        if fits && self.claim(run) {
            run
        } else {
            Run::NONE
        }
    }

    /// Tries a few places: in turn among the zone's older pages, and in a widening band beyond them.
    #[inline(always)]
    pub(super) fn claim_nearby(self, charge: Charge, wanted: Wanted) -> Run {
        let mut probe = 0;
        while probe < PROBES {
            let noise = self.0.noise();
            let band = (charge.before / 32 + wanted.most) << (probe / 2);
            let depth = match probe % 2 {
                0 => below(noise, charge.before),
                _ => charge.before + below(noise, band),
            };
            let mut first = self.place(charge, depth, wanted.most);
            // Starting inside a word keeps a crowd apart, but splits gaps; later probes take a gap
            // from its start, and settle for a short one.
            let mut least = wanted.most;
            if probe >= 2 {
                first &= !63;
                least = wanted.least.max(wanted.most >> (probe / 2));
            }
            let within = Run {
                first,
                end: (first + 64 + wanted.most).min(charge.capacity),
            };
            let run = self.find(within, Wanted { least, ..wanted });
            if !run.is_empty() && self.claim(run) {
                return run;
            }
            probe += 1;
        }
        Run::NONE
    }
}
