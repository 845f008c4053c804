//! A bit for each row of a chunk. Scans work a chunk at a time, so that all they compute stays in the nearest cache.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// Rows per chunk.
pub const CHUNK: usize = 4096;
pub const WORDS: usize = CHUNK / 64;

/// The methods are inlined, so that they take the vector instructions of the function that calls them.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Mask(pub [u64; WORDS]);

impl Mask {
    pub const NONE: Mask = Mask([0; WORDS]);
    pub const ALL: Mask = Mask([u64::MAX; WORDS]);

    /// The rows of chunk number `chunk` that lie within `positions`.
    pub fn of_range(chunk: usize, positions: &Range<usize>) -> Mask {
        let below = |position: usize, word: usize| {
            let bits = position.saturating_sub(chunk * CHUNK + word * 64);
            if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
        };
        Mask(std::array::from_fn(|word| below(positions.end, word) & !below(positions.start, word)))
    }

    #[inline(always)]
    pub fn keep(&mut self, other: &Mask) {
        for word in 0..WORDS {
            self.0[word] &= other.0[word];
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        let mut any = 0;
        for word in 0..WORDS {
            any |= self.0[word];
        }
        any == 0
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        let mut count = 0;
        for word in 0..WORDS {
            count += u64::from(self.0[word].count_ones());
        }
        count as usize
    }

    /// Hands over the place of each bit that is set, in order.
    #[inline(always)]
    pub fn each_row(&self, mut take: impl FnMut(usize)) {
        for (word, &bits) in self.0.iter().enumerate() {
            each_bit(bits, |bit| take(word * 64 + bit));
        }
    }
}

#[inline(always)]
pub fn each_bit(mut bits: u64, mut take: impl FnMut(usize)) {
    while bits != 0 {
        take(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

/// Keeps the first selected bit of each run of bits. `starts` has the first bit of each run.
///
/// In the addition, each start sends a carry up to the next selected bit, which stops it. `carry` says whether a run has
/// started since the last selected bit, on the way in and on the way out.
#[inline(always)]
pub fn first_selected(selected: u64, starts: u64, carry: &mut bool) -> u64 {
    let sum;
    (sum, *carry) = (!selected).carrying_add(starts & !selected, *carry);
    selected & (starts | sum)
}

/// The bits that follow a selected bit of their run. The addition carries each selected bit up to the next start.
#[inline(always)]
pub fn after_selected(selected: u64, starts: u64, carry: &mut bool) -> u64 {
    let inside = !starts;
    let next = (selected << 1 | u64::from(*carry)) & inside;
    let seen_before = (next.wrapping_add(inside) ^ inside | next) & inside;
    *carry = (selected | seen_before) >> 63 == 1;
    seen_before
}
