//! Expressions on a cube's time, as grains and ranges.

use std::ops::Range;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use sqlparser::ast::{BinaryOperator, DataType, Expr, TimezoneInfo};

use super::relation::Relation;
use crate::calendar::{Grain, Hour, MICROS_PER_HOUR, Moment};
use crate::sql::syntax::{arguments, function_name, string, text, unbracketed};

/// The grain of an expression that has one value for each bucket, and another for each other bucket.
pub fn grain(relation: &Relation, expr: &Expr) -> Option<Grain> {
    match call(expr, "strftime") {
        Some([time, format]) if relation.is_time(time) => match text(format)?.replace(['-', '/', ' '], "").as_str() {
            "%Y" => Some(Grain::Year),
            "%Y%m" => Some(Grain::Month),
            "%G%V" => Some(Grain::Week),
            "%Y%m%d" => Some(Grain::Day),
            "%Y%m%d%H" => Some(Grain::Hour),
            _ => None,
        },
        _ => truncation(relation, expr),
    }
}

/// The grain of an expression that is the start of the time's bucket.
fn truncation(relation: &Relation, expr: &Expr) -> Option<Grain> {
    match unbracketed(expr) {
        Expr::Cast { expr, data_type: DataType::Date, .. } if relation.is_time(expr) => Some(Grain::Day),
        Expr::Cast { expr, data_type: DataType::Date, .. } => Some(truncation(relation, expr)?.max(Grain::Day)),
        Expr::Cast { expr, data_type, .. } if is_timestamp(data_type) => truncation(relation, expr),
        other => {
            let [unit, time] = call(other, "date_trunc")?;
            let grain = serde_json::from_value(text(unit)?.to_lowercase().into()).ok()?;
            (grain != Grain::All && relation.is_time(time)).then_some(grain)
        }
    }
}

/// The microseconds for which `left op right` holds, where `left` is the time or its bucket and `right` a constant.
pub fn range(relation: &Relation, left: &Expr, op: &BinaryOperator, right: &Expr) -> Option<Range<i64>> {
    let grain = if relation.is_time(left) { None } else { Some(truncation(relation, left)?) };
    let at = constant(right).or_else(|| constant(&string(relation.computed_time(right)?)))?;
    let at = at.and_utc().timestamp_micros();
    // The first times at which `left` reaches the constant, and passes it.
    let (reaches, passes) = if let Some(grain) = grain {
        // DuckDB cuts the time off a string that is compared with a date.
        let is_cast = matches!(unbracketed(left), Expr::Cast { .. });
        if is_cast && at % (24 * MICROS_PER_HOUR) != 0 {
            return None;
        }
        let bucket = grain.bucket(Hour::of_micros(at));
        (if micros(bucket.start) == at { at } else { micros(bucket.end) }, micros(bucket.end))
    } else {
        (at, at + 1)
    };
    match op {
        BinaryOperator::GtEq => Some(reaches..i64::MAX),
        BinaryOperator::Gt => Some(passes..i64::MAX),
        BinaryOperator::Lt => Some(i64::MIN..reaches),
        BinaryOperator::LtEq => Some(i64::MIN..passes),
        BinaryOperator::Eq => Some(reaches..passes),
        _ => None,
    }
}

pub fn micros(hour: Hour) -> i64 {
    Moment::from(hour).0
}

fn constant(expr: &Expr) -> Option<NaiveDateTime> {
    match unbracketed(expr) {
        Expr::Cast { expr, data_type: DataType::Date, .. } => Some(constant(expr)?.date().and_time(NaiveTime::MIN)),
        Expr::Cast { expr, data_type, .. } if is_timestamp(data_type) => constant(expr),
        other => {
            // chrono reads more than DuckDB does, such as signed years and leap seconds.
            let text =
                text(other).filter(|text| text.len() <= 26 && text.find('-') == Some(4) && !text.contains(":60"))?;
            let time = NaiveDateTime::parse_from_str(&text.replacen('T', " ", 1), "%Y-%m-%d %H:%M:%S%.f");
            time.or_else(|_| text.parse::<NaiveDate>().map(|date| date.and_time(NaiveTime::MIN))).ok()
        }
    }
}

fn is_timestamp(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone))
}

fn call<'a>(expr: &'a Expr, name: &str) -> Option<[&'a Expr; 2]> {
    let Expr::Function(function) = unbracketed(expr) else { return None };
    arguments(function).try_into().ok().filter(|_| function_name(function) == name)
}
