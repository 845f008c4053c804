//! Reading files into ODS. `table_files` and `logs` say which of them need it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use duckdb::Connection;
use itertools::Itertools;
use rayon::prelude::*;

use super::ledger::{Ledger, Load};
use super::load::Job;
use super::reading::FileReading;
use super::rejects::{self, Unread};
use super::{Run, State, logs, reading, table_files};
use crate::calendar::{Interval, Moment, Span};
use crate::ingest::coverage::claim;
use crate::source::{self, Bookmark, Reading, SourceFile, Unsettled};

/// A connection that gets less leaves a small row group, which is slower to store and to scan.
const BYTES_PER_CONNECTION: u64 = 16 << 20;

/// A file, and the load that reading it would make.
pub struct FileLoad<'a> {
    pub file: SourceFile<'a>,
    pub load: Load,
    /// Which of the command's arguments named it.
    pub argument: usize,
    /// For a log that is read on.
    pub resumed: Option<Resumed>,
}

/// What is known of the lines before a log's bookmark.
#[derive(Clone, Copy)]
pub struct Resumed {
    pub bookmark: Bookmark,
    pub unread: Unread,
    pub covered: Option<Span>,
    pub rows: Option<Interval>,
}

/// The files that need reading, in the order in which they were found.
pub fn plan<'a>(run: &Run, found: Vec<(usize, SourceFile<'a>)>, state: &mut State) -> Result<Vec<FileLoad<'a>>> {
    run.progress.set_message("Looking for changed files");
    let found = found.into_iter().unique_by(|(_, file)| file.origin.clone()).collect_vec();
    let order = found.iter().enumerate().map(|(place, (_, file))| (file.origin.clone(), place));
    let order: HashMap<String, usize> = order.collect();
    let described = describe(run, &state.ledger, found)?;

    let mut changed = Vec::new();
    let kind = |it: &FileLoad| (it.load.source.clone(), it.load.is_of_log(it.file.input.source));
    for ((_, are_logs), files) in described.into_iter().into_group_map_by(kind) {
        changed.extend(if are_logs { logs::plan(files, state)? } else { table_files::plan(files, state) });
    }
    changed.sort_by_key(|it| order[&it.load.origin]);
    Ok(changed)
}

/// The file that an earlier load read, if there still is one in its place.
pub fn find_again<'a>(run: &Run<'a>, load: &Load) -> Result<Option<SourceFile<'a>>> {
    if !Path::new(&load.origin).is_file() {
        return Ok(None);
    }
    Ok(source::find_files(&load.origin, run.subject, Some(&load.source), &mut Vec::new())?.pop())
}

pub fn describe<'a>(run: &Run, ledger: &Ledger, found: Vec<(usize, SourceFile<'a>)>) -> Result<Vec<FileLoad<'a>>> {
    // A file that has not been written since its last load need not be hashed.
    let known =
        ledger.loads.iter().filter_map(|load| Some(((&load.origin, load.stamp.as_ref()?), load.content.as_ref()?)));
    let known: HashMap<_, _> = known.collect();
    let describe_one = |(argument, file): (usize, SourceFile<'a>)| {
        let mut load = Load::of(&file.input, &file.origin);
        load.days = run.days.filter(|_| file.input.source.is_dated()).map(|days| vec![days]);
        if load.days.is_none() {
            load.reading = Some(FileReading::of(run, &file));
            load.stamp = Some(file.stamp.clone());
            load.content = match known.get(&(&file.origin, &file.stamp)) {
                _ if load.is_of_log(file.input.source) => None,
                Some(&content) => Some(content.clone()),
                None => Some(file.content_hash().with_context(|| cannot_read(&file))?),
            };
        }
        Ok(FileLoad { file, load, argument, resumed: None })
    };
    own_threads(run)?.install(|| found.into_par_iter().map(describe_one).collect())
}

