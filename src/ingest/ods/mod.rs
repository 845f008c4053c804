//! Sources to ODS. New rows are appended first, and the rows that they replace are removed afterwards.

mod files;
mod guard;
mod keys;
pub mod ledger;
mod load;
mod logs;
mod merge;
mod namesakes;
mod overlap;
mod pull;
mod reading;
mod recall;
pub mod rejects;
mod replace;
mod rows;
mod source_days;
mod table;
mod table_files;

use anyhow::{Context, Result, bail, ensure};
use chrono::{NaiveDate, NaiveDateTime, Utc};
use chrono_tz::Tz;
use duckdb::Connection;
use indicatif::ProgressBar;
use itertools::Itertools;

use self::ledger::{Ledger, Load};
use self::replace::Scope;
use super::summary::SourceSummary;
use super::{Options, Request};
use crate::calendar::Span;
use crate::model::Subject;
use crate::source::{self, Skipped, mysql};
use crate::warehouse::sql;

pub use table::{change_zone, create_all};

/// What an ingest did to ODS.
#[derive(Default)]
pub struct Loaded {
    pub sources: Vec<SourceSummary>,
    pub skipped: Vec<Skipped>,
    pub unchanged_files: usize,
    pub notes: Vec<String>,
    /// Whether a row is new, different or gone.
    pub has_changes: bool,
    /// Whether the next run needs to know what this one read, even if no row changed.
    pub is_worth_keeping: bool,
}

/// What stays the same during a run.
struct Run<'a> {
    subject: &'a Subject,
    zone: Tz,
    /// The days that the user named.
    days: Option<Span>,
    options: &'a Options,
    progress: &'a ProgressBar,
    /// How many the machine and the memory limit allow.
    threads: usize,
    /// Rows with this `_load` or a later one are this run's.
    first_load: u32,
}

/// What the steps of a run add to.
struct State {
    ledger: Ledger,
    /// The stored rows that the inputs of this run speak for.
    scopes: Vec<Scope>,
    source_days: Vec<source_days::Pulled>,
    loaded: Loaded,
}

/// Reads the request's sources into ODS. With `track_changes`, leaves [`sql::added_rows`], [`sql::removed_rows`] and
/// [`sql::changed_rows`] on `db` for every source.
pub fn load(
    db: &Connection,
    subject: &Subject,
    zone: Tz,
    request: &Request,
    track_changes: bool,
    progress: &ProgressBar,
) -> Result<Loaded> {
    let options = &request.options;
    if let Some(name) = &options.source {
        let names = subject.sources.keys().join(" or ");
        ensure!(subject.sources.contains_key(name), "{} has no source `{name}`. Give --source {names}", subject.name);
    }
    ledger::create(db)?;
    create_all(db, subject)?;
    let ledger = Ledger::read(db, subject)?;
    let (covered_before, sources_before) = (ledger.covered(), ledger.sources());
    let threads = db.query_row("SELECT current_setting('threads')", [], |row| row.get(0))?;
    let run = Run { subject, zone, days: request.days, options, progress, threads, first_load: ledger.next_id() };
    let mut state = State { ledger, scopes: Vec::new(), source_days: Vec::new(), loaded: Loaded::default() };

    sql::on_own_threads(db, || append_all(db, &run, &request.sources, &mut state))?;
    let has_read = state.ledger.next_id() > run.first_load || state.loaded.unchanged_files > 0;
    if let Some(skipped) = state.loaded.skipped.first().filter(|_| !has_read) {
        bail!("there is nothing to read. {skipped}. To read it all the same, give --source");
    }

    progress.set_message("Replacing stored rows");
    // A source that follows another needs that one's outcome.
    for (name, _) in subject.sources.iter().sorted_by_key(|(_, source)| source.follows.is_some()) {
        merge::apply(db, &run, name, track_changes, &mut state)?;
    }
    let State { ledger, source_days, mut loaded, .. } = state;
    source_days::save(db, &subject.name, &source_days)?;
    ledger.save(db, &subject.name).context("cannot record what was loaded")?;

    // A named day without rows must be kept on record: once later days have rows, it is a zero and not a gap.
    loaded.is_worth_keeping |= run.days.is_some() && ledger.covered() != covered_before;
    // So must an empty table of a source that reports were waiting for.
    loaded.is_worth_keeping |= ledger.sources() != sources_before;
    Ok(loaded)
}

/// Appends the rows of every input that is new or changed. Later rows win, so the order of the arguments is kept.
fn append_all(db: &Connection, run: &Run, arguments: &[String], state: &mut State) -> Result<()> {
    let mut found = Vec::new();
    for (number, argument) in arguments.iter().enumerate().filter(|(_, argument)| !mysql::is_url(argument)) {
        let forced = run.options.source.as_deref();
        let files = source::find_files(argument, run.subject, forced, &mut state.loaded.skipped)?;
        found.extend(files.into_iter().map(|file| (number, file)));
    }
    if !arguments.is_empty() && run.days.is_none() {
        reading::outdate_files_with_due_rows(run, &mut state.ledger);
        let named = found.iter().map(|(_, file)| &file.origin).collect_vec();
        let outdated = reading::outdated_files(run, &state.ledger, &named)?;
        found.splice(..0, outdated.into_iter().map(|file| (0, file)));
    }
    let mut waiting = files::plan(run, found, state)?;
    table_files::plan_emptied_partitions(run, arguments, state);
    for (number, url) in arguments.iter().enumerate().filter(|(_, argument)| mysql::is_url(argument)) {
        let before_url = waiting.extract_if(.., |file| file.argument < number).collect();
        files::append(db, run, before_url, state)?;
        pull::append(db, run, url, state)?;
    }
    files::append(db, run, waiting, state)
}

impl Run<'_> {
    fn now(&self) -> NaiveDateTime {
        Utc::now().with_timezone(&self.zone).naive_local()
    }

    fn today(&self) -> NaiveDate {
        self.now().date()
    }

    fn is_new(&self, load: &Load) -> bool {
        load.id >= self.first_load
    }
}
