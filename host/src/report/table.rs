//! The report as text.

use super::{ClassUse, Report};
use crate::bytes::{Bytes, Count, Sizes};
use std::fmt;

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (capacity, page) = (Bytes(self.capacity_bytes), Bytes(self.page_bytes));
        writeln!(
            out,
            "heap              {} ({capacity} in pages of {page})",
            Bytes(self.heap_bytes)
        )?;
        writeln!(
            out,
            "live              {} bytes in {}",
            self.live_bytes,
            Count(self.live_blocks, "block")
        )?;
        writeln!(out, "pages held        {}", Bytes(self.held_bytes))?;
        writeln!(out, "peak              {}", Bytes(self.peak_bytes))?;
        writeln!(out, "largest free run  {}", Bytes(self.largest_free_run))?;
        write!(out, "failed            {}", self.failed)?;
        if self.failed > 0 {
            write!(
                out,
                " ({} full, {} fragmented, {} too large; {})",
                self.failed_full,
                self.failed_fragmented,
                self.failed_too_large,
                Sizes(self.smallest_failed, self.largest_failed),
            )?;
        }
        writeln!(out, "\nbad frees         {}", self.bad_frees)?;
        if self.debug_bytes > 0 {
            writeln!(out, "overruns          {}", self.overruns)?;
            writeln!(out, "writes after free {}", self.writes_after_free)?;
            writeln!(out, "kept by debug     {}", Bytes(self.debug_bytes))?;
        }
        write!(out, "recommended size  {}", Bytes(self.recommended_bytes))?;
        if !self.classes.is_empty() {
            write!(
                out,
                "\n\n{:>12}{:>12}{:>13}{:>13}{:>6}",
                "block bytes", "blocks", "live", "pages held", "full"
            )?;
        }
        for &ClassUse {
            block_bytes,
            live_blocks,
            held_bytes,
        } in &self.classes
        {
            let live = block_bytes.saturating_mul(live_blocks);
            let percent = 100.0 * live as f64 / held_bytes as f64;
            write!(
                out,
                "\n{block_bytes:>12}{live_blocks:>12}{:>13}{:>13}{percent:>5.0}%",
                Bytes(live),
                Bytes(held_bytes)
            )?;
        }
        Ok(())
    }
}
