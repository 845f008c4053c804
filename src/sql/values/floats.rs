//! `real` and `double precision`. Where IEEE arithmetic goes on with infinity, NaN or 0, PostgreSQL gives an error.

use std::fmt::{Display, LowerExp};
use std::str::FromStr;

use super::datum::{bad, division_by_zero, out_of_range};
use super::numeric::{Numeric, Rounding};
use crate::sql::error::Result;

/// Refuses a result that its `inputs` do not explain: infinite from finite ones, or NaN from numbers.
pub fn defined(result: f64, inputs: &[f64]) -> Result<f64> {
    if result.is_nan() && !inputs.iter().any(|it| it.is_nan()) {
        return Err(bad("a function is undefined for one of its values. Filter it out"));
    }
    finite(result, inputs)
}

pub fn finite(result: f64, inputs: &[f64]) -> Result<f64> {
    if result.is_infinite() && inputs.iter().all(|it| it.is_finite()) {
        Err(out_of_range("a float"))
    } else {
        Ok(result)
    }
}

/// Also refuses a 0 that only stands for a number too small to hold.
pub fn product(result: f64, inputs: &[f64]) -> Result<f64> {
    let has_vanished = result == 0.0 && inputs.iter().all(|it| *it != 0.0 && it.is_finite());
    if has_vanished { Err(out_of_range("a float")) } else { finite(result, inputs) }
}

pub fn quotient(a: f64, b: f64) -> Result<f64> {
    if b == 0.0 && !a.is_nan() { Err(division_by_zero()) } else { product(a / b, &[a, b]) }
}

pub fn power(base: f64, exponent: f64) -> Result<f64> {
    if base == 0.0 && exponent < 0.0 || base < 0.0 && exponent.floor() < exponent {
        return Err(bad("that power is undefined. Filter out zero and negative bases"));
    }
    product(base.powf(exponent), &[base, exponent])
}

/// To a `real`.
pub fn narrowed(value: f64) -> Result<f64> {
    product(f64::from(value as f32), &[value])
}

pub fn parse(text: &str, is_real: bool) -> Result<f64> {
    let trimmed = text.trim_ascii();
    let value = if is_real { trimmed.parse::<f32>().map(f64::from) } else { trimmed.parse() };
    let value = value.map_err(|_| bad(format!("`{text}` is not a number. Write digits, such as -12.5")))?;
    let mantissa = trimmed.split(['e', 'E']).next().unwrap_or_default();
    let is_lost = (value == 0.0 || value.is_infinite()) && mantissa.contains(|c| ('1'..='9').contains(&c));
    if is_lost { Err(out_of_range(format!("`{text}`"))) } else { Ok(value) }
}

/// The shortest text that reads back as `value`, with an exponent from `digits` digits on.
pub fn print<F: Display + LowerExp + FromStr + PartialEq>(value: F, digits: i32) -> String {
    let shortest = format!("{value:e}");
    let Some((mantissa, exponent)) = shortest.split_once('e') else { return shortest.replace("inf", "Infinity") };
    let (places, exponent) = (mantissa.split_once('.').map_or(0, |it| it.1.len()), exponent.parse().unwrap_or(0));
    // Of two texts that are equally short and near, PostgreSQL takes the even one, as Rust does only for a given length.
    let even = Some(format!("{value:.places$e}")).filter(|it| it.parse::<F>().is_ok_and(|it| it == value));
    match &even {
        _ if !(-4..digits).contains(&exponent) => {
            // It also passes over a text that lies exactly between two floats, as only a large one can.
            let longer = (places + 1..=16).map(|places| format!("{value:.places$e}"));
            let mut texts = even.iter().cloned().chain([shortest.clone()]).chain(longer);
            let text = texts.find(|text| is_nearest_to(text, &value)).unwrap_or(shortest.clone());
            let (mantissa, exponent) = text.split_once('e').unwrap_or((mantissa, "0"));
            format!("{mantissa}e{:+03}", exponent.parse().unwrap_or(0))
        }
        Some(even) if *even != shortest => format!("{value:.*}", (places as i32 - exponent).max(0) as usize),
        _ => value.to_string(),
    }
}

/// Whether the numbers just above and just below `text`, which has an exponent, both read as `value`.
fn is_nearest_to<F: FromStr + PartialEq>(text: &str, value: &F) -> bool {
    const MORE_DIGITS: u32 = 20;
    let Some((mantissa, exponent)) = text.split_once('e') else { return false };
    let places = mantissa.split_once('.').map_or(0, |it| it.1.len()) as i32 + MORE_DIGITS as i32;
    let digits = mantissa.replace('.', "").parse::<i128>().ok().and_then(|it| it.checked_mul(10_i128.pow(MORE_DIGITS)));
    let (Some(digits), Ok(exponent)) = (digits, exponent.parse::<i32>()) else { return false };
    [digits - 1, digits + 1]
        .iter()
        .all(|it| format!("{it}e{}", exponent - places).parse::<F>().is_ok_and(|it| it == *value))
}

/// Keeps only the `digits` that the type is sure of.
pub fn to_numeric(value: f64, digits: usize) -> Result<Numeric> {
    Ok(Numeric::parse(&format!("{value:.*e}", digits - 1))?.trimmed())
}

pub fn width_bucket(value: f64, from: f64, to: f64, buckets: i64) -> Result<i64> {
    if buckets <= 0 || from == to || value.is_nan() || !from.is_finite() || !to.is_finite() {
        return Err(bad_buckets());
    }
    let (offset, width) = if from < to { (value - from, to - from) } else { (from - value, from - to) };
    Ok(match offset {
        _ if offset < 0.0 => 0,
        _ if offset >= width => buckets + 1,
        _ => (buckets as f64 * offset / width + 1.0) as i64,
    })
}

pub fn exact_width_bucket(value: &Numeric, from: &Numeric, to: &Numeric, buckets: i64) -> Result<i64> {
    if buckets <= 0 || from.compare(to).is_eq() {
        return Err(bad_buckets());
    }
    let before = value.minus(from).times(&Numeric::new(buckets, 0)).divided(&to.minus(from), 0, Rounding::Down)?;
    let beyond = if before.compare(&Numeric::ZERO).is_lt() { -1 } else { buckets };
    Ok(before.to_integer().unwrap_or(beyond).clamp(-1, buckets) + 1)
}

fn bad_buckets() -> crate::sql::error::Error {
    bad("width_bucket cannot use these values. Give two different finite bounds, and at least one bucket")
}
