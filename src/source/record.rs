//! A row as its format gives it, and what its values mean in each type of column.

use std::borrow::Cow;
use std::fmt;

use chrono::{Datelike, Days, NaiveDate, NaiveDateTime};
use chrono_tz::Tz;
use csv::StringRecord;

use super::ids::{LOST_DIGITS, is_shortened_by_excel};
use super::numeral::Numeral;
use super::value::means_missing;
use super::{Conventions, Flaw, Number, Timestamp, Unit, parse_month, present};

/// One field. Only `Text` is parsed by a file's [`Conventions`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Text(&'a str),
    /// A number of any length as JSON and MySQL spell it. In a text column it keeps that spelling.
    Digits(&'a str),
    Number(Number),
    /// A float so large that several whole numbers are stored as it. It will do for an amount, but not for an id.
    Rounded(Number),
    /// A time without a zone, which is taken as written.
    WallTime(NaiveDateTime),
    /// In UTC.
    Instant(NaiveDateTime),
}

/// The fields of a row. A reader fills the same record again for each row.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub(super) texts: StringRecord,
    /// Empty in a format that has only text. `Text` and `Digits` are empty here, and have their text in `texts`.
    values: Vec<Value<'static>>,
}

impl Record {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// `None` for null, and for a field that the row lacks.
    #[inline]
    pub fn get(&self, field: usize) -> Option<Value<'_>> {
        match self.values.get(field) {
            None | Some(Value::Text(_)) => present(self.texts.get(field)?).map(Value::Text),
            Some(Value::Digits(_)) => self.texts.get(field).map(Value::Digits),
            Some(typed) => Some(*typed),
        }
    }

    /// The field as it stands, if the row has it and it came as text.
    #[inline]
    pub(super) fn text(&self, field: usize) -> Option<&str> {
        matches!(self.values.get(field), None | Some(Value::Text(_))).then(|| self.texts.get(field))?
    }

    /// The values of the fields that are not null.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.len()).filter_map(|field| self.get(field))
    }

    /// Files that were joined end to end repeat their header.
    pub fn repeats(&self, header: &StringRecord) -> bool {
        let is_same = |(field, name)| self.get(field).map(Value::spelling).as_deref() == present(name);
        !self.is_empty() && self.len() == header.len() && header.iter().enumerate().all(is_same)
    }

    pub(super) fn clear(&mut self) {
        self.texts.clear();
        self.values.clear();
    }

    pub(super) fn push(&mut self, value: Value) {
        let (text, value) = match value {
            Value::Text(text) => (text, Value::Text("")),
            Value::Digits(digits) => (digits, Value::Digits("")),
            Value::Number(number) => ("", Value::Number(number)),
            Value::Rounded(number) => ("", Value::Rounded(number)),
            Value::WallTime(time) => ("", Value::WallTime(time)),
            Value::Instant(time) => ("", Value::Instant(time)),
        };
        self.texts.push_field(text);
        self.values.push(value);
    }

    /// The row as a header might be.
    pub(super) fn spellings(&self) -> StringRecord {
        (0..self.len()).map(|field| self.get(field).map(Value::spelling).unwrap_or_default()).collect()
    }
}

impl<'a> Value<'a> {
    pub(super) const NULL: Value<'static> = Value::Text("");

    pub(super) fn of_double(float: f64) -> Value<'static> {
        Value::of_float(float, float.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64)
    }

    pub(super) fn of_single(float: f32) -> Value<'static> {
        Value::of_float(float, float.abs() < (1_u32 << f32::MANTISSA_DIGITS) as f32)
    }

    /// A float means the shortest decimal that is stored as it: 0.1, and not 0.10000000149.
    pub(super) fn of_float(float: impl fmt::LowerExp + Into<f64> + Copy, has_every_digit: bool) -> Value<'static> {
        match Number::of_digits(&format!("{float:e}")) {
            Ok(number) if has_every_digit => Value::Number(number),
            Ok(number) => Value::Rounded(number),
            Err(_) if float.into().is_nan() => Value::NULL,
            Err(_) if float.into() < 0.0 => Value::Text("-inf"),
            Err(_) => Value::Text("inf"),
        }
    }

    /// How a message or a text column shows it.
    pub fn spelling(self) -> Cow<'a, str> {
        match self {
            Value::Text(text) | Value::Digits(text) => text.into(),
            Value::Number(number) | Value::Rounded(number) => number.to_string().into(),
            Value::WallTime(time) => time.to_string().into(),
            Value::Instant(time) => format!("{time}Z").into(),
        }
    }

    /// Whether it is a word such as `NA`, which is null among numbers and times.
    pub fn is_missing(self) -> bool {
        matches!(self, Value::Text(text) if means_missing(text))
    }

    /// Whether it is written as money or as a percentage.
    pub fn unit(self) -> Option<Unit> {
        self.numeral_with_signs()?.unit
    }

    #[inline]
    pub(super) fn numeral_with_signs(self) -> Option<Numeral> {
        match self {
            Value::Text(text) if !text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'-')) => {
                Numeral::of(text)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn text(self, conventions: Conventions) -> Result<Cow<'a, str>, Flaw> {
        match self {
            Value::Text(text) if is_shortened_by_excel(text) => Err(LOST_DIGITS),
            Value::Text(text) => conventions.text(text),
            Value::Rounded(_) => Err(LOST_DIGITS),
            _ => Ok(self.spelling()),
        }
    }

    #[inline(always)]
    pub fn integer(self, conventions: Conventions) -> Result<i64, Flaw> {
        match self {
            Value::Text(text) => conventions.integer(text),
            Value::Rounded(_) => Err(LOST_DIGITS),
            _ => self.number(conventions)?.integer(),
        }
    }

    /// In units of the last of [`super::DECIMAL_PLACES`].
    pub fn decimal(self, conventions: Conventions) -> Result<i128, Flaw> {
        self.number(conventions)?.decimal()
    }

    fn number(self, conventions: Conventions) -> Result<Number, Flaw> {
        match self {
            Value::Text(text) => conventions.number(text),
            Value::Digits(digits) => Number::of_digits(digits),
            Value::Number(number) | Value::Rounded(number) => Ok(number),
            Value::WallTime(_) | Value::Instant(_) => Err(Flaw::Unreadable("is not a number")),
        }
    }

    /// `None` for MySQL's zero date. The count of a number's digits says what it means, as in text.
    #[inline(always)]
    pub fn timestamp(self, conventions: Conventions, zone: Tz) -> Result<Option<Timestamp>, Flaw> {
        match self {
            Value::WallTime(local) => Ok(Some(Timestamp { local, offset: None })),
            Value::Instant(utc) => Ok(Some(Timestamp::of_instant(utc, zone))),
            Value::Text(text) => conventions.timestamp(text, zone),
            _ => conventions.timestamp(&self.spelling(), zone),
        }
    }

    /// The month's first day. An instant lies in the month that it has in `zone`.
    pub fn month(self, conventions: Conventions, zone: Tz) -> Result<NaiveDate, Flaw> {
        let date = match self {
            Value::WallTime(local) => local.date(),
            Value::Instant(utc) => Timestamp::of_instant(utc, zone).local.date(),
            _ => return parse_month(&self.spelling(), conventions.date_order),
        };
        Ok(date - Days::new(date.day0().into()))
    }
}
