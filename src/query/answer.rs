use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Column, Selection, ServedCube, Snapshot, TableMeta};
use crate::calendar::{Coverage, Grain, Hour, Period, Span};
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
    Cube(AnswerMeta),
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

/// What was asked, and of which data.
#[derive(Debug, Serialize, ToSchema)]
pub struct AnswerMeta {
    /// The range's first day, or its first hour where it is not made of whole days.
    #[schema(example = "2019-07-01")]
    pub from: String,
    /// The range's last day or hour, included.
    #[schema(example = "2019-07-31")]
    pub to: String,
    pub grain: Grain,
    #[schema(example = "Asia/Shanghai")]
    pub timezone: String,
    /// The number of rows before `limit` and `offset`.
    pub total_rows: u64,
    pub coverage: CoverageMeta,
    /// The range that the `_previous` values come from.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub compare: Option<Dates>,
    /// Changes with every published snapshot.
    pub data_version: String,
    pub source: Source,
}

/// Whether the rows were read from precomputed cubes or counted from the detail rows. Both are exact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AnswerSource)]
pub enum Source {
    Rollup,
    Scan,
}

/// The first and the last loaded day, and the days between that no source covered.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Coverage)]
pub struct CoverageMeta {
    pub from: String,
    pub to: String,
    pub gaps: Vec<Dates>,
}

/// Both are included.
#[derive(Debug, Serialize, ToSchema)]
pub struct Dates {
    pub from: String,
    pub to: String,
}

impl AnswerMeta {
    pub(super) fn new(
        snapshot: &Snapshot,
        cube: &ServedCube,
        selection: &Selection,
        grain: Grain,
        total_rows: usize,
    ) -> AnswerMeta {
        let Dates { from, to } = selection.span().into();
        AnswerMeta {
            from,
            to,
            grain,
            timezone: cube.timezone().name().to_owned(),
            total_rows: total_rows as u64,
            coverage: CoverageMeta::new(&cube.coverage).expect("a selection is only made of a cube with rows"),
            compare: None,
            data_version: snapshot.stamp.data_version.clone(),
            source: Source::Scan,
        }
    }
}

impl CoverageMeta {
    pub fn new(coverage: &Coverage) -> Option<CoverageMeta> {
        let Dates { from, to } = coverage.extent()?.into();
        Some(CoverageMeta { from, to, gaps: coverage.gaps().map(Dates::from).collect() })
    }
}

impl From<Span> for Dates {
    fn from(span: Span) -> Dates {
        let grain = if span.is_whole_days() { Grain::Day } else { Grain::Hour };
        Dates {
            from: Period::holding(grain, span.start).to_string(),
            to: Period::holding(grain, span.last()).to_string(),
        }
    }
}
