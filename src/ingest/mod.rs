//! One run of `tallycube ingest`: sources to ODS, each cube from ODS, and a new snapshot.

mod coverage;
pub mod cube;
mod index;
mod ods;
mod options;
pub mod spark;
mod summary;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use chrono_tz::Tz;
use duckdb::Connection;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;

use self::cube::{Changes, Updated};
use self::ods::ledger::Ledger;
use crate::calendar::Span;
use crate::model::{Definition, Subject, TextFormat};
use crate::warehouse::Draft;
use crate::warehouse::catalog::{self, StoredSubject};
use crate::warehouse::history::Run;

pub use ods::rejects::{RejectCounts, reject_counts};
pub use options::{OnOverlap, Options};
pub use summary::{CubeSummary, SourceSummary, Summary};

/// Has no `Debug`, since a source may be a URL with a password.
#[derive(Clone)]
pub struct Request {
    pub warehouse: PathBuf,
    pub subject: String,
    pub schema: Option<PathBuf>,
    /// Puts the built-in definition in place of a customised one that the warehouse has.
    pub built_in: bool,
    /// Files, folders, globs and `mysql://` URLs. With none, a changed definition or zone is applied to stored rows.
    pub sources: Vec<String>,
    pub timezone: Option<Tz>,
    /// The whole days to pull again and replace.
    pub days: Option<Span>,
    pub options: Options,
}

/// Either publishes everything, or leaves the warehouse as it was.
pub fn run(request: &Request) -> Result<Summary> {
    run_with(request, |draft, definition, stored| build_and_publish(draft, request, definition, stored))
}

/// Like [`run`], from a source that Spark reads, or from a folder that it wrote.
pub fn run_on_spark(request: &Request, options: &spark::Options) -> Result<Summary> {
    run_with(request, |draft, definition, stored| {
        ods::ledger::create(&draft.db)?;
        spark::build_and_publish(draft, request, options, definition, stored)
    })
}

fn run_with(
    request: &Request,
    build_and_publish: impl FnOnce(Draft, Definition, &[StoredSubject]) -> Result<Summary>,
) -> Result<Summary> {
    let Request { warehouse, subject, options, .. } = request;
    ensure!((0.0..=100.0).contains(&options.max_bad_percent), "--max-bad-percent must be from 0 to 100");
    ensure!(
        request.days.is_none_or(Span::is_whole_days),
        "an ingest replaces whole days. Give days, such as 2019-07-01"
    );
    let started = Instant::now();
    let draft = Draft::begin(warehouse, options.memory_limit.as_u64())?;
    let stored = catalog::subjects(&draft.db)?;
    let definition = definition(request, &stored)?;

    let run = Run::start(warehouse, subject);
    let summary = build_and_publish(draft, definition, &stored);
    run.end(summary.as_ref().map(Summary::outcome));
    Ok(Summary { elapsed: started.elapsed(), ..summary? })
}

fn build_and_publish(
    mut draft: Draft,
    request: &Request,
    definition: Definition,
    stored: &[StoredSubject],
) -> Result<Summary> {
    let db = &draft.db;
    let (name, (subject, before, timezone)) = (&request.subject, settle(request, &definition, stored)?);
    ensure!(before.is_some() || !request.sources.is_empty(), "name a file, a folder or a mysql:// URL to ingest");
    ensure!(
        before.is_none_or(|before| before.precomputed.is_none()),
        "{name} was built on Spark in this warehouse. Add --engine spark, or use another --db"
    );

    if subject.sources.values().any(|source| source.format == Some(TextFormat::AccessLog)) {
        // A log's values repeat, and not in runs, so dictionaries do about as well. Trying these costs a sixth of the ingest.
        db.execute_batch("SET disabled_compression_methods = 'fsst,rle'")?;
    }
    let progress = progress_bar()?;
    // Compared as text, since the order of the columns counts too.
    let has_same_sources = |before: &Subject| format!("{:?}", before.sources) == format!("{:?}", subject.sources);
    let continued = before.filter(|before| before.timezone == timezone && has_same_sources(&before.subject));
    let continued = match continued {
        Some(before) if !cube::is_of_format_1(db, &before.subject)? => Some(before),
        _ => None,
    };
    let mut changes = match continued {
        Some(before) => Changes::between(db, &before.subject, &subject)?,
        None => Changes::replacing_all(db, before.map(|before| &before.subject), &subject)?,
    };
    if let Some(before) = before.filter(|before| before.timezone != timezone) {
        ods::change_zone(db, &before.subject, timezone)?;
    }
    let mut loaded = ods::load(db, &subject, timezone, request, continued.is_some(), &progress)?;
    if continued.is_some() {
        changes.add_merged_sources(db, &subject)?;
    }

    loaded.notes.extend(customised_note(&subject.name, &definition));
    let is_redefined = before.is_none_or(|before| !before.definition.is_same(&definition));
    let coverage = before.map(|before| before.coverage.clone()).unwrap_or_default();
    let now = StoredSubject { definition, subject, timezone, ingested_at: Utc::now(), coverage, precomputed: None };
    if loaded.has_changes {
        draft.start_syncing()?;
    }
    let (cubes, have_cubes_changed) = update_cubes(&draft.db, now, stored, changes, &progress)?;
    let is_news = loaded.has_changes || loaded.is_worth_keeping || is_redefined || have_cubes_changed;
    let mut data_version = None;
    if is_news {
        index::update(&draft.db, &request.warehouse, &cubes, &progress)?;
        progress.set_message("Publishing");
        data_version = Some(draft.publish()?.data_version);
    }
    Ok(Summary {
        subject: name.clone(),
        timezone,
        warehouse: request.warehouse.clone(),
        sources: loaded.sources,
        skipped: loaded.skipped,
        unchanged_files: loaded.unchanged_files,
        notes: loaded.notes,
        cubes,
        data_version,
        elapsed: Duration::ZERO,
    })
}

