//! Expressions on a cube's time, as grains and ranges.

use std::ops::Range;

use sqlparser::ast::{BinaryOperator, Expr};

use super::relation::Relation;
use crate::calendar::{Grain, Hour, Moment};
use crate::sql::dialect::Call;
use crate::sql::syntax::{arguments, function_name, text};
use crate::sql::types::{SqlType, TIMESTAMP};
use crate::sql::values::zone::Zone;
use crate::sql::values::{casts, times};

/// The grain of an expression that has one value for each bucket, and another for each other bucket.
pub fn grain(relation: &Relation, expr: &Expr) -> Option<Grain> {
    match call(expr, "to_char").or(call(expr, "strftime")) {
        Some([time, format]) if relation.is_time(time) => {
            let of_to_char = call::<2>(expr, "to_char").is_some();
            let is_one_case = |it: &&str| *it == it.to_uppercase() || *it == it.to_lowercase();
            let format =
                text(format).filter(|it| !of_to_char || it.split(['-', '/', ' ']).all(|it| is_one_case(&it)))?;
            let format = format.replace(['-', '/', ' '], "");
            match (of_to_char, &*if of_to_char { format.to_uppercase() } else { format }) {
                (true, "YYYY") | (false, "%Y") => Some(Grain::Year),
                (true, "YYYYQ" | "YYYY\"Q\"Q") => Some(Grain::Quarter),
                (true, "YYYYMM") | (false, "%Y%m") => Some(Grain::Month),
                (true, "IYYYIW") | (false, "%G%V") => Some(Grain::Week),
                (true, "YYYYMMDD") | (false, "%Y%m%d") => Some(Grain::Day),
                (true, "YYYYMMDDHH24") | (false, "%Y%m%d%H") => Some(Grain::Hour),
                _ => None,
            }
        }
        _ => truncation(relation, expr),
    }
}

/// The grain of an expression that is the start of the time's bucket.
fn truncation(relation: &Relation, expr: &Expr) -> Option<Grain> {
    let day_of = |time| {
        if relation.is_time(time) { Some(Grain::Day) } else { Some(truncation(relation, time)?.max(Grain::Day)) }
    };
    match (Call::of_cast(expr), call(expr, "date")) {
        (Some((time, Call { result: SqlType::Date, .. })), _) | (_, Some([time])) => day_of(time),
        (Some((time, Call { result: SqlType::Timestamp(_), .. })), _) => truncation(relation, time),
        _ => {
            let [unit, time] = call(expr, "date_trunc")?;
            let grain = serde_json::from_value(text(unit)?.to_lowercase().into()).ok()?;
            (grain != Grain::All && relation.is_time(time)).then_some(grain)
        }
    }
}

/// The microseconds for which `left op right` holds, where `left` is the time or its bucket and `right` a constant.
pub fn range(relation: &Relation, left: &Expr, op: &BinaryOperator, right: &Expr) -> Option<Range<i64>> {
    // Beside an instant, the time is cast to one.
    let (left, zone) = match Call::of_cast(left) {
        Some((time, Call { result: SqlType::Timestamptz(_), zone, .. })) => (time, zone?),
        _ => (left, Zone::Fixed(0)),
    };
    let grain = if relation.is_time(left) { None } else { Some(truncation(relation, left)?) };
    let written =
        if let Expr::Cast { expr, .. } = right { text(expr)?.to_owned() } else { relation.computed_time(right)? };
    let at = casts::parse(&written, &TIMESTAMP, zone).and_then(|it| times::checked(it.int())).ok()?;
    let at = zone.boundary(at)?;
    // The first times at which `left` reaches the constant, and passes it.
    let (reaches, passes) = if let Some(grain) = grain {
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

fn call<'a, const N: usize>(expr: &'a Expr, name: &str) -> Option<[&'a Expr; N]> {
    let Expr::Function(function) = expr else { return None };
    arguments(function).try_into().ok().filter(|_| function_name(function) == name)
}
