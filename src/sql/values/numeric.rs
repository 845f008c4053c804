//! `numeric`: exact decimals, each with its own number of decimal places.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use super::datum::{bad, division_by_zero, out_of_range};
use crate::sql::error::Result;

/// On each side of the point. It bounds the work for one value, which no time limit can interrupt.
pub const MOST_DIGITS: i64 = 1000;
/// PostgreSQL gives an inexact result at least so many.
pub const SIGNIFICANT_DIGITS: i64 = 16;

#[derive(Clone, Debug)]
pub struct Numeric {
    /// The value times ten to the power of `scale`.
    pub digits: BigInt,
    pub scale: u32,
}

#[derive(Clone, Copy)]
pub enum Rounding {
    /// A half goes away from zero.
    Nearest,
    ToZero,
    Down,
    Up,
}

pub fn power_of_ten(exponent: u32) -> BigInt {
    10_u128.checked_pow(exponent).map_or_else(|| BigInt::from(10).pow(exponent), BigInt::from)
}

pub fn divide(dividend: &BigInt, divisor: &BigInt, rounding: Rounding) -> BigInt {
    match rounding {
        Rounding::ToZero => dividend / divisor,
        Rounding::Down => dividend.div_floor(divisor),
        Rounding::Up => Integer::div_ceil(dividend, divisor),
        Rounding::Nearest => {
            let (quotient, rest) = dividend.div_rem(divisor);
            if rest.magnitude() * 2_u8 < *divisor.magnitude() {
                return quotient;
            }
            quotient + if dividend.sign() == divisor.sign() { 1 } else { -1 }
        }
    }
}

impl Numeric {
    pub const ZERO: Numeric = Numeric { digits: BigInt::ZERO, scale: 0 };

    pub fn new(digits: impl Into<BigInt>, scale: u32) -> Numeric {
        Numeric { digits: digits.into(), scale }
    }

