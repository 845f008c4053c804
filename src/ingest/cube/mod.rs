//! Brings every view and cube of the warehouse in line with what an ingest has changed.

mod analysis;
mod build;
mod checksum;
mod coding;
mod days;
mod deferred;
mod delta;
mod detail;
mod graph;
#[cfg(test)]
mod tests;
pub(super) mod wide;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use duckdb::Connection;
use indicatif::ProgressBar;

use self::analysis::{Functions, TableName, is_same_query};
use self::build::{Builder, BuiltCube, Method};
use self::graph::{Inputs, Node};
use crate::cube::Layout;
use crate::model::Subject;
use crate::warehouse;
use crate::warehouse::catalog::StoredSubject;
use crate::warehouse::sql::{INTERNAL, added_rows, count, identifier, literal, removed_rows};

/// What an ingest has done so far to sources, views and tables.
pub struct Changes {
    /// The subject that is ingested.
    subject: String,
    /// They may hold other rows.
    changed: BTreeSet<TableName>,
    /// They may have other columns too, so whatever reads them is built anew.
    replaced: BTreeSet<TableName>,
    dropped: BTreeSet<TableName>,
}

impl Changes {
    /// Drops all that was built from the definition `before`. ODS stays.
    pub fn replacing_all(db: &Connection, before: Option<&Subject>, now: &Subject) -> Result<Changes> {
        let mut dropped = BTreeSet::new();
        if let Some(before) = before {
            before.views.keys().try_for_each(|name| drop_view(db, name))?;
            before.cubes.keys().try_for_each(|name| drop_cube(db, before, name))?;
            dropped = &all_tables(before) - &all_tables(now);
        }
        Ok(Changes { subject: now.name.clone(), changed: BTreeSet::new(), replaced: all_tables(now), dropped })
    }

    /// Drops the views and cubes that `now` builds differently. Both definitions must have the same sources.
    pub fn between(db: &Connection, before: &Subject, now: &Subject) -> Result<Changes> {
        let sources = now.sources.keys().map(|source| TableName::of_source(now, source));
        let mut kept: BTreeSet<TableName> = sources.collect();
        for (name, sql) in &before.views {
            match now.views.get(name) {
                Some(new) if is_same_query(sql, new)? => _ = kept.insert(TableName::in_main(name)),
                _ => drop_view(db, name)?,
            }
        }
        for (name, cube) in &before.cubes {
            let similar = now.cubes.get(name).filter(|new| new.table == cube.table && new.view == cube.view);
            match similar {
                Some(new) if counts_alike(before, now, name) && is_same_query(&cube.sql, &new.sql)? => {
                    kept.insert(TableName::in_main(&cube.table));
                    kept.extend(wide::tables_of(before, name).map(|(table, _)| TableName::in_main(table)));
                }
                _ => drop_cube(db, before, name)?,
            }
        }
        let (replaced, dropped) = (&all_tables(now) - &kept, &all_tables(before) - &all_tables(now));
        Ok(Changes { subject: now.name.clone(), changed: BTreeSet::new(), replaced, dropped })
    }

    /// For a subject whose wide tables Spark has added to.
    pub fn of_wide_tables(subject: &Subject) -> Changes {
        let changed = subject.tables.keys().map(|table| TableName::in_main(table)).collect();
        Changes { subject: subject.name.clone(), changed, replaced: BTreeSet::new(), dropped: BTreeSet::new() }
    }

    /// Notes the sources that have added or removed rows, after a load that has tracked them.
    pub fn add_merged_sources(&mut self, db: &Connection, subject: &Subject) -> Result<()> {
        for source in subject.sources.keys() {
            if count(db, &added_rows(source))? + count(db, &removed_rows(source))? > 0 {
                self.changed.insert(TableName::of_source(subject, source));
            }
        }
        Ok(())
    }

    /// The changed ones among the sources of `inputs`.
    fn sources<'a>(&self, subject: &Subject, inputs: &Inputs<'a>) -> Vec<&'a str> {
        inputs.sources.iter().copied().filter(|it| self.changed.contains(&TableName::of_source(subject, it))).collect()
    }

    /// Whether SQL that has these inputs may give other rows.
    fn affect(&self, subject: &Subject, inputs: &Inputs) -> bool {
        inputs.is_volatile || !inputs.tables.is_disjoint(&self.changed) || !self.sources(subject, inputs).is_empty()
    }

    fn replace(&self, node: &Node) -> bool {
        let mut tables = node.tables();
        for inputs in [&node.rows, &node.expressions] {
            tables.extend(inputs.sources.iter().map(|source| TableName::of_source(&node.stored.subject, source)));
            tables.extend(inputs.views.keys().map(|view| TableName::in_main(view)));
            tables.extend(inputs.tables.iter().cloned());
        }
        tables.iter().any(|table| self.replaced.contains(table))
    }
}

