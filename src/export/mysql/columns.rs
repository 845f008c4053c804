//! The types of the destination's columns. Even in strict mode, the server rounds numbers and cuts times without an error.

use anyhow::{Result, bail};
use duckdb::{Connection, OptionalExt};
use itertools::Itertools;

use crate::export::Rows;
use crate::source::mysql;
use crate::warehouse::sql::{identifier, literal, utc_offset_column};

const SHOWN_CHARACTERS: usize = 40;

pub struct Column {
    pub name: String,
    pub duckdb_type: String,
    /// `None` where the destination has no such column yet.
    pub stored: Option<StoredType>,
}

#[derive(Clone)]
pub struct StoredType {
    /// Such as `decimal`.
    pub kind: String,
    /// Such as `decimal(10,1)`.
    pub declared: String,
    /// Of a number, or of a time's seconds.
    pub decimals: Option<u32>,
    pub length: Option<u64>,
}

impl StoredType {
    /// Where `information_schema.columns` has its fields.
    pub const COLUMNS: &str =
        "LOWER(data_type), column_type, COALESCE(numeric_scale, datetime_precision), character_maximum_length";
}

impl Column {
    pub fn exported(&self) -> (String, String) {
        (self.name.clone(), self.duckdb_type.clone())
    }

    pub fn declaration(&self, is_indexed: bool) -> String {
        let kind = match self.duckdb_type.as_str() {
            same @ ("BOOLEAN" | "DATE" | "DOUBLE") => same,
            decimal if decimal.starts_with("DECIMAL(") && decimal.ends_with(')') => decimal,
            "TINYINT" | "SMALLINT" | "INTEGER" | "BIGINT" | "UTINYINT" | "USMALLINT" | "UINTEGER" => "BIGINT",
            "UBIGINT" | "HUGEINT" | "UHUGEINT" => "DECIMAL(39,0)",
            "FLOAT" => "DOUBLE",
            "TIMESTAMP" => "DATETIME(6)",
            _ if is_indexed => "VARCHAR(64)",
            _ => "LONGTEXT",
        };
        format!("{} {kind}", mysql::identifier(&self.name))
    }

    pub fn holds_instants(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.kind == "timestamp")
    }

    /// DuckDB's SQL for the text to send. An instant goes in UTC.
    pub fn as_text(&self, rows: &Rows) -> String {
        let (value, kind) = (identifier(&self.name), self.stored.as_ref().map(|stored| stored.kind.as_str()));
        match (self.duckdb_type.as_str(), kind) {
            ("BOOLEAN", _) => format!("{value}::INTEGER::VARCHAR"),
            ("TIMESTAMP WITH TIME ZONE", Some("timestamp")) => format!("timezone('UTC', {value})::VARCHAR"),
            ("TIMESTAMP WITH TIME ZONE", Some("datetime")) => format!("{value}::TIMESTAMP::VARCHAR"),
            (_, Some("timestamp")) => {
                let by_zone = format!("timezone('UTC', timezone({}, {value}::TIMESTAMP))", literal(rows.zone.name()));
                // Only the offset tells the two passes of an hour apart, when the clocks go back.
                match rows.utc_offset.as_ref().filter(|offset| **offset == utc_offset_column(&self.name)) {
                    Some(offset) => {
                        format!("coalesce({value} - to_seconds({}), {by_zone})::VARCHAR", identifier(offset))
                    }
                    None => format!("{by_zone}::VARCHAR"),
                }
            }
            _ => format!("{value}::VARCHAR"),
        }
    }

    /// DuckDB's SQL for whether the destination would hold a value as it is. `None` where it always would.
    fn fits(&self, is_indexed: bool) -> Option<String> {
        let (stored, value) = (self.stored.as_ref()?, identifier(&self.name));
        // The export's own types hold its values. The server refuses a code that is too long.
        if self.declaration(is_indexed).to_lowercase().ends_with(&format!(" {}", stored.declared)) {
            return None;
        }
        let (kind, text) = (&self.duckdb_type, format!("{value}::VARCHAR"));
        let is_whole = kind == "BOOLEAN" || kind.ends_with("INT") || kind.ends_with("INTEGER");
        // Through its text, so that a value of any type can be asked, and a float means what it shows.
        let (number, time) = (format!("TRY_CAST({text} AS DECIMAL(38, 18))"), format!("TRY_CAST({text} AS TIMESTAMP)"));
        let is_rounded = |decimals: u32| format!("{number} = round({number}, {decimals})");
        match stored.kind.as_str() {
            "char" | "varchar" if kind != "BOOLEAN" => Some(format!("length({text}) <= {}", stored.length?)),
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" | "bit" => {
                (!is_whole).then(|| is_rounded(stored.decimals.unwrap_or(0)))
            }
            "float" | "double" if kind != "BOOLEAN" => {
                let float = stored.kind.to_uppercase();
                let is_kept = format!("TRY_CAST(TRY_CAST({text} AS {float})::VARCHAR AS DECIMAL(38, 18)) = {number}");
                Some([is_kept].into_iter().chain(stored.decimals.map(is_rounded)).join(" AND "))
            }
            "date" => Some(format!("{time} = {time}::DATE")),
            "datetime" | "timestamp" => {
                Some(format!("epoch_us({time}) % {} = 0", 10_u32.pow(6 - stored.decimals.unwrap_or(0).min(6))))
            }
            "time" => Some(format!("TRY_CAST({text} AS TIME)::VARCHAR = {text}")),
            _ => None,
        }
    }
}

/// Refuses, before anything is written, the rows that meet `condition` if the destination would change one of their values.
pub fn check_values_fit(db: &Connection, rows: &Rows, columns: &[Column], condition: &str) -> Result<()> {
    let narrower = columns
        .iter()
        .filter_map(|column| Some((column, column.fits(rows.index.contains(&column.name))?)))
        .collect_vec();
    if narrower.is_empty() {
        return Ok(());
    }
    let mut cases = narrower.iter().enumerate().map(|(place, (column, fits))| {
        let value = identifier(&column.name);
        format!("WHEN {value} IS NOT NULL AND ({fits}) IS NOT TRUE THEN {{place: {place}, value: {value}::VARCHAR}}")
    });
    let cases = cases.join(" ");
    for query in &rows.queries {
        let first = format!(
            "SELECT misfit.* FROM (SELECT CASE {cases} END AS misfit FROM ({query}) WHERE {condition})
             WHERE misfit IS NOT NULL LIMIT 1"
        );
        let Some((place, value)) = db.query_row(&first, [], |row| <(usize, String)>::try_from(row)).optional()? else {
            continue;
        };
        let (column, _) = narrower[place];
        bail!(
            "the value `{}` is too long or too exact for its column {}, which is {}. Widen that, as in \
             ALTER TABLE … MODIFY {}, or name another table",
            value.chars().take(SHOWN_CHARACTERS).collect::<String>(),
            column.name,
            column.stored.as_ref().map_or("", |stored| &stored.declared),
            column.declaration(rows.index.contains(&column.name))
        );
    }
    Ok(())
}
