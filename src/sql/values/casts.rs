//! Values from text, to text, and from one type to another.

use super::datum::{Datum, bad, out_of_range};
use super::intervals::{DAY, Duration, print_clock};
use super::numeric::{Numeric, Rounding};
use super::zone::{Zone, is_infinite, print_offset};
use super::{arrays, floats, json, time_input, times};
use crate::sql::error::Result;
use crate::sql::types::{Category, SqlType, SqlType as T};

/// DuckDB's limit for a DECIMAL.
pub const DECIMAL_DIGITS: u32 = 38;
const LONGEST_NAME: usize = 63;

/// Whether PostgreSQL has this cast.
pub fn exists(from: &SqlType, to: &SqlType) -> bool {
    let is_plain_number = |kind: &SqlType| kind.category() == Category::Number && !kind.is_id();
    match (from, to) {
        (T::Row | T::Numbered(_), _) | (T::Char, T::Int4) | (T::Int4, T::Char) => false,
        _ if from.converts_to(to) || from.category() == Category::String || to.category() == Category::String => true,
        (T::Array(from), T::Array(to)) => exists(from, to),
        (T::Bool, T::Int4) | (T::Int4, T::Bool) | (T::Interval, T::Time) => true,
        (T::Oid | T::Regclass | T::Regtype, T::Int4 | T::Int8) => true,
        (T::Timestamp(_) | T::Timestamptz(_), T::Date | T::Time | T::Timestamp(_)) => true,
        _ => is_plain_number(from) && is_plain_number(to),
    }
}

/// Refuses a value that its type cannot hold, and rounds one that it holds less exactly.
pub fn fit(value: Datum, kind: &SqlType) -> Result<Datum> {
    Ok(match (value, kind) {
        (Datum::Int(value), T::Int2) if i16::try_from(value).is_err() => return Err(out_of_range("a smallint")),
        (Datum::Int(value), T::Int4) if i32::try_from(value).is_err() => return Err(out_of_range("an integer")),
        (Datum::Int(value), _) if kind.is_id() && u32::try_from(value).is_err() => return Err(out_of_range("an oid")),
        (Datum::Float(value), T::Float4) => floats::narrowed(value)?.into(),
        (Datum::Numeric(value), T::Decimal(scale)) => {
            if !value.is_zero() && value.magnitude() + i64::from(*scale) > DECIMAL_DIGITS.into() {
                return Err(out_of_range("a numeric of more than 38 digits"));
            }
            if value.scale == *scale { value } else { value.rounded((*scale).into(), Rounding::Nearest) }.into()
        }
        (Datum::Numeric(value), _) => value.checked()?.into(),
        (value, _) => value,
    })
}

pub fn parse(text: &str, kind: &SqlType, zone: Zone) -> Result<Datum> {
    let invalid = || bad(format!("`{text}` is not of the type {kind}. Correct it, or filter it out"));
    let value = match kind {
        T::Bool => {
            let word = text.trim_ascii().to_lowercase();
            let is_among =
                |words: [&str; 4]| !["", "o"].contains(&&*word) && words.iter().any(|it| it.starts_with(&word));
            let is_true = is_among(["true", "yes", "on", "1"]);
            if is_true || is_among(["false", "no", "off", "0"]) { is_true.into() } else { return Err(invalid()) }
        }
        _ if kind.is_integer() || kind.is_id() => Datum::Int(text.trim_ascii().parse().map_err(|_| invalid())?),
        T::Decimal(_) | T::Numeric => Numeric::parse(text)?.into(),
        T::Float4 | T::Float8 => floats::parse(text, *kind == T::Float4)?.into(),
        T::Name => text[..text.floor_char_boundary(LONGEST_NAME)].into(),
        T::Char => text.get(..text.len().min(1)).ok_or_else(invalid)?.into(),
        T::Padded(width) => text.chars().take(*width as usize).collect::<String>().trim_end_matches(' ').into(),
        T::Date | T::Time | T::Timestamp(_) | T::Timestamptz(_) => {
            let written = time_input::read(text, zone)?;
            let wall_clock = written.date.map(|date| date + written.time.unwrap_or(0));
            let value = match kind {
                T::Date => written.date,
                T::Time => written.time,
                T::Timestamp(_) => wall_clock,
                _ => wall_clock.map(|time| written.zone.unwrap_or(zone).instant(time)),
            };
            Datum::Int(value.ok_or_else(|| time_input::invalid(text))?)
        }
        T::Interval => Duration::parse(text)?.into(),
        T::Json => json::check(text)?.into(),
        T::Array(item) => {
            let items = arrays::parse(text)?.into_iter();
            Datum::Array(
                items.map(|it| it.map_or(Ok(Datum::Null), |it| parse(&it, item, zone))).collect::<Result<_>>()?,
            )
        }
        _ => text.into(),
    };
    fit(value, kind)
}