/// A cube that an ingest has looked at.
pub struct Updated {
    pub subject: String,
    pub name: String,
    /// Its own subject, and each that it reads.
    pub subjects_read: Vec<String>,
    /// The sources of its own subject that it reads; `None` where it reads other tables too.
    pub sources_read: Option<Vec<String>>,
    /// Whether it has changed, and may have done so without any source.
    pub has_changed_by_itself: bool,
    pub built: BuiltCube,
}

/// Updates the views and cubes of the ingested subject, and all that read them. `subjects` are the whole warehouse's.
pub fn update(
    db: &Connection,
    subjects: &[StoredSubject],
    mut changes: Changes,
    progress: &ProgressBar,
) -> Result<Vec<Updated>> {
    let (functions, mut updated) = (Functions::load()?, Vec::new());
    for node in graph::in_build_order(&functions, subjects, &changes.dropped)? {
        if node.stored.precomputed.is_some() || !node.subjects.contains(&*changes.subject) {
            continue;
        }
        let built = update_node(db, &functions, &node, &mut changes, progress);
        let Some(built) = built.with_context(|| format!("cannot build {node}"))? else { continue };
        updated.push(Updated {
            subject: node.stored.subject.name.clone(),
            name: node.name.to_owned(),
            subjects_read: node.subjects.iter().map(|&name| name.to_owned()).collect(),
            sources_read: node
                .rows
                .tables
                .is_empty()
                .then(|| node.rows.sources.iter().map(|&it| it.to_owned()).collect()),
            has_changed_by_itself: built.is_changed && (node.rows.is_volatile || node.expressions.is_volatile),
            built,
        });
    }
    Ok(updated)
}

/// `None` for a view.
fn update_node(
    db: &Connection,
    functions: &Functions,
    node: &Node,
    changes: &mut Changes,
    progress: &ProgressBar,
) -> Result<Option<BuiltCube>> {
    let subject = &node.stored.subject;
    // For SQL that asks for the time of day, on this connection and on those that code its rows.
    db.execute_batch(&format!("SET GLOBAL TimeZone = {}", literal(node.stored.timezone.name())))?;
    if !node.is_cube {
        if changes.replace(node) {
            detail::create_view(db, subject, node.name)?;
            changes.replaced.extend(node.tables());
        } else if changes.affect(subject, &node.rows) {
            changes.changed.extend(node.tables());
        }
        return Ok(None);
    }
    let builder = Builder::new(db, functions, node, progress)?;
    let built = if changes.replace(node) { builder.create()? } else { builder.update(changes)? };
    if built.method == Method::Created {
        changes.replaced.extend(node.tables());
    } else if built.is_changed {
        changes.changed.extend(node.tables());
    }
    Ok(Some(built))
}

/// Format 1 kept no record of a cube's days. Its cubes missed the changes that their `touched` did not name.
pub fn is_of_format_1(db: &Connection, subject: &Subject) -> Result<bool> {
    let query = "SELECT count(*) = 0 FROM duckdb_tables() WHERE schema_name = ? AND table_name = ?";
    for name in subject.cubes.keys() {
        if db.query_row(query, [INTERNAL, &Layout::new(subject, name).days_name()], |row| row.get(0))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether two definitions make the same coded columns and wide tables from the detail rows of the cube `name`.
pub fn counts_alike(one: &Subject, other: &Subject, name: &str) -> bool {
    // Compared as text, because maps that differ in their order are equal, and here the order numbers the columns.
    let describe = |subject: &Subject| {
        let cube = subject.cubes.get(name)?;
        let tables: Vec<_> = wide::tables_of(subject, name).collect();
        Some(format!("{:?}", (&cube.time, &cube.sequence, Layout::new(subject, name), tables)))
    };
    describe(one) == describe(other)
}

fn all_tables(subject: &Subject) -> BTreeSet<TableName> {
    let sources = subject.sources.keys().map(|source| TableName::of_source(subject, source));
    sources.chain(subject.table_names().map(|name| TableName::in_main(name))).collect()
}

fn drop_view(db: &Connection, name: &str) -> Result<()> {
    Ok(db.execute_batch(&format!("DROP VIEW IF EXISTS {}", identifier(name)))?)
}

fn drop_cube(db: &Connection, subject: &Subject, name: &str) -> Result<()> {
    let (cube, layout) = (&subject.cubes[name], Layout::new(subject, name));
    db.execute_batch(&format!("DROP {} IF EXISTS {}", detail::kind(cube), identifier(&cube.table)))?;
    wide::tables_of(subject, name).try_for_each(|(table, _)| warehouse::wide::drop_table(db, table))?;
    let dictionaries = layout.text_columns().map(|column| layout.dictionary_table(column));
    let others = [layout.coded_table(), layout.entries_table(), layout.days_table(), layout.attributes_table()];
    for table in dictionaries.chain(others) {
        db.execute_batch(&format!("DROP TABLE IF EXISTS {table}"))?;
    }
    Ok(())
}
