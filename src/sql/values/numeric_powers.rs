//! Roots, powers and logarithms of `numeric`, to as many places as PostgreSQL 15 gives.

use std::f64::consts::{LN_10, LOG10_E};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use super::datum::{bad, out_of_range};
use super::numeric::{MOST_DIGITS, Numeric, Rounding, power_of_ten, result_scale};
use crate::sql::error::Result;

/// Further places that the steps of a series work with.
const GUARD: u32 = 24;

impl Numeric {
    pub fn sqrt(&self) -> Result<Numeric> {
        if self.digits.is_negative() {
            return Err(bad("a negative number has no square root. Filter it out"));
        }
        Ok(self.sqrt_to(result_scale(2 * self.leading().0 + 1, &[self])))
    }

    /// `scale` is at least its own.
    pub fn sqrt_to(&self, scale: u32) -> Numeric {
        let root = (&self.digits * power_of_ten(2 * (scale + 1) - self.scale)).sqrt();
        Numeric::new(root, scale + 1).rounded(scale.into(), Rounding::Nearest)
    }

    pub fn exp(&self) -> Result<Numeric> {
        self.exp_to(result_scale((self.to_float() * LOG10_E).max(-2000.0) as i64, &[self]))
    }

    pub fn ln(&self) -> Result<Numeric> {
        let scale = result_scale(self.magnitude_of_ln()?, &[self]);
        Ok(self.ln_to(scale + GUARD).rounded(scale.into(), Rounding::Nearest))
    }

    pub fn log(&self, base: &Numeric) -> Result<Numeric> {
        let (own, of_base) = (self.magnitude_of_ln()?, base.magnitude_of_ln()?);
        let scale = result_scale(own - of_base, &[self, base]);
        let places = scale + GUARD + 2 * of_base.unsigned_abs() as u32;
        self.ln_to(places).divided(&base.ln_to(places), scale, Rounding::Nearest)
    }

    pub fn power(&self, exponent: &Numeric) -> Result<Numeric> {
        let whole = Some(exponent.trimmed()).filter(|it| it.scale == 0).map(|it| it.digits);
        if self.is_zero() && exponent.digits.is_negative() || self.digits.is_negative() && whole.is_none() {
            return Err(bad("that power is undefined. Filter out zero and negative bases"));
        }
        let small = whole.as_ref().and_then(BigInt::to_i32);
        if self.is_zero() {
            let scale = small.map_or(result_scale(0, &[]), |_| result_scale(0, &[self]));
            return Ok(Numeric::new(u8::from(exponent.is_zero()), 0).rounded(scale.into(), Rounding::Nearest));
        }
        let magnitude = self.abs().ln_to(GUARD + self.scale).times(exponent).to_float() * LOG10_E;
        if magnitude.abs() > MOST_DIGITS as f64 {
            return Err(out_of_range("a power"));
        }
        let scale = small.map_or(result_scale(magnitude as i64, &[self, exponent]), |_| result_scale(0, &[self]));
        if let Some(times) = small.filter(|it| u64::from(it.unsigned_abs()) * self.digits.bits() < 10_000) {
            let product = Numeric::new(self.digits.pow(times.unsigned_abs()), self.scale * times.unsigned_abs());
            return match times {
                0.. => Ok(product.rounded(scale.into(), Rounding::Nearest)),
                _ => Numeric::new(1, 0).divided(&product, scale, Rounding::Nearest),
            };
        }
        let places = scale + GUARD + magnitude.max(0.0) as u32 + exponent.magnitude().max(0) as u32;
        let power = self.abs().ln_to(places).times(exponent).exp_to(scale)?;
        let is_negative = self.digits.is_negative() && whole.is_some_and(|it| it.is_odd());
        Ok(if is_negative { Numeric::ZERO.minus(&power) } else { power })
    }

    /// PostgreSQL's estimate of the digits before the point of the logarithm.
    fn magnitude_of_ln(&self) -> Result<i64> {
        if !self.digits.is_positive() {
            return Err(bad("zero and negative numbers have no logarithm. Filter them out"));
        }
        let from_one = self.minus(&Numeric::new(1, 0));
        if from_one.abs().compare(&Numeric::new(1, 1)).is_le() {
            return Ok(if from_one.is_zero() { 0 } else { from_one.magnitude() - 1 });
        }
        let shift = self.magnitude();
        let mantissa = Numeric::new(self.digits.clone(), (shift + i64::from(self.scale)) as u32).to_float();
        Ok((mantissa.ln() + shift as f64 * LN_10).abs().log10() as i64)
    }

    /// Takes square roots until the number is near 1, and then sums the series of the inverse hyperbolic tangent.
    fn ln_to(&self, scale: u32) -> Numeric {
        let places = scale.max(self.scale) + GUARD + (-self.magnitude()).max(0) as u32;
        let one = power_of_ten(places);
        let (mut near, mut roots) = (&self.digits * power_of_ten(places - self.scale), 0_u32);
        while (&near - &one).abs() * 100 > one {
            (near, roots) = ((near * &one).sqrt(), roots + 1);
        }
        let ratio = (&near - &one) * &one / (&near + &one);
        let square = &ratio * &ratio / &one;
        let (mut sum, mut term, mut odd) = (BigInt::ZERO, ratio, 1_u32);
        while !term.is_zero() {
            sum += &term / odd;
            (term, odd) = (term * &square / &one, odd + 2);
        }
        Numeric::new(sum << (roots + 1), places)
    }

    /// Sums the series for a small part of the exponent, and squares the sum as often as the exponent was halved.
    fn exp_to(&self, scale: u32) -> Result<Numeric> {
        let size = self.to_float();
        if size.abs() * LOG10_E > MOST_DIGITS as f64 {
            return Err(out_of_range("a power"));
        }
        let (places, halvings) = (scale + GUARD + (size * LOG10_E).max(0.0) as u32, 16_u32);
        let one = power_of_ten(places);
        let small = self.rounded(places.into(), Rounding::ToZero);
        let small = small.digits * power_of_ten(places - small.scale) / (1_u32 << halvings);
        let (mut sum, mut term, mut step) = (BigInt::ZERO, one.clone(), 1_u32);
        while !term.is_zero() {
            sum += &term;
            (term, step) = (term * &small / &one / step, step + 1);
        }
        for _ in 0..halvings {
            sum = &sum * &sum / &one;
        }
        Ok(Numeric::new(sum, places).rounded(scale.into(), Rounding::Nearest))
    }
}
