//! As much of `pg_catalog` and `information_schema` as clients read. The SQL files define it all, and a table or a macro
//! that is added to one of them is thereby known to statements.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use chrono_tz::Tz;
use duckdb::{Connection, params};
use indexmap::IndexMap;
use regex::Regex;

use super::published::{CATALOG, Table};
use super::session;
use super::values::identifiers::KEYWORDS;

const DEFINITIONS: [&str; 4] = [
    include_str!("pg_catalog.sql"),
    include_str!("absent.sql"),
    include_str!("information_schema.sql"),
    include_str!("functions.sql"),
];
/// PostgreSQL's first object id for users' objects.
const FIRST_TABLE_ID: usize = 16_384;

/// Such as `pg.pg_class`, `info.tables` and `main.format_type`.
static DEFINED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let name = Regex::new(r"CREATE (?:TABLE|VIEW|MACRO) (\w+\.\w+)").expect("the pattern is valid");
    DEFINITIONS.iter().flat_map(|sql| name.captures_iter(sql)).map(|found| found.extract::<1>().1[0]).collect()
});

/// The DuckDB schema that holds the catalogue's table `name`. DuckDB keeps PostgreSQL's schema names for itself.
pub fn schema_of(schema: Option<&str>, name: &str) -> Option<&'static str> {
    let own = match schema {
        None | Some("pg_catalog") => "pg",
        Some("information_schema") => "info",
        Some(_) => return None,
    };
    DEFINED.contains(format!("{own}.{name}").as_str()).then_some(own)
}

pub fn has_function(name: &str) -> bool {
    DEFINED.contains(format!("main.{name}").as_str())
}

pub fn create(db: &Connection, tables: &IndexMap<String, Table>, timezone: Tz) -> Result<()> {
    let db = db.try_clone()?;
    db.execute_batch(&format!(
        "USE {CATALOG};
         CREATE TABLE shown_tables (id BIGINT, name TEXT, title TEXT);
         CREATE TABLE shown_columns (
             table_id BIGINT, position SMALLINT, name TEXT, type_id BIGINT, title TEXT, digits INTEGER, places INTEGER
         );
         CREATE TABLE shown_keywords (words TEXT, catcode TEXT, catdesc TEXT);
         CREATE TABLE shown_settings (name TEXT, setting TEXT)"
    ))?;
    let appender = |table| db.appender_to_catalog_and_db(table, CATALOG, "main");
    let (mut table_rows, mut column_rows) = (appender("shown_tables")?, appender("shown_columns")?);
    for (id, (name, table)) in (FIRST_TABLE_ID..).zip(tables) {
        table_rows.append_row(params![id, name, table.title])?;
        for (position, column) in (1..).zip(&table.columns) {
            let (digits, places) = decimal_size(&column.stored_as).unzip();
            column_rows.append_row(params![
                id,
                position,
                column.name,
                column.kind.sent_as().oid(),
                column.title,
                digits,
                places
            ])?;
        }
    }
    let mut setting_rows = appender("shown_settings")?;
    session::defaults(timezone).try_for_each(|(name, setting)| setting_rows.append_row([name, setting]))?;
    let mut keyword_rows = appender("shown_keywords")?;
    KEYWORDS.iter().try_for_each(|(code, meaning, words)| keyword_rows.append_row([words, code, meaning]))?;
    [table_rows, column_rows, setting_rows, keyword_rows].iter_mut().try_for_each(|rows| rows.flush())?;
    Ok(DEFINITIONS.iter().try_for_each(|sql| db.execute_batch(sql))?)
}

/// The digits and decimal places of a type such as `DECIMAL(18,6)`.
fn decimal_size(stored_as: &str) -> Option<(i32, i32)> {
    let (digits, places) = stored_as.strip_prefix("DECIMAL(")?.strip_suffix(')')?.split_once(',')?;
    digits.parse().ok().zip(places.parse().ok())
}
