//! CSV, TSV and Hive text.

use std::io::{self, Read};

use anyhow::{Result, bail, ensure};
use chrono_tz::Tz;
use csv::{ErrorKind, ReaderBuilder, StringRecord, Terminator};
use itertools::Itertools;

use super::header::{HEADER_ROWS, is_blank, names_in};
use super::quoting::{self, QuoteCheck};
use super::text::{BUFFER_BYTES, MAX_ROW_BYTES, Part, Text, not_utf8, too_long};
use super::{Conventions, Input, Layout, Record, Take, Unsettled};
use crate::model::Quoting;

const HIVE_SEPARATOR: u8 = 1;
/// Where they fit equally well, the last wins.
const SEPARATORS: [u8; 5] = [b'|', b';', b',', b'\t', HIVE_SEPARATOR];
/// Is put after the text. Where it ends up shows whether the last line was whole and its quotes closed.
const END_MARK: &str = "\u{4}end\u{4}";
const SPACED: &str =
    "its columns seem to be set apart by spaces, which values may hold too. Export it with commas or tabs";

/// Returns how many line ends a log has, if it has a row and the last of them ends a record.
pub(super) fn read(input: &Input, mut text: Text, take: &mut Take) -> Result<Option<u64>> {
    let start = text.start();
    let (first_line_end, line_end) = first_line_end(start);
    let separator =
        SEPARATORS.into_iter().max_by_key(|separator| fit(input, start, *separator, line_end)).unwrap_or(b',');
    let is_spaced =
        separator != HIVE_SEPARATOR && memchr::memmem::find(&start[..first_line_end], &[separator, b' ']).is_some();

    let (is_growing, stated) = (text.is_growing, text.quoting);
    let field_ends = [separator, line_end];
    let quoting = stated.unwrap_or(usual_quoting(separator));
    let rows_of = |part: Part| {
        let end = char::from(line_end);
        let ending = if is_growing { format!("{END_MARK}{end}") } else { format!("{end}{END_MARK}{end}") };
        let mut bytes: Box<dyn Read> = Box::new(part.bytes.chain(io::Cursor::new(ending)));
        if is_spaced {
            bytes = Box::new(Unspaced { bytes, field_ends, place: Place::FieldStart });
        }
        let reader =
            dialect(separator, line_end, quoting).from_reader(QuoteCheck::new(bytes, quoting, field_ends).take(0));
        Rows {
            reader,
            field_ends,
            trusts_quotes: stated == Some(Quoting::Doubled),
            width: 0,
            is_growing,
            lines_before: part.lines_before,
            line: part.lines_before,
            whole_lines: None,
        }
    };
    let resumed = text.resumed.take();
    let mut rows = rows_of(text.into_part());

    let (mut first_rows, mut first_lines) = (Vec::new(), Vec::new());
    let mut record = Record::default();
    while first_rows.len() < HEADER_ROWS && rows.next(&mut record.texts)? {
        first_rows.push(record.texts.clone());
        first_lines.push(rows.line);
    }
    if first_rows.is_empty() && is_growing {
        return Ok(None);
    }
    let found = Layout::find(input, &first_rows);
    ensure!(found.is_ok() || !is_set_apart_by_spaces(&first_rows), SPACED);
    let (layout, before_data) = found?;
    let layout = Layout { has_semicolons: separator == b';', ..layout };
    let mut has_rows = first_rows.len() > before_data;
    if let Some(part) = resumed {
        rows = Rows { width: rows.width, ..rows_of(part) };
    } else {
        for (row, line) in first_rows.into_iter().zip(first_lines).skip(before_data) {
            record.texts = row;
            take(&layout, line, &record)?;
        }
    }
    while rows.next(&mut record.texts)? {
        has_rows = true;
        take(&layout, rows.line, &record)?;
    }
    Ok(rows.whole_lines.filter(|_| has_rows && line_end == b'\n'))
}

