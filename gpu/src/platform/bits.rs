//! Bit counting on 64-bit words, by halves: under rust-cuda the `u64` methods silently give 0.

#[inline(always)]
fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// The number of set bits.
#[inline(always)]
pub fn count(word: u64) -> u32 {
    let (low, high) = halves(word);
    low.count_ones() + high.count_ones()
}

/// The index of the lowest set bit, or 64.
#[inline(always)]
pub fn lowest(word: u64) -> u32 {
    match halves(word) {
        (0, high) => 32 + high.trailing_zeros(),
        (low, _) => low.trailing_zeros(),
    }
}

/// The number of bits up to and including the highest set one.
#[inline(always)]
pub fn width(word: u64) -> u32 {
    match halves(word) {
        (low, 0) => 32 - low.leading_zeros(),
        (_, high) => 64 - high.leading_zeros(),
    }
}

/// The first set bit of a nonzero `word` at or after bit `start % 64`, wrapping round.
#[inline(always)]
pub fn next_from(word: u64, start: u32) -> u32 {
    match word & (u64::MAX << (start % 64)) {
        0 => lowest(word),
        later => lowest(later),
    }
}

/// `len` bits (1 to 64) from bit `first` up. Those past the word's end are dropped.
#[inline(always)]
pub fn run(first: u32, len: u32) -> u64 {
    (u64::MAX >> (64 - len)) << first
}

/// The index of the set bit of `word` that has `rank` set bits below it. There must be one.
#[inline(always)]
pub fn nth(word: u32, rank: u32) -> u32 {
    if word & word.wrapping_add(1) == 0 {
        return rank;
    }
    [16, 8, 4, 2, 1].into_iter().fold(0, |index, step| {
        let below = (word & !(u32::MAX << (index + step))).count_ones();
        if below <= rank { index + step } else { index }
    })
}

/// As [`nth`], for a whole word.
#[inline(always)]
pub fn select(word: u64, rank: u32) -> u32 {
    let (low, high) = halves(word);
    let (half, rank, skipped) = match rank.checked_sub(low.count_ones()) {
        None => (low, rank, 0),
        Some(rest) => (high, rest, 32),
    };
    skipped + nth(half, rank)
}

/// The lowest `count` set bits of `word`, or all of them.
#[inline(always)]
pub fn first_few(word: u32, count: u32) -> u32 {
    if word.count_ones() <= count {
        word
    } else {
        word & !(u32::MAX << nth(word, count))
    }
}

/// Spreads the low bits of `seed` over the result.
#[inline(always)]
pub fn scramble(seed: u32) -> u32 {
    let spread = seed.wrapping_mul(0x9e37_79b1);
    spread ^ spread >> 16
}

/// A number below `bound`, or 0.
#[inline(always)]
pub fn below(noise: u32, bound: u32) -> u32 {
    ((u64::from(noise) * u64::from(bound)) >> 32) as u32
}
