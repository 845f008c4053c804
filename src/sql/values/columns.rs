//! Reads the values of a column that DuckDB hands over.

use duckdb::arrow::array::{Array, ArrayRef, AsArray};
use duckdb::arrow::compute::cast;
use duckdb::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, IntervalMonthDayNanoType,
};

use super::datum::Datum;
use super::intervals::{DAY, Duration};
use super::numeric::Numeric;
use crate::sql::error::{Result, State};
use crate::sql::types::SqlType;

pub fn read(column: &ArrayRef, kind: &SqlType) -> Result<Vec<Datum>> {
    fn each<T, D: Into<Datum>>(values: impl IntoIterator<Item = Option<T>>, datum: impl Fn(T) -> D) -> Vec<Datum> {
        values.into_iter().map(|value| value.map(&datum).into()).collect()
    }
    let as_type = |wanted: DataType| {
        cast(column, &wanted).map_err(|error| State::NotSupported.because(format!("a {kind} cannot be read: {error}")))
    };
    if column.logical_null_count() == column.len() {
        return Ok(vec![Datum::Null; column.len()]);
    }
    Ok(match (kind, column.data_type()) {
        (SqlType::Array(item), DataType::List(_)) => {
            let list = |items: Option<ArrayRef>| items.map_or(Ok(Datum::Null), |it| read(&it, item).map(Datum::Array));
            column.as_list::<i32>().iter().map(list).collect::<Result<_>>()?
        }
        (SqlType::Bool, _) => each(as_type(DataType::Boolean)?.as_boolean(), Datum::Bool),
        (SqlType::Float4 | SqlType::Float8, _) => {
            each(as_type(DataType::Float64)?.as_primitive::<Float64Type>(), Datum::Float)
        }
        (SqlType::Decimal(scale), _) => {
            let decimals = as_type(DataType::Decimal128(38, *scale as i8))?;
            each(decimals.as_primitive::<Decimal128Type>(), |digits| Numeric::new(digits, *scale))
        }
        (SqlType::Numeric, DataType::Utf8) => each(column.as_string::<i32>(), Numeric::of_key),
        (SqlType::Date, DataType::Date32) => {
            each(column.as_primitive::<Date32Type>(), |days| i64::from(days).saturating_mul(DAY).max(-i64::MAX))
        }
        (SqlType::Interval, DataType::Interval(_)) => each(column.as_primitive::<IntervalMonthDayNanoType>(), |it| {
            Duration { months: it.months.into(), days: it.days.into(), micros: it.nanoseconds / 1000 }
        }),
        _ if kind.stored_as() == "VARCHAR" => each(as_type(DataType::Utf8)?.as_string::<i32>(), |text| text),
        _ => each(as_type(DataType::Int64)?.as_primitive::<Int64Type>(), Datum::Int),
    })
}
