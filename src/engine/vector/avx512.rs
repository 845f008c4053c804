use std::arch::x86_64::*;

pub use super::avx2::keep_bytes;
use super::{Code, MARK, SLACK, avx2};

pub fn is_there() -> bool {
    avx2::is_there() && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")
}

#[target_feature(enable = "avx512f,avx512bw")]
pub fn pack(flags: &[u8], words: &mut [u64]) {
    for (word, flags) in words.iter_mut().zip(flags.as_chunks::<64>().0) {
        // SAFETY: `flags` has the 64 bytes that are read.
        let flags = unsafe { _mm512_loadu_si512(flags.as_ptr().cast()) };
        *word = _mm512_test_epi8_mask(flags, flags);
    }
}

#[target_feature(enable = "avx512f,avx512bw,popcnt")]
pub fn compress<T: Code>(codes: &[T], selected: &[u64], marked: &[u64], out: &mut [u32]) -> usize {
    assert!(out.len() >= selected.len() * 64 + SLACK);
    let (mut count, mark) = (0, _mm512_set1_epi32(MARK as i32));
    for ((codes, selected), marked) in codes.as_chunks::<64>().0.iter().zip(selected).zip(marked) {
        for (part, codes) in codes.as_chunks::<16>().0.iter().enumerate() {
            let (selected, marked) = ((selected >> (16 * part)) as u16, (marked >> (16 * part)) as u16);
            // SAFETY: each load reads the 16 codes. `count` is at most the number of codes before them, so the
            // 16 values that are stored lie within the length that was checked above.
            unsafe {
                let codes = match size_of::<T>() {
                    1 => _mm512_cvtepu8_epi32(_mm_loadu_si128(codes.as_ptr().cast())),
                    2 => _mm512_cvtepu16_epi32(_mm256_loadu_si256(codes.as_ptr().cast())),
                    _ => _mm512_loadu_si512(codes.as_ptr().cast()),
                };
                let kept = _mm512_maskz_compress_epi32(selected, _mm512_mask_or_epi32(codes, marked, codes, mark));
                _mm512_storeu_si512(out.as_mut_ptr().add(count).cast(), kept);
            }
            count += selected.count_ones() as usize;
        }
    }
    count
}
