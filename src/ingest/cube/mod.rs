//! ODS to DWD to DWS, for one cube.

mod coding;
mod detail;
pub(super) mod wide;

use anyhow::{Context, Result};
use duckdb::Connection;
use indicatif::ProgressBar;

use crate::calendar::Span;
use crate::cube::detail::rows_by_day;
use crate::cube::{Layout, amount_scale};
use crate::model::Subject;
use crate::warehouse::sql::{count, identifier};

pub use detail::create_views;

/// How much of a cube an ingest has to build again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rebuild {
    Everything,
    /// The days that the rows of `changed_<source>` touch. Those tables exist for every source, on the connection given.
    Changes,
}

#[derive(Debug)]
pub struct BuiltCube {
    pub days_with_rows: Vec<Span>,
    pub rebuilt_days: usize,
    /// The detail table and each wide table, with the rows that it holds now.
    pub tables: Vec<(String, u64)>,
}

pub fn build(
    db: &Connection,
    subject: &Subject,
    name: &str,
    rebuild: Rebuild,
    progress: &ProgressBar,
) -> Result<BuiltCube> {
    let (cube, layout) = (&subject.cubes[name], Layout::new(subject, name));
    let in_cube = || format!("cannot build cubes.{name} of the subject {}", subject.name);
    progress.set_message(format!("Building {}", cube.table));
    let touched = match rebuild {
        Rebuild::Changes => detail::touched_days(db, subject, cube).with_context(in_cube)?,
        Rebuild::Everything => None,
    };
    if touched.is_none() {
        drop_cube(db, subject, name)?;
        detail::create(db, subject, cube).with_context(in_cube)?;
        coding::create(db, &layout)?;
        let scales = layout.amounts.iter().map(|amount| amount_scale(db, &cube.table, amount));
        wide::create(db, subject, &layout, &scales.collect::<Result<Vec<u8>>>().with_context(in_cube)?)?;
    }
    if let Some(days) = touched.as_deref().filter(|days| !days.is_empty()) {
        detail::replace(db, subject, cube, days).with_context(in_cube)?;
        coding::delete(db, &layout, days)?;
    }
    let rows_by_day = rows_by_day(db, subject, cube, touched.as_deref()).with_context(in_cube)?;
    coding::append(db, subject, &layout, &rows_by_day, progress).with_context(in_cube)?;

    let days_with_rows = coding::days_with_rows(db, &layout)?;
    let rebuilt = touched.unwrap_or_else(|| days_with_rows.clone());
    let mut tables = vec![(cube.table.clone(), count(db, &layout.coded_table())?)];
    wide::replace(db, subject, layout, &rebuilt, progress).with_context(in_cube)?;
    for (table, _) in wide::tables_of(subject, name) {
        tables.push((table.clone(), count(db, &identifier(table))?));
    }
    Ok(BuiltCube { days_with_rows, rebuilt_days: rebuilt.iter().map(|days| days.hours() as usize / 24).sum(), tables })
}

/// Removes every table that was built from `subject`'s definition. ODS stays.
pub fn drop_all(db: &Connection, subject: &Subject) -> Result<()> {
    for view in subject.views.keys() {
        db.execute_batch(&format!("DROP VIEW IF EXISTS {}", identifier(view)))?;
    }
    subject.cubes.keys().try_for_each(|name| drop_cube(db, subject, name))
}

fn drop_cube(db: &Connection, subject: &Subject, name: &str) -> Result<()> {
    let (cube, layout) = (&subject.cubes[name], Layout::new(subject, name));
    db.execute_batch(&format!("DROP {} IF EXISTS {}", detail::kind(cube), identifier(&cube.table)))?;
    let wide_tables = wide::tables_of(subject, name).map(|(table, _)| identifier(table));
    let dictionaries = layout.text_columns().map(|column| layout.dictionary_table(column));
    let others = [layout.coded_table(), layout.entries_table(), layout.days_table(), layout.attributes_table()];
    for table in wide_tables.chain(dictionaries).chain(others) {
        db.execute_batch(&format!("DROP TABLE IF EXISTS {table}"))?;
    }
    Ok(())
}
