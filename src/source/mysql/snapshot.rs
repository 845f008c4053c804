//! Reading a database's tables as they were at one moment.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use mysql::Conn;
use mysql::prelude::Queryable;

use super::{Selection, Server, identifier, values};
use crate::model::{ColumnType, Subject};
use crate::source::naming::{Match, expected_names, match_name};
use crate::source::{Input, Layout, RawText, Record, Skipped, Take};

const LOST: &str = "the server stopped sending rows. Run the ingest again";

pub struct Snapshot {
    pub(super) connection: Conn,
}

/// A table that belongs to a source.
pub struct Table<'a> {
    pub input: Input<'a>,
    pub origin: String,
    /// For each declared column that the table has, its quoted name and its MySQL type.
    pub(super) columns: Vec<Option<(String, String)>>,
}

impl Snapshot {
    pub fn begin(server: &Server) -> Result<Snapshot> {
        let mut connection = server.connect()?;
        connection.query_drop("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")?;
        connection.query_drop("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")?;
        Ok(Snapshot { connection })
    }

    /// The tables of `subject`'s sources, in order of their names.
    pub fn tables<'a>(
        &mut self,
        server: &Server,
        subject: &'a Subject,
        forced: Option<&str>,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Vec<Table<'a>>> {
        let mut names: Vec<String> = self.connection.query("SHOW TABLES")?;
        names.sort();
        if let Some(only) = &server.table {
            ensure!(names.contains(only), "{server} has no table {only}. Check the URL and the user's rights");
            names = vec![only.clone()];
        } else if forced.is_some() || subject.sources.values().any(|source| source.pattern.is_none()) {
            // Without a pattern, only a table named after the source is taken for it.
            names.retain(|name| subject.sources.keys().any(|source| source.eq_ignore_ascii_case(name)));
            ensure!(!names.is_empty(), "name the table to read, as in {server}/TABLE");
        }
        let mut tables = Vec::new();
        for name in names {
            let origin = format!("{server}/{name}");
            let input = match (forced.and_then(|name| subject.sources.get_key_value(name)), match_name(subject, &name))
            {
                (Some((source_name, source)), _) => Input::new(source_name, source, &name),
                (None, Match::Source(input)) => input,
                (None, Match::Backup(source)) => {
                    skipped.push(Skipped::backup(origin, source));
                    continue;
                }
                (None, Match::Nothing) => continue,
            };
            let columns = self.columns(&input).with_context(|| format!("cannot read {origin}"))?;
            tables.push(Table { input, origin, columns });
        }
        ensure!(
            !tables.is_empty(),
            "{server} has no table named like {}. Check the database and the user's rights, or name a table in the \
             URL and give --source",
            expected_names(subject)
        );
        Ok(tables)
    }

    pub(super) fn columns(&mut self, input: &Input) -> Result<Vec<Option<(String, String)>>> {
        let query = "SELECT column_name, data_type FROM information_schema.columns
                     WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position";
        let columns: Vec<(String, String)> = self.connection.exec(query, (&input.name,))?;
        let layout = Layout::of_header(input, &columns.iter().map(|(name, _)| name).collect())?;
        let described = |field: usize| (identifier(&columns[field].0), columns[field].1.to_lowercase());
        Ok(layout.fields.iter().map(|field| field.map(described)).collect())
    }

    /// Streams the declared columns, and no others, of the selected rows or of all. Lines count the rows sent.
    pub fn read(&mut self, table: &Table, selection: Option<&Selection>, take: &mut Take) -> Result<()> {
        let (mut selected, mut fields, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (column, declared) in table.columns.iter().zip(table.input.source.columns.values()) {
            fields.push(column.as_ref().map(|_| selected.len()));
            if let Some((name, kind)) = column {
                selected.push(values::expression(name, kind, declared.kind));
                names.push((name, kind));
            }
        }
        let width = selected.len()..=selected.len();
        let layout = Layout::new(fields, width, RawText::None);

        let mut query = format!("SELECT {} FROM {}", selected.join(", "), identifier(&table.input.name));
        if let Some(condition) = selection.and_then(|selection| selection.condition_on(table)) {
            write!(query, " WHERE {condition}")?;
        }
        let mut record = Record::default();
        // A prepared statement answers in the binary protocol. The text protocol rounds a FLOAT to six digits.
        for (line, row) in (1..).zip(self.connection.exec_iter(query, ())?) {
            let row = row.context(LOST)?;
            let columns = row.columns();
            record.clear();
            for ((value, column), (name, kind)) in row.unwrap().iter().zip(columns.iter()).zip(&names) {
                if values::push(&mut record, value, column, kind).is_err() {
                    bail!("its column {name} holds bytes that are not text. Read it through a view that converts them");
                }
            }
            take(&layout, line, &record)?;
        }
        Ok(())
    }
}

impl Table<'_> {
    /// The quoted name and the MySQL type of a declared column.
    pub(super) fn column(&self, declared: &str) -> Option<&(String, String)> {
        self.columns[self.input.source.columns.get_index_of(declared)?].as_ref()
    }

    /// The declared name of the key's only column in the table, if that is an integer.
    pub fn id_column(&self) -> Option<&str> {
        let source = self.input.source;
        let id = source.key.iter().filter(|column| self.column(column).is_some()).exactly_one().ok()?;
        (source.columns[id].kind == ColumnType::Integer && self.column(id)?.1.ends_with("int")).then_some(id)
    }
}
