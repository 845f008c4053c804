//! The detail rows that a change to the sources adds and takes away, found from the changed parts of the sources alone.
//!
//! Where a query Q adds up over parts, Q(after) − Q(before) = Q(changed parts after) − Q(changed parts before).
//! Sources that need different parts go from before to after in steps, and the differences of the steps are summed.

use anyhow::Result;
use duckdb::Connection;
use itertools::Itertools;

use super::analysis::{Lineage, Name, Partitioning};
use super::checksum::Shape;
use super::deferred::Deferred;
use super::graph::Inputs;
use crate::calendar::Span;
use crate::model::{Cube, Subject};
use crate::warehouse::sql::{added_rows, count, identifier, ods_table, removed_rows, within};

/// The parts of up to this many changed rows are copied, so that the source is read once. Larger ones are read in place.
const MOST_COPIED: u64 = 500_000;

pub struct Delta<'a> {
    db: &'a Connection,
    subject: &'a Subject,
    inputs: &'a Inputs<'a>,
    lineage: &'a Lineage,
    /// The sources in which a column that the SQL uses has changed, each with the number of such rows.
    changed: Vec<(&'a str, u64)>,
    deferred: Deferred,
    /// The kind and name of each temporary relation.
    scratch: Vec<(&'static str, String)>,
}

impl<'a> Delta<'a> {
    /// `merged` are the sources that have added or removed rows.
    pub fn new(
        db: &'a Connection,
        subject: &'a Subject,
        inputs: &'a Inputs<'a>,
        lineage: &'a Lineage,
        merged: &[&'a str],
    ) -> Result<Delta<'a>> {
        let (changed, deferred, scratch) = Default::default();
        let mut delta = Delta { db, subject, inputs, lineage, changed, deferred, scratch };
        for &source in merged {
            let rows = delta.find_changes(source)?;
            delta.changed.extend((rows > 0).then_some((source, rows)));
        }
        Ok(delta)
    }

    pub fn is_empty(&self) -> bool {
        self.changed.is_empty()
    }

    /// Whether so much of a source has changed that running the SQL once on all of it is less work.
    pub fn is_large(&self) -> Result<bool> {
        for (source, rows) in &self.changed {
            if rows * 3 > count(self.db, &ods_table(&self.subject.name, source))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A subquery of signed rows of the cube, or `None` if its SQL does not add up over any parts of a changed source.
    pub fn rows(&mut self, cube: &Cube, shape: &Shape) -> Result<Option<String>> {
        // Only where all rows come through `restricted` does every one of them get the stand-ins.
        let only_source = self.inputs.sources.iter().exactly_one().ok();
        let is_read_by_id = |source: &&&str| {
            self.lineage.partitioning(source).is_some_and(|it| it.key(source).is_some_and(|key| !key.is_empty()))
        };
        let Some(source) = only_source.filter(is_read_by_id) else { return self.signed_rows(&cube.sql, shape) };
        self.deferred = Deferred::of(self.lineage, source);
        match self.signed_rows(&cube.sql, shape)? {
            Some(rows) if !self.deferred.is_empty() => self.fill_in_deferred(source, &rows, cube, shape).map(Some),
            rows => Ok(rows),
        }
    }

    /// Keeps the signed `rows` of the days that differ, and reads their deferred columns.
    fn fill_in_deferred(&mut self, source: &str, rows: &str, cube: &Cube, shape: &Shape) -> Result<String> {
        let all = self.create("TABLE", "_with_stand_ins".to_owned(), rows)?;
        let days = Span::of_days(shape.differing_days(self.db, cube, &all)?);
        let signed = format!("(FROM {all} WHERE {})", within(&shape.time, &days));
        let places = self.create("TABLE", "_places".to_owned(), &self.deferred.places_in(&signed))?;
        let stored_or_removed = [ods_table(&self.subject.name, source), removed_rows(source)];
        let values = stored_or_removed.map(|rows| self.deferred.values(&rows, &places)).join(" UNION ALL ");
        let values = self.create("TABLE", "_values".to_owned(), &values)?;
        Ok(format!("({})", self.deferred.filled_in(&signed, &values)))
    }

    fn signed_rows(&mut self, sql: &str, shape: &Shape) -> Result<Option<String>> {
        let mut steps: Vec<(Partitioning, Vec<&str>)> = Vec::new();
        for &(source, _) in &self.changed {
            let Some(partitioning) = self.lineage.partitioning(source) else { return Ok(None) };
            match steps.iter_mut().find(|step| step.0 == partitioning) {
                Some((_, moving)) => moving.push(source),
                None => steps.push((partitioning, vec![source])),
            }
        }
        let mut waiting = self.changed.iter().map(|&(source, _)| source).collect_vec();
        let mut terms = Vec::new();
        for (partitioning, moving) in steps {
            waiting.retain(|source| !moving.contains(source));
            let keys = self.changed_keys(&partitioning, &moving)?;
            let (mut before, mut after) = (Vec::new(), Vec::new());
            for &source in &self.inputs.sources {
                let is_moving = moving.contains(&source);
                let [old, new] = self.states(source, partitioning.key(source), keys.as_ref(), is_moving)?;
                let is_waiting = waiting.contains(&source);
                before.push((source, if is_moving || is_waiting { old.clone() } else { new.clone() }));
                after.push((source, if is_waiting { old } else { new }));
            }
            terms.extend([shape.signed(&self.query(sql, &after), 1), shape.signed(&self.query(sql, &before), -1)]);
        }
        Ok(Some(format!("({})", terms.join(" UNION ALL "))))
    }

    /// Lists the used columns of the rows that came or went. A row that was read again as it was is no change.
    fn find_changes(&mut self, source: &str) -> Result<u64> {
        let (columns, added, removed) = (self.compared(source).join(", "), added_rows(source), removed_rows(source));
        if count(self.db, &removed)? == 0 {
            self.create("VIEW", net_rows(source), &format!("SELECT {columns} FROM {added}"))?;
        } else {
            let both =
                format!("SELECT {columns}, 1 AS _sign FROM {added} UNION ALL SELECT {columns}, -1 FROM {removed}");
            let net = format!("SELECT {columns} FROM ({both}) GROUP BY ALL HAVING sum(_sign) <> 0");
            self.create("TABLE", net_rows(source), &net)?;
        }
        count(self.db, &net_rows(source))
    }

    /// The quoted columns that the SQL uses. If it only counts rows, any column will do.
    fn compared(&self, source: &str) -> Vec<String> {
        let columns = self.lineage.columns(source);
        let is_any_used = columns.iter().any(|&(.., is_used)| is_used);
        columns.into_iter().filter(|&(.., is_used)| is_used || !is_any_used).map(|it| identifier(it.0)).collect()
    }

    /// `None` where the moving sources have no keys.
    fn changed_keys(&mut self, partitioning: &Partitioning, moving: &[&str]) -> Result<Option<Keys>> {
        let (mut selects, mut width) = (Vec::new(), 0);
        for source in moving {
            let Some(key @ [_, ..]) = partitioning.key(source) else { continue };
            let columns = key.iter().enumerate().map(|(place, name)| format!("{} AS k{place}", identifier(name)));
            selects.push(format!("SELECT DISTINCT {} FROM {}", columns.format(", "), net_rows(source)));
            width = key.len();
        }
        if selects.is_empty() {
            return Ok(None);
        }
        let table = self.create("TABLE", format!("_keys_{}", self.scratch.len()), &selects.join(" UNION "))?;
        let is_null = (0..width).map(|place| format!("k{place} IS NULL")).join(" OR ");
        let has_null = count(self.db, &format!("{table} WHERE {is_null}"))? > 0;
        // Only `=` lets DuckDB hand the keys to the scan, which then skips rows and row groups.
        Ok(Some(Keys { table, equals: if has_null { "IS NOT DISTINCT FROM" } else { "=" } }))
    }

    /// Queries for the rows of `source` that a step needs, before and after the change.
    fn states(
        &mut self,
        source: &str,
        key: Option<&[Name]>,
        keys: Option<&Keys>,
        is_moving: bool,
    ) -> Result<[String; 2]> {
        let (table, added, removed) = (ods_table(&self.subject.name, source), added_rows(source), removed_rows(source));
        let before = |now: &str, removed: String| {
            format!("FROM {now} AS now ANTI JOIN {added} AS added USING (_load, _line) UNION ALL BY NAME {removed}")
        };
        match (key, keys) {
            (None, _) => Ok([before(&table, format!("FROM {removed}")), format!("FROM {table}")]),
            (Some(key @ [_, ..]), Some(keys)) => {
                let is_small = self.changed.iter().all(|&(_, rows)| rows <= MOST_COPIED);
                let parts = self.restricted(source, &table, &keys.join(key));
                let name = format!("_parts_{}", self.scratch.len());
                let parts = self.create(if is_small { "TABLE" } else { "VIEW" }, name, &parts)?;
                Ok([before(&parts, self.restricted(source, &removed, &keys.join(key))), format!("FROM {parts}")])
            }
            (Some([]), _) if is_moving => {
                if count(self.db, &removed)? == 0 {
                    return Ok([removed, added.clone()].map(|rows| self.restricted(source, &rows, "")));
                }
                let same =
                    self.compared(source).into_iter().map(|it| format!("source.{it} IS NOT DISTINCT FROM net.{it}"));
                let join = format!("SEMI JOIN {} AS net ON {}", net_rows(source), same.format(" AND "));
                Ok([removed, added.clone()].map(|rows| self.restricted(source, &rows, &join)))
            }
            _ => Ok([(); 2].map(|()| format!("FROM {table} WHERE false"))),
        }
    }

    /// The ODS columns of the `rows` that pass `join`. Those that the SQL does not use are null, and so never read.
    fn restricted(&self, source: &str, rows: &str, join: &str) -> String {
        let columns = self.lineage.columns(source).into_iter().map(|(name, kind, is_used)| {
            let column = identifier(name);
            let is_read = is_used || name == "_load" || name == "_line";
            match self.deferred.stand_in(name) {
                Some(stand_in) => format!("{stand_in} AS {column}"),
                None if is_read => format!("source.{column}"),
                None => format!("NULL::{kind} AS {column}"),
            }
        });
        format!("SELECT {} FROM {rows} AS source {join}", columns.format(", "))
    }

    /// `sql` as a subquery, with other rows in place of its sources.
    fn query(&self, sql: &str, sources: &[(&str, String)]) -> String {
        let views = self.inputs.views.iter().map(|(name, sql)| (*name, *sql));
        let ctes = sources.iter().map(|(name, rows)| (*name, rows.as_str())).chain(views);
        let ctes = ctes.map(|(name, rows)| format!("{} AS NOT MATERIALIZED (\n{rows}\n)", identifier(name)));
        format!("(WITH {} SELECT * FROM (\n{sql}\n))", ctes.format(", "))
    }

    fn create(&mut self, kind: &'static str, name: String, query: &str) -> Result<String> {
        self.db.execute_batch(&format!("CREATE TEMP {kind} {name} AS {query}"))?;
        self.scratch.push((kind, name.clone()));
        Ok(name)
    }

    /// Frees the temporary relations, and their names for the next cube.
    pub fn close(self) -> Result<()> {
        Ok(self
            .db
            .execute_batch(&self.scratch.iter().rev().map(|(kind, name)| format!("DROP {kind} {name};")).join(""))?)
    }
}

/// The keys of the changed parts, in the columns `k0`, `k1` and so on.
struct Keys {
    table: String,
    equals: &'static str,
}

impl Keys {
    fn join(&self, key: &[Name]) -> String {
        let Keys { table, equals } = self;
        let same =
            key.iter().enumerate().map(|(place, name)| format!("source.{} {equals} keys.k{place}", identifier(name)));
        format!("SEMI JOIN {table} AS keys ON {}", same.format(" AND "))
    }
}

fn net_rows(source: &str) -> String {
    identifier(&format!("_net_{source}"))
}
