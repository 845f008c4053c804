//! What is exported: queries, and the periods that their rows stand for.

use anyhow::{Result, bail};
use bytesize::ByteSize;
use chrono_tz::Tz;
use duckdb::Connection;
use itertools::Itertools;

use super::periods::{Division, Periods};
use crate::calendar::{Coverage, Loaded, Span};
use crate::cube::detail;
use crate::model::{Cube, Subject, TableColumn};
use crate::query::CoverageMeta;
use crate::warehouse::catalog::{self, StoredSubject};
use crate::warehouse::sql::{self, INTERNAL, identifier};

const REJECTS: &str = "rejects";
/// Leaves room for wide rows, and for what is being written.
const BYTES_PER_JOINED_ROW: u64 = 2048;

pub struct Rows {
    pub name: String,
    /// One or more SELECTs in DuckDB's SQL with the same columns, to be run in turn.
    pub queries: Vec<String>,
    /// The columns to sort each query's rows by.
    pub order: Vec<String>,
    /// Columns of short codes or times that readers look rows up by. The last one tells a row's period.
    pub index: Vec<String>,
    /// Every combination that its rows can have of the index's columns before the last.
    pub index_prefixes: Vec<[String; 2]>,
    pub periods: Periods,
    /// That of its wall-clock times.
    pub zone: Tz,
    /// The queries' column with the UTC offset of a detail row's time. It is not exported.
    pub utc_offset: Option<String>,
}

impl Rows {
    pub fn of_table(db: &Connection, name: &str, memory_limit: ByteSize) -> Result<Rows> {
        let subjects = catalog::subjects(db)?;
        let known = subjects.iter().flat_map(|stored| tables(stored).map(move |table| (stored, table)));
        match known.clone().find(|(_, table)| table.eq_ignore_ascii_case(name)) {
            Some((stored, table)) => Rows::of_subject(db, stored, table, memory_limit),
            None if name.eq_ignore_ascii_case(REJECTS) => Ok(Rows::whole(
                REJECTS,
                format!("SELECT * EXCLUDE (load) FROM {INTERNAL}.{REJECTS} ORDER BY load, line"),
                Tz::UTC,
            )),
            None => bail!(
                "there is no table `{name}`. Export one of {}, or a report as SUBJECT/REPORT",
                known.map(|(_, table)| table.as_str()).chain([REJECTS]).join(", ")
            ),
        }
    }

    fn of_subject(db: &Connection, stored: &StoredSubject, name: &str, memory_limit: ByteSize) -> Result<Rows> {
        // A view's SQL may turn instants into wall-clock times.
        db.execute_batch(&format!("SET GLOBAL TimeZone = {}", sql::literal(stored.timezone.name())))?;
        let (subject, all) = (&stored.subject, format!("FROM {}", identifier(name)));
        let mut rows = Rows::whole(name, all, stored.timezone);
        let (cube, division) = if let Some(table) = subject.tables.get(name) {
            let identity = TableColumn::IDENTITY.iter().filter_map(|column| table.column_of(column));
            rows.index = identity.map(str::to_owned).collect();
            rows.order = rows.index.clone();
            let codes = table.groups.keys().cartesian_product(table.grains.keys());
            rows.index_prefixes = codes.map(|(group, grain)| [group.clone(), grain.clone()]).collect();
            let column = rows.index.last().cloned().unwrap_or_default();
            (&table.cube, Division::Labels { column, grains: table.grains.values().copied().collect() })
        } else if let Some((name, cube)) = subject.cubes.iter().find(|(_, cube)| cube.table == name) {
            let slices = if cube.view { slices(db, subject, cube, memory_limit)? } else { Vec::new() };
            if !slices.is_empty() {
                rows.queries = slices;
            }
            let offset = sql::utc_offset_column(&cube.time);
            rows.utc_offset = rows.columns(db)?.into_iter().map(|(name, _)| name).find(|name| *name == offset);
            rows.index = vec![cube.time.clone()];
            (name, Division::Days { column: cube.time.clone() })
        } else {
            return Ok(rows);
        };
        stored.coverage.get(cube).inspect(|coverage| warn_unless_whole(name, coverage, stored.timezone));
        Ok(Rows { periods: Periods::new(db, stored, cube, division)?, ..rows })
    }

