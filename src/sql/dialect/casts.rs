//! Casts, written and implicit.

use sqlparser::ast::{ArrayElemTypeDef, DataType, Expr};

use super::analyser::{Analyser, unsupported};
use super::calls::invocation;
use super::typed::{LARGEST_FIXED_SCALE, Typed, held_as};
use crate::sql::error::{Result, State};
use crate::sql::functions;
use crate::sql::published::CATALOG;
use crate::sql::syntax;
use crate::sql::types::{Category, Origin, SqlType, SqlType as T};
use crate::sql::values::casts::{self, DECIMAL_DIGITS};
use crate::sql::values::zone::Zone;
use crate::sql::values::{Datum, time_input};

/// A `char(n)` is padded outside DuckDB's memory limit.
const WIDEST_CHAR: i64 = 1000;

/// A type's name in lower case, and the numbers in its brackets.
fn spelled(data_type: &DataType) -> Option<(String, Vec<i64>)> {
    if let DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)) = data_type {
        return spelled(item).filter(|(_, limits)| limits.is_empty()).map(|(item, none)| (item + "[]", none));
    }
    let written = data_type.to_string().to_lowercase();
    let written = written.trim_start_matches("pg_catalog.").trim_start_matches("\"pg_catalog\".");
    let (before, rest) = written.split_once('(').unwrap_or((written, ")"));
    let (limits, after) = rest.split_once(')')?;
    let limits =
        limits.split(',').filter(|it| !it.is_empty()).map(|it| it.trim().parse().ok()).collect::<Option<_>>()?;
    let name = format!("{before}{after}");
    Some((if name.starts_with("\"char\"") { name } else { name.replace('"', "") }, limits))
}

/// Whether DuckDB's own cast gives what PostgreSQL's does.
fn is_native(from: &SqlType, to: &SqlType) -> bool {
    let is_whole = |kind: &SqlType| kind.is_integer() || kind.is_id();
    match (from, to) {
        (T::Bool, T::Int4) | (T::Int4, T::Bool) | (T::Float4, T::Float8) => true,
        (T::Date, T::Timestamp(_)) | (T::Timestamp(_), T::Date) => true,
        (T::Bool | T::Int2 | T::Int4 | T::Int8 | T::Oid, T::Text | T::Varchar) => true,
        (T::Decimal(_), _) => to.scale().is_some(),
        _ => is_whole(from) && (is_whole(to) || matches!(to, T::Decimal(_) | T::Float8)),
    }
}

/// Whether a value of `from` is already held as one of `to`.
pub fn is_held_alike(from: &SqlType, to: &SqlType) -> bool {
    match (from, to) {
        (T::Array(from), T::Array(to)) => is_held_alike(from, to),
        (T::Decimal(_) | T::Numeric | T::Padded(_), _) if from.is_like(to) => from == to,
        (T::Json, T::Text | T::Varchar) => true,
        (_, T::Text | T::Varchar) => from.category() == Category::String,
        _ => from.is_like(to) || from.is_id() && to.is_id(),
    }
}

