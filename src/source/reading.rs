//! How one file is to be read: what is given, and what its own values settle.
//!
//! A file is first read by what is given. Only if that raises [`Unsettled`] is it surveyed, and then read again.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use itertools::Itertools;

use super::ids::{self, IdEvidence};
use super::marks::Marks;
use super::numeral::UNCLEAR_MARK;
use super::value::is_placeholder;
use super::wholes::Wholes;
use super::{Bookmark, Conventions, Flaw, Layout, Record, SourceFile, Take, Value, totals};
use crate::model::{ColumnType, Source};

/// The rows so far don't say how the file is meant, but all of them may. The text is for where they don't.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unsettled(pub(super) String);

#[derive(Clone, Debug)]
pub struct Reading {
    /// Those of the whole file.
    pub conventions: Conventions,
    /// For each declared column.
    pub columns: Vec<ColumnReading>,
    /// The lines of the rows that only add up others.
    pub totals: BTreeSet<u64>,
    /// What only the user can settle, each with its remedy.
    pub(super) doubts: Vec<String>,
    pub(super) is_surveyed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ColumnReading {
    pub conventions: Conventions,
    /// Whether it holds numeric ids, some of which are written as `17850.0` or `1.1E+15`.
    pub(super) mends_ids: bool,
    pub(super) null_words: NullWords,
    /// Whether the file leaves open what its `1.234` means.
    pub(super) has_unclear_mark: bool,
}

/// The words that are null in a text column.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum NullWords {
    /// A key or a request is what it says.
    None,
    /// Those such as `N/A`, which name nothing.
    #[default]
    Placeholders,
    /// Among ids, also those such as `NA` and `None`.
    All,
}

impl Reading {
    pub fn given(source: &Source, conventions: Conventions) -> Reading {
        let column = |name| {
            let is_literal = source.key.contains(name) || source.format.is_some();
            let null_words = if is_literal { NullWords::None } else { NullWords::Placeholders };
            ColumnReading { conventions, null_words, ..ColumnReading::default() }
        };
        let columns = source.columns.keys().map(column).collect();
        Reading { conventions, columns, totals: BTreeSet::new(), doubts: Vec::new(), is_surveyed: false }
    }

    /// Names all the doubts in one message.
    pub fn without_doubts(self) -> Result<Reading> {
        ensure!(self.doubts.is_empty(), "{}", self.doubts.join(". Also, "));
        Ok(self)
    }
}

impl ColumnReading {
    /// What a text column stores.
    #[inline(always)]
    pub fn text(self, value: Value) -> Result<Option<Cow<str>>, Flaw> {
        if self.is_null(value) {
            return Ok(None);
        }
        if self.mends_ids { ids::mend(value) } else { value.text(self.conventions) }.map(Some)
    }

    /// What a decimal column stores.
    pub fn decimal(self, value: Value) -> Result<i128, Flaw> {
        let units = value.decimal(self.conventions)?;
        let is_unclear = self.has_unclear_mark && matches!(value, Value::Text(text) if text.contains('.'));
        if is_unclear { Err(UNCLEAR_MARK) } else { Ok(units) }
    }

    #[inline]
    pub(super) fn is_null(self, value: Value) -> bool {
        match (self.null_words, value) {
            (NullWords::Placeholders, Value::Text(text)) => is_placeholder(text),
            (NullWords::All, _) => value.is_missing(),
            _ => false,
        }
    }
}

impl SourceFile<'_> {
    /// As [`SourceFile::read_from`], without the totals. Before a survey, it fails with [`Unsettled`] if one is needed.
    pub fn read_as(
        &self,
        reading: &Reading,
        from: Option<Bookmark>,
        progress: &ProgressBar,
        take: &mut Take,
    ) -> Result<Option<Bookmark>> {
        if reading.is_surveyed {
            return self.read_from(from, reading.conventions, progress, &mut |layout, line, record| {
                if reading.totals.contains(&line) { Ok(()) } else { take(layout, line, record) }
            });
        }
        let mut watch = Watch::new(self.input.source, reading, from);
        let bookmark = self.read_from(from, reading.conventions, progress, &mut |layout, line, record| {
            watch.add(layout, line, record)?;
            take(layout, line, record)
        })?;
        ensure!(!watch.needs_survey(), Unsettled("its values depend on each other".to_owned()));
        Ok(bookmark)
    }
}

/// Looks out for the values that can be read alone, but that the rest of the file may give another meaning.
struct Watch<'a> {
    readings: &'a [ColumnReading],
    totals: totals::Labels,
    wholes: Option<Wholes>,
    /// The text columns that have held nothing but ids so far.
    ids: Vec<(usize, IdEvidence)>,
    /// Until the mark is known.
    marks: Option<Marks>,
}

impl<'a> Watch<'a> {
    fn new(source: &Source, reading: &'a Reading, from: Option<Bookmark>) -> Watch<'a> {
        let texts = source.columns.values().positions(|column| column.kind == ColumnType::Text && !source.is_log());
        // Servers write no number with a decimal comma.
        let has_mark = reading.conventions.decimal_mark.is_some() || source.format.is_some();
        Watch {
            readings: &reading.columns,
            totals: totals::Labels::of(source, reading.conventions),
            wholes: Wholes::new(source, &reading.columns),
            ids: texts.map(|column| (column, IdEvidence::default())).collect(),
            marks: (!has_mark).then(|| Marks::new(source, from)),
        }
    }

    fn add(&mut self, layout: &Layout, line: u64, record: &Record) -> Result<()> {
        ensure!(self.totals.find(layout, record).is_none(), Unsettled(format!("line {line} may be a total")));
        if let Some(wholes) = &mut self.wholes {
            wholes.add(layout, line, record);
        }
        self.ids.retain_mut(|(column, evidence)| {
            let value = layout.value(*column, record).filter(|value| !self.readings[*column].is_null(*value));
            let Some(value) = value else { return true };
            let before = *evidence;
            evidence.add(value);
            if evidence.has_other && !layout.is_row(record) {
                *evidence = before;
            }
            !evidence.has_other
        });
        if let Some(marks) = self.marks.as_mut().filter(|_| layout.width.contains(&record.len())) {
            marks.add(layout, line, record);
        }
        self.marks.take_if(|marks| marks.shows_point());
        Ok(())
    }

    fn needs_survey(&self) -> bool {
        self.ids.iter().any(|(_, ids)| ids.needs_mending() || ids.has_gaps())
            || self.marks.as_ref().is_some_and(Marks::needs_survey)
            || self.wholes.as_ref().is_some_and(|wholes| !wholes.found().is_empty())
    }
}