    pub(super) fn whole(name: &str, query: String, zone: Tz) -> Rows {
        let (order, index, periods) = (Vec::new(), Vec::new(), Periods::none());
        Rows {
            name: name.to_owned(),
            queries: vec![query],
            order,
            index,
            index_prefixes: Vec::new(),
            periods,
            zone,
            utc_offset: None,
        }
    }

    /// The queries, each for the rows that meet `condition`, in order.
    pub(super) fn sorted_queries(&self, condition: &str) -> Vec<String> {
        let order = self.order.iter().map(|column| identifier(column)).join(", ");
        let order = if order.is_empty() { order } else { format!("ORDER BY {order}") };
        self.queries.iter().map(|query| format!("FROM ({query}) WHERE {condition} {order}")).collect()
    }

    /// Hands over each row that meets `condition`, as the VARCHAR expressions in `texts`.
    pub(super) fn stream(
        &self,
        db: &Connection,
        texts: &str,
        condition: &str,
        mut take: impl FnMut(&[Option<&str>]) -> Result<()>,
    ) -> Result<()> {
        // A wide table's view has a join for each grouping. One at a time, they take little memory.
        let groupings = self.index_prefixes.iter().map(|[grouping, _]| grouping).sorted().dedup();
        let of_grouping =
            |code: &String| format!("{} = {} AND ({condition})", identifier(&self.index[0]), sql::literal(code));
        let conditions = if self.index_prefixes.is_empty() {
            vec![condition.to_owned()]
        } else {
            groupings.map(of_grouping).collect()
        };
        for query in conditions.iter().flat_map(|condition| self.sorted_queries(condition)) {
            sql::stream_text(db, &format!("SELECT {texts} FROM ({query})"), &mut take)?;
        }
        Ok(())
    }

    /// The name and DuckDB type of each exported column.
    pub(super) fn columns(&self, db: &Connection) -> Result<Vec<(String, String)>> {
        let mut columns = sql::describe(db, &self.queries[0])?;
        columns.retain(|(name, _)| Some(name) != self.utc_offset.as_ref());
        Ok(columns)
    }

    /// A select list of the exported columns.
    pub(super) fn star(&self) -> String {
        self.utc_offset.as_ref().map_or("*".to_owned(), |offset| format!("* EXCLUDE ({})", identifier(offset)))
    }
}

/// A subject that Spark built has only its wide tables.
fn tables(stored: &StoredSubject) -> impl Iterator<Item = &String> + Clone {
    let subject = &stored.subject;
    let others = subject.cubes.values().map(|cube| &cube.table).chain(subject.views.keys());
    subject.tables.keys().chain(others.filter(|_| stored.precomputed.is_none()))
}

/// A view's join that spills is several times slower than one for each run of days.
fn slices(db: &Connection, subject: &Subject, cube: &Cube, memory_limit: ByteSize) -> Result<Vec<String>> {
    let (rows, by_day) = (detail::rows(subject, cube), detail::rows_by_day(db, subject, cube, None)?);
    let slices = detail::portions(&by_day, (memory_limit.as_u64() / BYTES_PER_JOINED_ROW) as usize);
    let conditions = slices.map(|days| detail::on_few_days(cube, &Span::of_days(days.iter().map(|day| day.0))));
    Ok(conditions.map(|on_days| format!("FROM {rows} WHERE {on_days}")).collect())
}

/// The rows themselves don't say which of their periods are unfinished.
fn warn_unless_whole(table: &str, coverage: &Coverage, zone: Tz) {
    let is_partial = coverage.extent().is_some_and(|days| coverage.of(days) != Loaded::Whole);
    if let Some(loaded) = CoverageMeta::new(coverage, zone).filter(|_| is_partial) {
        tracing::warn!("Not all days of {table} are loaded whole. The data runs {loaded}");
    }
}
