//! Small pieces of DuckDB SQL, and the names of the warehouse's own tables.

use anyhow::Result;
use duckdb::Connection;
use duckdb::arrow::array::{Array, AsArray, StructArray};
use itertools::Itertools;
use rayon::prelude::*;

use crate::calendar::{Hour, MICROS_PER_HOUR, Span};

/// The schema of the bookkeeping. DuckDB confuses a schema with a file of the same name, hence the underscore.
pub const INTERNAL: &str = "_tallycube";

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn ods_schema(subject: &str) -> String {
    identifier(&format!("ods_{subject}"))
}

pub fn ods_table(subject: &str, source: &str) -> String {
    format!("{}.{}", ods_schema(subject), identifier(source))
}

/// The ODS column with the seconds by which `timestamp` is ahead of UTC. It is null where the source gave no zone.
pub fn utc_offset_column(timestamp: &str) -> String {
    format!("_utc_offset_{timestamp}")
}

/// The temporary table or view with the old and the new form of each row that this ingest changed in `source`.
pub fn changed_rows(source: &str) -> String {
    identifier(&format!("changed_{source}"))
}

/// The temporary table or view of the rows that this ingest put into `source`, with every ODS column.
pub fn added_rows(source: &str) -> String {
    identifier(&format!("_added_{source}"))
}

/// The same for the stored rows that it took out. A row that was read again is in both, under different loads.
pub fn removed_rows(source: &str) -> String {
    identifier(&format!("_removed_{source}"))
}

/// A condition that `time` lies in one of `spans`, which are in order. The outer bounds let DuckDB skip row groups.
pub fn within(time: &str, spans: &[Span]) -> String {
    within_bounds(time, spans, |hour| format!("TIMESTAMP '{}'", hour.time()))
}

/// The same for a `time` in microseconds, as coded rows have it.
pub fn micros_within(time: &str, spans: &[Span]) -> String {
    within_bounds(time, spans, |hour| (i64::from(hour.0) * MICROS_PER_HOUR).to_string())
}

fn within_bounds(time: &str, spans: &[Span], bound: impl Fn(Hour) -> String) -> String {
    let between = |span: Span| format!("{time} >= {} AND {time} < {}", bound(span.start), bound(span.end));
    match spans {
        [] => "false".to_owned(),
        [only] => between(*only),
        [first, .., last] => {
            let any = spans.iter().map(|span| between(*span)).join(" OR ");
            format!("{} AND ({any})", between(Span { start: first.start, end: last.end }))
        }
    }
}

pub fn count(db: &Connection, table: &str) -> Result<u64> {
    Ok(db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))?)
}

/// Runs `work`, which shares itself out among connections, with DuckDB's own threads stopped.
/// A thread that streams or appends spins while one of DuckDB's does its work, which wastes a third of the CPU time.
pub fn on_own_threads<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let threads: i64 = db.query_row("SELECT current_setting('threads')", [], |row| row.get(0))?;
    db.execute_batch("SET threads = 1")?;
    let outcome = work()?;
    db.execute_batch(&format!("SET threads = {threads}"))?;
    Ok(outcome)
}

/// Runs `work` on each item in parallel, each time with a connection of its own.
pub fn in_parallel<I: Send, T: Send>(
    db: &Connection,
    items: impl IntoIterator<Item = I>,
    work: impl Fn(&Connection, I) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    let tasks: Vec<_> = items.into_iter().map(|item| db.try_clone().map(|db| (db, item))).try_collect()?;
    on_own_threads(db, || tasks.into_par_iter().with_max_len(1).map(|(db, item)| work(&db, item)).collect())
}

/// Runs a query and hands over its rows a batch at a time, without holding them all.
pub fn stream(db: &Connection, query: &str, mut take: impl FnMut(&StructArray) -> Result<()>) -> Result<()> {
    let mut statement = db.prepare(query)?;
    // The iterator that this returns panics on an error; `step` reports it.
    drop(statement.stream_arrow([])?);
    while let Some(batch) = statement.step()? {
        take(&batch)?;
    }
    Ok(())
}

/// Like [`stream`], a row at a time, for a query whose columns are all VARCHAR.
pub fn stream_text(db: &Connection, query: &str, mut take: impl FnMut(&[Option<&str>]) -> Result<()>) -> Result<()> {
    stream(db, query, |batch| {
        let mut columns = batch.columns().iter().map(|column| column.as_string::<i32>().iter()).collect_vec();
        let mut row = Vec::new();
        (0..batch.len()).try_for_each(|_| {
            row.clear();
            row.extend(columns.iter_mut().map(|column| column.next().flatten()));
            take(&row)
        })
    })
}

/// The name and type of each column of `query`.
pub fn describe(db: &Connection, query: &str) -> Result<Vec<(String, String)>> {
    let mut statement = db.prepare(&format!("DESCRIBE {query}"))?;
    Ok(statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.try_collect()?)
}