/// Where the first line ends, and the byte that ends lines.
fn first_line_end(start: &[u8]) -> (usize, u8) {
    let end = memchr::memchr2(b'\n', b'\r', start).unwrap_or(0);
    // The \r of a \r\n is trimmed with the last field.
    (end, if start[end] == b'\r' && !start[end..].starts_with(b"\r\n") { b'\r' } else { b'\n' })
}

/// The first rows of a table whose columns are unknown. The right separator gives most rows one width, and a large one.
pub(super) fn first_rows(start: &[u8]) -> Result<Vec<StringRecord>> {
    let regularity = |rows: &Vec<StringRecord>| {
        let widths = rows.iter().map(StringRecord::len).filter(|width| *width > 1).counts();
        widths.into_iter().map(|(width, rows)| (rows, width)).max()
    };
    let splits = SEPARATORS.into_iter().map(|separator| split(start, separator, first_line_end(start).1));
    let rows = splits.max_by_key(regularity).unwrap_or_default();
    ensure!(!is_set_apart_by_spaces(&rows), SPACED);
    let garbled = rows.iter().position(|row| row.as_slice().contains(char::REPLACEMENT_CHARACTER));
    // The start of a file may end within a character.
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    garbled.filter(|_| !is_utf8).map_or(Ok(rows), |row| Err(not_utf8(row as u64 + 1)))
}

/// Whether most rows are one field of several words, which are not just a date and its time.
fn is_set_apart_by_spaces(rows: &[StringRecord]) -> bool {
    let is_spaced = |row: &&StringRecord| {
        let text = row.as_slice().trim();
        let is_time = Conventions::default().timestamp(text, Tz::UTC) != Err(super::time::NOT_A_TIME);
        row.len() == 1 && text.contains(' ') && !is_time
    };
    2 * rows.iter().filter(is_spaced).count() > rows.len()
}

fn split(start: &[u8], separator: u8, line_end: u8) -> Vec<StringRecord> {
    let rows = dialect(separator, line_end, usual_quoting(separator))
        .from_reader(start)
        .into_byte_records()
        .map_while(Result::ok);
    rows.take(HEADER_ROWS).map(StringRecord::from_byte_record_lossy).collect()
}

fn usual_quoting(separator: u8) -> Quoting {
    if separator == HIVE_SEPARATOR { Quoting::None } else { Quoting::Doubled }
}

fn dialect(separator: u8, line_end: u8, quoting: Quoting) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).terminator(Terminator::Any(line_end)).quoting(quoting != Quoting::None);
    builder.escape((quoting == Quoting::Backslash).then_some(b'\\'));
    builder.has_headers(false).flexible(true).buffer_capacity(BUFFER_BYTES);
    builder
}

/// The right separator brings out the header or, in a file without one, the right number of columns.
fn fit(input: &Input, start: &[u8], separator: u8, line_end: u8) -> (bool, usize, usize) {
    let rows = split(start, separator, line_end);
    let names = rows.iter().map(|row| names_in(input.source, row)).max().unwrap_or(0);
    (Layout::find(input, &rows).is_ok(), names, rows.first().map_or(0, StringRecord::len))
}

struct Rows<R> {
    reader: csv::Reader<io::Take<QuoteCheck<R>>>,
    /// The separator and the line end.
    field_ends: [u8; 2],
    /// Whether the source states that its quotes are those of CSV.
    trusts_quotes: bool,
    /// How many fields the last record had.
    width: usize,
    is_growing: bool,
    lines_before: u64,
    /// Where the last record started.
    line: u64,
    /// How many line ends a log has. Set on reaching its end, unless an unfinished record holds one of them.
    whole_lines: Option<u64>,
}

impl<R: Read> Rows<R> {
    /// The line that the parser has reached.
    fn position(&self) -> u64 {
        self.lines_before + self.reader.position().line()
    }

