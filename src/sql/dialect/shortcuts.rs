//! The calls for which DuckDB's own functions are right, and far quicker than the general forms.

use sqlparser::ast::Expr;

use super::typed::{Call, LARGEST_FIXED_SCALE, Typed};
use crate::sql::syntax;
use crate::sql::types::{SqlType, SqlType as T};
use crate::sql::values::{Datum, fields, intervals};

/// DuckDB's template, and the type of its result.
pub fn native(name: &str, arguments: &[Typed]) -> Option<(String, SqlType)> {
    match (name, arguments) {
        ("date_trunc" | "extract", [unit, time]) => of_time(name, &intervals::unit(unit.text()?), &time.kind),
        _ => of_decimals(name, arguments).filter(|it| it.1 <= LARGEST_FIXED_SCALE).map(|it| (it.0, T::Decimal(it.1))),
    }
}

/// For a function in Rust whose `numeric` results all have the same decimal places.
pub fn fixed_scale(name: &str, arguments: &[Typed]) -> Option<u32> {
    match (name, arguments) {
        ("extract", [unit, time]) => Some(fields::scale(&intervals::unit(unit.text()?), &time.kind)),
        ("_limb", _) => Some(0),
        _ => None,
    }
}

/// `floor(extract(…) / 300)` with a whole divisor, as the call `_bucket(extract(…), 300)`. A field has too few digits
/// for the rounding of PostgreSQL's quotient, or of a float, to reach the next whole number.
pub fn bucket(name: &str, arguments: &[Typed]) -> Option<Typed> {
    let ("floor", [Typed { expr: Expr::Function(quotient), .. }]) = (name, arguments) else { return None };
    let ("/", [field @ Expr::Function(extract), Expr::Cast { expr: width, .. }]) =
        (syntax::function_name(quotient), &syntax::arguments(quotient)[..])
    else {
        return None;
    };
    let (width, call) = (syntax::text(width)?.parse::<i32>().ok().filter(|width| *width > 0)?, Call::of(extract)?);
    let is_of_time = call.arguments.last() != Some(&T::Interval) && call.result.scale().is_some();
    let arguments = vec![Typed::new((*field).clone(), call.result), Typed::constant(i64::from(width), T::Int4)];
    let bucket = Typed::native("_bucket", "floor(CAST(floor($1) AS DOUBLE) / $2)", arguments, T::Decimal(0));
    (is_of_time && syntax::function_name(extract) == "extract").then_some(bucket)
}

fn of_time(name: &str, unit: &str, kind: &SqlType) -> Option<(String, SqlType)> {
    let is_of_date = ["year", "quarter", "month", "week", "day"].contains(&unit);
    let is_of_clock = ["hour", "minute"].contains(&unit);
    let function = match (kind, unit) {
        (T::Timestamp(_), _) if name == "date_trunc" && (is_of_date || is_of_clock) => {
            return Some((format!("date_trunc('{unit}', $2)"), kind.clone()));
        }
        _ if name == "date_trunc" => return None,
        (T::Timestamp(_) | T::Timestamptz(_), "epoch") => {
            return Some(("CAST(epoch_us($2) AS DECIMAL(38, 0)) * 0.000001".to_owned(), T::Decimal(6)));
        }
        (T::Timestamp(_) | T::Date, "dow") => "dayofweek",
        (T::Timestamp(_) | T::Date, "doy") => "dayofyear",
        (T::Timestamp(_) | T::Date, _) if is_of_date || unit == "isodow" => unit,
        (T::Timestamp(_), _) if is_of_clock => unit,
        _ => return None,
    };
    Some((format!("{function}($2)"), T::Decimal(0)))
}

fn of_decimals(name: &str, arguments: &[Typed]) -> Option<(String, u32)> {
    let T::Decimal(own) = arguments.first()?.kind else { return None };
    // Unwidened, DuckDB would keep a result within 18 digits.
    let widened = |place: usize, scale: u32| format!("CAST(${place} AS {})", T::Decimal(scale).stored_as());
    Some(match (name, arguments.get(1).map(|other| (&other.kind, &other.constant))) {
        ("+" | "-" | "%", Some((&T::Decimal(other), _))) => {
            let scale = own.max(other);
            (format!("{} {name} {}", widened(1, scale), widened(2, scale)), scale)
        }
        ("*", Some((&T::Decimal(other), _))) => (format!("{} * {}", widened(1, own), widened(2, other)), own + other),
        ("-" | "abs", None) => (format!("{name}($1)"), own),
        ("sum", None) => ("{sum($1)}".to_owned(), own),
        ("round" | "trunc" | "ceil" | "floor" | "sign", None) => (format!("{name}({})", widened(1, own)), 0),
        ("round" | "trunc", Some((_, &Some(Datum::Int(places @ 0..))))) => {
            (format!("{name}({}, {places})", widened(1, own)), places as u32)
        }
        _ => return None,
    })
}
