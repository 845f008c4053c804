//! ODS to DWD to DWS, for one cube: all of it, or the days that have changed.

use std::collections::BTreeSet;

use anyhow::Result;
use duckdb::Connection;
use indicatif::ProgressBar;

use super::analysis::{Functions, Lineage};
use super::checksum::{Checksums, Shape};
use super::days::Days;
use super::delta::Delta;
use super::graph::{Inputs, Node};
use super::{Changes, coding, detail, drop_cube, wide};
use crate::calendar::Span;
use crate::cube::detail::{on_few_days, rows, rows_by_day};
use crate::cube::{Layout, amount_scale};
use crate::model::{Cube, Subject};
use crate::warehouse::catalog::renew_cube_version;
use crate::warehouse::sql::identifier;
use crate::warehouse::wide::count_rows;

/// How a cube's detail rows were brought up to date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Nothing that its SQL uses has changed.
    Kept,
    /// Its SQL ran on the changed parts of the sources.
    Narrowed,
    /// Its SQL ran whole, and each day was compared.
    Compared,
    Created,
}

#[derive(Debug)]
pub struct BuiltCube {
    pub method: Method,
    /// Whether any of its tables may hold other rows than before.
    pub is_changed: bool,
    pub days_with_rows: Vec<Span>,
    pub rebuilt_days: usize,
    /// The detail table and each wide table, with the rows that it holds now.
    pub tables: Vec<(String, u64)>,
}

pub struct Builder<'a> {
    db: &'a Connection,
    node: &'a Node<'a>,
    subject: &'a Subject,
    cube: &'a Cube,
    layout: Layout,
    /// `None` where the SQL can't be narrowed, whatever changes.
    lineage: Option<Lineage>,
    progress: &'a ProgressBar,
}

impl<'a> Builder<'a> {
    pub fn new(db: &'a Connection, functions: &Functions, node: &'a Node, progress: &'a ProgressBar) -> Result<Self> {
        let subject = &node.stored.subject;
        let (cube, layout) = (&subject.cubes[node.name], Layout::new(subject, node.name));
        progress.set_message(format!("Building {}", cube.table));
        let lineage = match node.rows.is_volatile {
            true => None,
            false => Lineage::of(db, functions, subject, &node.rows.views, &cube.sql)?,
        };
        Ok(Builder { db, node, subject, cube, layout, lineage, progress })
    }

    pub fn create(&self) -> Result<BuiltCube> {
        let Builder { db, subject, cube, ref layout, .. } = *self;
        drop_cube(db, subject, &layout.cube)?;
        detail::create(db, subject, cube)?;
        coding::create(db, layout)?;
        let scales = layout.amounts.iter().map(|amount| amount_scale(db, &cube.table, amount));
        wide::create(db, subject, layout, &scales.collect::<Result<Vec<u8>>>()?)?;
        let (mut stored, rows_by_day) = (Days::read(db, layout)?, rows_by_day(db, subject, cube, None)?);
        let days = rows_by_day.iter().map(|day| day.0).collect();
        let checksums = if self.keeps_checksums() { self.checksums("true")? } else { Checksums::new() };
        stored.replace(db, layout, &days, &rows_by_day, &checksums)?;
        self.code_and_count(&days, &rows_by_day)?;
        self.outcome(Method::Created, true, &stored, &days)
    }

    pub fn update(&self, changes: &Changes) -> Result<BuiltCube> {
        let Builder { db, node, subject, cube, ref layout, .. } = *self;
        if !cube.view && changes.affect(subject, &node.rows) && !detail::has_same_columns(db, subject, cube)? {
            return self.create();
        }
        let is_ingested = subject.name == changes.subject;
        let touched = if is_ingested { detail::touched_days(db, subject, cube)? } else { Vec::new() };
        let (method, mut days) = match self.narrow(changes)? {
            Some(narrowed) => narrowed,
            None if cube.view => (Method::Compared, BTreeSet::new()),
            None => (Method::Compared, detail::replace_differing_days(db, subject, cube)?),
        };
        let mut stored = Days::read(db, layout)?;
        let mut checksums = None;
        if cube.view && method == Method::Compared || changes.affect(subject, &node.expressions) {
            days.extend(stored.differing(checksums.insert(self.checksums("true")?)));
        }
        let is_changed = !days.is_empty();
        days.extend(touched);
        if !days.is_empty() {
            let spans = Span::of_days(days.iter().copied());
            if checksums.is_none() && self.keeps_checksums() {
                checksums = Some(self.checksums(&on_few_days(cube, &spans))?);
            }
            let rows_by_day = rows_by_day(db, subject, cube, Some(&spans))?;
            stored.replace(db, layout, &days, &rows_by_day, &checksums.unwrap_or_default())?;
            coding::delete(db, layout, &spans)?;
            self.code_and_count(&days, &rows_by_day)?;
        }
        self.outcome(method, is_changed, &stored, &days)
    }