impl Analyser<'_> {
    pub fn cast(&mut self, operand: &Expr, data_type: &DataType) -> Result<Typed> {
        let refused = || unsupported(format!("the type {data_type}"));
        let (name, limits) = spelled(data_type).ok_or_else(refused)?;
        let target = SqlType::named(&name).ok_or_else(refused)?;
        let value = match (operand, target.item()) {
            (Expr::Array(array), Some(item)) if array.elem.is_empty() => Typed::array(Vec::new(), item.clone()),
            _ => self.expr(operand)?,
        };
        if let Some(function) = value.text().filter(|_| name == "regproc") {
            return Ok(Typed::constant(function.trim_start_matches("pg_catalog."), T::Text));
        }
        if !casts::exists(&value.kind, &target) {
            return Err(
                State::Invalid.because(format!("there is no cast from {} to {target}. Cast to text first", value.kind))
            );
        }
        let number = |number: i64| Typed::constant(number, T::Int4);
        match (&target, &limits[..]) {
            (_, []) | (T::Time | T::Timestamp(_) | T::Timestamptz(_), [6]) => self.fitted(value, &target),
            (T::Float8, [bits @ 1..=53]) => self.convert(value, if *bits > 24 { &T::Float8 } else { &T::Float4 }),
            (T::Padded(_), [width @ 1..=WIDEST_CHAR]) => self.convert(value, &T::Padded(*width as u32)),
            (T::Varchar, [length @ 1..=10_485_760]) => {
                let text = self.convert(value, &T::Text)?;
                Ok(Typed { kind: T::Varchar, ..self.call("left", vec![text, number(*length)])? })
            }
            (T::Numeric, [precision @ 1..=1000, scale @ ..]) if scale.len() < 2 => {
                let (value, scale) = (self.fitted(value, &target)?, scale.first().copied().unwrap_or(0));
                let limited = self.call("_limit_digits", vec![value, number(*precision), number(scale)])?;
                let is_fixed = (0..=LARGEST_FIXED_SCALE.into()).contains(&scale) && *precision <= DECIMAL_DIGITS.into();
                if is_fixed { self.convert(limited, &T::Decimal(scale as u32)) } else { Ok(limited) }
            }
            _ => Err(refused()),
        }
    }

    /// For a place that takes `target`, and casts only as PostgreSQL does unasked.
    pub fn coerce(&mut self, value: Typed, target: &SqlType, place: &str) -> Result<Typed> {
        if !value.kind.converts_to(target) {
            return Err(State::Invalid.because(format!("{place} takes {target}, and not {}. Add a cast", value.kind)));
        }
        self.fitted(value, target)
    }

    /// For a place that takes a whole number, and rounds any other.
    pub fn assigned(&mut self, value: Typed, target: &SqlType, place: &str) -> Result<Typed> {
        if value.kind.category() == Category::Number {
            self.convert(value, target)
        } else {
            self.coerce(value, target, place)
        }
    }

    /// To the type that PostgreSQL calls `target`, keeping what more is known of the value, such as its scale or its zone.
    pub fn fitted(&mut self, value: Typed, target: &SqlType) -> Result<Typed> {
        match (&value.kind, target) {
            (_, T::Padded(_)) => self.convert(value, target),
            (kind, _) if kind.is_like(target) => Ok(value),
            (kind, T::Numeric) if kind.is_integer() => self.convert(value, &T::Decimal(0)),
            (_, T::Numeric) => Ok(self.convert(value, target)?.narrowed()),
            (kind, T::Timestamptz(_)) => {
                let is_instant = match value.text() {
                    Some(text) => self.has_zone(text) || text.eq_ignore_ascii_case("now"),
                    None => !matches!(kind, T::Date | T::Timestamp(None)),
                };
                self.convert(value, &T::Timestamptz(if is_instant { Origin::Instant } else { Origin::WallClock }))
            }
            _ => self.convert(value, target),
        }
    }

    /// A value of unknown type becomes text.
    pub fn settled(&mut self, value: Typed) -> Result<Typed> {
        if value.kind == T::Unknown { self.convert(value, &T::Text) } else { Ok(value) }
    }

    pub fn has_zone(&self, text: &str) -> bool {
        time_input::read(text, self.zone).is_ok_and(|written| written.zone.is_some() && written.time.is_some())
    }

    /// To exactly `target`, which has a cast from the value's type.
    pub fn convert(&mut self, value: Typed, target: &SqlType) -> Result<Typed> {
        let zone = match (&value.kind, target) {
            (T::Timestamp(Some(own)), T::Timestamptz(Origin::Instant)) => Zone::Named(*own),
            _ => self.zone,
        };
        let look_up = match (&value.kind, target) {
            _ if value.is_null() => return Ok(Typed::constant(Datum::Null, target.clone())),
            (T::Unknown, _) if value.constant.is_none() => return Ok(self.parameter_as(value, target)),
            (from, to) if is_held_alike(from, to) => return Ok(Typed { kind: target.clone(), ..value }),
            (T::Unknown | T::Text | T::Varchar | T::Name, T::Regclass) => "to_regclass($1)",
            (T::Unknown | T::Text | T::Varchar | T::Name, T::Regtype) => "to_regtype($1)",
            (T::Regclass, _) if target.category() == Category::String => "regclass_name($1)",
            (T::Regtype, _) if target.category() == Category::String => "format_type($1, NULL)",
            _ => "",
        };
        if !look_up.is_empty() {
            return Ok(Typed::native("cast", &format!("{CATALOG}.main.{look_up}"), vec![value], target.clone()));
        }
        match value.constant.as_ref().map(|constant| casts::convert(constant, &value.kind, target, zone)) {
            Some(Ok(converted)) => return Ok(Typed::constant(converted, target.clone())),
            // Any other cast fails only where it is reached, which it may not be in a CASE.
            Some(Err(error)) if value.kind == T::Unknown => return Err(error),
            _ => {}
        }
        if is_native(&value.kind, target) {
            return Ok(Typed::native("cast", "$1", vec![value], target.clone()));
        }
        let template =
            invocation(functions::named("_cast")[0], std::slice::from_ref(&value), target.clone(), zone).template();
        Ok(Typed::call("cast", held_as(&template, target), vec![value], target.clone(), Some(zone)))
    }

    fn parameter_as(&mut self, parameter: Typed, target: &SqlType) -> Typed {
        if let Some(kind) = syntax::placeholder(&parameter.expr).and_then(|number| self.parameters.get_mut(number)) {
            *kind = target.clone();
        }
        Typed { kind: target.clone(), ..parameter }
    }
}