/// Saves the ingested subject, and updates its cubes and all that read it.
/// Also says whether one has changed in a way that the sources don't show: in its coverage, or with the clock.
fn update_cubes(
    db: &Connection,
    ingested: StoredSubject,
    stored: &[StoredSubject],
    changes: Changes,
    progress: &ProgressBar,
) -> Result<(Vec<CubeSummary>, bool)> {
    let mut subjects = vec![ingested];
    subjects
        .extend(stored.iter().filter(|other| other.subject.name != subjects[0].subject.name).cloned().collect_vec());
    let mut updated = cube::update(db, &subjects, changes, progress)?;
    let mut ledgers = HashMap::new();
    for StoredSubject { subject, .. } in &subjects {
        if updated.iter().any(|cube| cube.subjects_read.contains(&subject.name)) {
            ledgers.insert(subject.name.clone(), Ledger::read(db, subject)?);
        }
    }
    let (mut summaries, mut has_changed) = (Vec::new(), false);
    for (place, stored) in subjects.iter_mut().enumerate() {
        let own = updated.extract_if(.., |cube| cube.subject == stored.subject.name).collect_vec();
        if place > 0 && own.is_empty() {
            continue;
        }
        stored.coverage.retain(|name, _| stored.subject.cubes.contains_key(name));
        for cube in own {
            let coverage = coverage::of_updated(db, stored, &cube, &ledgers)?;
            let Updated { name, has_changed_by_itself, built, .. } = cube;
            let earlier = stored.coverage.insert(name.clone(), coverage.clone());
            // A pull that finds nothing new is worth one snapshot an hour.
            has_changed |= has_changed_by_itself || earlier.is_none_or(|earlier| !earlier.is_about(&coverage));
            summaries.push(CubeSummary { name, coverage, rebuilt_days: built.rebuilt_days, tables: built.tables });
        }
        catalog::save_subject(db, stored)?;
    }
    Ok((summaries, has_changed))
}

/// The checked subject, its stored form if there is one, and its time zone.
fn settle<'a>(
    request: &Request,
    definition: &Definition,
    stored: &'a [StoredSubject],
) -> Result<(Subject, Option<&'a StoredSubject>, Tz)> {
    let subject = definition.subject()?;
    let name = &request.subject;
    ensure!(subject.name == *name, "that folder defines the subject `{}`, not `{name}`. Give that name", subject.name);
    check_names(&subject, stored)?;
    let before = stored.iter().find(|stored| stored.subject.name == *name);
    // A zone that was named once holds until another is named, here or in the definition.
    let kept_zone = before.filter(|before| before.subject.timezone == subject.timezone).map(|before| before.timezone);
    let timezone = request.timezone.or(kept_zone).or(subject.timezone);
    Ok((subject, before, timezone.map_or_else(machine_zone, Ok)?))
}

/// From `--schema`, else as the warehouse has it, else built in. An unchanged built-in one follows upgrades.
fn definition(request: &Request, stored: &[StoredSubject]) -> Result<Definition> {
    if let Some(folder) = &request.schema {
        ensure!(!request.built_in, "give --schema or --built-in, not both");
        return Ok(Definition::read(folder)?.compared_with_built_in(&request.subject));
    }
    let stored = stored.iter().find(|stored| stored.subject.name == request.subject);
    match stored.map(|stored| &stored.definition) {
        Some(own) if !request.built_in && !own.follows_built_in() => Ok(own.clone()),
        _ => Ok(Definition::built_in(&request.subject)?),
    }
}

fn customised_note(subject: &str, definition: &Definition) -> Option<String> {
    let is_customised = Definition::built_in_names().contains(&subject) && !definition.follows_built_in();
    is_customised
        .then(|| format!("a customised copy of {subject} is in use. To go back to the built-in one, give --built-in"))
}

/// Cubes and tables are addressed without their subject, and DuckDB ignores letter case.
fn check_names(subject: &Subject, stored: &[StoredSubject]) -> Result<()> {
    let names = |subject: &Subject| -> Vec<(&str, String)> {
        let tables = subject.table_names().map(|name| ("table", name));
        let cubes = subject.cubes.keys().map(|name| ("cube", name));
        tables
            .chain(cubes)
            .chain([("subject", &subject.name)])
            .map(|(kind, name)| (kind, name.to_lowercase()))
            .collect()
    };
    for other in stored.iter().map(|stored| &stored.subject).filter(|other| other.name != subject.name) {
        if let Some((kind, name)) = names(subject).into_iter().find(|name| names(other).contains(name)) {
            bail!("the subject {} already has a {kind} `{name}`. Rename yours, or use another --db", other.name);
        }
    }
    Ok(())
}

fn machine_zone() -> Result<Tz> {
    let from_variable = std::env::var("TZ").ok().and_then(|name| name.trim_start_matches(':').parse().ok());
    let zone = from_variable.or_else(|| iana_time_zone::get_timezone().ok()?.parse().ok());
    zone.context("cannot tell this machine's time zone. Give one, as in --timezone Asia/Shanghai")
}

/// Is drawn only on a terminal.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {bar:30} {percent:>3}% {wide_msg}")?;
    let progress = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
    if !progress.is_hidden() {
        progress.enable_steady_tick(Duration::from_millis(120));
    }
    Ok(progress)
}
