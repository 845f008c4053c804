//! The view `_compared`, through which the rows of different inputs are set side by side.

use anyhow::Result;
use duckdb::params;
use itertools::Itertools;

use super::Party;
use crate::calendar::Span;
use crate::cube::detail::day_of;
use crate::ingest::ods::rows::{OdsRows, hash_of, on_days};

/// What makes two rows equal.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// Their raw text, with the columns that are not declared.
    Text,
    /// Their stored values, for rows that came typed or in another format.
    Values,
}

/// Makes the view `_compared`: each row's place, `_party`, `_family` and `_time`, its hash as `_row`, and a hash of all
/// but its time as `_kind`.
pub fn create(rows: &OdsRows, parties: &[Party], takes_part: impl Fn(&Party) -> bool, basis: Basis) -> Result<()> {
    let OdsRows { db, table, time, .. } = rows;
    db.execute_batch("CREATE OR REPLACE TEMP TABLE _parties (_load UINTEGER, _party INTEGER, _family INTEGER)")?;
    let mut appender = db.appender("_parties")?;
    for (number, party) in parties.iter().enumerate().filter(|(_, party)| takes_part(party)) {
        for load in &party.loads {
            appender.append_row(params![load, number, party.family])?;
        }
    }
    appender.flush()?;
    let row = if basis == Basis::Text { "_identity".to_owned() } else { rows.values() };
    let kind = hash_of(rows.comparable.iter().copied().filter(|column| !rows.source.time.contains(column)));
    let named = rows.run.days.filter(|_| rows.source.is_dated());
    Ok(db.execute_batch(&format!(
        "CREATE OR REPLACE TEMP VIEW _compared AS
         SELECT _load, _line, _party, _family, {time} AS _time, {row} AS _row, {kind} AS _kind
         FROM {table} JOIN _parties USING (_load) WHERE {}",
        on_days(time, named.as_ref().map(std::slice::from_ref))
    ))?)
}

/// A condition that a group of rows of `_compared` has several inputs, and a row of this run.
pub fn is_shared(rows: &OdsRows) -> String {
    format!("min(_family) <> max(_family) AND max(_load) >= {}", rows.run.first_load)
}

/// The days on which this run has loaded rows, and several inputs have some.
pub fn shared_days(rows: &OdsRows) -> Result<Vec<Span>> {
    let days_of = |query: String| -> Result<Vec<Span>> {
        let days: Vec<i32> = rows.db.prepare(&query)?.query_map([], |row| row.get(0))?.try_collect()?;
        Ok(Span::of_days(days))
    };
    let loaded = days_of(format!("SELECT DISTINCT {} FROM {}", day_of(&rows.time), rows.new))?;
    let (day, on_loaded) = (day_of("_time"), on_days("_time", Some(&loaded)));
    days_of(format!("SELECT {day} FROM _compared WHERE {on_loaded} GROUP BY 1 HAVING {}", is_shared(rows)))
}
