//! The subtotal and total rows of a report, which would count its other rows twice.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono_tz::Tz;
use indicatif::ProgressBar;
use itertools::Itertools;

use super::wholes::{MOST_LEVELS, Wholes};
use super::{Conventions, DecimalMark, Flaw, Layout, Reading, Record, SourceFile, Value};
use crate::model::{Source, TotalRows};

/// What a label starts or ends with.
const WORDS: &str = "grand total|subtotal|subtotals|sub-total|sub total|合计|总和|小计|总计|合計|小計|總計";
/// The same, for words that names have too.
const COMMON_WORDS: &str = "total|totals|sum|summe|汇总|累计";
const LONGEST_LABEL: usize = 80;
/// Half a cent, in the units of a decimal. A spreadsheet adds floats.
pub(super) const TOLERANCE: i128 = 5_000;

/// Where a source's rows may say that they are totals.
pub(super) enum Labels {
    Nowhere,
    InAnyField,
    /// A total with a label elsewhere has no key, and is rejected for that.
    InKey(Vec<usize>),
}

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub field: usize,
    /// `Total` or `North subtotal`, and not `North Total`, which might be a name as `Colgate Total` is.
    is_plain: bool,
    /// `Total (USD)` or `合计金额`.
    starts_as_total: bool,
}

#[derive(Default)]
pub(super) struct Found {
    pub lines: BTreeSet<u64>,
    /// The lines of rows that may be totals.
    doubtful: BTreeSet<u64>,
}

impl Found {
    pub fn doubt(&self) -> Option<String> {
        let line = self.doubtful.difference(&self.lines).next()?;
        Some(format!(
            "line {line} looks like a total of other rows, but its label and its numbers don't settle whether it is \
             one. Give the source total_rows = \"skip\" in subject.toml, or \"keep\" if such rows are data"
        ))
    }
}

/// A row with a label.
struct Candidate {
    line: u64,
    label: Label,
    /// Whether it lacks the time that every row of data has.
    is_undated: bool,
    /// For each field that holds a number other than zero: the field, that number, and the sum of the data above it.
    numbers: Vec<(usize, i128, i128)>,
}

impl Labels {
    pub fn of(source: &Source, conventions: Conventions) -> Labels {
        if source.is_log() || conventions.total_rows == Some(TotalRows::Keep) {
            Labels::Nowhere
        } else if source.key.is_empty() {
            Labels::InAnyField
        } else {
            Labels::InKey(source.key.iter().filter_map(|name| source.columns.get_index_of(name)).collect())
        }
    }

    #[inline]
    pub fn find(&self, layout: &Layout, record: &Record) -> Option<Label> {
        let label = match self {
            Labels::Nowhere => None,
            Labels::InAnyField => record.texts.iter().enumerate().find_map(|(field, text)| Label::of(field, text)),
            Labels::InKey(columns) => {
                let mut fields = columns.iter().filter_map(|column| layout.fields[*column]);
                fields.find_map(|field| Label::of(field, record.texts.get(field)?))
            }
        };
        label.filter(|_| !record.repeats(&layout.header))
    }
}

impl Label {
    #[inline]
    fn of(field: usize, text: &str) -> Option<Label> {
        // A few bytes of each word rule out nearly every field. 计 is the second character of 合计, 小计 and 总计.
        let bytes = text.as_bytes().trim_ascii();
        let has = |part: Option<&[u8; 3]>, parts: &[&str]| {
            part.is_some_and(|part| parts.iter().any(|it| part.eq_ignore_ascii_case(it.as_bytes())))
        };
        let may_be_label = has(bytes.last_chunk(), &["tal", "als", "计", "計", "总", "和", "："])
            || has(bytes.first_chunk(), &["tot", "sub", "sum"])
            || has(bytes.get(3..).and_then(<[u8]>::first_chunk), &["计"])
            || bytes.ends_with(b":");
        if may_be_label && text.len() <= LONGEST_LABEL { Label::of_words(field, text) } else { None }
    }

    fn of_words(field: usize, text: &str) -> Option<Label> {
        let text = text.trim().trim_end_matches([':', '：']).to_lowercase();
        // Chinese labels are often spaced out: 合 计.
        let text = if text.is_ascii() { text } else { text.replace([' ', '\u{3000}'], "") };
        let is_apart = |next: Option<char>| next.is_none_or(|c| !c.is_ascii_alphabetic() || !text.is_ascii());
        let ends_with = |word: &str| text.strip_suffix(word).is_some_and(|name| is_apart(name.chars().next_back()));
        let starts_with = |word: &str| text.strip_prefix(word).is_some_and(|name| is_apart(name.chars().next()));
        let is_plain = WORDS.split('|').any(ends_with) || COMMON_WORDS.split('|').any(|word| word == text);
        let mut words = WORDS.split('|').chain(COMMON_WORDS.split('|'));
        let starts_as_total = words.clone().any(starts_with);
        (starts_as_total || words.any(ends_with)).then_some(Label { field, is_plain, starts_as_total })
    }
}

/// Whether it has a word for "total" in a place where few names do.
pub(super) fn is_named_as_total(text: &str) -> bool {
    Label::of(0, text).is_some_and(|label| label.is_plain || label.starts_as_total)
}

/// By their labels if the file has such, and then by the numbers of the rows that are left.
pub(super) fn find(file: &SourceFile, reading: &Reading, has_labels: bool) -> Result<Found> {
    let given = reading.conventions;
    let mut found = Found::default();
    if has_labels {
        let has_comma = reading.columns.iter().any(|it| it.conventions.decimal_mark == Some(DecimalMark::Comma));
        let decimal_mark = Some(if has_comma { DecimalMark::Comma } else { DecimalMark::Point });
        found = by_labels(file, Conventions { decimal_mark, ..given })?;
    }
    // One level of totals may hide another.
    for _ in 0..MOST_LEVELS {
        let before = found.lines.len();
        by_numbers(file, reading, &mut found)?;
        if found.lines.len() == before {
            break;
        }
    }
    Ok(found)
}