/// As a client gets it.
pub fn print(value: &Datum, kind: &SqlType, zone: Zone) -> String {
    match (value, kind) {
        (Datum::Null, _) => String::new(),
        (Datum::Bool(value), _) => if *value { "t" } else { "f" }.to_owned(),
        (Datum::Int(micros), T::Date) => times::print_date(*micros),
        (Datum::Int(micros), T::Time) => print_clock(*micros),
        (Datum::Int(micros), T::Timestamptz(_)) if !is_infinite(*micros) => {
            times::print_timestamp(zone.wall_clock(*micros)) + &print_offset(zone.offset_at(*micros))
        }
        (Datum::Int(micros), T::Timestamp(_) | T::Timestamptz(_)) => times::print_timestamp(*micros),
        (Datum::Int(value), _) => value.to_string(),
        (Datum::Float(value), T::Float4) => floats::print(*value as f32, 6),
        (Datum::Float(value), _) => floats::print(*value, 15),
        (Datum::Numeric(value), _) => value.to_string(),
        (Datum::Text(text), T::Padded(width)) => format!("{text:0$}", *width as usize),
        (Datum::Text(text), _) => text.clone(),
        (Datum::Interval(value), _) => value.to_string(),
        (Datum::Array(items), _) => {
            arrays::print(items.iter().map(|it| (!it.is_null()).then(|| print(it, kind.item().unwrap_or(kind), zone))))
        }
    }
}

/// For two types that have a cast.
pub fn convert(value: &Datum, from: &SqlType, to: &SqlType, zone: Zone) -> Result<Datum> {
    let converted = match (value, to) {
        (Datum::Null, _) => Datum::Null,
        (Datum::Text(text), _) => return parse(text, to, zone),
        (Datum::Bool(value), T::Text | T::Varchar | T::Padded(_)) => return parse(&value.to_string(), to, zone),
        _ if to.category() == Category::String => return parse(&print(value, from, zone), to, zone),
        (Datum::Array(items), T::Array(item)) => {
            let from = from.item().unwrap_or(from);
            Datum::Array(items.iter().map(|it| convert(it, from, item, zone)).collect::<Result<_>>()?)
        }
        (Datum::Bool(value), T::Int4) => i64::from(*value).into(),
        (Datum::Interval(value), T::Time) => value.micros.rem_euclid(DAY).into(),
        (&Datum::Int(micros), _) if from.category() == Category::Moment => moment(micros, from, to, zone),
        (&Datum::Int(value), T::Bool) => (value != 0).into(),
        (&Datum::Int(value), T::Float4) => f64::from(value as f32).into(),
        (&Datum::Int(value), T::Float8) => (value as f64).into(),
        (&Datum::Int(value), T::Decimal(_) | T::Numeric) => Numeric::new(value, 0).into(),
        (&Datum::Float(value), T::Decimal(_) | T::Numeric) => {
            floats::to_numeric(value, if *from == T::Float4 { 6 } else { 15 })?.into()
        }
        (Datum::Float(value), _) if to.is_integer() => {
            let whole = value.round_ties_even();
            let is_held = whole >= i64::MIN as f64 && whole < -(i64::MIN as f64);
            if is_held { Datum::Int(whole as i64) } else { return Err(out_of_range("a whole number")) }
        }
        (Datum::Numeric(value), T::Float4 | T::Float8) => return parse(&value.to_string(), to, zone),
        (Datum::Numeric(value), _) if to.is_integer() => {
            value.to_integer().ok_or_else(|| out_of_range("a whole number"))?.into()
        }
        _ => value.clone(),
    };
    fit(converted, to)
}

fn moment(micros: i64, from: &SqlType, to: &SqlType, zone: Zone) -> Datum {
    let wall_clock = if let T::Timestamptz(_) = from { zone.wall_clock(micros) } else { micros };
    match to {
        _ if from.is_like(to) => micros.into(),
        T::Time if is_infinite(micros) => Datum::Null,
        _ if is_infinite(micros) => micros.into(),
        T::Interval => Duration { months: 0, days: 0, micros }.into(),
        T::Date => (wall_clock - wall_clock.rem_euclid(DAY)).into(),
        T::Time => wall_clock.rem_euclid(DAY).into(),
        T::Timestamptz(_) => zone.instant(wall_clock).into(),
        _ => wall_clock.into(),
    }
}

/// The text from which DuckDB casts the value to the type that holds it.
pub fn stored_text(value: &Datum, kind: &SqlType) -> String {
    match (value, kind) {
        (Datum::Numeric(value), T::Numeric) => value.key(),
        (Datum::Text(text), _) => text.clone(),
        (Datum::Interval(Duration { months, days, micros }), _) => {
            format!("{months} months {days} days {micros} microseconds")
        }
        (Datum::Int(micros), T::Timestamptz(_)) => times::print_timestamp(*micros),
        _ => print(value, kind, Zone::Fixed(0)),
    }
}
