use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Bytes, Instructions};
use crate::engine::mask::{CHUNK, Mask};

/// Proof that the processor has AVX-512 with byte compression, as Ice Lake, Zen 4 and later ones do.
#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Avx512> {
        let has_all = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("avx512vpopcntdq")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt");
        has_all.then_some(Avx512(()))
    }
}

impl Instructions for Avx512 {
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

    #[inline(always)]
    fn firsts(self, selected: &Mask, starts: &Mask, carry: &mut bool, out: &mut Mask) {
        // SAFETY: as above.
        unsafe { firsts(selected, starts, carry, out) }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,avx512vpopcntdq,bmi1,popcnt")]
fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx512f,avx512bw")]
fn pack(bytes: &[u8; CHUNK], planes: &mut [Mask]) {
    for (bit, plane) in planes.iter_mut().enumerate() {
        let own_bit = _mm512_set1_epi8((1_u8 << bit) as i8);
        for (word, bytes) in plane.0.iter_mut().zip(bytes.as_chunks::<64>().0) {
            // SAFETY: any 64 bytes are a vector.
            *word = _mm512_test_epi8_mask(unsafe { transmute::<[u8; 64], __m512i>(*bytes) }, own_bit);
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,bmi1,popcnt")]
fn unpack<const BITS: usize>(planes: &[Mask; BITS], selected: &Mask, mut words: u64, out: &mut Bytes) {
    let mut count = 0;
    while words != 0 {
        let word = words.trailing_zeros() as usize;
        words &= words - 1;
        let mut bytes = _mm512_setzero_si512();
        for (bit, plane) in planes.iter().enumerate() {
            bytes = _mm512_mask_add_epi8(bytes, plane.0[word], bytes, _mm512_set1_epi8((1_u8 << bit) as i8));
        }
        let kept = _mm512_maskz_compress_epi8(selected.0[word], bytes);
        // SAFETY: `count` is below the number of rows in a chunk, and `out` has 64 bytes more than that.
        unsafe { _mm512_storeu_si512(out.as_mut_ptr().add(count).cast(), kept) };
        count += selected.0[word].count_ones() as usize;
    }
}

/// Adds all words at once. One more addition, with a bit for each word, then finds the carries between them.
#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn firsts(selected: &Mask, starts: &Mask, carry: &mut bool, out: &mut Mask) {
    // SAFETY: a mask is eight vectors of plain bits.
    let [selected, starts] = unsafe { transmute::<[&Mask; 2], [&[__m512i; 8]; 2]>([selected, starts]) };
    let (ones, mut sums) = (_mm512_set1_epi64(-1), [_mm512_setzero_si512(); 8]);
    let (mut overflows, mut passes_on) = (0_u64, 0_u64);
    for part in 0..8 {
        let unselected = _mm512_xor_si512(selected[part], ones);
        sums[part] = _mm512_add_epi64(unselected, _mm512_and_si512(starts[part], unselected));
        overflows |= u64::from(_mm512_cmplt_epu64_mask(sums[part], unselected)) << (8 * part);
        passes_on |= u64::from(_mm512_cmpeq_epu64_mask(sums[part], ones)) << (8 * part);
    }
    let carries;
    (carries, *carry) = overflows.carrying_add(overflows | passes_on, *carry);
    let carries = carries ^ passes_on;
    for part in 0..8 {
        let sum = _mm512_mask_sub_epi64(sums[part], (carries >> (8 * part)) as u8, sums[part], ones);
        sums[part] = _mm512_and_si512(selected[part], _mm512_or_si512(starts[part], sum));
    }
    // SAFETY: as above.
    *out = unsafe { transmute::<[__m512i; 8], Mask>(sums) };
}