    pub fn parse(text: &str) -> Result<Numeric> {
        let invalid = || bad(format!("`{text}` is not a numeric here. Write digits, such as -12.5"));
        let (mantissa, exponent) = text.trim_ascii().split_once(['e', 'E']).unwrap_or((text.trim_ascii(), "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = format!("{}{fraction}", whole.strip_prefix(['-', '+']).unwrap_or(whole));
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid());
        }
        let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().map_err(|_| invalid())?);
        if scale.abs() > MOST_DIGITS || digits.len() as i64 > 2 * MOST_DIGITS {
            return Err(out_of_range("a numeric"));
        }
        let digits = digits.parse::<BigInt>().map_err(|_| invalid())? * power_of_ten((-scale).max(0) as u32);
        Numeric::new(if whole.starts_with('-') { -digits } else { digits }, scale.max(0) as u32).checked()
    }

    /// Refuses a value with too many digits.
    pub fn checked(self) -> Result<Numeric> {
        let is_long = self.digits.bits() > 3 * MOST_DIGITS as u64 && self.magnitude() > MOST_DIGITS;
        if is_long || i64::from(self.scale) > MOST_DIGITS { Err(out_of_range("a numeric")) } else { Ok(self) }
    }

    /// The digits before the point; for a small number, minus the zeros after it.
    pub fn magnitude(&self) -> i64 {
        let length = match self.digits.magnitude().to_u128() {
            Some(small) => small.checked_ilog10().map_or(0, |log| log as usize + 1),
            None => self.digits.magnitude().to_string().len(),
        };
        length as i64 - i64::from(self.scale)
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_zero()
    }

    pub fn to_float(&self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    pub fn to_integer(&self) -> Option<i64> {
        self.rounded(0, Rounding::Nearest).digits.to_i64()
    }

    /// Negative `places` round to tens, hundreds and so on.
    pub fn rounded(&self, places: i64, rounding: Rounding) -> Numeric {
        let places = places.clamp(-2 * MOST_DIGITS, 2 * MOST_DIGITS);
        let dropped = i64::from(self.scale) - places;
        let kept = match dropped {
            ..=0 => &self.digits * power_of_ten(-dropped as u32),
            _ => divide(&self.digits, &power_of_ten(dropped as u32), rounding),
        };
        if places < 0 {
            Numeric::new(kept * power_of_ten(-places as u32), 0)
        } else {
            Numeric::new(kept, places as u32)
        }
    }

    /// Without zeros at the end of its decimal places.
    pub fn trimmed(&self) -> Numeric {
        let mut trimmed = self.clone();
        while trimmed.scale > 0 && (&trimmed.digits % 10_u8).is_zero() {
            trimmed = Numeric::new(trimmed.digits / 10_u8, trimmed.scale - 1);
        }
        trimmed
    }

    /// Applies `operation` to the digits of both, at the larger scale.
    pub fn aligned(&self, other: &Numeric, operation: impl FnOnce(BigInt, BigInt) -> BigInt) -> Numeric {
        let scale = self.scale.max(other.scale);
        let digits = |of: &Numeric| &of.digits * power_of_ten(scale - of.scale);
        Numeric::new(operation(digits(self), digits(other)), scale)
    }

    pub fn compare(&self, other: &Numeric) -> Ordering {
        self.minus(other).digits.cmp(&BigInt::ZERO)
    }

    pub fn abs(&self) -> Numeric {
        Numeric::new(self.digits.abs(), self.scale)
    }

    pub fn plus(&self, other: &Numeric) -> Numeric {
        self.aligned(other, |a, b| a + b)
    }

    pub fn minus(&self, other: &Numeric) -> Numeric {
        self.aligned(other, |a, b| a - b)
    }

    pub fn times(&self, other: &Numeric) -> Numeric {
        Numeric::new(&self.digits * &other.digits, self.scale + other.scale)
    }

    pub fn modulo(&self, other: &Numeric) -> Result<Numeric> {
        if other.is_zero() { Err(division_by_zero()) } else { Ok(self.aligned(other, |a, b| a % b)) }
    }

    pub fn divided(&self, other: &Numeric, scale: u32, rounding: Rounding) -> Result<Numeric> {
        if other.is_zero() {
            return Err(division_by_zero());
        }
        let shift = i64::from(scale + other.scale) - i64::from(self.scale);
        let digits = match shift {
            0.. => divide(&(&self.digits * power_of_ten(shift as u32)), &other.digits, rounding),
            _ => divide(&self.digits, &(&other.digits * power_of_ten(-shift as u32)), rounding),
        };
        Ok(Numeric::new(digits, scale))
    }

    /// `/`, to as many places as PostgreSQL gives.
    pub fn over(&self, other: &Numeric) -> Result<Numeric> {
        let ((weight, first), (other_weight, other_first)) = (self.leading(), other.leading());
        let weight = weight - other_weight - i64::from(first <= other_first);
        self.divided(other, result_scale(4 * weight, &[self, other]), Rounding::Nearest)
    }

    /// The place and the value of the first digit in base 10,000, from which PostgreSQL estimates a result's size.
    pub fn leading(&self) -> (i64, u32) {
        if self.is_zero() {
            return (0, 0);
        }
        let weight = (self.magnitude() - 1).div_euclid(4);
        let shift = 4 * weight + i64::from(self.scale);
        let first = match shift {
            0.. => &self.digits / power_of_ten(shift as u32),
            _ => &self.digits * power_of_ten(-shift as u32),
        };
        (weight, first.magnitude().to_u32().unwrap_or_default())
    }

    /// From the count, the sum and the sum of squares. `lost` is 1 for a sample, and 0 for a whole population.
    pub fn variance(count: i64, sum: &Numeric, squares: &Numeric, lost: i64) -> Result<Option<Numeric>> {
        if count <= lost {
            return Ok(None);
        }
        let spread = Numeric::new(count, 0).times(squares).minus(&sum.times(sum));
        let pairs = Numeric::new(i128::from(count) * i128::from(count - lost), 0);
        if spread.digits.is_positive() { spread.over(&pairs).map(Some) } else { Ok(Some(Numeric::ZERO)) }
    }
}

/// The decimal places of an inexact result with about `magnitude` digits before its point.
pub fn result_scale(magnitude: i64, inputs: &[&Numeric]) -> u32 {
    let given = inputs.iter().map(|input| i64::from(input.scale)).max().unwrap_or_default();
    (SIGNIFICANT_DIGITS - magnitude).max(given).min(MOST_DIGITS) as u32
}

impl fmt::Display for Numeric {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (sign, scale) = (if self.digits.is_negative() { "-" } else { "" }, self.scale as usize);
        let digits = format!("{:01$}", self.digits.magnitude(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(out, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
    }
}
