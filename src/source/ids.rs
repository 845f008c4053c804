//! Ids in a text column, and what R, pandas and spreadsheets do to them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::{Flaw, Number, Value};

pub(super) const LOST_DIGITS: Flaw = Flaw::Unreadable("is a float that may have lost digits. Store the column as text");
/// A float holds any whole number of this length.
const EXACT_DIGITS: usize = 15;
/// `10.0` may as well be a version.
const SHORTEST_FLOAT_ID: usize = 3;

/// What the values of a text column show.
#[derive(Clone, Copy, Default)]
pub(super) struct IdEvidence {
    has_number: bool,
    /// A value with a digit and no space, such as `C17`.
    has_code: bool,
    has_damage: bool,
    has_missing: bool,
    /// One value such as `1.1` shows that `1.0` is meant as it stands.
    has_fraction: bool,
    /// One value such as `US` shows that all the column's text is meant as it stands.
    pub has_other: bool,
}

impl IdEvidence {
    pub fn add(&mut self, value: Value) {
        match value {
            Value::Text(text) | Value::Digits(text) if is_digits(text) => self.has_number = true,
            Value::Number(Number { scale: ..=0, .. }) | Value::Rounded(_) => self.has_number = true,
            Value::Text(text) if let Some(digits) = without_zero_fraction(text) => {
                self.has_damage = true;
                self.has_number |= digits.len() >= SHORTEST_FLOAT_ID;
            }
            Value::Text(text) if has_exponent(text) => (self.has_number, self.has_damage) = (true, true),
            Value::Text(text) if is_code(text) => {
                self.has_code = true;
                self.has_fraction = self.has_fraction || text.contains('.');
            }
            Value::Text(_) if value.is_missing() => self.has_missing = true,
            _ => self.has_other = true,
        }
    }

    pub fn needs_mending(self) -> bool {
        self.has_number && self.has_damage && !self.has_fraction && !self.has_other
    }

    /// Whether words such as `NA` stand among ids.
    pub fn has_gaps(self) -> bool {
        (self.has_number || self.has_code) && self.has_missing && !self.has_other
    }
}

/// The text of a value among numeric ids.
pub(super) fn mend(value: Value) -> Result<Cow<str>, Flaw> {
    let text = match value {
        Value::Rounded(_) => return Err(LOST_DIGITS),
        Value::Text(text) => text,
        _ => return Ok(value.spelling()),
    };
    if let Some(digits) = without_zero_fraction(text) {
        let is_exact = digits.parse::<u64>().is_ok_and(|id| id < 1 << f64::MANTISSA_DIGITS);
        return if is_exact { Ok(digits.into()) } else { Err(LOST_DIGITS) };
    }
    if !has_exponent(text) {
        return Ok(text.into());
    }
    let number = Number::of_digits(&text.replace(',', "."))?;
    let digits = (number.scale == 0).then(|| number.to_string()).filter(|digits| digits.len() <= EXACT_DIGITS);
    Ok(digits.ok_or(LOST_DIGITS)?.into())
}

/// Whether a spreadsheet has shortened it, as it does from 12 digits on: `1.10011E+15`.
pub(super) fn is_shortened(text: &str) -> bool {
    let is_long = |number: Number| number.scale < 0 && number.to_string().len() >= 12;
    has_exponent(text) && Number::of_digits(&text.replace(',', ".")).is_ok_and(is_long)
}

/// Whether it is shortened to the six digits that Excel shows, which gives it away among ids of any kind.
#[inline]
pub(super) fn is_shortened_by_excel(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, _, _, _, b'E', b'+', _, _]) && is_shortened(text)
}

fn is_digits(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_code(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit()) && !text.contains(' ')
}

/// No float is printed with a leading zero.
fn without_zero_fraction(text: &str) -> Option<&str> {
    text.strip_suffix(".0").filter(|digits| is_digits(digits) && (*digits == "0" || !digits.starts_with(['0', '-'])))
}

fn has_exponent(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[1-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}$").expect("a valid pattern"));
    matches!(text.as_bytes(), [.., b'+', _, _]) && PATTERN.is_match(text)
}