fn by_numbers(file: &SourceFile, reading: &Reading, found: &mut Found) -> Result<()> {
    let given = reading.conventions;
    let Some(mut wholes) = Wholes::new(file.input.source, &reading.columns) else { return Ok(()) };
    file.read(given, &ProgressBar::hidden(), &mut |layout, line, record| {
        if !found.lines.contains(&line) {
            wholes.add(layout, line, record);
        }
        Ok(())
    })?;
    let labels = wholes.found();
    if labels.is_empty() {
        return Ok(());
    }
    file.read(given, &ProgressBar::hidden(), &mut |layout, line, record| {
        for whole in labels.iter().filter(|whole| wholes.is_row_of(whole, layout, record)) {
            let is_total = whole.is_certain || given.total_rows == Some(TotalRows::Skip);
            if is_total { &mut found.lines } else { &mut found.doubtful }.insert(line);
        }
        Ok(())
    })
}

/// A labelled row is a total if one of its numbers is the sum of the rows from it up or down to another such row, or
/// to an end of the file.
fn by_labels(file: &SourceFile, conventions: Conventions) -> Result<Found> {
    let (candidates, bounds) = candidates(file, conventions)?;
    if conventions.total_rows == Some(TotalRows::Skip) {
        return Ok(Found { lines: candidates.iter().map(|row| row.line).collect(), ..Found::default() });
    }
    let adds_up = |row: &Candidate| {
        row.numbers.iter().any(|&(field, number, above)| {
            let is_bound = |sum: i128| bounds[field].range(sum - TOLERANCE..=sum + TOLERANCE).next().is_some();
            is_bound(above - number) || is_bound(above + number)
        })
    };
    let mut found = Found::default();
    // One row may add up by chance, so the rows whose labels are alike are judged together.
    let groups = candidates.iter().into_group_map_by(|row| (row.label.field, row.label.is_plain));
    for ((_, is_plain), rows) in groups.into_iter().sorted_by_key(|(key, _)| *key) {
        let (sums, others): (Vec<&Candidate>, Vec<_>) =
            rows.iter().filter(|row| !row.numbers.is_empty()).partition(|row| adds_up(row));
        let has_misfit = others.iter().any(|row| !(is_plain && row.is_undated));
        match sums.as_slice() {
            _ if has_misfit && !is_plain && sums.len() < others.len() => {}
            _ if has_misfit => found.doubtful.extend(sums.iter().chain(&others).map(|row| row.line)),
            [only] if !is_plain && !only.is_undated => found.doubtful.extend([only.line]),
            [] => found.lines.extend(rows.iter().filter(|row| is_plain && row.is_undated).map(|row| row.line)),
            _ => found.lines.extend(rows.iter().map(|row| row.line)),
        }
    }
    Ok(found)
}

/// The labelled rows and, for each field, the sum of the data above each of them and above each end of the file.
fn candidates(file: &SourceFile, conventions: Conventions) -> Result<(Vec<Candidate>, Vec<BTreeSet<i128>>)> {
    let source = file.input.source;
    let labels = Labels::of(source, conventions);
    let times = source.time.iter().filter_map(|name| source.columns.get_index_of(name)).collect_vec();
    let (mut candidates, mut sums, mut bounds) = (Vec::new(), Vec::<i128>::new(), Vec::new());
    // Before `init` has chosen the time, any field may be it.
    let mut are_rows_dated = None;
    file.read(conventions, &ProgressBar::hidden(), &mut |layout, line, record| {
        if sums.len() < record.len() {
            sums.resize(record.len(), 0);
            bounds.resize(record.len(), BTreeSet::from([0]));
        }
        let numbers =
            (0..record.len()).filter_map(|field| Some((field, record.get(field)?.decimal(conventions).ok()?)));
        let Some(label) = labels.find(layout, record) else {
            are_rows_dated.get_or_insert_with(|| has_a_date(record, conventions));
            for (field, number) in numbers {
                sums[field] += number;
            }
            return Ok(());
        };
        for (bounds, sum) in bounds.iter_mut().zip(&sums) {
            bounds.insert(*sum);
        }
        let lacks_time = |column: &usize| match layout.fields[*column] {
            Some(field) => field == label.field || record.get(field).is_none_or(Value::is_missing),
            None => file.input.constant(*column).is_none(),
        };
        let numbers = numbers.filter(|(_, number)| number.abs() > TOLERANCE);
        candidates.push(Candidate {
            line,
            label,
            is_undated: match times.as_slice() {
                [] => source.key.is_empty() && are_rows_dated == Some(true) && !has_a_date(record, conventions),
                times => times.iter().all(lacks_time),
            },
            numbers: numbers.map(|(field, number)| (field, number, sums[field])).collect(),
        });
        Ok(())
    })?;
    for (bounds, sum) in bounds.iter_mut().zip(sums) {
        bounds.insert(sum);
    }
    Ok((candidates, bounds))
}

/// Numbers are left aside, since many amounts could be epoch times.
fn has_a_date(record: &Record, conventions: Conventions) -> bool {
    let mut values = record.values().filter(|value| value.decimal(conventions).is_err());
    values.any(|value| !matches!(value.timestamp(conventions, Tz::UTC), Err(Flaw::Unreadable(_))))
}
