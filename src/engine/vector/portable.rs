use super::{Bytes, Instructions};
use crate::engine::mask::{CHUNK, Mask, WORDS, each_bit, first_selected};

const LOWEST_BITS: u64 = 0x0101_0101_0101_0101;

/// For each byte, its eight bits as eight bytes.
static SPREAD: [u64; 256] = {
    let (mut spread, mut step) = ([0; 256], 0);
    while step < 256 * 8 {
        let (byte, bit) = (step / 8, step % 8);
        spread[byte] |= (byte as u64 >> bit & 1) << (8 * bit);
        step += 1;
    }
    spread
};

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Instructions for Portable {
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    fn pack(self, bytes: &[u8; CHUNK], planes: &mut [Mask]) {
        for (bit, plane) in planes.iter_mut().enumerate() {
            for (word, bytes) in plane.0.iter_mut().zip(bytes.as_chunks::<64>().0) {
                let eights = bytes.as_chunks::<8>().0;
                // The multiplication gathers the lowest bits of eight bytes in the top byte.
                let gather = |eight: u64| ((eight & LOWEST_BITS).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
                *word = u64::from_le_bytes(std::array::from_fn(|at| gather(u64::from_le_bytes(eights[at]) >> bit)));
            }
        }
    }

    fn unpack<const BITS: usize>(self, planes: &[Mask; BITS], selected: &Mask, words: u64, out: &mut Bytes) {
        let mut count = 0;
        each_bit(words, |word| {
            let mut eights = [0_u64; 8];
            for (bit, plane) in planes.iter().enumerate() {
                for (eight, byte) in eights.iter_mut().zip(plane.0[word].to_le_bytes()) {
                    *eight |= SPREAD[usize::from(byte)] << bit;
                }
            }
            let bytes = eights.map(u64::to_le_bytes);
            each_bit(selected.0[word], |row| {
                out[count] = bytes.as_flattened()[row];
                count += 1;
            });
        });
    }
}

#[inline(always)]
pub fn firsts(selected: &Mask, starts: &Mask, carry: &mut bool, out: &mut Mask) {
    let mut carried = *carry;
    for word in 0..WORDS {
        out.0[word] = first_selected(selected.0[word], starts.0[word], &mut carried);
    }
    *carry = carried;
}
