//! How a file was read. One that was read in another way than it would be now is read again, if it is still there.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanCount;
use itertools::Itertools;

use super::ledger::{Ledger, Load};
use super::rows::{OdsRows, of_loads};
use super::{Run, table};
use crate::ingest::Options;
use crate::model::Source;
use crate::source::{self, Conventions, SourceFile};
use crate::warehouse::sql;

/// Goes up with every change that reads the same bytes and options as other values. The first was not recorded.
const PARSER: &str = " parser 2";

/// For the ledger: what the file's path adds to its rows, the options and the parser.
pub fn of_file(run: &Run, file: &SourceFile) -> String {
    format!("{} {}{PARSER}", lineage(file), options(run, file.input.source))
}

pub fn lineage(file: &SourceFile) -> String {
    (0..file.input.source.columns.len()).filter_map(|column| file.input.constant(column)).join("/")
}

/// Whether reading the same input now could give other columns or values.
pub fn is_outdated(run: &Run, load: &Load) -> bool {
    load.layout != table::layout(&run.subject.sources[&load.source]) || was_read_otherwise(run, load)
}

/// The unchanged files that an earlier parser read, and that this run does not name, oldest first.
/// Options apply to the files that a run names, so one that was read with other options is left alone.
pub fn files_of_earlier_parsers<'a>(run: &Run<'a>, ledger: &Ledger, named: &[&String]) -> Result<Vec<SourceFile<'a>>> {
    let (named, mut files): (HashSet<_>, _) = (named.iter().copied().collect(), Vec::new());
    let latest = ledger.loads.iter().rev().unique_by(|load| &load.origin).collect_vec();
    for load in latest.into_iter().rev().filter(|load| !named.contains(&load.origin) && !load.is_replaced) {
        let (Some(reading), Some(source)) = (&load.reading, run.subject.sources.get(&load.source)) else { continue };
        let without_parser = reading.rsplit_once(" parser ").map_or(reading.as_str(), |(before, _)| before);
        if reading.ends_with(PARSER) || !without_parser.ends_with(&options(run, source)) {
            continue;
        }
        if Path::new(&load.origin).is_file() {
            let found = source::find_files(&load.origin, run.subject, Some(&load.source), &mut Vec::new())?;
            let is_as_it_was = |file: &SourceFile| {
                load.stamp.as_ref() == Some(&file.stamp) && reading.starts_with(&format!("{} ", lineage(file)))
            };
            files.extend(found.into_iter().filter(is_as_it_was));
        }
    }
    Ok(files)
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
    let now = format!("{}{PARSER}", options(run, &run.subject.sources[&load.source]));
    load.reading.as_ref().is_some_and(|reading| !reading.ends_with(&now))
}

/// Ledgers hold this text, so a later option appears only where it is set.
fn options(run: &Run, source: &Source) -> String {
    let Conventions { encoding, date_order, decimal_mark, quoting, total_rows } = run.options.conventions_for(source);
    let mut text =
        format!("Conventions {{ encoding: {encoding:?}, date_order: {date_order:?}, decimal_mark: {decimal_mark:?} }}");
    text.extend(quoting.map(|quoting| format!(" quoting {quoting:?}")));
    text.extend(total_rows.map(|total_rows| format!(" total_rows {total_rows:?}")));
    text.extend(source.sheets.iter().map(|sheet| format!(" sheet {sheet:?}")));
    let of_logs = run.options.log_reading();
    if source.format.is_some() && of_logs != Options::default().log_reading() {
        text += &format!(" {of_logs}");
    }
    text
}
