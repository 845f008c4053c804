//! How a wide (DWS) table is stored.
//!
//! Most of its columns are the same for all rows of a bucket: one grouping in one hour, day or longer period. So those
//! are stored once for each bucket, and a view under the table's name joins them to the counts. Format 1 and Spark have
//! a plain table in place of all three.

use anyhow::Result;
use duckdb::Connection;
use itertools::Itertools;

use super::sql::{INTERNAL, count, identifier, literal};
use crate::calendar::{Hour, Span};
use crate::model::{TableColumn, WideTable};

/// A row's `_bucket`, its `_v<n>` for each dimension of its grouping, and its measures under their own names.
pub fn counts_table(name: &str) -> String {
    format!("{INTERNAL}.{}", identifier(&format!("counts_{name}")))
}

/// Each `_bucket` that has rows, their number `_rows`, and the columns that [`is_of_bucket`].
pub fn buckets_table(name: &str) -> String {
    format!("{INTERNAL}.{}", identifier(&buckets_name(name)))
}

fn buckets_name(name: &str) -> String {
    format!("buckets_{name}")
}

pub fn is_of_bucket(column: &TableColumn) -> bool {
    !matches!(column, TableColumn::Measure(_) | TableColumn::Dimension(_))
}

/// The most dimensions that a grouping has.
pub fn width(table: &WideTable) -> usize {
    table.groups.values().map(Vec::len).max().unwrap_or(0)
}

/// Numbers a bucket by the places of its grouping and its grain in the definition, and then by its start. A run of
/// buckets is then a range of numbers, by which DuckDB skips row groups.
pub fn bucket_number(table: &WideTable, group: usize, grain: usize, start: Hour) -> i64 {
    (((group * table.grains.len() + grain) as i64) << 32) + i64::from(start.0) - i64::from(i32::MIN)
}

/// `type_of` gives the SQL type of a column.
pub fn create(db: &Connection, name: &str, table: &WideTable, type_of: impl Fn(&TableColumn) -> String) -> Result<()> {
    let declare = |is_wanted: fn(&TableColumn) -> bool| {
        let columns = table.columns.iter().filter(|(_, holds)| is_wanted(holds));
        columns.map(|(column, holds)| format!(", {} {}", identifier(column), type_of(holds))).join("")
    };
    let values = (0..width(table)).map(|place| format!(", _v{place} TEXT USING COMPRESSION dictionary")).join("");
    let mut selects = table.groups.iter().enumerate().map(|(group, (code, by))| select(name, table, group, code, by));
    let selects = if table.groups.is_empty() { select(name, table, 0, "", &[]) } else { selects.join(" UNION ALL ") };
    Ok(db.execute_batch(&format!(
        "CREATE TABLE {} (_bucket BIGINT{values}{});
         CREATE TABLE {} (_bucket BIGINT, _rows BIGINT{});
         CREATE VIEW {} AS {selects}",
        counts_table(name),
        declare(|holds| matches!(holds, TableColumn::Measure(_))),
        buckets_table(name),
        declare(is_of_bucket),
        identifier(name)
    ))?)
}

/// The rows of one grouping. Its code and the other dimensions are constants, so a filter on them drops it unread.
fn select(name: &str, table: &WideTable, group: usize, code: &str, by: &[String]) -> String {
    let missing = table.missing.as_deref().map_or_else(|| "NULL::TEXT".to_owned(), literal);
    let columns = table.columns.iter().map(|(column, holds)| {
        let value = match holds {
            TableColumn::GroupCode => literal(code),
            TableColumn::Dimension(dimension) => match by.iter().position(|it| it == dimension) {
                Some(place) => format!("_v{place}"),
                None => missing.clone(),
            },
            _ => identifier(column),
        };
        format!("{value} AS {}", identifier(column))
    });
    let [first, end] = [group, group + 1].map(|group| bucket_number(table, group, 0, Hour(i32::MIN)));
    format!(
        "SELECT {} FROM {} JOIN {} USING (_bucket) WHERE _bucket >= {first} AND _bucket < {end}",
        columns.format(", "),
        counts_table(name),
        buckets_table(name)
    )
}

/// Drops the table in whichever form it is stored, if it is.
pub fn drop_table(db: &Connection, name: &str) -> Result<()> {
    let table = identifier(name);
    if !has_buckets(db, name)? {
        return Ok(db.execute_batch(&format!("DROP TABLE IF EXISTS {table}"))?);
    }
    let (counts, buckets) = (counts_table(name), buckets_table(name));
    Ok(db.execute_batch(&format!("DROP VIEW {table}; DROP TABLE {counts}; DROP TABLE {buckets}"))?)
}

/// Deletes one grain's buckets that start in `spans`, which are in order.
pub fn delete(db: &Connection, name: &str, table: &WideTable, grain: usize, spans: &[Span]) -> Result<()> {
    let Some(hull) = spans.iter().copied().reduce(Span::hull) else { return Ok(()) };
    for group in 0..table.groups.len() {
        let within = |span: &Span| {
            let [first, end] = [span.start, span.end].map(|hour| bucket_number(table, group, grain, hour));
            format!("_bucket >= {first} AND _bucket < {end}")
        };
        let condition = format!("{} AND ({})", within(&hull), spans.iter().map(within).join(" OR "));
        if db.execute(&format!("DELETE FROM {} WHERE {condition}", buckets_table(name)), [])? > 0 {
            db.execute(&format!("DELETE FROM {} WHERE {condition}", counts_table(name)), [])?;
        }
    }
    Ok(())
}

/// False for a plain table.
pub fn has_buckets(db: &Connection, name: &str) -> duckdb::Result<bool> {
    let query = "SELECT count(*) > 0 FROM duckdb_tables() WHERE schema_name = ? AND table_name = ?";
    db.query_row(query, [INTERNAL, &buckets_name(name)], |row| row.get(0))
}

pub fn count_rows(db: &Connection, name: &str) -> Result<u64> {
    count(db, &if has_buckets(db, name)? { counts_table(name) } else { identifier(name) })
}
