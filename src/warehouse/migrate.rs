//! Brings a draft that an earlier release wrote to the current format. A published file is read as it is.

use anyhow::{Context, Result};
use duckdb::Connection;

use super::format_version;
use super::sql::{INTERNAL, identifier};

pub(super) fn to_current_format(db: &Connection) -> Result<()> {
    if format_version(db)? < 2 {
        to_format_2(db)
            .and_then(|()| add_repeated_times(db))
            .context("cannot bring the warehouse from format 1 to format 2")?;
    }
    Ok(())
}

/// Format 1 knew a file by its first row, and its rows' `_identity` can't be compared with a line's text. Without
/// `has_text`, they are recognised by their values. Rows that it kept from earlier versions of a file stay as history.
/// Its `reading` was one text: the values from the file's path, and then the options.
fn to_format_2(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(&format!(
        "CREATE OR REPLACE TABLE {INTERNAL}.loads AS
         SELECT * EXCLUDE (first_row) REPLACE (
                    CASE WHEN reading IS NOT NULL THEN json_object(
                        'from_path', regexp_extract(reading, '(?s)^(.*) (Conventions .*)$', 1),
                        'file_options', regexp_extract(reading, '(?s)^(.*) (Conventions .*)$', 2),
                        'site_options', '', 'parser', 1)::TEXT END AS reading),
                NULL::UINTEGER AS log, NULL::TEXT AS position, false AS has_text,
                coalesce(load < max(load) FILTER (content IS NOT NULL) OVER (PARTITION BY subject, source, origin), false)
                    AS is_replaced,
                NULL::UINTEGER AS first_read, NULL::TIMESTAMP AS reread_at, NULL::TEXT AS claims
         FROM {INTERNAL}.loads ORDER BY load;
         CREATE TABLE {INTERNAL}.cube_versions (cube TEXT, version TEXT);
         CREATE TABLE {INTERNAL}.warehouse AS SELECT data_version AS id FROM {INTERNAL}.snapshot"
    ))?)
}

/// Format 1 took every time for the first pass of its hour. A subject's next ingest builds its cubes again.
fn add_repeated_times(db: &Connection) -> Result<()> {
    let query = "SELECT table_name FROM duckdb_tables() WHERE schema_name = ? AND starts_with(table_name, 'coded_')";
    let tables: Vec<String> = db.prepare(query)?.query_map([INTERNAL], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for table in tables {
        let table = identifier(&table);
        db.execute_batch(&format!("ALTER TABLE {INTERNAL}.{table} ADD COLUMN is_repeated BOOLEAN DEFAULT false"))?;
    }
    Ok(())
}
