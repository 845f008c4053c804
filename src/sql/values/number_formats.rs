//! `to_char` of a number, for the formats that reports use.

use std::sync::LazyLock;

use regex::Regex;

use super::numeric::{Numeric, Rounding};
use crate::sql::error::{Result, State};

static FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(FM|fm)?([90](?:[,G]?[90])*)(?:[.D]([90]+))?( ?%)?$").expect("the pattern is valid")
});

fn places(format: &str) -> usize {
    FORMAT.captures(format).and_then(|found| found.get(3)).map_or(0, |it| it.len())
}

pub fn write(number: &Numeric, format: &str) -> Result<String> {
    write_rounded(&number.rounded(places(format) as i64, Rounding::Nearest).to_string(), format)
}

fn write_rounded(rounded: &str, format: &str) -> Result<String> {
    let found = FORMAT.captures(format).ok_or_else(|| {
        State::NotSupported
            .because(format!("the number format `{format}` is not supported. Use one such as FM9,990.00"))
    })?;
    let part = |group| found.get(group).map_or("", |it| it.as_str());
    let (is_padded, whole_format, fraction_format) = (part(1).is_empty(), part(2).replace('G', ","), part(3));
    let unsigned = rounded.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    // Before a point, a lone 0 shows only where the format has a 0.
    let whole = if fraction.is_empty() { whole } else { whole.trim_start_matches('0') };
    let places = whole_format.replace(',', "").len();
    let is_too_long = whole.len() > places;
    let digits = if is_too_long { "#".repeat(places) } else { format!("{whole:>places$}") };

    let (mut digits, mut shown) = (digits.chars(), String::new());
    for place in whole_format.chars() {
        match (place, if place == ',' { None } else { digits.next() }) {
            (_, Some(digit)) if digit != ' ' => shown.push(digit),
            ('9' | ',', _) if shown.is_empty() => {}
            (',', _) => shown.push(','),
            _ => shown.push('0'),
        }
    }
    let sign = if rounded.starts_with('-') { "-" } else { "" };
    let width = if is_padded { whole_format.len() + 1 } else { 0 };
    let mut out = format!("{:>width$}", format!("{sign}{shown}"));
    if is_too_long && !fraction.is_empty() {
        out += &format!(".{}", "#".repeat(fraction.len()));
    } else if !fraction.is_empty() {
        let needed = fraction.trim_end_matches('0').len().max(fraction_format.trim_end_matches('9').len());
        let kept = if is_padded { fraction } else { &fraction[..needed] };
        out += &format!("{}.{kept}", if shown.is_empty() && kept.is_empty() { "0" } else { "" });
    }
    Ok(out + part(4))
}

/// A float is rounded as its binary value is, and has no more digits than it is sure of.
pub fn write_float(number: f64, format: &str) -> Result<String> {
    let rounded = format!("{number:.*}", places(format));
    if !number.is_finite() || rounded.bytes().filter(u8::is_ascii_digit).count() > 15 {
        return Err(State::NotSupported.because("to_char shows at most 15 digits of a float. Cast it to numeric"));
    }
    write_rounded(&rounded, format)
}
