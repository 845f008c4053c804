//! The typed columns of an answer. Any of them may hold nulls.

use std::sync::Arc;

use duckdb::arrow::array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use duckdb::arrow::datatypes::DataType;

use super::{Answer, ServedCube, Value};
use crate::calendar::Moment;
use crate::engine;
use crate::model::{Aggregate, DimensionType, SHARE};

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: ValueType,
}

/// It follows from the plan, and never from the values that an answer happens to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueType {
    Boolean,
    Integer,
    Decimal { scale: u8 },
    Float,
    Text,
    Time,
}

impl Column {
    pub fn new(name: impl Into<String>, kind: ValueType) -> Column {
        Column { name: name.into(), kind }
    }
}

impl ServedCube {
    pub(super) fn measure_type(&self, name: &str) -> ValueType {
        let declared = self.definition().measures.get(name);
        if name == SHARE || declared.is_some_and(|it| matches!(it.aggregate, Aggregate::Ratio(..))) {
            return ValueType::Float;
        }
        match self.loaded.layout.measures.get(name).map(|measure| measure.aggregate) {
            Some(engine::Aggregate::Sum(amount)) if self.loaded.scales[amount] > 0 => {
                ValueType::Decimal { scale: self.loaded.scales[amount] }
            }
            _ => ValueType::Integer,
        }
    }

    /// Of a dimension or an attribute.
    pub(super) fn dimension_type(&self, name: &str) -> ValueType {
        match self.definition().dimensions.get(name).map(|dimension| dimension.kind) {
            Some(DimensionType::IsNew) => ValueType::Boolean,
            Some(DimensionType::HourOfDay) => ValueType::Integer,
            Some(DimensionType::Text) | None => ValueType::Text,
        }
    }
}

impl Answer {
    /// As SQL has them: a dimension that is not set is null, and times are on the subject's wall clock.
    pub fn to_arrow(&self) -> RecordBatch {
        let arrays = self
            .columns
            .iter()
            .enumerate()
            .map(|(place, column)| (&column.name, array(column.kind, self.rows().map(|row| &row[place]))));
        RecordBatch::try_from_iter(arrays).expect("an answer has columns, and they are of one length")
    }
}

fn array<'a>(kind: ValueType, values: impl Iterator<Item = &'a Value>) -> ArrayRef {
    match kind {
        ValueType::Boolean => Arc::new(BooleanArray::from_iter(values.map(|value| match value {
            Value::Boolean(value) => Some(*value),
            _ => None,
        }))),
        ValueType::Integer => Arc::new(Int64Array::from_iter(values.map(Value::units))),
        ValueType::Decimal { scale } => {
            let units = Decimal128Array::from_iter(values.map(|value| value.units().map(i128::from)));
            Arc::new(units.with_data_type(DataType::Decimal128(38, scale as i8)))
        }
        ValueType::Float => Arc::new(Float64Array::from_iter(values.map(|value| match value {
            Value::Float(value) => Some(*value),
            _ => None,
        }))),
        ValueType::Text => Arc::new(StringArray::from_iter(values.map(|value| match value {
            Value::Text(text) => Some(text),
            _ => None,
        }))),
        ValueType::Time => Arc::new(TimestampMicrosecondArray::from_iter(values.map(|value| match value {
            Value::Time { start, .. } => Some(Moment::from(*start).0),
            _ => None,
        }))),
    }
}
