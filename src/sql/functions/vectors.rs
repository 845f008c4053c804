//! Reads the arguments that DuckDB passes to a function in Rust.

use duckdb::core::{DataChunkHandle, FlatVector, LogicalTypeId};
use duckdb::ffi::{duckdb_hugeint, duckdb_interval};
use duckdb::vtab::arrow::flat_vector_to_arrow_array;

use crate::sql::error::{Result, State};
use crate::sql::types::SqlType;
use crate::sql::values::intervals::Duration;
use crate::sql::values::numeric::Numeric;
use crate::sql::values::{Datum, columns};

/// The first `rows` values of an argument.
pub fn read(chunk: &DataChunkHandle, place: usize, rows: usize, kind: &SqlType) -> Result<Vec<Datum>> {
    let vector = chunk.flat_vector(place);
    let Some(item) = kind.item().filter(|_| vector.logical_type().id() == LogicalTypeId::List) else {
        return flat(&vector, rows, kind);
    };
    let lists = chunk.list_vector(place);
    let items = flat(&lists.child(lists.len()), lists.len(), item)?;
    let list = |row: usize| {
        let (start, length) = (!lists.row_is_null(row as u64)).then(|| lists.get_entry(row))?;
        Some(items[start..start + length].to_vec())
    };
    Ok((0..rows).map(|row| list(row).into()).collect())
}

/// The `duckdb` crate makes no Arrow arrays of decimals and intervals.
fn flat(vector: &FlatVector, rows: usize, kind: &SqlType) -> Result<Vec<Datum>> {
    let stored = vector.logical_type();
    let decimal = |digits: i128| Numeric::new(digits, stored.decimal_scale().into()).into();
    // SAFETY: each arm reads the type in which DuckDB holds that logical type, by its C API.
    Ok(unsafe {
        match stored.id() {
            _ if rows == 0 => Vec::new(),
            LogicalTypeId::SqlNull => vec![Datum::Null; rows],
            LogicalTypeId::Decimal => match stored.decimal_width() {
                ..=4 => each(vector, rows, |digits: i16| decimal(digits.into())),
                5..=9 => each(vector, rows, |digits: i32| decimal(digits.into())),
                10..=18 => each(vector, rows, |digits: i64| decimal(digits.into())),
                _ => {
                    each(vector, rows, |it: duckdb_hugeint| decimal(i128::from(it.upper) << 64 | i128::from(it.lower)))
                }
            },
            LogicalTypeId::Interval => each(vector, rows, |it: duckdb_interval| {
                Duration { months: it.months.into(), days: it.days.into(), micros: it.micros }.into()
            }),
            LogicalTypeId::Time | LogicalTypeId::Timestamp => each(vector, rows, Datum::Int),
            _ => {
                let column =
                    flat_vector_to_arrow_array(vector, rows).map_err(|error| State::NotSupported.because(error))?;
                columns::read(&column, kind)?
            }
        }
    })
}

/// # Safety
/// The vector must hold `rows` values of the type `T`.
unsafe fn each<T: Copy>(vector: &FlatVector, rows: usize, datum: impl Fn(T) -> Datum) -> Vec<Datum> {
    let values = unsafe { vector.as_slice_with_len::<T>(rows) }.iter().zip(0..);
    values.map(|(value, row)| if vector.row_is_null(row) { Datum::Null } else { datum(*value) }).collect()
}
