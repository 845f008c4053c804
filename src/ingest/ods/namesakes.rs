//! Inputs of one name in different places. The name proves nothing, but it says where to look closer.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::ledger::{Ledger, Load, Relation, is_file};
use super::replace::Scope;
use super::rows::{OdsRows, of_loads};
use crate::ingest::OnOverlap;
use crate::warehouse::sql;

/// With this many equal keys, most at other times, two databases have each numbered their own rows.
const COLLIDING_KEYS: u64 = 10;

/// A namesake that shares keys with an input is the same table. Its rows are replaced too where days are named, and
/// where a database has moved.
pub fn include(rows: &OdsRows, ledger: &mut Ledger, scopes: &mut [Scope]) -> Result<()> {
    let read = scopes.iter().map(|scope| scope.input.clone()).collect_vec();
    let has_named_days = rows.run.days.is_some() && rows.source.is_dated();
    for scope in scopes.iter_mut().filter(|scope| has_named_days || !is_file(&scope.input)) {
        let held = ledger.held_by(rows.name, vec![scope.input.clone()]);
        for (other, loads) in namesakes(rows, ledger, scope) {
            let are_databases = !is_file(&other) && !is_file(&scope.input);
            if !are_databases && !has_named_days {
                continue;
            }
            let (shared, at_other_times) = shared_keys(rows, &scope.new, &loads)?;
            if are_databases && at_other_times >= COLLIDING_KEYS && at_other_times * 2 > shared {
                settle_collision(rows, ledger, &scope.input, &other, at_other_times)?;
            }
            if !read.contains(&other) && (shared > 0 || held.contains(&other)) {
                scope.replaced.extend(loads);
            }
        }
    }
    Ok(())
}

/// The other inputs of the same name, with their loads.
fn namesakes(rows: &OdsRows, ledger: &Ledger, scope: &Scope) -> Vec<(String, Vec<u32>)> {
    let own = ledger.of_source(rows.name).filter(|load| scope.new.contains(&load.id)).collect_vec();
    let has_the_name = |load: &&Load| own.iter().any(|it| it.name.eq_ignore_ascii_case(&load.name));
    let loads = ledger.of_source(rows.name).filter(has_the_name).map(|load| (load.input(rows.source), load.id));
    loads.into_group_map().into_iter().filter(|(input, _)| *input != scope.input).sorted().collect()
}

/// How many keys both have, and how many of those rows differ in their time. A follower has its leader's new keys too.
fn shared_keys(rows: &OdsRows, new: &[u32], other: &[u32]) -> Result<(u64, u64)> {
    let OdsRows { table, time, run, .. } = rows;
    let key = rows.key();
    let [mut new, other] =
        [new, other].map(|ids| format!("SELECT {key}, {time} AS _time FROM {table} WHERE {}", of_loads("_load", ids)));
    if let Some(leader) = &rows.source.follows {
        let leaders = sql::ods_table(&run.subject.name, leader);
        new += &format!(" UNION ALL SELECT {key}, NULL FROM {leaders} WHERE _load >= {}", run.first_load);
    }
    let query = format!(
        "SELECT count(*), count(*) FILTER (new._time <> other._time) FROM ({new}) AS new JOIN ({other}) AS other USING ({key})"
    );
    Ok(rows.db.query_row(&query, [], |row| row.try_into())?)
}

fn settle_collision(rows: &OdsRows, ledger: &mut Ledger, input: &str, other: &str, keys: u64) -> Result<()> {
    ensure!(
        rows.run.options.on_overlap == Some(OnOverlap::Replace)
            || ledger.has(rows.name, input, Relation::Replaces, other),
        "{input} and {other} have {keys} keys in common on rows of different times, so one would overwrite the other. \
         To keep both, give the source {} a key that tells them apart, or ingest them into different warehouses with \
         --db. If the first takes the place of the second, give --on-overlap replace",
        rows.name
    );
    ledger.relate(rows.name, input, Relation::Replaces, other);
    Ok(())
}
