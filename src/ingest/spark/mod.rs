//! `ingest --engine spark`: Spark turns detail rows into wide tables and range cubes, and only those are stored.

mod launch;
mod output;
mod recipe;
mod source;
mod statements;
mod store;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use duckdb::Connection;
use indicatif::{HumanCount, ProgressBar};
use itertools::Itertools;

use self::launch::Spark;
use self::output::{ATTRIBUTES, DAYS, Days, ENTRIES, MANIFEST, Output, table_part};
use self::recipe::Build;
use self::source::{Source, local_url};
use self::statements::Statements;
use super::cube::Changes;
use super::{CubeSummary, Request, Summary, coverage};
use crate::calendar::{Hour, Moment, Span};
use crate::model::Definition;
use crate::warehouse::catalog::{self, StoredSubject};
use crate::warehouse::sql::{count, identifier};
use crate::warehouse::{Access, Draft, open_read_only, sibling};

pub use source::FileFormat;

/// Has no `Debug`, since a setting may hold a secret.
#[derive(Clone, Default)]
pub struct Options {
    pub master: Option<String>,
    /// The folder that has `bin/spark-sql`. Without it, the PATH is searched.
    pub home: Option<PathBuf>,
    /// Each as `KEY=VALUE`.
    pub settings: Vec<String>,
    /// A folder or URL for Spark to write to.
    pub output: Option<String>,
    pub format: Option<FileFormat>,
    /// Dimension sets besides the subject's own.
    pub sets: Vec<Vec<String>>,
    /// The first day to build again, even if it looks unchanged.
    pub since: Option<Hour>,
}

/// Whether `source` is a folder that the printed statements wrote.
pub fn is_output(source: &str) -> bool {
    Path::new(source).join(MANIFEST).is_dir()
}

/// The statements, for a scheduler of the user's own.
pub fn statements(request: &Request, options: &Options) -> Result<String> {
    let stored = match request.warehouse.exists() {
        true => catalog::subjects(&open_read_only(&request.warehouse)?)?,
        false => Vec::new(),
    };
    let definition = super::definition(request, &stored)?;
    let (_, before, timezone) = super::settle(request, &definition, &stored)?;
    let output = options.output.as_deref().context("--print-sql needs --output, the folder for Spark to write to")?;
    let build = Build::new(definition, timezone, options.sets.clone(), before)?;
    let source = Source::new(only_source(request)?, options.format)?;
    Ok(Statements { build: &build, source: &source, output: &url(output)? }.all(options.since))
}

pub(super) fn build_and_publish(
    draft: Draft,
    request: &Request,
    options: &Options,
    definition: Definition,
    stored: &[StoredSubject],
) -> Result<Summary> {
    let (db, given, progress) = (&draft.db, only_source(request)?, super::progress_bar()?);
    let (subject, before, timezone) = super::settle(request, &definition, stored)?;
    ensure!(
        before.is_none_or(|before| before.precomputed.is_some()),
        "this warehouse holds the detail rows of {}, which Spark's cubes would replace. Use another --db",
        subject.name
    );
    let stored_days = before.map(|before| days_of(db, before)).transpose()?.unwrap_or_default();
    let (build, output) = if is_output(given) {
        let output = Output(given.into());
        let recipe = output.written(db)?.manifest.recipe;
        (Build::new(definition, request.timezone.unwrap_or(recipe.timezone), recipe.more_sets, before)?, Some(output))
    } else {
        let build = Build::new(definition, timezone, options.sets.clone(), before)?;
        let is_increment = before.and_then(|it| it.precomputed.as_ref()).is_some_and(|it| it.recipe == build.recipe);
        let job =
            Job { draft: &draft, request, options, build: &build, stored_days: &stored_days, progress: &progress };
        let output = job.run(&Source::new(given, options.format)?, is_increment)?;
        (build, output)
    };
    let mut summary = Summary {
        subject: subject.name,
        timezone: build.recipe.timezone,
        warehouse: request.warehouse.clone(),
        sources: Vec::new(),
        skipped: Vec::new(),
        unchanged_files: 0,
        notes: super::customised_note(&request.subject, &build.definition).into_iter().collect(),
        cubes: Vec::new(),
        data_version: None,
        elapsed: Duration::ZERO,
    };
    match (output, before) {
        (Some(output), _) => {
            progress.set_message("Storing Spark's cubes");
            let days = Days::read(db, &output.rows(DAYS))?;
            days.check(&stored_days, &build.cube().time, &request.options)?;
            let (now, changes) = load(db, build, &output, before, (&days, &stored_days), &mut summary)?;
            summary.cubes.extend(super::update_cubes(db, now, stored, changes, &progress)?.0);
        }
        (None, Some(before)) if !before.definition.is_same(&build.definition) => {
            let Build { definition, subject, .. } = build;
            catalog::save_subject(db, &StoredSubject { definition, subject, ..before.clone() })?;
        }
        (None, _) => return Ok(summary),
    }
    summary.data_version = Some(draft.publish()?.data_version);
    Ok(summary)
}

struct Job<'a> {
    draft: &'a Draft,
    request: &'a Request,
    options: &'a Options,
    build: &'a Build,
    stored_days: &'a Days,
    progress: &'a ProgressBar,
}

