//! Writes DuckDB's results in PostgreSQL's text and binary formats.

use bytes::{BufMut, BytesMut};
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use chrono_tz::Tz;
use duckdb::arrow::array::{Array, ArrayRef, AsArray, StructArray};
use duckdb::arrow::compute::cast;
use duckdb::arrow::datatypes::{
    DataType, Date32Type, Float32Type, Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, TimeUnit,
};
use duckdb::arrow::error::ArrowError;
use duckdb::arrow::util::display::array_value_to_string;
use itertools::Itertools;
use pgwire::api::Type;
use pgwire::api::portal::Format;
use pgwire::api::results::{FieldFormat, FieldInfo};
use pgwire::messages::data::DataRow;

use crate::sql::error::{Result, State};
use crate::sql::stream::Stream;
use crate::sql::types;

/// PostgreSQL's own limit.
const MOST_COLUMNS: usize = 1664;
/// From 1970 to 2000, where PostgreSQL's times start.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

enum Cell {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Real(f32),
    /// Also a numeric's digits.
    Text(String),
    Date(i32),
    /// A time of day or a timestamp.
    Micros(i64),
    Interval(IntervalMonthDayNano),
    Array(Type, Vec<Cell>),
}

pub fn fields(rows: &Stream, format: &Format) -> Result<Vec<FieldInfo>> {
    let columns = rows.schema.fields();
    if columns.len() > MOST_COLUMNS {
        return Err(State::TooLarge.because(format!("a result has at most {MOST_COLUMNS} columns. Select fewer")));
    }
    if matches!(format, Format::Individual(codes) if codes.len() != columns.len()) {
        return Err(
            State::ProtocolViolation.because(format!("give one format, or one for each of {} columns", columns.len()))
        );
    }
    let fields = columns.iter().enumerate().map(|(number, column)| {
        FieldInfo::new(
            column.name().clone(),
            None,
            None,
            types::of_result(column.data_type()),
            format.format_for(number),
        )
    });
    Ok(fields.collect())
}

pub fn encode(batch: &StructArray, fields: &[FieldInfo], timezone: Tz) -> Result<Vec<DataRow>, ArrowError> {
    let columns: Vec<_> =
        batch.columns().iter().zip(fields).map(|(it, field)| cells(it, field.datatype())).try_collect()?;
    let mut out = Vec::new();
    let rows = (0..batch.len()).map(|row| {
        out.clear();
        for (cells, field) in columns.iter().zip(fields) {
            cells[row].put(&mut out, |cell, out| match field.format() {
                FieldFormat::Text => out.extend(cell.text(field.datatype(), timezone).as_bytes()),
                FieldFormat::Binary => cell.binary(field.datatype(), out),
            });
        }
        DataRow::new(BytesMut::from(&out[..]), fields.len() as i16)
    });
    Ok(rows.collect())
}

fn cells(array: &ArrayRef, kind: &Type) -> Result<Vec<Cell>, ArrowError> {
    fn each<T>(values: impl IntoIterator<Item = Option<T>>, cell: impl Fn(T) -> Cell) -> Vec<Cell> {
        values.into_iter().map(|value| value.map_or(Cell::Null, &cell)).collect()
    }
    let integers = |array: &dyn Array, cell: fn(i64) -> Cell| {
        Ok::<_, ArrowError>(each(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>(), cell))
    };
    Ok(match (kind, array.data_type()) {
        (&Type::BOOL, _) => each(array.as_boolean(), Cell::Boolean),
        (&Type::INT2 | &Type::INT4 | &Type::INT8, _) => integers(array, Cell::Integer)?,
        (&Type::FLOAT4, _) => each(array.as_primitive::<Float32Type>(), Cell::Real),
        (&Type::FLOAT8, _) => each(array.as_primitive::<Float64Type>(), Cell::Float),
        (&Type::DATE, _) => each(array.as_primitive::<Date32Type>(), Cell::Date),
        (&Type::TIME, _) => integers(&cast(array, &DataType::Time64(TimeUnit::Microsecond))?, Cell::Micros)?,
        (&Type::TIMESTAMP | &Type::TIMESTAMPTZ, DataType::Timestamp(_, zone)) => {
            integers(&cast(array, &DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))?, Cell::Micros)?
        }
        (&Type::INTERVAL, _) => each(array.as_primitive::<IntervalMonthDayNanoType>(), Cell::Interval),
        (_, DataType::Utf8) => each(array.as_string::<i32>(), |text| Cell::Text(text.to_owned())),
        (_, DataType::List(item)) if *kind != Type::TEXT => {
            let item = if *kind == Type::TEXT_ARRAY { Type::TEXT } else { types::of_result(item.data_type()) };
            let list = |items: ArrayRef| cells(&items, &item).map(|items| Cell::Array(item.clone(), items));
            array.as_list::<i32>().iter().map(|items| items.map_or(Ok(Cell::Null), list)).try_collect()?
        }
        _ => {
            let nulls = array.logical_nulls();
            let text = |row| match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                true => Ok(Cell::Null),
                false => array_value_to_string(array, row).map(Cell::Text),
            };
            (0..array.len()).map(text).try_collect()?
        }
    })
}

