//! The columns of an ODS table, and how they follow a changed definition or zone.

use anyhow::Result;
use chrono_tz::Tz;
use duckdb::Connection;
use itertools::Itertools;

use crate::cube::Layout;
use crate::model::{ColumnType, Source, Subject};
use crate::source::{DECIMAL_DIGITS, DECIMAL_PLACES};
use crate::warehouse::sql::{self, identifier, literal, utc_offset_column};

const UNDECLARED: &str = "_undeclared_";

/// The name and SQL type of each column that a load fills, in the order of its batches.
pub fn columns(source: &Source) -> Vec<(String, String)> {
    let declared = source.columns.iter().map(|(name, column)| (name.clone(), sql_type(column.kind)));
    let offsets = timestamps(source).map(|name| (utc_offset_column(name), "INTEGER".to_owned()));
    let identity = source.key.is_empty().then_some(("_identity", "UBIGINT"));
    let place = [("_load", "UINTEGER"), ("_line", "UBIGINT")].into_iter().chain(identity);
    declared.chain(offsets).chain(place.map(|(name, kind)| (name.to_owned(), kind.to_owned()))).collect()
}

/// The event time as SQL, for a source that has one.
pub fn event_time(source: &Source) -> Option<String> {
    match source.time.as_slice() {
        [] => None,
        [only] => Some(identifier(only)),
        columns => Some(format!("coalesce({})", columns.iter().map(|column| identifier(column)).join(", "))),
    }
}

/// What a load stores of a source, a line for each column and one for the key.
pub fn layout(source: &Source) -> String {
    source
        .columns
        .iter()
        .map(|(name, column)| layout_line(name, column.kind))
        .sorted()
        .chain([key_line(source)])
        .join("\n")
}

/// Whether a load of the layout `stored` stored this column as `source` declares it.
pub fn has_column(stored: &str, source: &Source, name: &str) -> bool {
    stored.lines().contains(&layout_line(name, source.columns[name].kind).as_str())
}

/// What `source` needs that a load of the layout `stored` did not store. An optional column may be missing.
pub fn first_lack(source: &Source, stored: &str) -> Option<String> {
    let was_stored = |name: &str| stored.lines().any(|line| line.rsplit_once(' ').is_some_and(|(it, _)| it == name));
    let mut lacking = source.columns.iter().filter(|(name, _)| !has_column(stored, source, name));
    match lacking.find(|(name, column)| !column.optional || was_stored(name)) {
        Some((name, column)) => Some(format!("the column {name} as {}", sql_type(column.kind))),
        None => (!stored.lines().contains(&key_line(source).as_str())).then(|| "its new key".to_owned()),
    }
}

/// Creates the tables, and adds what a changed definition needs. A column that is no longer declared keeps its data.
pub fn create_all(db: &Connection, subject: &Subject) -> Result<()> {
    db.execute_batch(&format!("CREATE SCHEMA IF NOT EXISTS {}", sql::ods_schema(&subject.name)))?;
    for (name, source) in &subject.sources {
        let table = sql::ods_table(&subject.name, name);
        let columns = columns(source);
        let declare = |(name, kind): &(String, String)| {
            let method = compression(subject, name).filter(|_| kind == "VARCHAR");
            let using = method.map(|method| format!(" USING COMPRESSION {method}")).unwrap_or_default();
            format!("{} {kind}{using}", identifier(name))
        };
        db.execute_batch(&format!("CREATE TABLE IF NOT EXISTS {table} ({})", columns.iter().map(declare).join(", ")))?;
        rename_undeclared(db, &table, source)?;
        let stored = sql::describe(db, &table)?;
        for (name, kind) in columns {
            let column = identifier(&name);
            let change = match stored.iter().find(|(stored, _)| stored.eq_ignore_ascii_case(&name)) {
                None => format!("ALTER TABLE {table} ADD COLUMN {column} {kind}"),
                // ALTER would keep a compression that is only for text.
                Some((_, stored)) if *stored != kind => format!(
                    "CREATE OR REPLACE TABLE {table} AS SELECT * REPLACE (TRY_CAST({column} AS {kind}) AS {column}) FROM {table}"
                ),
                Some(_) => continue,
            };
            db.execute_batch(&change)?;
        }
    }
    Ok(())
}

/// DuckDB tries every method on each row group of a text column, which takes longer than compressing it. So a column
/// that has the name of a cube's dimension or id is taken to have few values or many. A wrong guess costs only space.
fn compression(subject: &Subject, column: &str) -> Option<&'static str> {
    subject.cubes.keys().find_map(|cube| {
        let layout = Layout::new(subject, cube);
        Some(if layout.is_shown(layout.text_column(column)?) { "dictionary" } else { "fsst" })
    })
}

/// A column that is no longer filled gets another name until it is declared again. SQL that still reads it would sum nulls.
fn rename_undeclared(db: &Connection, table: &str, source: &Source) -> Result<()> {
    let is_declared = |name: &str| source.columns.keys().any(|declared| declared.eq_ignore_ascii_case(name));
    for (name, _) in sql::describe(db, table)? {
        let new_name = match name.strip_prefix(UNDECLARED) {
            Some(declared) if is_declared(declared) => declared.to_owned(),
            None if !name.starts_with('_') && !is_declared(&name) => format!("{UNDECLARED}{name}"),
            _ => continue,
        };
        db.execute_batch(&format!("ALTER TABLE {table} RENAME {} TO {}", identifier(&name), identifier(&new_name)))?;
    }
    Ok(())
}

/// Moves the times that were converted from instants to the wall clock of `zone`. Times taken as written stay.
pub fn change_zone(db: &Connection, subject: &Subject, zone: Tz) -> Result<()> {
    for (name, source) in &subject.sources {
        for column in timestamps(source) {
            let (time, offset) = (identifier(column), identifier(&utc_offset_column(column)));
            let utc = format!("({time} - to_seconds({offset}))");
            let local = format!("timezone({}, timezone('UTC', {utc}))", literal(zone.name()));
            db.execute_batch(&format!(
                "UPDATE {} SET {time} = {local}, {offset} = date_diff('second', {utc}, {local}) WHERE {offset} IS NOT NULL",
                sql::ods_table(&subject.name, name)
            ))?;
        }
    }
    Ok(())
}

fn timestamps(source: &Source) -> impl Iterator<Item = &String> {
    source.columns.iter().filter(|(_, column)| column.kind == ColumnType::Timestamp).map(|(name, _)| name)
}

fn layout_line(column: &str, kind: ColumnType) -> String {
    format!("{column} {}", sql_type(kind))
}

fn key_line(source: &Source) -> String {
    format!("_key {}", source.key.iter().sorted().join(","))
}

fn sql_type(kind: ColumnType) -> String {
    match kind {
        ColumnType::Text => "VARCHAR".to_owned(),
        ColumnType::Integer => "BIGINT".to_owned(),
        ColumnType::Decimal => format!("DECIMAL({DECIMAL_DIGITS},{DECIMAL_PLACES})"),
        ColumnType::Timestamp => "TIMESTAMP".to_owned(),
        ColumnType::Month => "DATE".to_owned(),
    }
}
