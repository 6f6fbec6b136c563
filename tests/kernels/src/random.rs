//! Repeatable pseudo-random numbers that need no state.

fn mix(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    x ^ (x >> 16)
}

/// The number that `thread` draws at `step`.
#[inline]
pub fn hash(thread: u32, step: u32) -> u32 {
    mix(mix(thread).wrapping_add(step).wrapping_add(1))
}

/// A distribution of request sizes: a uniform octave above `least`, and uniform inside it.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Sizes {
    /// The smallest size; a power of two unless `octaves` is 0.
    pub least: u32,
    /// How many doublings the sizes span; 0 for a single size.
    pub octaves: u32,
}

impl Sizes {
    /// 16 to 4,095 bytes.
    pub const MIXED: Self = Self::octaves(16, 8);

    /// Always `bytes`.
    pub const fn only(bytes: u32) -> Self {
        Self::octaves(bytes, 0)
    }

    /// From `least` to just under `least << octaves`.
    pub const fn octaves(least: u32, octaves: u32) -> Self {
        Self { least, octaves }
    }

    /// The size that `thread` asks for at `step`.
    #[inline]
    pub fn draw(self, thread: u32, step: u32) -> u32 {
        if self.octaves == 0 {
            return self.least;
        }
        let random = hash(thread, step);
        let base = self.least << (((random >> 22) * self.octaves) >> 10);
        base + (random & (base - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The peers were measured with these very sizes.
    #[test]
    fn sizes_match_the_published_workloads() {
        assert_eq!(hash(1, 2), 0xe460_5623);
        let mixed = |thread| Sizes::MIXED.draw(thread, 0);
        assert_eq!([0, 1, 2, 3].map(mixed), [192, 2022, 110, 3315]);
        assert_eq!((0..1 << 20).map(mixed).sum::<u32>(), 801_540_859);
    }
}
