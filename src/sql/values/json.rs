//! `json`, which keeps its text as it was written.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::value::RawValue;

use super::casts::print;
use super::datum::{Datum, bad};
use super::zone::Zone;
use crate::sql::error::Result;
use crate::sql::types::SqlType;

pub fn check(text: &str) -> Result<&str> {
    match serde_json::from_str::<&RawValue>(text) {
        Ok(_) => Ok(text),
        Err(error) => Err(bad(format!("a text is not JSON: {error}. Correct it"))),
    }
}

pub fn of(value: &Datum, kind: &SqlType, zone: Zone) -> String {
    let text = print(value, kind, zone);
    let text = match (value, kind) {
        (Datum::Null, _) => return "null".to_owned(),
        (Datum::Bool(value), _) => return value.to_string(),
        (_, SqlType::Array(item)) => {
            return format!("[{}]", value.items().iter().map(|it| of(it, item, zone)).join(","));
        }
        (Datum::Float(value), _) if value.is_finite() => return text,
        (Datum::Numeric(_), _) | (_, SqlType::Int2 | SqlType::Int4 | SqlType::Int8 | SqlType::Json) => return text,
        (_, SqlType::Timestamptz(_)) if text.contains(' ') && zone.offset_at(value.int()) % 3600 == 0 => {
            text.replace(' ', "T") + ":00"
        }
        (_, SqlType::Timestamp(_) | SqlType::Timestamptz(_)) => text.replace(' ', "T"),
        _ => text,
    };
    serde_json::Value::String(text).to_string()
}

pub fn items(json: &str) -> Option<Vec<&str>> {
    Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get).collect())
}

/// A negative place counts from the end.
pub fn item(json: &str, place: i64) -> Option<&str> {
    let items = items(json)?;
    items.get(usize::try_from(if place < 0 { place + items.len() as i64 } else { place }).ok()?).copied()
}

pub fn field<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    serde_json::from_str::<IndexMap<String, &RawValue>>(json).ok()?.get(name).map(|it| it.get())
}

pub fn at<'a>(json: &'a str, path: &[Datum]) -> Option<&'a str> {
    path.iter().try_fold(json.trim(), |json, step| {
        let Datum::Text(step) = step else { return None };
        field(json, step).or_else(|| item(json, step.parse().ok()?))
    })
}

/// A string without its quotes, and NULL for `null`.
pub fn text(json: &str) -> Option<String> {
    serde_json::from_str(json).unwrap_or_else(|_| Some(json.to_owned()))
}
