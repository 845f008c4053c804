//! Numbers as spreadsheets and people write them: `$1,200.50`, `(500.00)`, `500-`, `12,5 %`, `1.2万`.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;
use unicode_normalization::UnicodeNormalization;

use super::{Conventions, DecimalMark, Flaw, Number, ids};

pub(super) const NOT_A_NUMBER: Flaw = Flaw::Unreadable("is not a number");
pub(super) const UNCLEAR_MARK: Flaw =
    Flaw::Ambiguous("may have a decimal comma or a decimal point. Give --decimal-mark comma or point");

/// In thousands, or in India's lakhs.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[1-9](?:[0-9]{0,2}(?:[, '][0-9]{3})+|[0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?$")
        .expect("a valid pattern")
});
/// A cent is no unit to add to others. A code needs its space, since `EUR42` is a size.
static CURRENCY: LazyLock<Regex> = LazyLock::new(|| {
    let (sign, code) = (r"[A-Z]{0,2}[\p{Sc}--¢]|RMB", "USD|EUR|GBP|CNY|JPY|HKD|CHF|CAD|AUD|INR");
    Regex::new(&format!("^(?:{sign}|(?:{code}) )|(?:{sign}|元| (?:{code}))$")).expect("a valid pattern")
});

/// What is written beside a number's digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Currency,
    Percent,
}

/// A written number, taken apart.
pub(super) struct Numeral {
    digits: String,
    is_negative: bool,
    /// The power of ten that `万`, `亿` or `%` stands for.
    exponent: i32,
    pub unit: Option<Unit>,
    /// One spelling for each, as far as a sign tells.
    pub currency: Option<String>,
}

impl Conventions {
    pub(super) fn integer(&self, field: &str) -> Result<i64, Flaw> {
        match field.parse() {
            Ok(integer) => Ok(integer),
            Err(_) if ids::is_shortened(field) => Err(ids::LOST_DIGITS),
            Err(_) => self.number(field)?.integer(),
        }
    }

    pub(super) fn number(&self, field: &str) -> Result<Number, Flaw> {
        if self.decimal_mark != Some(DecimalMark::Comma)
            && let Some(number) = plain(field)
        {
            return Ok(number);
        }
        let numeral = Numeral::of(field).ok_or(NOT_A_NUMBER)?;
        if let Some(mark) = self.decimal_mark {
            return numeral.read(mark).ok_or(NOT_A_NUMBER);
        }
        // A point marks decimals unless the column shows otherwise. But money seldom has three places.
        let is_doubtful = numeral.digits.contains(',') || numeral.unit == Some(Unit::Currency) && numeral.exponent == 0;
        match (numeral.read(DecimalMark::Point), numeral.read(DecimalMark::Comma)) {
            (None, None) => Err(NOT_A_NUMBER),
            (Some(number), None) => Ok(number),
            (Some(number), Some(other)) if number == other || !is_doubtful => Ok(number),
            _ => Err(UNCLEAR_MARK),
        }
    }
}

impl Numeral {
    pub fn of(field: &str) -> Option<Numeral> {
        // NFKC makes full-width digits and no-break spaces plain.
        let text: String = field.nfkc().map(plain_sign).collect();
        let (mut rest, mut is_negative, mut unit) = (text.strip_prefix('+').unwrap_or(&text), false, None);
        let mut currency = None;
        // The sign and the unit come in either order: `-$5`, `$(5)`.
        loop {
            rest = rest.trim();
            if !is_negative && let Some(inner) = without_minus(rest) {
                (rest, is_negative) = (inner, true);
            } else if unit.is_none()
                && let Some((inner, found)) = without_unit(rest)
            {
                currency = CURRENCY.find(rest).map(|sign| usual_sign(sign.as_str().trim()).to_owned());
                (rest, unit) = (inner, Some(found));
            } else {
                break;
            }
        }
        // The accounting format shows zero as `$-`.
        if rest.is_empty() && is_negative && unit == Some(Unit::Currency) {
            rest = "0";
        }
        let (rest, exponent) = match (rest.strip_suffix(['万', '萬']), rest.strip_suffix(['亿', '億'])) {
            _ if unit == Some(Unit::Percent) => (rest, -2),
            (Some(digits), _) => (digits.trim_end(), 4),
            (_, Some(digits)) => (digits.trim_end(), 8),
            _ => (rest, 0),
        };
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
        is_number.then(|| Numeral { digits: rest.to_owned(), is_negative, exponent, unit, currency })
    }

    pub fn read(&self, mark: DecimalMark) -> Option<Number> {
        let as_english = self.digits.chars().map(|c| match (c, mark) {
            (',', DecimalMark::Comma) => '.',
            ('.', DecimalMark::Comma) => ',',
            _ => c,
        });
        let text: String = as_english.collect();
        let Number { units, scale } =
            plain(&if GROUPED.is_match(&text) { text.replace([',', ' ', '\''], "") } else { text })?;
        Some(Number { units: if self.is_negative { -units } else { units }, scale: scale - self.exponent })
    }
}

fn usual_sign(currency: &str) -> &str {
    match currency {
        "USD" | "US$" => "$",
        "EUR" => "€",
        "GBP" => "£",
        "CNY" | "RMB" | "元" | "CN¥" => "¥",
        other => other,
    }
}

fn plain_sign(c: char) -> char {
    match c {
        '−' | '–' => '-',
        '’' => '\'',
        other => other,
    }
}

fn without_minus(text: &str) -> Option<&str> {
    let in_brackets = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
    in_brackets.or(text.strip_prefix('-')).or(text.strip_suffix('-'))
}

fn without_unit(text: &str) -> Option<(&str, Unit)> {
    if let Some(inner) = text.strip_suffix('%') {
        return Some((inner, Unit::Percent));
    }
    let sign = CURRENCY.find(text)?;
    Some((if sign.start() == 0 { &text[sign.end()..] } else { &text[..sign.start()] }, Unit::Currency))
}

fn plain(text: &str) -> Option<Number> {
    let number = if text.contains(['e', 'E']) {
        Decimal::from_scientific(text).ok()?
    } else {
        text.parse().ok().filter(|_| !text.contains('_'))?
    };
    Some(Number { units: number.mantissa(), scale: number.scale() as i32 })
}
