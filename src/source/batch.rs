//! Records to typed batches. This is where a row is rejected, or a field made null.

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Result, bail};
use chrono::{NaiveDate, NaiveDateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use csv::ByteRecord;
use duckdb::arrow::array::{BooleanBuilder, RecordBatch, UInt32Array, UInt64Builder};
use duckdb::arrow::compute::filter_record_batch;
use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::column::{Cell, ColumnBuilder};
use super::{ColumnReading, Flaw, Input, Layout, RawText, Reading, Record, Take, Units, Unsettled, Value, present};

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 4 << 20;
const EARLIEST_EVENT: NaiveDate = NaiveDate::from_ymd_opt(1900, 1, 1).expect("a valid date");
/// The source's clock may run ahead of this machine's.
const CLOCK_TOLERANCE: TimeDelta = TimeDelta::hours(1);
/// No UTF-8 text has this byte.
const FIELD_END: u8 = 0xFF;
const SHOWN_CHARACTERS: usize = 40;

pub struct Batch {
    /// The declared columns, the UTC offset of each timestamp, the load, the line and, without a key, the identity.
    pub rows: RecordBatch,
    pub problems: Vec<Problem>,
}

pub struct Problem {
    pub line: u64,
    pub key: Option<String>,
    pub rejects_row: bool,
    pub reason: String,
}

/// What has been read of a table or file.
#[derive(Default)]
pub struct Tally {
    pub rows: u64,
    pub rejected: u64,
    pub nulled: u64,
    pub rows_with_problems: u64,
    pub first_problem: Option<String>,
    /// Whether every row came as text, so that its identity is that of its text. Not so from Parquet, xlsx or MySQL.
    pub has_text: bool,
    pub first_and_last_event: Option<(NaiveDateTime, NaiveDateTime)>,
    /// When the first of the rows that were rejected as being in the future can be read.
    pub future_rows_due: Option<NaiveDateTime>,
}

pub struct BatchBuilder<'a> {
    input: &'a Input<'a>,
    load: u32,
    readings: &'a [ColumnReading],
    zone: Tz,
    /// The hash of what the path adds to each row.
    seed: u64,
    /// The current record's fields, with their boundaries.
    joined: Vec<u8>,
    usable_times: RangeInclusive<NaiveDateTime>,
    key_columns: Vec<usize>,
    time_columns: Vec<usize>,
    /// Each decimal or integer column, with the units that it has shown.
    units: Vec<(usize, Units)>,
    columns: Vec<ColumnBuilder>,
    /// What became of each field of the current row.
    cells: Vec<Cell>,
    lines: UInt64Builder,
    identities: UInt64Builder,
    is_kept: BooleanBuilder,
    problems: Vec<Problem>,
    pending_rows: usize,
    pending_bytes: usize,
    tally: Tally,
}

