//! The destination's own record of who wrote each period. It changes in the same transaction as the rows.

use anyhow::{Context, Result};
use mysql::prelude::Queryable;
use mysql::{Conn, Transaction};

use super::{ByPeriod, Contents, Inserter, quoted, quoted_list};
use crate::calendar::{Hour, Span};

const TABLE: &str = "_tallycube_exports";
const RIGHTS: &str = "cannot record the periods in _tallycube_exports. Grant CREATE, SELECT, INSERT and DELETE on it";

pub struct Record {
    /// The warehouse's id, and the name of what it exported.
    pub writer: String,
    /// The time that the rows stand for. A report may have been asked for only some days of a period.
    pub span: Span,
    /// The checksum that the rows had in the warehouse.
    pub sent: String,
    /// What the server found after they had arrived.
    pub there: Contents,
}

fn exists(server: &mut Conn) -> Result<bool> {
    let query = "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
    Ok(server.exec_first::<u8, _, _>(query, (TABLE,))?.is_some())
}

pub fn create(server: &mut Conn) -> Result<()> {
    // Even `IF NOT EXISTS` needs the right to create.
    if exists(server)? {
        return Ok(());
    }
    let create = format!(
        "CREATE TABLE IF NOT EXISTS {TABLE} (
             table_name VARCHAR(64), period VARCHAR(64), writer TEXT, start_hour INT, end_hour INT,
             sent TEXT, row_count BIGINT, checksum TEXT,
             PRIMARY KEY (table_name, period)
         ) ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin COMMENT 'What Tallycube has exported'"
    );
    server.query_drop(create).context(RIGHTS)
}

pub fn read(server: &mut Conn, table: &str) -> Result<ByPeriod<Record>> {
    if !exists(server)? {
        return Ok(ByPeriod::new());
    }
    let query = format!(
        "SELECT period, writer, start_hour, end_hour, sent, row_count, checksum FROM {TABLE} WHERE table_name = ?"
    );
    let record =
        |(period, writer, start, end, sent, rows, checksum): (String, String, i32, i32, String, u64, String)| {
            let span = Span { start: Hour(start), end: Hour(end) };
            (period, Record { writer, span, sent, there: Contents { rows, checksum } })
        };
    Ok(server.exec_map(query, (table,), record)?.into_iter().collect())
}

pub fn delete(server: &mut Transaction, table: &str, periods: &[&str]) -> Result<()> {
    let (table, periods) = (quoted(Some(table)), quoted_list(periods));
    server
        .query_drop(format!("DELETE FROM {TABLE} WHERE table_name = {table} AND period IN ({periods})"))
        .context(RIGHTS)
}

pub fn insert(server: &mut Transaction, table: &str, records: &[(&str, Record)]) -> Result<()> {
    let mut inserter = Inserter::new(server, format!("INSERT INTO {TABLE} VALUES "));
    for (period, Record { writer, span, sent, there }) in records {
        let (start, end, rows) = (span.start.0.to_string(), span.end.0.to_string(), there.rows.to_string());
        inserter.add(&[table, period, writer, &start, &end, sent, &rows, &there.checksum].map(Some)).context(RIGHTS)?;
    }
    inserter.send().context(RIGHTS)
}
