//! The Arrow array of one declared column.

use std::sync::Arc;

use chrono::NaiveDateTime;
use chrono_tz::Tz;
use duckdb::arrow::array::{
    ArrayRef, Date32Builder, Decimal128Builder, Int32Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use duckdb::arrow::datatypes::DataType;

use super::{ColumnReading, DECIMAL_DIGITS, DECIMAL_PLACES, Flaw, Value};
use crate::model::ColumnType;

pub(super) enum ColumnBuilder {
    Text(StringBuilder),
    Integer(Int64Builder),
    Decimal(Decimal128Builder),
    Timestamp { times: TimestampMicrosecondBuilder, offsets: Int32Builder },
    Month(Date32Builder),
}

/// What became of a field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    Null,
    Value,
    Time(NaiveDateTime),
    Flawed(Flaw),
}

impl ColumnBuilder {
    pub fn new(kind: ColumnType) -> ColumnBuilder {
        match kind {
            ColumnType::Text => Self::Text(StringBuilder::new()),
            ColumnType::Integer => Self::Integer(Int64Builder::new()),
            ColumnType::Decimal => {
                let kind = DataType::Decimal128(DECIMAL_DIGITS, DECIMAL_PLACES as i8);
                Self::Decimal(Decimal128Builder::new().with_data_type(kind))
            }
            ColumnType::Timestamp => {
                Self::Timestamp { times: TimestampMicrosecondBuilder::new(), offsets: Int32Builder::new() }
            }
            ColumnType::Month => Self::Month(Date32Builder::new()),
        }
    }

    /// Appends `value` in the column's type, or else null, and says in `cell` what became of it.
    #[inline(always)]
    pub fn push(&mut self, value: Option<Value>, reading: &ColumnReading, zone: Tz, cell: &mut Cell) {
        let Some(value) = value else {
            *cell = Cell::Null;
            return self.push_null();
        };
        if let Err(flaw) = self.push_value(value, reading, zone, cell) {
            *cell = if value.is_missing() { Cell::Null } else { Cell::Flawed(flaw) };
            self.push_null();
        }
    }

    #[inline(always)]
    fn push_value(&mut self, value: Value, reading: &ColumnReading, zone: Tz, cell: &mut Cell) -> Result<(), Flaw> {
        *cell = Cell::Value;
        match self {
            Self::Text(values) => match reading.text(value)? {
                Some(text) => values.append_value(&*text),
                None => {
                    *cell = Cell::Null;
                    values.append_null();
                }
            },
            Self::Integer(values) => values.append_value(value.integer(reading.conventions)?),
            Self::Decimal(values) => values.append_value(value.decimal(reading.conventions)?),
            Self::Month(values) => values.append_value(value.month(reading.conventions, zone)?.to_epoch_days()),
            Self::Timestamp { times, offsets } => {
                let time = value.timestamp(reading.conventions, zone)?;
                times.append_option(time.map(|time| time.local.and_utc().timestamp_micros()));
                offsets.append_option(time.and_then(|time| time.offset));
                *cell = time.map_or(Cell::Null, |time| Cell::Time(time.local));
            }
        }
        Ok(())
    }

    fn push_null(&mut self) {
        match self {
            Self::Text(values) => values.append_null(),
            Self::Integer(values) => values.append_null(),
            Self::Decimal(values) => values.append_null(),
            Self::Month(values) => values.append_null(),
            Self::Timestamp { times, offsets } => {
                times.append_null();
                offsets.append_null();
            }
        }
    }

    /// The values and, for a timestamp, the offsets.
    pub fn finish(&mut self) -> (ArrayRef, Option<ArrayRef>) {
        match self {
            Self::Text(values) => {
                let texts = values.finish();
                // The next batch is about as large, which saves growing its buffers.
                *values = StringBuilder::with_capacity(texts.value_offsets().len(), texts.value_data().len() * 9 / 8);
                (Arc::new(texts), None)
            }
            Self::Integer(values) => (Arc::new(values.finish()), None),
            Self::Decimal(values) => (Arc::new(values.finish()), None),
            Self::Month(values) => (Arc::new(values.finish()), None),
            Self::Timestamp { times, offsets } => (Arc::new(times.finish()), Some(Arc::new(offsets.finish()))),
        }
    }
}
