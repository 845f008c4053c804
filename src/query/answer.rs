use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{AnswerMeta, Column, ServedCube, TableMeta};
use crate::calendar::{Grain, Hour, Period};
use crate::engine::Field;
use crate::model::NOT_SET;

/// Flat rows, all with the same keys.
#[derive(Debug)]
pub struct Answer {
    pub columns: Vec<Column>,
    /// Row after row.
    pub values: Vec<Value>,
    pub totals: Option<Vec<(String, Value)>>,
    pub meta: Meta,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Meta {
    Cube(Box<AnswerMeta>),
    Table(TableMeta),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// A dimension without a value.
    NotSet,
    Boolean(bool),
    Integer(i64),
    /// Exactly `units` / 10^`scale`.
    Decimal {
        units: i64,
        scale: u8,
    },
    Float(f64),
    Text(Arc<str>),
    /// A bucket's start, and the same as in RFC 3339.
    Time {
        start: Hour,
        text: Arc<str>,
    },
}

impl Answer {
    pub fn rows(&self) -> impl Iterator<Item = &[Value]> {
        self.values.chunks(self.columns.len())
    }

    /// See [`AnswerMeta::caveat`].
    pub fn caveat(&self) -> Option<String> {
        if let Meta::Cube(meta) = &self.meta { meta.caveat() } else { None }
    }
}

impl Value {
    pub fn ratio(dividend: f64, divisor: f64) -> Value {
        if divisor == 0.0 { Value::Null } else { Value::Float(dividend / divisor) }
    }

    /// A whole number, or an amount in units of its last decimal place.
    pub(super) fn units(&self) -> Option<i64> {
        match self {
            Value::Integer(units) | Value::Decimal { units, .. } => Some(*units),
            _ => None,
        }
    }

    pub(super) fn of_code(field: Field, code: u32, cube: &ServedCube) -> Value {
        match (field, cube.loaded.dictionary(field)) {
            (_, Some(dictionary)) => dictionary.value(code).map_or(Value::NotSet, |text| Value::Text(text.into())),
            (Field::IsNew(_), None) => Value::Boolean(code == 1),
            (Field::Column(_), None) => Value::Integer(code.into()),
        }
    }

    /// The `period` and `time` of the bucket that holds `hour`.
    pub(super) fn of_bucket(grain: Grain, hour: Hour, cube: &ServedCube) -> [Value; 2] {
        let period = Period::holding(grain, hour);
        let time = period.start.in_zone(cube.timezone()).to_rfc3339();
        [Value::Text(period.to_string().into()), Value::Time { start: period.start, text: time.into() }]
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Null => Ok(()),
            Value::NotSet => out.write_str(NOT_SET),
            Value::Boolean(value) => value.fmt(out),
            Value::Integer(value) => value.fmt(out),
            Value::Decimal { units, scale } => {
                // A whole amount keeps its point: some clients take a column's type from its first row.
                let mut amount = rust_decimal::Decimal::new(*units, (*scale).into()).normalize();
                amount.rescale(amount.scale().max(1));
                amount.fmt(out)
            }
            Value::Float(value) => value.fmt(out),
            Value::Text(text) | Value::Time { text, .. } => out.write_str(text),
        }
    }
}