impl Cell {
    /// Its length, and then what `write` makes of it.
    fn put(&self, out: &mut Vec<u8>, write: impl FnOnce(&Cell, &mut Vec<u8>)) {
        out.put_i32(-1);
        if !matches!(self, Cell::Null) {
            let start = out.len();
            write(self, out);
            let length = (out.len() - start) as i32;
            out[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    }

    fn text(&self, kind: &Type, timezone: Tz) -> String {
        let endless = |is_past: bool| if is_past { "-infinity" } else { "infinity" }.to_owned();
        match self {
            Cell::Null => "NULL".to_owned(),
            Cell::Boolean(value) => if *value { "t" } else { "f" }.to_owned(),
            Cell::Integer(value) => value.to_string(),
            Cell::Float(value) => value.to_string().replace("inf", "Infinity"),
            Cell::Real(value) => value.to_string().replace("inf", "Infinity"),
            Cell::Text(text) => text.clone(),
            Cell::Date(days) => {
                NaiveDate::from_epoch_days(*days).map_or_else(|| endless(*days < 0), |it| it.to_string())
            }
            Cell::Micros(micros) if *kind == Type::TIME => {
                (NaiveTime::MIN + TimeDelta::microseconds(*micros)).to_string()
            }
            Cell::Micros(micros) => match DateTime::from_timestamp_micros(*micros) {
                None => endless(*micros < 0),
                Some(time) if *kind == Type::TIMESTAMP => time.naive_utc().to_string(),
                Some(time) => time.with_timezone(&timezone).format("%F %T%.f%:z").to_string(),
            },
            Cell::Interval(IntervalMonthDayNano { months, days, nanoseconds }) => {
                let (sign, micros) = (if *nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs() / 1000);
                let (seconds, fraction) = (micros / 1_000_000, format!(".{:06}", micros % 1_000_000));
                let (hours, minutes, fraction) = (seconds / 3600, seconds / 60 % 60, fraction.trim_end_matches('0'));
                let time =
                    format!("{sign}{hours:02}:{minutes:02}:{:02}{}", seconds % 60, fraction.trim_end_matches('.'));
                let parts = [(months, "mons"), (days, "days")].into_iter().filter(|(count, _)| **count != 0);
                parts.map(|(count, unit)| format!("{count} {unit}")).chain([time]).join(" ")
            }
            Cell::Array(item, items) => {
                let quoted = |cell: &Cell| match cell {
                    Cell::Text(text) if *item == Type::TEXT => {
                        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
                    }
                    other => other.text(item, timezone),
                };
                format!("{{{}}}", items.iter().map(quoted).join(","))
            }
        }
    }

    fn binary(&self, kind: &Type, out: &mut Vec<u8>) {
        match self {
            Cell::Null => {}
            Cell::Boolean(value) => out.put_u8((*value).into()),
            Cell::Integer(value) if *kind == Type::INT2 => out.put_i16(*value as i16),
            Cell::Integer(value) if *kind == Type::INT4 => out.put_i32(*value as i32),
            Cell::Integer(value) => out.put_i64(*value),
            Cell::Float(value) => out.put_f64(*value),
            Cell::Real(value) => out.put_f32(*value),
            Cell::Text(digits) if *kind == Type::NUMERIC => numeric(digits, out),
            Cell::Text(text) => out.extend(text.as_bytes()),
            // Both systems keep the largest number for infinity.
            Cell::Date(i32::MAX) => out.put_i32(i32::MAX),
            Cell::Date(days) => out.put_i32(days.saturating_sub(EPOCH_DAYS)),
            Cell::Micros(micros) if *kind == Type::TIME || *micros == i64::MAX => out.put_i64(*micros),
            Cell::Micros(micros) => out.put_i64(micros.saturating_sub(EPOCH_MICROS)),
            Cell::Interval(interval) => {
                out.put_i64(interval.nanoseconds / 1000);
                out.put_i32(interval.days);
                out.put_i32(interval.months);
            }
            Cell::Array(item, items) => {
                let has_nulls = items.iter().any(|cell| matches!(cell, Cell::Null));
                // One dimension, which starts at 1.
                [1, has_nulls.into(), item.oid(), items.len() as u32, 1].into_iter().for_each(|word| out.put_u32(word));
                items.iter().for_each(|cell| cell.put(out, |cell, out| cell.binary(item, out)));
            }
        }
    }
}

/// Digits in base 10,000, after their count, the weight of the first, the sign and the decimal places.
fn numeric(text: &str, out: &mut Vec<u8>) {
    let unsigned = text.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let (before, after) = (whole.len().next_multiple_of(4), fraction.len().next_multiple_of(4));
    let padded = format!("{whole:0>before$}{fraction:0<after$}");
    let digits =
        padded.as_bytes().chunks(4).map(|four| four.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0')));
    let digits = digits.collect_vec();
    let first = digits.iter().position(|&digit| digit != 0).unwrap_or(digits.len());
    let digits = &digits[first..digits.iter().rposition(|&digit| digit != 0).map_or(first, |last| last + 1)];
    let weight = if digits.is_empty() { 0 } else { (before / 4) as i16 - 1 - first as i16 };
    let head = [digits.len() as i16, weight, if text.starts_with('-') { 0x4000 } else { 0 }, fraction.len() as i16];
    head.iter().chain(digits).for_each(|word| out.put_i16(*word));
}
