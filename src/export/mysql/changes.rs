//! What an export does with each period.

use std::fmt;

use anyhow::{Result, ensure};
use indicatif::HumanCount;
use itertools::Itertools;

use super::record::Record;
use super::table::Table;
use super::{ByPeriod, Contents};
use crate::calendar::{Grain, Loaded};
use crate::export::periods::{self, Division, Periods};

const SHOWN_PERIODS: usize = 8;

#[derive(Debug, Default)]
pub struct Changes {
    pub rows: u64,
    /// The destination had no rows of these.
    pub inserted: Vec<String>,
    pub replaced: Vec<String>,
    /// The warehouse has no rows of these, or no longer.
    pub emptied: Vec<String>,
    pub unchanged: Vec<String>,
    /// The warehouse has only a part of these, and the destination has rows from elsewhere.
    pub passed_over: Vec<String>,
}

impl Changes {
    pub(super) fn decide(
        periods: &Periods,
        table: &Table,
        here: &ByPeriod<Contents>,
        there: &ByPeriod<Contents>,
        records: &ByPeriod<Record>,
        writer: &str,
    ) -> Result<Changes> {
        check_labels(periods, there)?;
        let mut changes = Changes::default();
        for period in here.keys().merge(there.keys()).dedup().filter(|period| periods.includes(period)) {
            // A record says nothing of rows that were changed since.
            let record = records.get(period).filter(|record| Some(&record.there) == there.get(period));
            let may_replace = periods.loaded(period) == Loaded::Whole
                || record.is_some_and(|record| record.writer == writer)
                || table.predates_records() && records.is_empty() && has_only_loaded_days(periods, period, there);
            let outcome = match here.get(period) {
                Some(_) if !there.contains_key(period) => &mut changes.inserted,
                Some(here) if record.is_some_and(|record| record.sent == here.checksum) => &mut changes.unchanged,
                Some(_) if may_replace => &mut changes.replaced,
                Some(_) => &mut changes.passed_over,
                None if may_replace => &mut changes.emptied,
                None => continue,
            };
            outcome.push(period.clone());
        }
        changes.rows = changes.written().iter().map(|&period| here[period].rows).sum();
        Ok(changes)
    }

    pub(super) fn written(&self) -> Vec<&str> {
        self.inserted.iter().chain(&self.replaced).map(String::as_str).collect()
    }

    /// The periods whose rows in the destination go.
    pub(super) fn cleared(&self) -> Vec<&str> {
        self.replaced.iter().chain(&self.emptied).map(String::as_str).collect()
    }
}

/// Whether the destination has days of `period`, and the warehouse has them all. Its rows then know nothing more than ours.
fn has_only_loaded_days(periods: &Periods, period: &str, there: &ByPeriod<Contents>) -> bool {
    let Some(span) = periods.span(period).filter(|_| periods.loaded(period) == Loaded::Part) else { return false };
    let days = there.keys().filter_map(|label| periods::parse(label)).filter(|it| it.grain == Grain::Day);
    let loaded = days.filter(|day| day.span().overlap(span).is_some()).map(|day| periods.coverage.of(day.span()));
    let loaded = loaded.collect_vec();
    !loaded.is_empty() && !loaded.contains(&Loaded::Nothing)
}

/// Rows of our years under labels such as `2019-7` would stay, and count twice beside ours.
fn check_labels(periods: &Periods, there: &ByPeriod<Contents>) -> Result<()> {
    let Division::Labels { column, .. } = &periods.division else { return Ok(()) };
    for label in there.keys().filter(|label| periods::parse(label).is_none()) {
        let year = label.get(..4).and_then(periods::parse);
        ensure!(
            year.is_none_or(|year| periods.coverage.of(year.span()) == Loaded::Nothing),
            "it has rows whose {column} is `{label}`, which is not how an export writes a period. \
             Delete those rows, or name another table"
        );
    }
    Ok(())
}

impl fmt::Display for Changes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Changes { inserted, replaced, emptied, unchanged, passed_over, .. } = self;
        let [inserted, replaced, emptied, unchanged, passed] =
            [inserted, replaced, emptied, unchanged, passed_over].map(|periods| HumanCount(periods.len() as u64));
        write!(
            out,
            "Periods: {inserted} inserted, {replaced} replaced, {emptied} emptied, {unchanged} unchanged, {passed} passed over"
        )?;
        if passed_over.is_empty() {
            return Ok(());
        }
        let longest_first = passed_over.iter().sorted_by_key(|period| period.len());
        let more = if passed_over.len() > SHOWN_PERIODS { " and more" } else { "" };
        write!(
            out,
            "\nPassed over {}{more}: the warehouse has only a part of each, and the table has rows from elsewhere. \
             Ingest the rest, or delete those rows from the table",
            longest_first.take(SHOWN_PERIODS).format(", ")
        )
    }
}
