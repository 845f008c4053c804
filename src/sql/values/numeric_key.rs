//! A `numeric` as a text that DuckDB can sort, compare and group.
//!
//! The text is a sign, the magnitude, the digits, an end mark and the scale. 1.0 and 1.00 are equal but print
//! differently, so the scale is written as the case of ten letters, and the text has a collation that ignores case.

use num_bigint::{BigInt, Sign};
use num_traits::ToPrimitive;

use super::numeric::{Numeric, power_of_ten};

const SCALE_BITS: usize = 10;
/// Makes every magnitude a number of four digits.
const BIAS: i64 = 5000;

/// A larger negative number has to sort first.
fn mirrored(digit: u8) -> u8 {
    b'9' - (digit - b'0')
}

impl Numeric {
    pub fn key(&self) -> String {
        let magnitude = self.digits.magnitude();
        let digits = magnitude.to_u128().map_or_else(|| magnitude.to_string(), |small| small.to_string());
        let place = BIAS + digits.len() as i64 - i64::from(self.scale);
        let place = [1000, 100, 10, 1].map(|unit| b'0' + (place / unit % 10) as u8);
        let body = place.into_iter().chain(digits.trim_end_matches('0').bytes());
        let mut key = Vec::with_capacity(digits.len() + 6 + SCALE_BITS);
        match self.digits.sign() {
            Sign::Minus => key.extend([b'1'].into_iter().chain(body.map(mirrored)).chain([b':'])),
            Sign::NoSign => key.push(b'2'),
            Sign::Plus => key.extend([b'3'].into_iter().chain(body).chain([b'.'])),
        }
        key.extend((0..SCALE_BITS).map(|bit| if self.scale >> bit & 1 == 1 { b'X' } else { b'x' }));
        String::from_utf8(key).unwrap_or_default()
    }

    pub fn of_key(key: &str) -> Option<Numeric> {
        let (number, letters) = key.as_bytes().split_at_checked(key.len().checked_sub(SCALE_BITS)?)?;
        let scale = letters.iter().rev().fold(0, |scale, letter| scale << 1 | u32::from(*letter == b'X'));
        let (sign, body) = match number {
            [b'1', body @ .., _] => (Sign::Minus, body),
            [b'3', body @ .., _] => (Sign::Plus, body),
            _ => return Some(Numeric::new(0, scale)),
        };
        let body: Vec<u8> = body.iter().map(|&it| if sign == Sign::Minus { mirrored(it) } else { it } - b'0').collect();
        let (place, digits) = body.split_at_checked(4)?;
        let place = place.iter().fold(0, |sum, digit| sum * 10 + i64::from(*digit)) - BIAS;
        let zeros = place + i64::from(scale) - digits.len() as i64;
        let digits = BigInt::from_radix_be(sign, digits, 10)?;
        // DuckDB may give back the key that it compared, which is all in lower case.
        Some(Numeric::new(digits * power_of_ten(zeros.max(0) as u32), scale + (-zeros).max(0) as u32))
    }
}
