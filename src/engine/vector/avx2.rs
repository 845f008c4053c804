use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Bytes, Instructions};
use crate::engine::mask::{CHUNK, Mask, WORDS};

/// Proof that the processor has AVX2 and a fast `pext`.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Avx2> {
        let has_all = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        // AMD's processors before Zen 3 take hundreds of cycles for `pext`. Only they have SSE4a without VAES.
        let is_slow = is_x86_feature_detected!("sse4a") && !is_x86_feature_detected!("vaes");
        (has_all && !is_slow).then_some(Avx2(()))
    }
}

impl Instructions for Avx2 {
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { run(work) }
    }

    fn pack(self, bytes: &[u8; CHUNK], planes: &mut [Mask]) {
        // SAFETY: as above.
        unsafe { pack(bytes, planes) }
    }

    fn unpack<const BITS: usize>(self, planes: &[Mask; BITS], selected: &Mask, words: u64, out: &mut Bytes) {
        // SAFETY: as above.
        unsafe { unpack(planes, selected, words, out) }
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx2")]
fn pack(bytes: &[u8; CHUNK], planes: &mut [Mask]) {
    for (bit, plane) in planes.iter_mut().enumerate() {
        let to_top = _mm_cvtsi32_si128(7 - bit as i32);
        for (word, bytes) in plane.0.iter_mut().zip(bytes.as_chunks::<64>().0) {
            let [low, high]: [__m256i; 2] = cast(*bytes);
            let low = _mm256_movemask_epi8(_mm256_sll_epi16(low, to_top)) as u32;
            let high = _mm256_movemask_epi8(_mm256_sll_epi16(high, to_top)) as u32;
            *word = u64::from(low) | u64::from(high) << 32;
        }
    }
}

/// Closes the gaps between the selected rows while they are still bits, and only then widens them.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn unpack<const BITS: usize>(planes: &[Mask; BITS], selected: &Mask, mut words: u64, out: &mut Bytes) {
    let (mut packed, mut count) = ([[0_u64; BITS]; WORDS + 1], 0);
    while words != 0 {
        let word = words.trailing_zeros() as usize;
        words &= words - 1;
        let (place, shift) = (count / 64 % WORDS, count % 64);
        for bit in 0..BITS {
            let kept = _pext_u64(planes[bit].0[word], selected.0[word]);
            packed[place][bit] |= kept << shift;
            packed[place + 1][bit] = kept >> 1 >> (63 - shift);
        }
        count += selected.0[word].count_ones() as usize;
    }
    let own_byte = _mm256_setr_epi64x(0, 0x0101_0101_0101_0101, 0x0202_0202_0202_0202, 0x0303_0303_0303_0303);
    let own_bit = _mm256_set1_epi64x(i64::from_le_bytes([1, 2, 4, 8, 16, 32, 64, 128]));
    for (half, out) in out.as_chunks_mut::<32>().0[..count.div_ceil(32)].iter_mut().enumerate() {
        let mut bytes = _mm256_setzero_si256();
        for bit in (0..BITS).rev() {
            let bits = _mm256_set1_epi32((packed[half / 2][bit] >> (half % 2 * 32)) as i32);
            let is_set = _mm256_cmpeq_epi8(_mm256_and_si256(_mm256_shuffle_epi8(bits, own_byte), own_bit), own_bit);
            // A comparison that holds gives -1.
            bytes = _mm256_sub_epi8(_mm256_add_epi8(bytes, bytes), is_set);
        }
        *out = cast(bytes);
    }
}
