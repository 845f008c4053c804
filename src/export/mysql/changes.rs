//! What an export does with each period.

use std::fmt;

use anyhow::{Result, ensure};
use indicatif::HumanCount;
use itertools::Itertools;

use super::record::Record;
use super::table::Table;
use super::{ByPeriod, Contents};
use crate::calendar::{Grain, Loaded, Period, Span};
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
    /// The destination's rows of these may know more than the export's.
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
        // A record says nothing of rows that were changed since.
        let record_of = |period: &str| records.get(period).filter(|record| Some(&record.there) == there.get(period));
        let is_own = |period: &str| record_of(period).is_some_and(|record| record.writer == writer);
        let missed = missed_weeks(here, there.keys().filter(|period| !is_own(period)));
        let mut changes = Changes::default();
        for period in here.keys().merge(there.keys()).dedup() {
            let record = record_of(period);
            let is_missed = periods.span(period).is_some_and(|span| missed.iter().any(|it| it.overlap(span).is_some()));
            let may_replace = match record.filter(|_| is_own(period)) {
                Some(_) if !periods.includes(period) => periods.is_gone(period),
                Some(record) => !periods.leaves_out(period, record.span),
                None if periods.loaded(period) == Loaded::Whole => !is_missed,
                None => table.predates_records() && records.is_empty() && has_only_loaded_days(periods, period, there),
            };
            let outcome = match here.get(period) {
                Some(_) if !there.contains_key(period) => &mut changes.inserted,
                Some(here) if record.is_some_and(|record| record.sent == here.checksum) => &mut changes.unchanged,
                Some(_) if may_replace => &mut changes.replaced,
                Some(_) => &mut changes.passed_over,
                None if may_replace => &mut changes.emptied,
                None if periods.loaded(period) == Loaded::Whole => &mut changes.passed_over,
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

/// The runs of a week or more on which `others` have rows each day, and the warehouse none. Whatever a file's name
/// says of those days, it is not the warehouse that knows them.
fn missed_weeks<'a>(here: &ByPeriod<Contents>, others: impl Iterator<Item = &'a String>) -> Vec<Span> {
    let missed = others.filter(|period| !here.contains_key(*period)).filter_map(|period| periods::parse(period));
    let mut runs = Span::merge(missed.filter(|period| period.grain == Grain::Day).map(Period::span));
    runs.retain(|run| run.hours() >= 7 * 24);
    runs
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
            "\nPassed over {}{more}: the table's rows may know more of each than this export does. \
             Ingest or ask for the rest, or delete those rows from the table",
            longest_first.take(SHOWN_PERIODS).format(", ")
        )
    }
}