impl<'a> BatchBuilder<'a> {
    pub fn new(input: &'a Input, load: u32, reading: &'a Reading, zone: Tz, lineage: &str) -> BatchBuilder<'a> {
        let source = input.source;
        let numbers = source.columns.values().positions(|column| column.kind.is_number());
        let positions = |names: &[String]| names.iter().filter_map(|name| source.columns.get_index_of(name)).collect();
        BatchBuilder {
            input,
            load,
            readings: &reading.columns,
            zone,
            seed: xxh3_64(lineage.as_bytes()),
            joined: Vec::new(),
            usable_times: EARLIEST_EVENT.into()..=Utc::now().with_timezone(&zone).naive_local() + CLOCK_TOLERANCE,
            key_columns: positions(&source.key),
            time_columns: positions(&source.time),
            units: numbers.map(|column| (column, Units::default())).collect(),
            columns: source.columns.values().map(|column| ColumnBuilder::new(column.kind)).collect(),
            cells: vec![Cell::Null; source.columns.len()],
            lines: UInt64Builder::new(),
            identities: UInt64Builder::new(),
            is_kept: BooleanBuilder::new(),
            problems: Vec::new(),
            pending_rows: 0,
            pending_bytes: 0,
            tally: Tally { has_text: true, ..Tally::default() },
        }
    }

    /// Sends on what `read` hands over, a batch at a time.
    pub fn run(
        mut self,
        read: impl FnOnce(&mut Take) -> Result<()>,
        mut send: impl FnMut(Batch) -> Result<()>,
    ) -> Result<Tally> {
        read(&mut |layout, line, record| {
            self.push(layout, line, record)?;
            if self.pending_rows >= BATCH_ROWS || self.pending_bytes >= BATCH_BYTES {
                send(self.finish()?)?;
            }
            Ok(())
        })?;
        send(self.finish()?)?;
        Ok(self.tally)
    }

    fn push(&mut self, layout: &Layout, line: u64, record: &Record) -> Result<()> {
        let row = Row { input: self.input, layout, record };
        let mut has_flaw = false;
        for (index, (column, cell)) in self.columns.iter_mut().zip(&mut self.cells).enumerate() {
            // Nearly every field is text. Apart from the other kinds of value, its path is compiled to half the work.
            match layout.fields[index].and_then(|field| record.text(field)) {
                Some(text) => column.push(present(text).map(Value::Text), &self.readings[index], self.zone, cell),
                None => column.push(row.value(index), &self.readings[index], self.zone, cell),
            }
            has_flaw |= matches!(cell, Cell::Flawed(_));
        }
        let event = self.time_columns.iter().find_map(|column| match self.cells[*column] {
            Cell::Time(time) => Some(time),
            _ => None,
        });
        let is_usable =
            self.key_columns.iter().all(|column| matches!(self.cells[*column], Cell::Value | Cell::Time(_)))
                && event.map_or(self.time_columns.is_empty(), |event| self.usable_times.contains(&event));
        let is_clean = is_usable && !has_flaw && layout.width.contains(&record.len());
        let is_kept = is_clean || self.examine(&row, line, is_usable)?;

        if is_kept {
            self.check_units(&row, line)?;
            self.tally.rows += 1;
            if let Some(event) = event {
                let (first, last) = self.tally.first_and_last_event.unwrap_or((event, event));
                self.tally.first_and_last_event = Some((first.min(event), last.max(event)));
            }
        }
        if let Some(event) = event.filter(|event| event > self.usable_times.end()) {
            let due = event - CLOCK_TOLERANCE;
            self.tally.future_rows_due = Some(self.tally.future_rows_due.map_or(due, |earlier| earlier.min(due)));
        }
        if self.key_columns.is_empty() {
            let identity = self.identity(layout, record);
            self.identities.append_value(identity);
        }
        self.tally.has_text = layout.raw_text != RawText::None;
        self.lines.append_value(line);
        self.is_kept.append_value(is_kept);
        self.pending_rows += 1;
        self.pending_bytes += record.texts.as_slice().len();
        Ok(())
    }

    fn check_units(&mut self, row: &Row, line: u64) -> Result<()> {
        for (column, units) in &mut self.units {
            if let (Cell::Value, Some(value)) = (self.cells[*column], row.value(*column))
                && let Err(clash) = units.add(value, self.readings[*column].conventions)
            {
                bail!("line {line}: {} {clash}", self.input.column_name(*column));
            }
        }
        Ok(())
    }

    /// A hash of the row's raw text and of what its path adds, whichever columns are declared.
    fn identity(&mut self, layout: &Layout, record: &Record) -> u64 {
        let text = match layout.raw_text {
            RawText::AccessLog => record.texts[0].as_bytes(),
            RawText::JsonLine => record.texts.iter().next_back().unwrap_or_default().as_bytes(),
            RawText::Delimited => join(&mut self.joined, record.texts.as_byte_record()),
            RawText::None => join(&mut self.joined, record.spellings().as_byte_record()),
        };
        xxh3_64_with_seed(text.trim_ascii(), self.seed)
    }

    /// Records what is wrong with a row, and says whether it can be kept.
    #[cold]
    fn examine(&mut self, row: &Row, line: u64, is_usable: bool) -> Result<bool> {
        let Row { layout, record, .. } = *row;
        if record.repeats(&layout.header) {
            return Ok(false);
        }
        let is_short = record.len() < *layout.width.start();
        let is_long = (*layout.width.end()..record.len()).any(|field| record.get(field).is_some());
        // Fields may have shifted, so such a row's values are not repeated: they may be of columns that are never stored.
        let misshapen = match record.len() {
            _ if layout.raw_text == RawText::AccessLog => {
                "the line is not one request in the log's format, which --log-format can name".to_owned()
            }
            0 => "the line is not one JSON object".to_owned(),
            fields => format!("the row has {fields} fields, not {}", layout.width.end()),
        };
        let (is_kept, reasons) = match (is_short, is_long) {
            (false, false) if is_usable => (true, self.flaws(row, line)?),
            (false, false) => (false, self.flaws(row, line).map(|_| vec![self.why_unusable(row)])?),
            _ => (is_usable && !is_long && self.is_start_of_a_row(row), vec![misshapen]),
        };
        let Some(first_reason) = reasons.first() else { return Ok(true) };
        self.tally.first_problem.get_or_insert_with(|| format!("line {line}: {first_reason}"));
        self.tally.rows_with_problems += 1;
        *(if is_kept { &mut self.tally.nulled } else { &mut self.tally.rejected }) += reasons.len() as u64;
        let key = self.key_columns.iter().map(|column| row.value(*column).map(shortened)).collect::<Option<Vec<_>>>();
        let is_shown = !is_short && !is_long && (is_kept || !self.input.source.personal);
        let key = key.filter(|key| !key.is_empty() && is_shown).map(|key| key.join(", "));
        let problem = |reason| Problem { line, key: key.clone(), rejects_row: !is_kept, reason };
        self.problems.extend(reasons.into_iter().map(problem));
        Ok(is_kept)
    }

    /// A line break in an unquoted text leaves a scrap, whose first word must not pass for another row's key.
    fn is_start_of_a_row(&self, row: &Row) -> bool {
        let mut columns = self.input.source.columns.values().zip(&row.layout.fields);
        let has_required =
            columns.all(|(column, field)| column.optional || field.is_none_or(|it| it < row.record.len()));
        !row.record.is_empty() && (has_required || !self.time_columns.is_empty())
    }

    fn flaws(&self, row: &Row, line: u64) -> Result<Vec<String>> {
        let mut reasons = Vec::new();
        for (column, cell) in self.cells.iter().enumerate() {
            match cell {
                Cell::Flawed(Flaw::Ambiguous(doubt)) => {
                    bail!(Unsettled(format!("line {line}: {}", row.describe(column, doubt))))
                }
                Cell::Flawed(Flaw::Unreadable(flaw)) => reasons.push(row.describe(column, flaw)),
                _ => {}
            }
        }
        Ok(reasons)
    }

    fn why_unusable(&self, row: &Row) -> String {
        let cell = |column: &&usize| self.cells[**column];
        let key = self.key_columns.iter().find(|column| matches!(cell(column), Cell::Null | Cell::Flawed(_)));
        let time = self.time_columns.iter().min_by_key(|column| match cell(column) {
            Cell::Time(_) => 0,
            Cell::Flawed(_) => 1,
            _ => 2,
        });
        let column = key.or(time).copied().unwrap_or_default();
        let flaw = match self.cells[column] {
            Cell::Flawed(flaw) => flaw.text(),
            Cell::Time(time) if time < *self.usable_times.start() => "is before 1900",
            Cell::Time(_) => "is in the future",
            Cell::Null | Cell::Value => "is empty",
        };
        row.describe(column, flaw)
    }

    fn finish(&mut self) -> Result<Batch> {
        let (mut arrays, offsets): (Vec<_>, Vec<_>) = self.columns.iter_mut().map(ColumnBuilder::finish).unzip();
        arrays.extend(offsets.into_iter().flatten());
        arrays.push(Arc::new(UInt32Array::from_value(self.load, self.pending_rows)));
        arrays.push(Arc::new(self.lines.finish()));
        if self.key_columns.is_empty() {
            arrays.push(Arc::new(self.identities.finish()));
        }
        (self.pending_rows, self.pending_bytes) = (0, 0);
        let rows = RecordBatch::try_from_iter(arrays.into_iter().map(|array| ("", array)))?;
        Ok(Batch {
            rows: filter_record_batch(&rows, &self.is_kept.finish())?,
            problems: std::mem::take(&mut self.problems),
        })
    }
}

#[derive(Clone, Copy)]
struct Row<'a> {
    input: &'a Input<'a>,
    layout: &'a Layout,
    record: &'a Record,
}

impl Row<'_> {
    #[inline]
    fn value(&self, column: usize) -> Option<Value<'_>> {
        match self.layout.fields[column] {
            Some(field) => self.record.get(field),
            None => self.input.constant(column).map(Value::Text),
        }
    }

    fn describe(&self, column: usize, flaw: &str) -> String {
        let value = self.value(column).filter(|_| !self.input.source.personal);
        let value = value.map(|value| format!(" `{}`", shortened(value))).unwrap_or_default();
        format!("{}{value} {flaw}", self.input.column_name(column))
    }
}

fn join<'a>(joined: &'a mut Vec<u8>, fields: &ByteRecord) -> &'a [u8] {
    joined.clear();
    for field in fields {
        joined.extend_from_slice(field);
        joined.push(FIELD_END);
    }
    joined.pop();
    joined
}

fn shortened(value: Value) -> String {
    let text = value.spelling();
    let shown = text.chars().take(SHOWN_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(text.chars().nth(SHOWN_CHARACTERS).map(|_| '…')).collect()
}
