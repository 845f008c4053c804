//! The steps of a scan for which compilers don't find the processor's best instructions by themselves.
//!
//! Each form is a type whose only constructor asks the processor. So holding a value proves that its instructions exist.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

use std::sync::LazyLock;

use super::mask::{CHUNK, Mask};

/// A byte for each row of a chunk. Vector stores write up to 64 bytes past the last.
pub type Bytes = [u8; CHUNK + 64];

trait Instructions: Copy {
    /// Compiles `work`, where it is inlined, with these instructions.
    fn run<T>(self, work: impl FnOnce() -> T) -> T;

    fn pack(self, bytes: &[u8; CHUNK], planes: &mut [Mask]);

    /// `words` has a bit for each word of `selected` that is not 0.
    fn unpack<const BITS: usize>(self, planes: &[Mask; BITS], selected: &Mask, words: u64, out: &mut Bytes);

    #[inline(always)]
    fn firsts(self, selected: &Mask, starts: &Mask, carry: &mut bool, out: &mut Mask) {
        portable::firsts(selected, starts, carry, out);
    }
}

#[derive(Clone, Copy, Debug)]
enum Form {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    Portable(portable::Portable),
}

static BEST: LazyLock<Form> = LazyLock::new(|| Form::available()[0]);

macro_rules! in_form {
    ($form:expr, $method:ident $arguments:tt) => {
        match $form {
            #[cfg(target_arch = "x86_64")]
            Form::Avx512(form) => form.$method $arguments,
            #[cfg(target_arch = "x86_64")]
            Form::Avx2(form) => form.$method $arguments,
            Form::Portable(form) => form.$method $arguments,
        }
    };
}

impl Form {
    /// The fastest comes first.
    fn available() -> Vec<Form> {
        let forms = [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Form::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Form::Avx2),
            Some(Form::Portable(portable::Portable)),
        ];
        forms.into_iter().flatten().collect()
    }

    fn unpack(self, planes: &[Mask], selected: &Mask, words: u64, out: &mut Bytes) {
        macro_rules! for_each_width {
            ($($bits:literal)*) => {$(
                if let Ok(planes) = <&[Mask; $bits]>::try_from(planes) {
                    return in_form!(self, unpack(planes, selected, words, out));
                }
            )*};
        }
        for_each_width!(1 2 3 4 5 6 7 8);
        unreachable!("a byte holds 1 to 8 planes");
    }
}

/// Lets the compiler use the processor's widest instructions for the loops of an expression.
macro_rules! vectorized {
    ($work:expr) => {
        $crate::engine::vector::run(
            #[inline(always)]
            || $work,
        )
    };
}
pub(super) use vectorized;

#[inline(always)]
pub fn run<T>(work: impl FnOnce() -> T) -> T {
    in_form!(*BEST, run(work))
}

/// Writes bit `n` of each byte to plane `n`.
pub fn pack(bytes: &[u8; CHUNK], planes: &mut [Mask]) {
    in_form!(*BEST, pack(bytes, planes))
}

/// Writes a byte for each selected row, whose bit `n` comes from plane `n`. `words` are those of `selected` that are not 0.
pub fn unpack(planes: &[Mask], selected: &Mask, words: u64, out: &mut Bytes) {
    BEST.unpack(planes, selected, words, out);
}

/// [`first_selected`](super::mask::first_selected) for a whole chunk.
#[inline(always)]
pub fn firsts(selected: &Mask, starts: &Mask, carry: &mut bool, out: &mut Mask) {
    in_form!(*BEST, firsts(selected, starts, carry, out))
}

/// Starts fetching `planes` from memory. A scan turns from column to column too often for the processor to foresee it.
#[inline(always)]
pub fn prefetch(planes: &[Mask]) {
    #[cfg(target_arch = "x86_64")]
    for line in planes.iter().flat_map(|plane| plane.0.as_chunks::<8>().0) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, which reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
    let _ = planes;
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::engine::mask::WORDS;

    fn random_mask(random: &mut StdRng) -> (Vec<bool>, Mask) {
        let density = *[0.0, 0.001, 0.05, 0.5, 0.999, 1.0].choose(random).unwrap();
        let flags: Vec<bool> = (0..CHUNK).map(|_| random.random_bool(density)).collect();
        let word = |word: usize| (0..64).map(|bit| u64::from(flags[word * 64 + bit]) << bit).sum();
        let mask = Mask(std::array::from_fn(word));
        (flags, mask)
    }

    #[test]
    fn each_form_unpacks_the_selected_bytes_that_any_form_packed() {
        let mut random = StdRng::seed_from_u64(1);
        for round in 0..96 {
            let bits = round % 8 + 1;
            let bytes: [u8; CHUNK] = std::array::from_fn(|_| random.random::<u8>() >> (8 - bits));
            let (flags, selected) = random_mask(&mut random);
            let words = (0..WORDS).map(|word| u64::from(selected.0[word] != 0) << word).sum();
            let expected: Vec<u8> = (0..CHUNK).filter(|&row| flags[row]).map(|row| bytes[row]).collect();
            for (packer, unpacker) in itertools::iproduct!(Form::available(), Form::available()) {
                let (mut planes, mut out) = (vec![Mask::ALL; bits], [0xff; CHUNK + 64]);
                in_form!(packer, pack(&bytes, &mut planes));
                unpacker.unpack(&planes, &selected, words, &mut out);
                assert_eq!(out[..expected.len()], expected, "{packer:?}, then {unpacker:?}");
            }
        }
    }

    #[test]
    fn each_form_finds_the_first_selected_row_of_each_run() {
        let mut random = StdRng::seed_from_u64(2);
        for _ in 0..300 {
            let ((is_selected, selected), (is_start, starts)) = (random_mask(&mut random), random_mask(&mut random));
            let carry_in: bool = random.random();
            let (mut expected, mut has_started) = (Mask::NONE, carry_in);
            for row in 0..CHUNK {
                has_started |= is_start[row];
                expected.0[row / 64] |= u64::from(is_selected[row] && has_started) << (row % 64);
                has_started &= !is_selected[row];
            }
            for form in Form::available() {
                let (mut carry, mut found) = (carry_in, Mask::ALL);
                in_form!(form, firsts(&selected, &starts, &mut carry, &mut found));
                assert_eq!((found, carry), (expected, has_started), "{form:?}");
            }
        }
    }
}