    /// Updates the detail table without running its SQL whole, and gives the changed days. `None` if that can't be done.
    fn narrow(&self, changes: &Changes) -> Result<Option<(Method, BTreeSet<i32>)>> {
        let Builder { db, node, subject, cube, .. } = *self;
        let Some(lineage) = self.lineage.as_ref().filter(|_| node.rows.tables.is_disjoint(&changes.changed)) else {
            return Ok(None);
        };
        let mut delta = Delta::new(db, subject, &node.rows, lineage, &changes.sources(subject, &node.rows))?;
        let shape = Shape::of(db, &identifier(&cube.table), &cube.time)?;
        let mut days = None;
        if delta.is_empty() {
            days = Some((Method::Kept, BTreeSet::new()));
        } else if (cube.view || !delta.is_large()?)
            && let Some(rows) = delta.rows(cube, &shape)?
        {
            let found = match cube.view {
                true => shape.differing_days(db, cube, &rows).map(Some),
                false => detail::apply(db, cube, &shape, &rows),
            };
            // A step mixes old and new sources, on which the SQL may fail. If it fails on the new ones, the whole run says so.
            days = found.ok().flatten().map(|days| (Method::Narrowed, days));
        }
        delta.close()?;
        Ok(days)
    }

    /// Whether some change would need the stored checksums, as it leaves no stored rows to compare with.
    fn keeps_checksums(&self) -> bool {
        let Node { rows, expressions, .. } = self.node;
        let narrows = |lineage: &Lineage| rows.sources.iter().all(|source| lineage.partitioning(source).is_some());
        let is_plain = |inputs: &Inputs| !inputs.is_volatile && inputs.tables.is_empty();
        !(is_plain(expressions) && expressions.views.is_empty())
            || self.cube.view && !(is_plain(rows) && self.lineage.as_ref().is_some_and(narrows))
    }

    /// Of the detail rows that meet `condition`, and of what is coded from them.
    fn checksums(&self, condition: &str) -> Result<Checksums> {
        let Builder { db, subject, cube, ref layout, .. } = *self;
        let (time, coded) = (identifier(&cube.time), coding::columns(db, cube, layout)?);
        let query = format!("(SELECT {time}, *, {coded} FROM {} WHERE {condition})", rows(subject, cube));
        let shape = Shape::of(db, &query, &cube.time)?;
        shape.checksums(db, cube, &format!("({})", shape.signed(&query, 1)))
    }

    fn code_and_count(&self, days: &BTreeSet<i32>, rows_by_day: &[(i32, usize)]) -> Result<()> {
        let Builder { db, subject, ref layout, progress, .. } = *self;
        let zone = self.node.stored.timezone;
        renew_cube_version(db, &layout.cube)?;
        coding::append(db, subject, layout, zone, rows_by_day, progress)?;
        wide::replace(db, subject, layout, zone, &Span::of_days(days.iter().copied()), progress)
    }

    fn outcome(&self, method: Method, is_changed: bool, stored: &Days, rebuilt: &BTreeSet<i32>) -> Result<BuiltCube> {
        let most = u64::from(u32::MAX) - 1;
        anyhow::ensure!(stored.rows() <= most, "a cube holds at most {most} rows on one machine");
        let mut tables = vec![(self.cube.table.clone(), stored.rows())];
        for (table, _) in wide::tables_of(self.subject, &self.layout.cube) {
            tables.push((table.clone(), count_rows(self.db, table)?));
        }
        Ok(BuiltCube { method, is_changed, days_with_rows: stored.with_rows(), rebuilt_days: rebuilt.len(), tables })
    }
}
