//! Rows without a key that two inputs have in common: are they the same rows, or only alike?
//!
//! `shares` counts what the inputs have in common. `tables` and `logs` hold the rules, and `restated` finds inputs
//! that tell of the same events in rows that all differ.

mod compared;
mod logs;
mod restated;
mod shares;
mod tables;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use itertools::Itertools;

use self::compared::Basis;
use self::shares::Shares;
use super::ledger::{Load, Relation};
use super::rows::{OdsRows, of_loads, on_days};
use super::{State, reading, rejects, source_days};
use crate::ingest::OnOverlap;

/// The rows of one input. The new lines of a log that was read on are a party of their own.
pub struct Party {
    input: String,
    /// The same for all parties of one input.
    family: usize,
    /// What messages call it.
    shown: String,
    /// Of a file without its extensions, or of a partition with its table.
    name: String,
    /// See [`Load::partition_values`].
    partition_values: Vec<String>,
    loads: Vec<u32>,
    is_new: bool,
    has_text: bool,
    is_outdated: bool,
}

/// What the rules work with.
struct Judge<'a> {
    rows: &'a OdsRows<'a>,
    parties: &'a [Party],
    basis: Basis,
    shares: Shares,
    state: &'a mut State,
}

/// Leaves one copy of the rows that are the same, and returns how many of this run's rows went.
pub fn settle(rows: &OdsRows, state: &mut State) -> Result<u64> {
    let parties = parties(rows, state);
    if parties.iter().map(|party| party.family).all_equal() {
        return Ok(0);
    }
    let mut dropped = 0;
    for basis in [Basis::Text, Basis::Values] {
        // Lines of different text are different lines, while a table may have been saved again by another program.
        let takes_part = |party: &Party| basis == Basis::Values || party.has_text;
        if basis == Basis::Values && rows.source.is_log() && parties.iter().all(|party| party.has_text) {
            continue;
        }
        let shares = Shares::count(rows, &parties, takes_part, basis)?;
        let mut judge = Judge { rows, parties: &parties, basis, shares, state };
        if rows.source.is_log() { logs::judge(&mut judge) } else { tables::judge(&mut judge) }?;
        dropped += judge.shares.remove_dropped(rows)?;
    }
    if !rows.source.time.is_empty() {
        compared::create(rows, &parties, |_| true, Basis::Text)?;
        let mut judge = Judge { rows, parties: &parties, basis: Basis::Text, shares: Shares::default(), state };
        restated::judge(&mut judge)?;
    }
    Ok(dropped)
}

/// In the order in which they count as read.
fn parties(rows: &OdsRows, state: &State) -> Vec<Party> {
    let mut inputs: IndexMap<String, Vec<&Load>> = IndexMap::new();
    for load in state.ledger.of_source(rows.name).filter(|load| !load.is_copy) {
        inputs.entry(load.input(rows.source)).or_default().push(load);
    }
    let mut parties = Vec::new();
    for (family, (input, loads)) in inputs.into_iter().enumerate() {
        let is_apart = |load: &&Load| rows.source.is_log() && rows.run.is_new(load);
        for (_, loads) in &loads.into_iter().chunk_by(is_apart) {
            let loads = loads.collect_vec();
            let last = loads[loads.len() - 1];
            // What is left of a replaced load is history, whatever it was read with.
            let current =
                loads.iter().filter(|load| !load.is_replaced && (rows.run.is_new(load) || !rows.run.is_new(last)));
            let party = Party {
                shown: if rows.source.is_log() { last.origin.clone() } else { input.clone() },
                name: last.name.rsplit_once('/').map_or(last.name.as_str(), |(partition, _)| partition).to_lowercase(),
                partition_values: last.partition_values(),
                input: input.clone(),
                family,
                loads: loads.iter().map(|load| load.id).collect(),
                is_new: rows.run.is_new(last),
                has_text: current.clone().all(|load| load.has_text || load.rows == 0),
                is_outdated: loads.iter().any(|load| reading::is_outdated(rows.run, load) || !load.has_text),
            };
            parties.push((loads.iter().map(|load| load.rank()).max(), party));
        }
    }
    parties.into_iter().sorted_by_key(|(order, _)| *order).map(|(_, party)| party).collect()
}

