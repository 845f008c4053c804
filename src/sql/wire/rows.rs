//! Writes DuckDB's results in PostgreSQL's text and binary formats.

use bytes::{BufMut, BytesMut};
use duckdb::arrow::array::{Array, ArrayRef, StructArray};
use itertools::Itertools;
use pgwire::api::portal::Format;
use pgwire::api::results::{FieldFormat, FieldInfo};
use pgwire::messages::data::DataRow;

use crate::sql::dialect::Output;
use crate::sql::error::{Result, State};
use crate::sql::stream::Stream;
use crate::sql::types::{INSTANT, SqlType};
use crate::sql::values::intervals::DAY;
use crate::sql::values::zone::{Zone, is_infinite};
use crate::sql::values::{Datum, casts, columns};

/// From 1970 to 2000, where PostgreSQL's times start.
pub const EPOCH_MICROS: i64 = 10_957 * DAY;

pub fn fields(rows: &Stream, format: &Format) -> Result<Vec<FieldInfo>> {
    let count = rows.outputs.len();
    if matches!(format, Format::Individual(codes) if codes.len() != count) {
        return Err(State::ProtocolViolation.because(format!("give one format, or one for each of {count} columns")));
    }
    let field = |(number, output): (usize, &Output)| {
        FieldInfo::new(output.name.clone(), None, None, sent_type(output).sent_as(), format.format_for(number))
    };
    Ok(rows.outputs.iter().enumerate().map(field).collect())
}

fn sent_type(output: &Output) -> SqlType {
    if output.is_instant { INSTANT } else { output.kind.clone() }
}

fn values(column: &ArrayRef, output: &Output, zone: Zone) -> Result<Vec<Datum>> {
    let values = columns::read(column, &output.kind)?;
    match output.kind {
        SqlType::Timestamp(Some(own)) if output.is_instant => {
            values.iter().map(|value| casts::convert(value, &output.kind, &INSTANT, Zone::Named(own))).collect()
        }
        SqlType::Padded(_) => {
            Ok(values.iter().map(|it| (!it.is_null()).then(|| casts::print(it, &output.kind, zone)).into()).collect())
        }
        _ => Ok(values),
    }
}

pub fn encode(batch: &StructArray, outputs: &[Output], fields: &[FieldInfo], zone: Zone) -> Result<Vec<DataRow>> {
    let columns: Vec<_> =
        batch.columns().iter().zip(outputs).map(|(it, output)| values(it, output, zone)).try_collect()?;
    let (kinds, mut out) = (outputs.iter().map(sent_type).collect_vec(), Vec::new());
    let rows = (0..batch.len()).map(|row| {
        out.clear();
        for (values, kind, field) in itertools::izip!(&columns, &kinds, fields) {
            put(&values[row], &mut out, |out| match (field.format(), &values[row]) {
                (FieldFormat::Text, value) if !matches!(value, Datum::Text(_)) => {
                    out.extend(casts::print(value, kind, zone).as_bytes());
                }
                (_, value) => binary(value, kind, out),
            });
        }
        DataRow::new(BytesMut::from(&out[..]), fields.len() as i16)
    });
    Ok(rows.collect())
}

/// The value's length, and then what `write` makes of it.
fn put(value: &Datum, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.put_i32(-1);
    if !value.is_null() {
        let start = out.len();
        write(out);
        let length = (out.len() - start) as i32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
}

fn binary(value: &Datum, kind: &SqlType, out: &mut Vec<u8>) {
    match (value, kind) {
        (Datum::Null, _) => {}
        (Datum::Bool(value), _) => out.put_u8((*value).into()),
        (&Datum::Int(value), SqlType::Int2) => out.put_i16(value as i16),
        (&Datum::Int(value), SqlType::Int8 | SqlType::Time) => out.put_i64(value),
        (&Datum::Int(micros), SqlType::Date) if is_infinite(micros) => {
            out.put_i32(if micros < 0 { i32::MIN } else { i32::MAX })
        }
        (&Datum::Int(micros), SqlType::Date) => out.put_i32((micros.saturating_sub(EPOCH_MICROS) / DAY) as i32),
        (&Datum::Int(micros), SqlType::Timestamp(_) | SqlType::Timestamptz(_)) => {
            out.put_i64(if micros == i64::MAX { micros } else { micros.saturating_sub(EPOCH_MICROS) });
        }
        (&Datum::Int(value), _) => out.put_i32(value as i32),
        (&Datum::Float(value), SqlType::Float4) => out.put_f32(value as f32),
        (&Datum::Float(value), _) => out.put_f64(value),
        (Datum::Numeric(value), _) => numeric(&value.to_string(), out),
        (Datum::Text(text), _) => out.extend(text.as_bytes()),
        (Datum::Interval(interval), _) => {
            out.put_i64(interval.micros);
            out.put_i32(interval.days as i32);
            out.put_i32(interval.months as i32);
        }
        (Datum::Array(items), _) => {
            let (item, has_nulls) = (kind.item().unwrap_or(kind), items.iter().any(Datum::is_null));
            // One dimension, which starts at 1. An empty array has none.
            let head = [u32::from(!items.is_empty()), has_nulls.into(), item.sent_as().oid(), items.len() as u32, 1];
            head.iter().take(if items.is_empty() { 3 } else { 5 }).for_each(|word| out.put_u32(*word));
            items.iter().for_each(|value| put(value, out, |out| binary(value, item, out)));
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
