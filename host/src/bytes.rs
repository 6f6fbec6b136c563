//! Sizes as people read them.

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