impl Job<'_> {
    /// `None` where the source is as it was.
    fn run(&self, source: &Source, is_increment: bool) -> Result<Option<Output>> {
        let Job { draft, request, options, build, stored_days, progress } = *self;
        ensure!(
            options.output.is_some() || options.master.as_ref().is_some_and(|master| master.starts_with("local")),
            "a cluster needs a folder that all its executors can write to: add --output hdfs://…, or --master 'local[*]'"
        );
        let spark = Spark {
            options,
            scratch: draft.scratch(),
            log: sibling(&request.warehouse, "spark.log"),
            access: Access::of(&request.warehouse),
            needs_metastore: matches!(source, Source::Table(_)),
        };
        let place = options.output.clone().unwrap_or_else(|| draft.scratch().join("spark").display().to_string());
        let statements = Statements { build, source, output: &url(&place)? };
        let run = |script: String, parts: &[String]| {
            spark.run(&script)?;
            anyhow::Ok(Output(if place.contains("://") { spark.fetch(&place, parts)? } else { place.clone().into() }))
        };
        let mut since = None;
        if is_increment {
            progress.set_message("Spark is looking for changed days");
            let days = Days::read(&draft.db, &run(statements.survey(), &[DAYS.to_owned()])?.rows(DAYS))?;
            days.check(stored_days, &build.cube().time, &request.options)?;
            since = days.first_change(stored_days).into_iter().chain(options.since).min();
            if since.is_none() {
                return Ok(None);
            }
        }
        progress.set_message("Spark is building the cubes");
        let tables = build.subject.tables.keys().map(|table| table_part(table));
        let parts = [MANIFEST, DAYS, ENTRIES, ATTRIBUTES].map(str::to_owned).into_iter().chain(tables).collect_vec();
        run(statements.all(since), &parts).map(Some)
    }
}

/// Stores the output, and gives the subject as it is now, with what that has changed.
fn load(
    db: &Connection,
    build: Build,
    output: &Output,
    before: Option<&StoredSubject>,
    (days, stored_days): (&Days, &Days),
    summary: &mut Summary,
) -> Result<(StoredSubject, Changes)> {
    let written = output.written(db)?;
    let (precomputed, since) = (written.precomputed(&build)?, written.manifest.since);
    let mut changes = Changes::of_wide_tables(&build.subject);
    match since {
        None => {
            changes = Changes::replacing_all(db, before.map(|before| &before.subject), &build.subject)?;
            store::create(db, &build, &precomputed)?;
        }
        Some(since) => {
            ensure!(
                before.is_some_and(|before| before.precomputed.as_ref() == Some(&precomputed)),
                "this is an increment, and the warehouse has no full build with the same sets and columns. Print and \
                 run the statements without --from"
            );
            if let Some(changed) = days.first_change(stored_days).filter(|&changed| changed < since) {
                bail!(
                    "the source also changed on {0}, before this increment. Run it again with --from {0}",
                    changed.date()
                );
            }
        }
    }
    store::replace(db, &build, &precomputed, output, since)?;

    // The source was read whole, so a day without rows had none.
    let with_rows = Span::of_days(days.by_day.keys().copied());
    let coverage = coverage::of_whole_source(&with_rows, Moment::now(build.recipe.timezone));
    let mut tables = vec![
        ("its source".to_owned(), days.rows()),
        ("range cubes".to_owned(), count(db, &build.layout.entries_table())?),
    ];
    for table in build.subject.tables.keys() {
        tables.push((table.clone(), count(db, &identifier(table))?));
    }
    let rebuilt_days = days.by_day.keys().filter(|&&day| Some(Hour::of_day(day)) >= since).count();
    summary.cubes.push(CubeSummary {
        name: build.layout.cube.clone(),
        coverage: coverage.clone(),
        rebuilt_days,
        tables,
    });
    if !precomputed.absent.is_empty() {
        summary.notes.push(format!(
            "the source lacks these dimensions, so they are left out: {}",
            precomputed.absent.join(", ")
        ));
    }
    if days.unusable > 0 {
        summary.notes.push(format!(
            "{} rows without a usable `{}` are left out",
            HumanCount(days.unusable),
            build.cube().time
        ));
    }
    let Build { definition, subject, layout, recipe } = build;
    let (timezone, coverage, precomputed) = (recipe.timezone, [(layout.cube, coverage)].into(), Some(precomputed));
    Ok((StoredSubject { definition, subject, timezone, ingested_at: Utc::now(), coverage, precomputed }, changes))
}

fn days_of(db: &Connection, stored: &StoredSubject) -> Result<Days> {
    let cube = stored.subject.cubes.keys().next().context("a subject without a cube")?;
    Days::read(db, &crate::cube::Layout::new(&stored.subject, cube).days_table())
}

fn only_source(request: &Request) -> Result<&str> {
    let source = request.sources.iter().exactly_one().ok().map(String::as_str);
    source.context("Spark reads one source: a Hive table, or a folder of Parquet or ORC files. Name that one")
}

fn url(place: &str) -> Result<String> {
    if place.contains("://") { Ok(place.to_owned()) } else { local_url(Path::new(place)) }
}
