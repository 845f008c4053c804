//! The destination table: whether it may be written, and making it.

use anyhow::{Result, ensure};
use itertools::Itertools;
use mysql::Conn;
use mysql::prelude::Queryable;

use super::columns::{Column, StoredType};
use super::quoted;
use crate::export::Rows;
use crate::source::mysql::identifier;

/// When the row was last written. The index holds it, so the server sees a change by hand without reading the rows.
pub const CHANGED: &str = "_tallycube_changed";
const KEY: &str = "_tallycube_id";
/// `SELECT *` leaves such columns out, on the servers that can.
const INVISIBLE: &str = "/*!80023 INVISIBLE */ /*M!100303 INVISIBLE */";
/// The binary collation keeps `a` and `A` apart.
const TEXT: &str = "CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";

pub struct Table {
    pub name: String,
    /// Those that are exported.
    pub columns: Vec<Column>,
    pub exists: bool,
    /// Whether an export of the same rows made it. It then has the index.
    pub is_own: bool,
    pub has_changed_column: bool,
}

impl Table {
    /// Changes nothing. `exported` has the name and DuckDB type of each column.
    pub fn inspect(
        server: &mut Conn,
        rows: &Rows,
        exported: Vec<(String, String)>,
        name: &str,
        force: bool,
    ) -> Result<Table> {
        let of_table = "WHERE table_schema = DATABASE() AND table_name = ?";
        let about = format!("SELECT table_comment, engine FROM information_schema.tables {of_table}");
        let about: Option<(String, Option<String>)> = server.exec_first(about, (name,))?;
        let is_own = about.as_ref().is_none_or(|(comment, _)| *comment == mark(rows));
        ensure!(
            is_own || force,
            "the table exists, and no export of {} created it. Name another, or give --force to write to it",
            rows.name
        );
        ensure!(
            about
                .as_ref()
                .is_none_or(|(_, engine)| engine.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("InnoDB"))),
            "only an InnoDB table can change in one step. Run ALTER TABLE {} ENGINE InnoDB, or name another table",
            identifier(name)
        );

        let stored = format!("SELECT column_name, {} FROM information_schema.columns {of_table}", StoredType::COLUMNS);
        let stored = server.exec_map(stored, (name,), |(name, kind, declared, decimals, length)| -> (String, _) {
            (name, StoredType { kind, declared, decimals, length })
        })?;
        let stored_type = |name: &str| stored.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.clone());
        let mut columns = Vec::new();
        for (name, duckdb_type) in exported {
            let stored = stored_type(&name);
            ensure!(is_own || stored.is_some(), "the table has no column {name}. Add it, or name another table");
            columns.push(Column { name, duckdb_type, stored });
        }
        if columns.iter().any(Column::holds_instants) {
            // The server may not know the subject's zone by name, and its own may repeat an hour.
            server.query_drop("SET time_zone = '+00:00'")?;
        }
        let has_changed_column = is_own && stored_type(CHANGED).is_some();
        Ok(Table { name: name.to_owned(), columns, exists: about.is_some(), is_own, has_changed_column })
    }

    /// Whether it was made by a release whose only record was the table's comment.
    pub fn predates_records(&self) -> bool {
        self.is_own && !self.has_changed_column
    }

    /// Its own table gains the columns that the definition has gained.
    pub fn create_or_extend(&mut self, server: &mut Conn, rows: &Rows) -> Result<()> {
        let table = identifier(&self.name);
        let declared = |column: &Column| column.declaration(rows.index.contains(&column.name));
        if self.exists {
            for column in self.columns.iter().filter(|column| column.stored.is_none()) {
                server.query_drop(format!("ALTER TABLE {table} ADD COLUMN {}", declared(column)))?;
            }
        } else {
            let index = rows.index.iter().map(|column| identifier(column)).chain([CHANGED.to_owned()]).join(", ");
            server.query_drop(format!(
                "CREATE TABLE {table} ({},
                     {KEY} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT {INVISIBLE},
                     {CHANGED} DATETIME(6) NOT NULL DEFAULT NOW(6) ON UPDATE NOW(6) {INVISIBLE},
                     PRIMARY KEY ({KEY}), KEY ({index})
                 ) ENGINE InnoDB {TEXT} COMMENT {}",
                self.columns.iter().map(declared).join(", "),
                quoted(Some(&mark(rows)))
            ))?;
        }
        *self = Table::inspect(server, rows, self.columns.iter().map(Column::exported).collect(), &self.name, true)?;
        Ok(())
    }
}

/// The comment of a table that an export has made.
fn mark(rows: &Rows) -> String {
    format!("Tallycube export of {}", rows.name)
}
