//! The file or MySQL table that `init` looks at.

use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use url::Url;

use super::profile::{Profile, Table};
use crate::model::Source;
use crate::source::mysql::{self, Password, Server, Snapshot};
use crate::source::{Conventions, Header, SourceFile};

pub struct Origin {
    /// What an ingest is to be given: the path, or the URL without its password.
    pub argument: String,
    pub had_password: bool,
    server: Option<Server>,
}

impl Origin {
    pub fn parse(argument: &str, password: Option<&Password>) -> Result<Origin> {
        if !mysql::is_url(argument) {
            return Ok(Origin { argument: argument.to_owned(), had_password: false, server: None });
        }
        let server = Server::parse(argument, password)?;
        let mut url = Url::parse(argument)?;
        let had_password = url.password().is_some();
        ensure!(!had_password || url.set_password(None).is_ok(), "put the password in the variable MYSQL_PWD");
        Ok(Origin { argument: url.into(), had_password, server: Some(server) })
    }

    /// Without the user, which in a mistyped URL may hold the password.
    pub fn shown(&self) -> String {
        match &self.server {
            Some(server) => format!("{server}/{}", self.name()),
            None => self.argument.clone(),
        }
    }

    pub fn name(&self) -> String {
        match &self.server {
            Some(server) => server.table.clone().unwrap_or_default(),
            None => Path::new(&self.argument).file_prefix().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }

    /// Reads every row, since one late value is enough to make a column text.
    pub fn read(&self, conventions: Conventions, sheets: &[String]) -> Result<Table> {
        let table = match &self.server {
            Some(server) => read_mysql(server, conventions)?,
            None => read_file(Path::new(&self.argument), conventions, sheets)?,
        };
        ensure!(table.rows > 0, "it has no rows. Give a table with some");
        Ok(table)
    }
}

fn read_file(path: &Path, conventions: Conventions, sheets: &[String]) -> Result<Table> {
    ensure!(!path.is_dir(), "it is a folder. Name one of its files");
    let unknown = Source { sheets: sheets.to_vec(), ..Source::default() };
    let mut table = match SourceFile::of(path, "", &unknown)?.header(conventions)? {
        Header::Names(paths) => Table::new(paths.iter().map(|path| Profile::new(path)).collect(), true)?,
        Header::Missing(width) => {
            Table::new((1..=width).map(|place| Profile::new(&[format!("column_{place}")])).collect(), false)?
        }
    };
    let source = Source { sheets: unknown.sheets, ..as_text(&table) };
    let file = SourceFile::of(path, "the table", &source)?;
    table.is_workbook = file.is_workbook(conventions)?;
    let reading = file.survey(conventions, None)?;
    for (column, reading) in table.columns.iter_mut().zip(&reading.columns) {
        column.reading = *reading;
    }
    file.read_as(&reading, None, &ProgressBar::hidden(), &mut |layout, _, record| {
        table.add(layout, record);
        Ok(())
    })?;
    Ok(table)
}

fn read_mysql(server: &Server, conventions: Conventions) -> Result<Table> {
    let mut snapshot = Snapshot::begin(server)?;
    let mut columns = Vec::new();
    for schema in snapshot.schema(server)? {
        let mut column = Profile::new(std::slice::from_ref(&schema.name));
        column.mysql = Some(schema);
        column.reading.conventions = Conventions { encoding: None, ..conventions };
        columns.push(column);
    }
    let mut table = Table::new(columns, true)?;
    let source = as_text(&table);
    ensure!(!source.columns.is_empty(), "its columns hold only bytes. Give a table with a time");
    let rows = snapshot.table_of(server, &source)?;
    snapshot.read(&rows, None, &mut |layout, _, record| {
        table.add(layout, record);
        Ok(())
    })?;
    Ok(table)
}

/// A source that takes any value in each of the table's columns.
fn as_text(table: &Table) -> Source {
    let readable = table.columns.iter().filter(|column| !column.is_binary());
    Source { columns: readable.map(|it| (it.name.clone(), it.declared.clone())).collect(), ..Source::default() }
}