impl Judge<'_> {
    /// In either direction.
    fn is_related(&self, one: usize, relation: Relation, other: usize) -> bool {
        self.has(one, relation, other) || self.has(other, relation, one)
    }

    fn has(&self, one: usize, relation: Relation, other: usize) -> bool {
        self.state.ledger.has(self.rows.name, &self.parties[one].input, relation, &self.parties[other].input)
    }

    fn relate(&mut self, one: usize, relation: Relation, other: usize) {
        self.state.ledger.relate(self.rows.name, &self.parties[one].input, relation, &self.parties[other].input);
    }

    /// Whether their texts could have been compared, so that equal values alone say little.
    fn only_values_agree(&self, one: usize, other: usize) -> bool {
        self.basis == Basis::Values && self.parties[one].has_text && self.parties[other].has_text
    }

    /// What the user wants of two inputs of which `doubt` holds. A choice holds for these two from then on.
    fn choice(&mut self, new: usize, other: usize, doubt: &str) -> Result<OnOverlap> {
        if self.is_related(new, Relation::MergedWith, other) {
            return Ok(OnOverlap::Merge);
        }
        if self.has(new, Relation::Replaces, other) {
            return Ok(OnOverlap::Replace);
        }
        let choice = self.rows.run.options.on_overlap.ok_or_else(|| {
            // Rotation may have given a stored log's name to another since.
            let is_stored_log = self.rows.source.is_log() && !self.parties[other].is_new;
            let [new, other] = [new, other].map(|party| &self.parties[party].shown);
            let other = if is_stored_log { &format!("what {other} held before") } else { other };
            anyhow!(
                "{new} and {other} {doubt}, and the rows have no key that says whether they are the same. Give \
                 --on-overlap replace if the first takes the place of the second, --on-overlap merge to count the \
                 common rows once, or --on-overlap add to count all rows of both"
            )
        })?;
        match choice {
            OnOverlap::Merge => self.relate(new, Relation::MergedWith, other),
            OnOverlap::Add => self.relate(new, Relation::AddedTo, other),
            OnOverlap::Replace => self.relate(new, Relation::Replaces, other),
        }
        Ok(choice)
    }

    /// Drops every row of `party`, whose place another has taken.
    fn drop_all(&mut self, party: usize) -> Result<()> {
        let (OdsRows { db, run, name, .. }, Party { input, loads, is_outdated, .. }) =
            (self.rows, &self.parties[party]);
        self.shares.drop_all(party);
        if run.days.is_none() {
            rejects::forget(db, loads, 0)?;
        }
        // Neither a log nor a database table can go on from rows that are no longer stored as its own.
        source_days::forget(db, &run.subject.name, name, input)?;
        self.state.source_days.retain(|pulled| pulled.origin != *input);
        for load in self.state.ledger.loads.iter_mut().filter(|load| loads.contains(&load.id)) {
            if let Some(position) = &mut load.position {
                position.bookmark = None;
            }
            // Its lines now stand as they were read later, so going back to its options has to read them again.
            if *is_outdated && load.is_of_log(self.rows.source) {
                (load.stamp, load.position) = (None, None);
            }
        }
        Ok(())
    }

    /// A condition for its rows on the days of this run.
    fn rows_of(&self, party: usize) -> String {
        let days = self.rows.run.days.filter(|_| self.rows.source.is_dated());
        let on_days = on_days(&self.rows.time, days.as_ref().map(std::slice::from_ref));
        format!("{} AND {on_days}", of_loads("_load", &self.parties[party].loads))
    }

    fn note(&mut self, one: usize, says: &str, other: usize) {
        let (one, other) = (&self.parties[one].shown, &self.parties[other].shown);
        if one != other {
            self.state.loaded.notes.push(format!("{one} {says} {other}"));
        }
    }
}
