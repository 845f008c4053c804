//! Which logs need reading, and from where. A log is known by its bytes, since rotation passes it from name to name.

use std::collections::{HashMap, HashSet};
use std::io;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::State;
use super::files::{FileLoad, Resumed, cannot_read};
use super::ledger::{Load, LogPosition};
use super::rejects::Unread;
use crate::calendar::Span;
use crate::ingest::coverage::claim;
use crate::source::{Bookmark, HEAD_BYTES, SourceFile};

/// The files, all of one source, that have lines which no load has read.
pub fn plan<'a>(files: Vec<FileLoad<'a>>, state: &mut State) -> Result<Vec<FileLoad<'a>>> {
    let (name, source) = (files[0].file.input.source_name, files[0].file.input.source);
    let logs = state.ledger.by_input(name, source);
    let by_reading = state.ledger.of_source(name).into_group_map_by(|load| (load.reading.clone(), load.layout.clone()));
    let (mut changed, mut taken) = (Vec::new(), HashSet::new());
    for mut it in files {
        if it.load.days.is_some() {
            changed.push((it, Vec::new()));
            continue;
        }
        let alike = by_reading.get(&(it.load.reading.clone(), it.load.layout.clone())).map_or(&[][..], Vec::as_slice);
        let unwritten = alike.iter().find(|load| (&load.origin, &load.stamp) == (&it.load.origin, &it.load.stamp));
        if let Some(load) = unwritten {
            taken.insert(load.id);
            state.loaded.unchanged_files += 1;
            continue;
        }
        let mut probe = Probe { file: &it.file, heads: HashMap::new() };
        let longest = probe.longest_start(alike).with_context(|| cannot_read(&it.file))?;
        if longest.first().is_some_and(|(_, position)| position.size == it.file.size) {
            taken.extend(longest.iter().map(|(load, _)| load.id));
            state.loaded.unchanged_files += 1;
            continue;
        }
        it.load.position = Some(position(&it.file).with_context(|| cannot_read(&it.file))?);
        changed.push((it, longest));
    }

    // Only the end of a log can be read on, and by one file. Another that starts alike may be another log, or a join.
    for (it, starts) in &mut changed {
        for (load, position) in starts {
            let log = &logs[&load.input(source)];
            let is_end = log.last().is_some_and(|last| last.id == load.id);
            let Some((offset, lines)) = position.bookmark.filter(|_| is_end) else { continue };
            if taken.insert(load.id) {
                it.load.log = Some(load.log.unwrap_or(load.id));
                it.resumed = Some(resumed(log, Bookmark { offset, lines }));
                break;
            }
        }
    }
    Ok(changed.into_iter().map(|(it, _)| it).collect())
}

fn position(file: &SourceFile) -> io::Result<LogPosition> {
    let size = file.size;
    Ok(LogPosition { size, head: file.head_hash(size)?, fingerprint: file.fingerprint(size)?, bookmark: None })
}

fn resumed(log: &[&Load], bookmark: Bookmark) -> Resumed {
    let unread = Unread {
        rows: log.iter().map(|load| load.rows + load.rejected).sum(),
        with_problems: log.iter().map(|load| load.rejected + load.nulled).sum(),
    };
    let rows = claim::rows_of(log.iter().flat_map(|load| &load.claims));
    Resumed { bookmark, unread, rows, covered: log.iter().filter_map(|load| load.covered).reduce(Span::hull) }
}

/// Compares a file with what earlier loads read.
struct Probe<'a> {
    file: &'a SourceFile<'a>,
    /// By their length. Nearly all are of the full one, so a file's start is read once however many loads there are.
    heads: HashMap<u64, String>,
}

impl Probe<'_> {
    /// The loads that read the longest start of this file.
    fn longest_start<'l>(&mut self, loads: &[&'l Load]) -> io::Result<Vec<(&'l Load, &'l LogPosition)>> {
        let read = loads.iter().filter_map(|&load| Some((load, load.position.as_ref()?)));
        let mut longest: Vec<(&Load, &LogPosition)> = Vec::new();
        for (load, position) in read.sorted_by_key(|(_, position)| position.size).rev() {
            if longest.first().is_some_and(|(_, found)| found.size > position.size) {
                break;
            }
            if self.starts_with(position)? {
                longest.push((load, position));
            }
        }
        Ok(longest)
    }

    fn starts_with(&mut self, position: &LogPosition) -> io::Result<bool> {
        if position.size > self.file.size {
            return Ok(false);
        }
        let length = position.size.min(HEAD_BYTES);
        if !self.heads.contains_key(&length) {
            self.heads.insert(length, self.file.head_hash(length)?);
        }
        Ok(self.heads[&length] == position.head && self.file.fingerprint(position.size)? == position.fingerprint)
    }
}
