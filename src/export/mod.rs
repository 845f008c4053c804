//! `tallycube export`: a table or a report to a CSV file, a Parquet file or a MySQL table.

mod file;
mod mysql;
mod parquet;
mod periods;
mod report;
mod rows;

use std::fmt;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use duckdb::Connection;
use indicatif::HumanCount;

use crate::secret;
use crate::source::mysql::{Password, Server, is_url};
use crate::warehouse::sql::literal;
use crate::warehouse::{limit_memory, open_read_only};

pub use self::mysql::Changes;
use rows::Rows;

/// Has no `Debug`, since the destination may be a URL with a password.
#[derive(Clone)]
pub struct Request {
    pub warehouse: PathBuf,
    /// A wide table, a detail table, a view, `rejects`, or a report as `SUBJECT/REPORT`.
    pub table: String,
    /// A `.csv` or `.parquet` file, or `mysql://USER@HOST:PORT/DATABASE[/TABLE]`.
    pub destination: String,
    /// What DuckDB may use for a table before it spills to disk.
    pub memory_limit: ByteSize,
    pub options: Options,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Allows writing to a MySQL table that this export did not create.
    pub force: bool,
    /// Says what would change in a MySQL table, and writes nothing.
    pub dry_run: bool,
    pub mysql_password: Option<Password>,
    /// A report's parameters, as in a URL.
    pub parameters: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Summary {
    pub name: String,
    /// Those that were written.
    pub rows: u64,
    /// Without a user or password.
    pub destination: String,
    /// For a MySQL table.
    pub changes: Option<Changes>,
    pub is_dry_run: bool,
}

pub fn run(request: &Request) -> Result<Summary> {
    let Request { warehouse, table, destination, memory_limit, options } = request;
    if let Some((subject, name)) = table.split_once('/') {
        let (db, rows) = report::ask(warehouse, subject, name, &options.parameters)?;
        return write(&db, &rows, destination, options);
    }
    if let Some((name, _)) = options.parameters.first() {
        bail!("`{name}` is for a report, and a table is exported whole. Leave it out, or name SUBJECT/REPORT");
    }
    // The warehouse's folder may be read-only.
    let spill = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .context("cannot make a temporary folder. Set TMPDIR to one that you can write")?;
    let db = open_read_only(warehouse)?;
    db.execute_batch(&format!("SET temp_directory = {}", literal(&spill.path().join("spill").to_string_lossy())))?;
    limit_memory(&db, memory_limit.as_u64())?;
    write(&db, &Rows::of_table(&db, table, *memory_limit)?, destination, options)
}

/// Readers of the destination see its old rows or all the new ones, also if this fails.
fn write(db: &Connection, rows: &Rows, destination: &str, options: &Options) -> Result<Summary> {
    let (name, is_dry_run) = (rows.name.clone(), options.dry_run);
    if is_url(destination) {
        let server = Server::parse(destination, options.mysql_password.as_ref())?;
        let table = server.table.as_ref().unwrap_or(&rows.name);
        let destination = format!("{server}/{table}");
        let changes = mysql::write(db, rows, &mut server.connect()?, table, options);
        let changes = changes.with_context(|| format!("cannot export to {destination}"))?;
        return Ok(Summary { name, rows: changes.rows, destination, changes: Some(changes), is_dry_run });
    }
    ensure!(!destination.contains("://"), "the only URL to export to is mysql://USER@HOST:PORT/DATABASE/TABLE");
    secret::refuse_in_path(Path::new(destination))?;
    ensure!(!is_dry_run, "a file is always replaced whole. Leave out --dry-run, which is for a MySQL table");
    let count = file::write(db, rows, Path::new(destination));
    let count = count.with_context(|| format!("cannot export to {destination}"))?;
    Ok(Summary { name, rows: count, destination: destination.to_owned(), changes: None, is_dry_run })
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.is_dry_run { "Would export" } else { "Exported" };
        write!(out, "{verb} {} rows of {} to {}", HumanCount(self.rows), self.name, self.destination)?;
        match &self.changes {
            Some(changes) => write!(out, "\n{changes}"),
            None => Ok(()),
        }
    }
}
