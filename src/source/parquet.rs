//! Parquet, which DuckDB decodes to Arrow.

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};
use csv::StringRecord;
use duckdb::arrow::array::{Array, ArrayRef, AsArray};
use duckdb::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, TimeUnit, TimestampMicrosecondType,
    TimestampNanosecondType,
};
use duckdb::{Config, Connection};

use super::{Layout, Number, RawText, Record, SourceFile, Take, Value};
use crate::model::ColumnType;
use crate::warehouse::sql::{self, identifier, literal};

struct Opened {
    db: Connection,
    /// The file and its rows, in SQL.
    path: String,
    table: String,
    /// Their names and types.
    columns: Vec<(String, String)>,
}

fn open(file: &SourceFile) -> Result<Opened> {
    let db = Connection::open_in_memory_with_flags(Config::default().enable_autoload_extension(false)?.threads(1)?)?;
    db.execute_batch("SET TimeZone = 'UTC'")?;
    let path = literal(&glob::Pattern::escape(&file.origin));
    let table = format!("read_parquet({path}, hive_partitioning = false, binary_as_string = true)");
    let columns = sql::describe(&db, &format!("FROM {table}"))
        .context("it is a damaged Parquet file. Copy or export it again")?;
    Ok(Opened { db, path, table, columns })
}

pub(super) fn names(file: &SourceFile) -> Result<StringRecord> {
    Ok(open(file)?.columns.iter().map(|(name, _)| name).collect())
}

pub(super) fn read(file: &SourceFile, take: &mut Take) -> Result<()> {
    let Opened { db, path, table, columns } = open(file)?;
    let is_legacy_instant = legacy_instants(&db, &path)?;
    let found = Layout::of_header(&file.input, &columns.iter().map(|(name, _)| name).collect())?.fields;

    // The query has a column for each declared one.
    let (mut selected, mut is_utc, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (field, declared)) in found.into_iter().zip(file.input.source.columns.values()).enumerate() {
        let is_legacy_instant = field.and_then(|field| is_legacy_instant.get(field)) == Some(&true);
        selected.push(match field.map(|field| &columns[field]) {
            Some((name, kind)) => expression(&identifier(name), kind, is_legacy_instant, declared.kind),
            None => "NULL::VARCHAR".to_owned(),
        });
        is_utc.push(is_legacy_instant);
        fields.push(field.map(|_| index));
    }
    let width = fields.len()..=fields.len();
    let layout = Layout::new(fields, width, RawText::None);

    let (mut record, mut line) = (Record::default(), 0);
    sql::stream(&db, &format!("SELECT {} FROM {table}", selected.join(", ")), |batch| {
        for row in 0..batch.len() {
            record.clear();
            for (array, is_utc) in batch.columns().iter().zip(&is_utc) {
                record.push(value_at(array, row, *is_utc)?);
            }
            line += 1;
            take(&layout, line, &record)?;
        }
        Ok(())
    })
}

/// For each column, whether it holds instants that DuckDB shows without a zone.
///
/// Hive and Spark write INT96 in UTC. The specification says the same of `TIMESTAMP_MILLIS` and `TIMESTAMP_MICROS`
/// where no logical type goes with them.
fn legacy_instants(db: &Connection, path: &str) -> Result<Vec<bool>> {
    let mut schema = db.prepare(&format!(
        "SELECT coalesce(num_children, 0),
                coalesce(type = 'INT96' OR converted_type LIKE 'TIMESTAMP%' AND logical_type IS NULL, false)
         FROM parquet_schema({path})"
    ))?;
    // The schema is a tree, listed depth first from its root.
    let (mut columns, mut nested) = (Vec::new(), 0);
    for node in schema.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.skip(1) {
        let (children, is_instant): (i64, bool) = node?;
        if nested == 0 {
            columns.push(is_instant);
        } else {
            nested -= 1;
        }
        nested += children;
    }
    Ok(columns)
}

/// SQL that gives a column of the DuckDB type `kind` as one of the types that [`value_at`] knows.
fn expression(column: &str, kind: &str, is_legacy_instant: bool, declared: ColumnType) -> String {
    let wants_time = matches!(declared, ColumnType::Timestamp | ColumnType::Month);
    match kind {
        "FLOAT" | "DOUBLE" => column.to_owned(),
        "TINYINT" | "SMALLINT" | "INTEGER" | "BIGINT" | "UTINYINT" | "USMALLINT" | "UINTEGER" | "UBIGINT" => {
            format!("{column}::DECIMAL(38, 0)")
        }
        _ if kind.starts_with("DECIMAL") && kind.ends_with(')') => column.to_owned(),
        "DATE" | "TIMESTAMP" | "TIMESTAMP WITH TIME ZONE" | "TIMESTAMP_NS" | "TIMESTAMPTZ_NS" if wants_time => {
            column.to_owned()
        }
        "TIMESTAMP" if is_legacy_instant => format!("{column}::VARCHAR || 'Z'"),
        _ => format!("{column}::VARCHAR"),
    }
}

fn value_at(array: &ArrayRef, row: usize, is_utc: bool) -> Result<Value<'_>> {
    if array.is_null(row) {
        return Ok(Value::NULL);
    }
    Ok(match array.data_type() {
        DataType::Utf8 => Value::Text(array.as_string::<i32>().value(row)),
        DataType::Float32 => Value::of_single(array.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => Value::of_double(array.as_primitive::<Float64Type>().value(row)),
        DataType::Decimal128(_, scale) => {
            Value::Number(Number { units: array.as_primitive::<Decimal128Type>().value(row), scale: (*scale).into() })
        }
        DataType::Date32 => {
            let date = NaiveDate::from_epoch_days(array.as_primitive::<Date32Type>().value(row));
            time_value(date.map(NaiveDateTime::from), false)
        }
        DataType::Timestamp(TimeUnit::Microsecond, zone) => {
            let time = DateTime::from_timestamp_micros(array.as_primitive::<TimestampMicrosecondType>().value(row));
            time_value(time.map(|time| time.naive_utc()), is_utc || zone.is_some())
        }
        // Storing cuts the nanoseconds off. DuckDB's cast would round, at times into the next day.
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            let time = DateTime::from_timestamp_nanos(array.as_primitive::<TimestampNanosecondType>().value(row));
            time_value(Some(time.naive_utc()), is_utc || zone.is_some())
        }
        other => bail!("it has a column of the type {other}. Export that column as text"),
    })
}

/// As in text, a year has four digits. `infinity` has none.
fn time_value(time: Option<NaiveDateTime>, is_utc: bool) -> Value<'static> {
    match time.filter(|time| (0..=9999).contains(&time.year())) {
        Some(time) if is_utc => Value::Instant(time),
        Some(time) => Value::WallTime(time),
        None => Value::Text("out of range"),
    }
}
