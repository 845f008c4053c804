//! How a file was read. One that was read in another way than it would be now is read again, if it is still there.

use std::collections::HashSet;

use anyhow::Result;
use indicatif::HumanCount;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Load};
use super::rows::{OdsRows, of_loads};
use super::{Run, files, table};
use crate::model::Source;
use crate::source::{Conventions, SourceFile, TrustedProxies};
use crate::warehouse::sql;

/// Goes up with every release that reads the same bytes and options as other values.
const PARSER: u32 = 2;

/// All that decides which rows a file's bytes give.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileReading {
    /// The values that its path gives to declared columns.
    from_path: String,
    /// The options that say how a file is written. They hold only for the files that a run names.
    file_options: String,
    /// The options that describe the site, such as its proxies. They hold for all its logs.
    site_options: String,
    /// `None` once it would give other rows for another reason than a new parser.
    parser: Option<u32>,
}

impl FileReading {
    pub(super) fn of(run: &Run, file: &SourceFile) -> FileReading {
        let source = file.input.source;
        FileReading {
            from_path: from_path(file),
            file_options: file_options(run, source),
            site_options: site_options(run, source),
            parser: Some(PARSER),
        }
    }
}

pub fn from_path(file: &SourceFile) -> String {
    (0..file.input.source.columns.len()).filter_map(|column| file.input.constant(column)).join("/")
}

/// Whether reading the same input now could give other columns or values.
pub fn is_outdated(run: &Run, load: &Load) -> bool {
    load.layout != table::layout(&run.subject.sources[&load.source]) || was_read_otherwise(run, load)
}

/// Outdates the files with a row that was rejected as being in the future, and no longer is.
pub fn outdate_files_with_due_rows(run: &Run, ledger: &mut Ledger) {
    let file_of = |load: &Load| load.log.unwrap_or(load.id);
    let is_due = |load: &&Load| load.reread_at.is_some_and(|time| time <= run.now());
    let due: HashSet<u32> = ledger.loads.iter().filter(is_due).map(file_of).collect();
    for load in ledger.loads.iter_mut().filter(|load| due.contains(&file_of(load))) {
        if let Some(reading) = &mut load.reading {
            reading.parser = None;
        }
    }
}

/// The unchanged files that this run does not name, and reads better than they were read. Oldest first.
pub fn outdated_files<'a>(run: &Run<'a>, ledger: &Ledger, named: &[&String]) -> Result<Vec<SourceFile<'a>>> {
    let named: HashSet<&String> = named.iter().copied().collect();
    let latest = ledger.loads.iter().rev().unique_by(|load| &load.origin).collect_vec();
    let mut outdated = Vec::new();
    for load in latest.into_iter().rev().filter(|load| !named.contains(&load.origin) && !load.is_replaced) {
        let (Some(reading), Some(source)) = (&load.reading, run.subject.sources.get(&load.source)) else { continue };
        // A run that merely leaves an option out takes nothing away from the files that it does not name.
        let site_options = site_options(run, source);
        let has_lost_options = site_options.is_empty() && !reading.site_options.is_empty();
        if !was_read_otherwise(run, load) || reading.file_options != file_options(run, source) || has_lost_options {
            continue;
        }
        let is_as_it_was =
            |file: &SourceFile| load.stamp.as_ref() == Some(&file.stamp) && reading.from_path == from_path(file);
        outdated.extend(files::find_again(run, load)?.filter(is_as_it_was));
    }
    Ok(outdated)
}

/// Counts the rows that keep their old reading, in a run that brings a new one.
pub fn note_on_rows_left(rows: &OdsRows, ledger: &Ledger) -> Result<Option<String>> {
    let files = ledger.of_source(rows.name).filter(|load| load.reading.is_some());
    let (old, current): (Vec<&Load>, Vec<&Load>) = files.partition(|load| was_read_otherwise(rows.run, load));
    if old.is_empty() || !current.iter().any(|load| rows.run.is_new(load)) {
        return Ok(None);
    }
    let ids = old.iter().map(|load| load.id).collect_vec();
    let [left, replaced] = [rows.table.clone(), sql::removed_rows(rows.name)]
        .map(|table| rows.count(&format!("{table} WHERE {}", of_loads("_load", &ids))));
    let is_new_reading = current.iter().all(|load| rows.run.is_new(load) || load.first_read.is_some());
    let with_rows = rows.loads_with_rows(&ids)?;
    let Some(example) = old.iter().find(|load| with_rows.contains(&load.id)) else { return Ok(None) };
    let (left, replaced) = (HumanCount(left?), replaced?);
    Ok((is_new_reading || replaced > 0).then(|| {
        format!(
            "{left} rows of {} could not be read again, and stay as other options or an earlier version read them. \
             Some are from {}. If you still have those files, ingest them",
            rows.name, example.origin
        )
    }))
}

fn was_read_otherwise(run: &Run, load: &Load) -> bool {
    let Some(reading) = &load.reading else { return false };
    let source = &run.subject.sources[&load.source];
    reading.parser != Some(PARSER)
        || reading.file_options != file_options(run, source)
        || reading.site_options != site_options(run, source)
}

/// Ledgers hold this text, so a later option appears only where it is set.
fn file_options(run: &Run, source: &Source) -> String {
    let Conventions { encoding, date_order, decimal_mark, quoting, total_rows } = run.options.conventions_for(source);
    let mut text =
        format!("Conventions {{ encoding: {encoding:?}, date_order: {date_order:?}, decimal_mark: {decimal_mark:?} }}");
    text.extend(quoting.map(|quoting| format!(" quoting {quoting:?}")));
    text.extend(total_rows.map(|total_rows| format!(" total_rows {total_rows:?}")));
    text.extend(source.sheets.iter().map(|sheet| format!(" sheet {sheet:?}")));
    if let (Some(_), Some(format)) = (source.format, &run.options.log_format) {
        text += &format!(" log_format {format}");
    }
    text
}

/// Empty where all have their defaults.
fn site_options(run: &Run, source: &Source) -> String {
    let mut text = String::new();
    if source.format.is_none() {
        return text;
    }
    let proxies = run.options.trusted_proxies.to_string();
    if proxies != TrustedProxies::default().to_string() {
        text += &format!("trusted_proxies {proxies} ");
    }
    if let Some(geoip) = &run.options.geoip {
        text += &format!("geoip {}", geoip.stamp());
    }
    text
}
