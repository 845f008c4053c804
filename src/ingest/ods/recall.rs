//! A row that an input loses may still be in a file whose rows it had taken over. Such files are read again.
//!
//! Storing the outdone rows instead would keep every daily full export in the warehouse, whole.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::files::{self, FileLoad};
use super::ledger::{Load, is_file};
use super::replace::{self, Scope};
use super::rows::{OdsRows, of_loads};
use super::{Run, State, rejects};
use crate::warehouse::sql;

/// Appends the rows that may fill the gaps in `_spoken`, and returns the earlier loads whose rows must go for them.
pub fn held_inputs(rows: &OdsRows, scopes: &[Scope], state: &mut State) -> Result<Vec<u32>> {
    let OdsRows { db, run, name, table, source, .. } = rows;
    if !state.ledger.overlaps.iter().any(|overlap| overlap.source == *name) {
        return Ok(Vec::new());
    }
    // What a database deletes is gone, whatever old exports of it say.
    let losing_files = losing_inputs(rows, scopes)?.into_iter().filter(|input| is_file(input));
    let mut held = state.ledger.held_by(name, losing_files.collect());
    // A file that this run replaces has no say.
    let replaced: HashSet<&u32> = scopes.iter().flat_map(|scope| &scope.replaced).collect();
    for load in state.ledger.of_source(name).filter(|load| replaced.contains(&load.id)) {
        held.remove(&load.input(source));
    }
    let unchanged = unchanged_files(rows, &held, state)?;
    let origins: HashSet<&String> = unchanged.iter().map(|it| &it.load.origin).collect();
    let earlier = state.ledger.of_source(name).filter(|load| !load.is_replaced && origins.contains(&load.origin));
    let earlier = earlier.map(|load| load.id).collect_vec();
    rejects::forget(db, &earlier, 0)?;
    sql::on_own_threads(db, || files::append(db, run, unchanged, state))?;
    if source.key.is_empty() {
        return Ok(earlier);
    }
    let recalled = state.ledger.of_source(name).filter(|load| load.is_recalled).map(|load| load.id).collect_vec();
    let (recalled, withdrawn) = (of_loads("_load", &recalled), replace::withdrawn(rows));
    rows.remove(&format!(
        "(FROM {table} WHERE {recalled}) AS new ANTI JOIN {withdrawn} AS old USING ({})",
        rows.key()
    ))?;
    Ok(Vec::new())
}

/// Those that lack a row, or have an older form of it.
fn losing_inputs(rows: &OdsRows, scopes: &[Scope]) -> Result<Vec<String>> {
    let mut query = "SELECT DISTINCT _scope FROM _spoken WHERE _state = 'current' AND NOT _is_read_again".to_owned();
    if rows.source.updated.is_some() {
        query += &format!(
            " UNION SELECT _scope FROM _spoken AS old JOIN (FROM _dated WHERE _load >= {}) AS new USING ({})
              WHERE new._version < old._version",
            rows.run.first_load,
            rows.key()
        );
    }
    let input = |row: &duckdb::Row| Ok(scopes[row.get::<_, usize>(0)?].input.clone());
    Ok(rows.db.prepare(&query)?.query_map([], input)?.try_collect()?)
}

/// The files of these inputs that would give what they gave before, oldest first. One that is gone has no say any more.
fn unchanged_files<'a>(rows: &OdsRows<'a>, inputs: &BTreeSet<String>, state: &mut State) -> Result<Vec<FileLoad<'a>>> {
    let latest = state.ledger.of_source(rows.name).rev().unique_by(|load| &load.origin);
    let is_stored_whole =
        |load: &&Load| load.content.is_some() && !load.is_replaced && (!rows.run.is_new(load) || load.is_copy);
    let wanted = latest.filter(is_stored_whole).filter(|load| inputs.contains(&load.input(rows.source)));
    let wanted = wanted.cloned().collect_vec();

    let (run, mut unchanged) = (Run { days: None, ..*rows.run }, Vec::new());
    for load in wanted.into_iter().rev() {
        let Some(file) = files::find_again(&run, &load)? else { continue };
        let Some(mut it) = files::describe(&run, &state.ledger, vec![(0, file)])?.pop() else { continue };
        if (&it.load.content, &it.load.reading) == (&load.content, &load.reading) {
            (it.load.first_read, it.load.name, it.load.is_recalled) = (Some(load.rank()), load.name, true);
            unchanged.push(it);
            continue;
        }
        state.loaded.notes.push(format!("{} may have rows that another input has lost. Ingest it again", load.origin));
        for earlier in state.ledger.loads.iter_mut().filter(|earlier| earlier.id == load.id) {
            (earlier.stamp, earlier.content) = (None, None);
        }
    }
    Ok(unchanged)
}
