//! The steps of a scan for which compilers don't find the processor's best instructions by themselves.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

use std::ops::Range;
use std::sync::LazyLock;

use multiversion::multiversion;

use super::codes::Code;

/// The bit that [`compress`] sets on marked codes.
pub const MARK: u32 = 1 << 31;
/// [`compress`] and [`places`] write several values at once, and so up to this many values past its last.
pub const SLACK: usize = 16;

/// A bit for each byte, laid out for look-ups in vector registers: by its top bit, its low half, and the three bits between.
#[derive(Default)]
pub struct ByteSet([[u8; 16]; 2]);

impl ByteSet {
    /// `None` where the processor would look the bytes up one by one.
    pub fn if_fast(bytes: impl Iterator<Item = u8>) -> Option<ByteSet> {
        (!matches!(*BEST, Form::Portable)).then(|| ByteSet::of(bytes))
    }

    fn of(bytes: impl Iterator<Item = u8>) -> ByteSet {
        let mut set = ByteSet::default();
        bytes.for_each(|byte| set.0[usize::from(byte >> 7)][usize::from(byte & 15)] |= 1 << (byte >> 4 & 7));
        set
    }
}

/// A set of instructions. Take any but `Portable` from [`Form::available`], which asks the processor.
#[derive(Clone, Copy, Debug)]
enum Form {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

static BEST: LazyLock<Form> = LazyLock::new(|| Form::available().next().unwrap_or(Form::Portable));

/// Calls a function of the form's module.
macro_rules! in_form {
    ($form:expr, $function:ident $arguments:tt) => {
        // SAFETY: every caller in this file passes `Portable` or a form from `Form::available`.
        match $form {
            #[cfg(target_arch = "x86_64")]
            Form::Avx512 => unsafe { avx512::$function $arguments },
            #[cfg(target_arch = "x86_64")]
            Form::Avx2 => unsafe { avx2::$function $arguments },
            Form::Portable => portable::$function $arguments,
        }
    };
}

impl Form {
    /// The fastest comes first.
    fn available() -> impl Iterator<Item = Form> {
        let forms = [
            #[cfg(target_arch = "x86_64")]
            avx512::is_there().then_some(Form::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::is_there().then_some(Form::Avx2),
            Some(Form::Portable),
        ];
        forms.into_iter().flatten()
    }
}

/// Turns 64 flags of 0 or 1 into each of `words`.
pub fn pack(flags: &[u8], words: &mut [u64]) {
    in_form!(*BEST, pack(flags, words))
}

/// Writes the codes whose bit is in `selected` to `out`, those in `marked` with [`MARK`], and returns their number.
pub fn compress<T: Code>(codes: &[T], selected: &[u64], marked: &[u64], out: &mut [u32]) -> usize {
    let form = if codes.len() < selected.len() * 64 { Form::Portable } else { *BEST };
    in_form!(form, compress(codes, selected, marked, out))
}

/// Writes the place of each bit of `selected` to `out`, and returns their number. Faster than [`compress`] for few bits.
#[multiversion(targets("x86_64+bmi1+popcnt"))]
pub fn places(selected: &[u64], out: &mut [u32]) -> usize {
    const AT_ONCE: usize = 4;
    let mut count = 0;
    for (word, &selected) in selected.iter().enumerate() {
        let (mut left, mut next) = (selected, count);
        count += selected.count_ones() as usize;
        // Writing too many costs less than a branch that no predictor can guess.
        loop {
            for out in &mut out[next..next + AT_ONCE] {
                *out = word as u32 * 64 + left.trailing_zeros();
                left &= left.wrapping_sub(1);
            }
            next += AT_ONCE;
            if left == 0 {
                break;
            }
        }
    }
    count
}

/// Clears the flags of the codes that are not in `set`.
pub fn keep_bytes(codes: &[u8], set: &ByteSet, flags: &mut [u8]) {
    in_form!(*BEST, keep_bytes(codes, set, flags))
}

/// Also asks for as many rows after them, since a scan turns from column to column too often for the processor to foresee it.
pub fn reading<'a, T>(codes: &'a [T], rows: &Range<usize>) -> &'a [T] {
    prefetch(codes.get(rows.end..rows.end + rows.len()).unwrap_or_default());
    &codes[rows.clone()]
}

fn prefetch<T>(values: &[T]) {
    for line in values.chunks(64 / size_of::<T>()) {
        // SAFETY: every x86-64 processor has the instruction, which reads nothing.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line.as_ptr().cast());
        }
        let _ = line;
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn check<T: Code>(random: &mut StdRng) {
        let codes: Vec<T> = (0..256).map(|_| T::truncate(random.random::<u32>() & !MARK)).collect();
        let density = *[0.0, 0.05, 0.5, 1.0].choose(random).unwrap();
        let flags: Vec<u8> = (0..256).map(|_| random.random_bool(density).into()).collect();
        let marked: [u64; 4] = random.random();
        let mark = |row: usize| if marked[row / 64] >> (row % 64) & 1 == 1 { MARK } else { 0 };
        let expected: Vec<u32> =
            (0..256).filter(|&row| flags[row] == 1).map(|row| codes[row].into() | mark(row)).collect();

        for form in Form::available() {
            let (mut selected, mut out) = ([0; 4], [0; 256 + SLACK]);
            in_form!(form, pack(&flags, &mut selected));
            let count = in_form!(form, compress(&codes, &selected, &marked, &mut out));
            assert_eq!(out[..count], expected, "{form:?}");
            let count = places(&selected, &mut out);
            assert_eq!(out[..count], (0..256).filter(|&row| flags[row as usize] == 1).collect::<Vec<u32>>());
        }
    }

    #[test]
    fn each_form_keeps_the_flagged_codes() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..100 {
            [check::<u8>, check::<u16>, check::<u32>].iter().for_each(|check| check(&mut random));
        }
    }

    #[test]
    fn flags_stay_only_for_bytes_of_the_set() {
        let mut random = StdRng::seed_from_u64(1);
        for length in 0..300 {
            let members: Vec<u8> = (0..length).map(|_| random.random()).collect();
            let rows: Vec<(u8, bool)> = (0..length).map(|_| (random.random(), random.random_bool(0.8))).collect();
            let expected: Vec<u8> = rows.iter().map(|(code, flag)| u8::from(*flag && members.contains(code))).collect();
            for form in Form::available() {
                let (codes, mut flags): (Vec<u8>, Vec<u8>) = rows.iter().map(|row| (row.0, u8::from(row.1))).unzip();
                in_form!(form, keep_bytes(&codes, &ByteSet::of(members.iter().copied()), &mut flags));
                assert_eq!(flags, expected, "{form:?}");
            }
        }
    }
}
