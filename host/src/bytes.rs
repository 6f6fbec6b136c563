//! Sizes and counts as people read them.

use std::fmt;

pub(crate) const MIB: u64 = 1 << 20;

/// Prints as `48 B`, `8 MiB` or `1.25 GiB`.
pub(crate) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = self.0.max(1).ilog(1024);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][step as usize];
        let number = format!("{:.2}", self.0 as f64 / 1024f64.powi(step as i32));
        out.pad(&format!(
            "{} {unit}",
            number.trim_end_matches('0').trim_end_matches('.')
        ))
    }
}

/// Prints as `48 bytes` or `16 to 48 bytes`.
pub(crate) struct Sizes(pub u64, pub u64);

impl fmt::Display for Sizes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 != self.1 {
            write!(out, "{} to ", self.0)?;
        }
        write!(out, "{} bytes", self.1)
    }
}

/// A number with its noun.
pub(crate) struct Count(pub u64, pub &'static str);

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} {}{}",
            self.0,
            self.1,
            if self.0 == 1 { "" } else { "s" }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_largest_unit() {
        let printed =
            [0, 100, 1024, 1280, 80 * MIB, u64::MAX].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(
            printed,
            ["0 B", "100 B", "1 KiB", "1.25 KiB", "80 MiB", "16 EiB"]
        );
    }
}