    /// Reads the next record that is not blank.
    fn next(&mut self, record: &mut StringRecord) -> Result<bool> {
        loop {
            let next_line = self.position().max(self.line + 1);
            self.reader.get_mut().set_limit(MAX_ROW_BYTES);
            let outcome = self.reader.read_record(record);
            ensure!(self.reader.get_ref().limit() > 0, Unsettled(too_long(next_line).to_string()));
            match outcome {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) if matches!(error.kind(), ErrorKind::Utf8 { .. }) => {
                    // A line that is still being written may stop inside a character.
                    let is_unfinished = self.is_growing && !self.reader.read_byte_record(&mut Default::default())?;
                    if self.position() == next_line + 1 {
                        self.whole_lines = Some(next_line - 1);
                    }
                    return if is_unfinished { Ok(false) } else { Err(not_utf8(next_line)) };
                }
                Err(error) => return Err(error.into()),
            }
            // The reader's own position lies before any empty lines, so count back from the record's end.
            self.line = match self.position() {
                end if end > next_line + 1 => next_line.max(end - 1 - record.as_slice().matches('\n').count() as u64),
                _ => next_line,
            };
            let text = record.as_slice();
            let is_last = text.trim_ascii_end().ends_with(END_MARK);
            self.check_quotes(record, next_line, is_last)?;
            if is_last {
                if self.is_growing && !text.trim_ascii_end().contains('\n') {
                    // The parser is one line past the last line end, and the mark brought one of its own.
                    self.whole_lines = self.position().checked_sub(2);
                }
                if text == END_MARK || self.is_growing {
                    return Ok(false);
                }
                let fault = format!(
                    "the row at line {next_line} opens a quote that is never closed. The file may be cut off. {}",
                    quoting::REMEDY
                );
                // Only whole rows after it can show that the quote is a stray one.
                let has_later_rows =
                    text.split(char::from(self.field_ends[1])).filter(|line| !line.trim().is_empty()).count() > 2;
                ensure!(!has_later_rows, Unsettled(fault));
                bail!(fault);
            }
            if !is_blank(record) {
                self.width = record.len();
                return Ok(true);
            }
        }
    }

    fn check_quotes(&mut self, record: &StringRecord, next_line: u64, is_last: bool) -> Result<()> {
        let end = self.reader.position().byte();
        // A log's end mark follows its last quote directly.
        let is_malformed = self.reader.get_mut().get_mut().take_faults(end) && !(is_last && self.is_growing);
        // The parser counts only `\n` as a line end.
        let may_span_lines = self.position() != next_line + 1;
        if !is_malformed && !may_span_lines {
            return Ok(());
        }
        let (line, remedy) = (self.line, quoting::REMEDY);
        let spans_lines = record.as_slice().contains(char::from(self.field_ends[1]));
        if is_malformed && (spans_lines || !self.trusts_quotes) {
            bail!(Unsettled(format!("the row at line {line} has a stray quote or backslash. {remedy}")));
        }
        if !spans_lines || self.trusts_quotes && !is_last {
            return Ok(());
        }
        let fault =
            || format!("the row at line {line} opens a quote that takes in what look like other rows. {remedy}");
        match quoting::swallowed_rows(record, self.field_ends, self.width) {
            0 => Ok(()),
            // One such line may as well be part of a text.
            1 if !is_last => bail!(fault()),
            _ => bail!(Unsettled(fault())),
        }
    }
}

/// Drops the spaces before a field, as in `a, "b, c"`. The CSV parser sees a quote only as a field's first byte.
struct Unspaced<R> {
    bytes: R,
    field_ends: [u8; 2],
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    FieldStart,
    Plain,
    Quoted,
    AfterQuote,
}

impl<R: Read> Read for Unspaced<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 {
            let length @ 1.. = self.bytes.read(buffer)? else { break };
            for index in 0..length {
                self.place = match (self.place, buffer[index]) {
                    (Place::FieldStart, b' ') => continue,
                    (Place::Quoted, b'"') => Place::AfterQuote,
                    (Place::FieldStart | Place::AfterQuote, b'"') | (Place::Quoted, _) => Place::Quoted,
                    (_, byte) if self.field_ends.contains(&byte) => Place::FieldStart,
                    _ => Place::Plain,
                };
                buffer[kept] = buffer[index];
                kept += 1;
            }
        }
        Ok(kept)
    }
}
