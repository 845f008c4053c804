//! Lets DuckDB call the functions that are written in Rust.
//!
//! DuckDB knows one function for each type of result. Its first argument says which function is meant.

use std::sync::Arc;

use duckdb::Connection;
use duckdb::arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, IntervalMonthDayNanoArray, ListBuilder, StringArray,
    StringBuilder, TimestampMicrosecondArray,
};
use duckdb::arrow::datatypes::IntervalMonthDayNano;
use duckdb::core::{DataChunkHandle, LogicalTypeId};
use duckdb::vscalar::{ScalarFunctionSignature, VScalar};
use duckdb::vtab::arrow::{WritableVector, to_duckdb_logical_type, write_arrow_array_to_vector};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::signature::{Arguments, Form, Signature};
use super::vectors;
use crate::sql::error::{Result, State};
use crate::sql::types::SqlType;
use crate::sql::values::intervals::DAY;
use crate::sql::values::zone::{Zone, is_infinite};
use crate::sql::values::{Datum, casts};
use crate::warehouse::sql::literal;

pub const NAMES: [&str; 8] = [
    "rust_bool",
    "rust_integer",
    "rust_float",
    "rust_date",
    "rust_timestamp",
    "rust_interval",
    "rust_texts",
    "rust_text",
];

/// A function with the types of one call.
#[derive(Serialize, Deserialize)]
pub struct Invocation {
    pub signature: usize,
    pub types: Vec<SqlType>,
    /// Never read. Without it, DuckDB would compute `t + '1 month'` once for `t + '30 days'` too, as they are equal.
    pub constants: Vec<String>,
    pub result: SqlType,
    pub zone: Zone,
}

/// The place in `NAMES` of the function that gives `kind`, or a text that DuckDB casts to it.
fn carrier(kind: &SqlType) -> usize {
    match kind {
        SqlType::Bool => 0,
        _ if kind.is_integer() || kind.is_id() => 1,
        SqlType::Float4 | SqlType::Float8 => 2,
        SqlType::Date => 3,
        SqlType::Timestamp(_) | SqlType::Timestamptz(_) => 4,
        SqlType::Interval => 5,
        SqlType::Array(_) => 6,
        _ => 7,
    }
}

fn column(carrier: usize, values: &[Datum], kind: &SqlType) -> ArrayRef {
    fn each<T>(values: &[Datum], convert: impl Fn(&Datum) -> T) -> impl Iterator<Item = Option<T>> {
        values.iter().map(move |value| (!value.is_null()).then(|| convert(value)))
    }
    let days =
        |micros: i64| if is_infinite(micros) { micros.signum() as i32 * i32::MAX } else { (micros / DAY) as i32 };
    match carrier {
        0 => Arc::new(BooleanArray::from_iter(each(values, |it| matches!(it, Datum::Bool(true))))),
        1 => Arc::new(Int64Array::from_iter(each(values, Datum::int))),
        2 => Arc::new(Float64Array::from_iter(each(values, Datum::float))),
        3 => Arc::new(Date32Array::from_iter(each(values, |it| days(it.int())))),
        4 => Arc::new(TimestampMicrosecondArray::from_iter(each(values, Datum::int))),
        5 => Arc::new(IntervalMonthDayNanoArray::from_iter(each(values, |value| {
            let interval = value.interval();
            IntervalMonthDayNano::new(interval.months as i32, interval.days as i32, interval.micros * 1000)
        }))),
        6 => {
            let (mut lists, item) = (ListBuilder::new(StringBuilder::new()), kind.item().unwrap_or(kind));
            lists.extend(each(values, |list| each(list.items(), |it| casts::stored_text(it, item)).collect_vec()));
            Arc::new(lists.finish())
        }
        _ => Arc::new(StringArray::from_iter(each(values, |it| casts::stored_text(it, kind)))),
    }
}

impl Invocation {
    /// DuckDB's SQL, with `$1` for the first argument.
    pub fn template(&self) -> String {
        let arguments = (1..=self.types.len()).map(|place| format!(", ${place}")).join("");
        let own = serde_json::to_string(self).unwrap_or_default();
        format!("{}({}{arguments})", NAMES[carrier(&self.result)], literal(&own))
    }

    pub fn apply(&self, signature: &Signature, values: &[Datum]) -> Result<Datum> {
        match signature.form {
            Form::Rust(function) if !values.iter().any(Datum::is_null) => {
                let arguments = Arguments { values, types: &self.types, result: &self.result, zone: self.zone };
                casts::fit(function(&arguments)?, &self.result)
            }
            _ => Ok(Datum::Null),
        }
    }
}

fn answer(signatures: &[Signature], chunk: &DataChunkHandle) -> Result<ArrayRef> {
    let own = vectors::read(chunk, 0, 1, &SqlType::Text)?;
    let call: Invocation = serde_json::from_str(own[0].text()).map_err(|error| State::Internal.because(error))?;
    let read = call.types.iter().zip(1..).map(|(kind, place)| vectors::read(chunk, place, chunk.len(), kind));
    let mut columns: Vec<_> = read.map_ok(Vec::into_iter).try_collect()?;
    let (mut row, mut results) = (Vec::new(), Vec::with_capacity(chunk.len()));
    for _ in 0..chunk.len() {
        row.clear();
        row.extend(columns.iter_mut().filter_map(Iterator::next));
        results.push(call.apply(&signatures[call.signature], &row)?);
    }
    Ok(column(carrier(&call.result), &results, &call.result))
}

struct Scalar<const CARRIER: usize>;

impl<const CARRIER: usize> VScalar for Scalar<CARRIER> {
    type State = &'static [Signature];

    fn invoke(
        signatures: &Self::State,
        input: &mut DataChunkHandle,
        output: &mut dyn WritableVector,
    ) -> Result<(), Box<dyn std::error::Error>> {
        if input.is_empty() {
            return Ok(());
        }
        let results = answer(signatures, input).map_err(|error| error.for_duckdb())?;
        write_arrow_array_to_vector(&results, output)?;
        // The `duckdb` crate writes intervals without their nulls.
        if CARRIER == carrier(&SqlType::Interval) {
            let mut vector = output.flat_vector();
            (0..results.len()).filter(|row| results.is_null(*row)).for_each(|row| vector.set_null(row));
        }
        Ok(())
    }

    fn signatures() -> Vec<ScalarFunctionSignature> {
        let result = to_duckdb_logical_type(column(CARRIER, &[], &SqlType::Text).data_type());
        vec![ScalarFunctionSignature::variadic(LogicalTypeId::Any.into(), result.expect("DuckDB has the type"))]
    }
}

pub fn register(db: &Connection, signatures: &'static [Signature]) -> duckdb::Result<()> {
    db.register_scalar_function_with_state::<Scalar<0>>(NAMES[0], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<1>>(NAMES[1], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<2>>(NAMES[2], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<3>>(NAMES[3], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<4>>(NAMES[4], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<5>>(NAMES[5], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<6>>(NAMES[6], &signatures)?;
    db.register_scalar_function_with_state::<Scalar<7>>(NAMES[7], &signatures)
}
