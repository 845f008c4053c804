//! What the quotes of delimited text mean. The CSV parser accepts any quote, and so lets a stray one swallow rows.

use std::io::{self, Read};

use anyhow::ensure;
use csv::StringRecord;
use indicatif::ProgressBar;
use itertools::Itertools;

use super::{Conventions, SourceFile, present};
use crate::model::Quoting;

pub(super) const REMEDY: &str = "Mend it, or give the source quoting = \"none\", \"backslash\" or \"doubled\" in subject.toml. \
     init takes it as --quoting";

/// Passes bytes on, and notes the quoted fields that are not well formed.
pub(super) struct QuoteCheck<R> {
    bytes: R,
    quoting: Quoting,
    field_ends: [u8; 2],
    place: Place,
    /// The last byte that was passed on, and how many there were.
    last: u8,
    offset: u64,
    /// Where they are, for those that the parser has yet to reach.
    faults: Vec<u64>,
}

#[derive(Clone, Copy)]
enum Place {
    Outside,
    Quoted,
    Escaped,
    AfterQuote,
    /// In the spaces after a quoted field.
    Closed,
}

impl<R> QuoteCheck<R> {
    pub fn new(bytes: R, quoting: Quoting, field_ends: [u8; 2]) -> QuoteCheck<R> {
        QuoteCheck {
            bytes,
            quoting,
            field_ends,
            place: Place::Outside,
            last: field_ends[0],
            offset: 0,
            faults: Vec::new(),
        }
    }

    /// Whether there was a fault before `offset`, since the last call.
    #[inline]
    pub fn take_faults(&mut self, offset: u64) -> bool {
        let has_fault = self.faults.first().is_some_and(|fault| *fault < offset);
        if has_fault {
            self.faults.drain(..self.faults.partition_point(|fault| *fault < offset));
        }
        has_fault
    }

    fn check(&mut self, bytes: &[u8]) {
        let escape = if self.quoting == Quoting::Backslash { b'\\' } else { b'"' };
        let mut at = 0;
        while at < bytes.len() {
            let skipped = match self.place {
                Place::Outside => memchr::memchr(b'"', &bytes[at..]),
                Place::Quoted => memchr::memchr2(b'"', escape, &bytes[at..]),
                _ => Some(0),
            };
            let Some(skipped) = skipped else { return };
            at += skipped;
            let before = if at == 0 { self.last } else { bytes[at - 1] };
            let ends_field = |byte| self.field_ends.contains(&byte);
            self.place = match (self.place, bytes[at]) {
                (Place::Outside, _) if ends_field(before) => Place::Quoted,
                (Place::Outside, _) => Place::Outside,
                (Place::Quoted, b'"') => Place::AfterQuote,
                (Place::Quoted, _) => Place::Escaped,
                (Place::AfterQuote, b'"') => Place::Quoted,
                (Place::Escaped, byte) => {
                    // The parser would make `n` of `\n`, and `C:dir` of `C:\dir`.
                    if byte.is_ascii_alphanumeric() || !byte.is_ascii() {
                        self.faults.push(self.offset + at as u64);
                    }
                    Place::Quoted
                }
                (_, byte) if ends_field(byte) => Place::Outside,
                (_, b' ' | b'\t' | b'\r') => Place::Closed,
                _ => {
                    self.faults.push(self.offset + at as u64);
                    Place::Outside
                }
            };
            at += 1;
        }
    }
}

impl<R: Read> Read for QuoteCheck<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        if length > 0 && self.quoting != Quoting::None {
            self.check(&buffer[..length]);
            self.last = buffer[length - 1];
            self.offset += length as u64;
        }
        Ok(length)
    }
}

/// How many rows a record of several lines seems to have swallowed: most of its later lines have the table's width,
/// and numbers where its first line has. Prose has not.
pub(super) fn swallowed_rows(record: &StringRecord, [separator, line_end]: [u8; 2], width: usize) -> usize {
    let (separator, line_end) = (char::from(separator), char::from(line_end));
    if width < 2 || record.as_slice().matches(separator).count() < width - 1 {
        return 0;
    }
    let text = record.iter().join(separator.encode_utf8(&mut [0; 4]));
    let lines = text.split(line_end).filter(|line| line.contains(separator)).collect_vec();
    let Some((first, later)) = lines.split_first() else { return 0 };
    let is_number = |field: &str| field.starts_with(|c: char| c.is_ascii_digit());
    let is_row = |line: &str| {
        let pairs = first.split(separator).zip(line.split(separator));
        let numbers = pairs.filter(|(above, _)| is_number(above)).filter_map(|(_, field)| present(field)).collect_vec();
        let has_numbers = 2 * numbers.iter().filter(|field| is_number(field)).count() > numbers.len();
        line.split(separator).count() == width && (has_numbers || !first.split(separator).any(is_number))
    };
    let rows = later.iter().filter(|line| is_row(line)).count();
    if 2 * rows > later.len() { rows } else { 0 }
}

/// The quoting that fits the whole of a file whose quotes are not those of CSV.
pub(super) fn other_than_doubled(file: &SourceFile, given: Conventions) -> Option<Quoting> {
    let with = |quoting| Conventions { quoting: Some(quoting), ..given };
    if has_no_quoting(file, with(Quoting::None)) {
        return Some(Quoting::None);
    }
    let outcome = file.read(with(Quoting::Backslash), &ProgressBar::hidden(), &mut |_, _, _| Ok(()));
    outcome.is_ok().then_some(Quoting::Backslash)
}

/// Whether each line is a whole row, and nothing shows a writer that quotes.
fn has_no_quoting(file: &SourceFile, conventions: Conventions) -> bool {
    // For each field, how many more of its values are enclosed in quotes than are not.
    let mut enclosed = Vec::<i64>::new();
    let outcome = file.read(conventions, &ProgressBar::hidden(), &mut |layout, _, record| {
        ensure!(layout.width.contains(&record.len()));
        enclosed.resize(enclosed.len().max(record.len()), 0);
        for (count, field) in enclosed.iter_mut().zip(&record.texts) {
            let Some(field) = present(field) else { continue };
            let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            ensure!(!inner.is_some_and(|inner| inner.contains("\"\"") || inner.contains("\\\"")));
            *count += if inner.is_some() { 1 } else { -1 };
        }
        Ok(())
    });
    outcome.is_ok() && enclosed.iter().all(|count| *count <= 0)
}