pub fn append(db: &Connection, run: &Run, mut files: Vec<FileLoad>, state: &mut State) -> Result<()> {
    run.progress.set_message("Reading files");
    let all_bytes = files.iter().map(FileLoad::bytes_to_read).sum();
    run.progress.set_length(all_bytes);
    run.progress.set_position(0);
    for it in &mut files {
        it.load.id = state.ledger.take_id();
    }
    let db = Mutex::new(db.try_clone()?);
    let append_one = |it: &mut FileLoad| {
        // Storing costs three times what parsing does, so a large file gets its share of the threads for that.
        let share = (it.bytes_to_read() * run.threads as u64).div_ceil(all_bytes.max(1));
        let connect = |_| db.lock().unwrap_or_else(PoisonError::into_inner).try_clone();
        let connections =
            (0..share.min(it.bytes_to_read() / BYTES_PER_CONNECTION).max(1)).map(connect).try_collect()?;
        it.append(connections, run)
    };
    // One file a task, so that a thread that is done takes the next.
    let notes: Result<Vec<_>> =
        own_threads(run)?.install(|| files.par_iter_mut().with_max_len(1).map(append_one).collect());
    state.loaded.notes.extend(notes?.into_iter().flatten());

    for FileLoad { file, load, .. } in files {
        if file.ends_within_a_line().with_context(|| cannot_read(&file))? {
            let path = file.path.display();
            let note = format!("The last line of {path} has no line end. It counts once it is known to be whole");
            state.loaded.notes.push(note);
        }
        state.loaded.is_worth_keeping |= load.days.is_none();
        state.ledger.loads.push(load);
    }
    Ok(())
}

impl FileLoad<'_> {
    fn bytes_to_read(&self) -> u64 {
        self.file.size - self.resumed.map_or(0, |resumed| resumed.bookmark.offset)
    }

    /// Returns what to tell the user.
    fn append(&mut self, mut connections: Vec<Connection>, run: &Run) -> Result<Option<String>> {
        let FileLoad { file, load, resumed, .. } = self;
        file.log_options = run.options.logs();
        let (conventions, from) = (run.options.conventions_for(file.input.source), resumed.map(|it| it.bookmark));
        let reading = Reading::given(file.input.source, conventions);
        let mut job = Job {
            input: &file.input,
            shown: file.path.display().to_string(),
            reading,
            lineage: reading::from_path(file),
        };
        let mut bookmark = None;
        let mut read = |job: &Job| {
            job.append(&mut connections, run, load, |take| {
                bookmark = file.read_as(&job.reading, from, run.progress, take)?;
                Ok(())
            })
        };
        let tally = match read(&job) {
            Err(error) if error.is::<Unsettled>() => {
                let surveyed = file.survey(conventions, from).and_then(Reading::without_doubts);
                job.reading = surveyed.with_context(|| cannot_read(file))?;
                read(&job)?
            }
            outcome => outcome?,
        };
        let unread = resumed.map(|it| it.unread).unwrap_or_default();
        rejects::check_share(&tally, unread, &job.shown, run.options.max_bad_percent)?;

        load.complete(&file.input, &tally, load.days.as_ref().and(run.days), run.today());
        // The days between a log's earlier lines and its new ones had none.
        load.covered = load.covered.into_iter().chain(resumed.and_then(|it| it.covered)).reduce(Span::hull);
        let (days, is_log) = (load.days.as_ref().and(run.days), file.input.source.is_log());
        load.claims = claim::of_file(&file.input, Path::new(&file.origin), is_log, &tally, days, Moment::now(run.zone));
        claim::continue_log(&mut load.claims, resumed.and_then(|it| it.rows));
        if let Some(position) = &mut load.position {
            position.bookmark = bookmark.map(|it| (it.offset, it.lines));
        }
        let totals = &job.reading.totals;
        Ok(totals
            .first()
            .map(|line| format!("Passed over the totals in {}: {} from line {line} on", job.shown, totals.len())))
    }
}

/// Reading takes minutes, which queries in the same process must not wait for.
fn own_threads(run: &Run) -> Result<rayon::ThreadPool> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(run.threads).build()?)
}

pub fn cannot_read(file: &SourceFile) -> String {
    format!("cannot read {}", file.path.display())
}
