//! Finding a table's header, and the declared columns in it.

use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};
use csv::StringRecord;
use itertools::Itertools;

use super::{Input, Record, Value, present};
use crate::model::{Column, ColumnType, Source};

/// Titles and export details may stand above the header, up to this row.
pub(super) const HEADER_ROWS: usize = 30;

/// Where the declared columns are in a table's records.
#[derive(Clone, Debug)]
pub struct Layout {
    /// For each declared column, its field.
    pub fields: Vec<Option<usize>>,
    /// How many fields a record has at least, and at most that are not blank.
    pub width: RangeInclusive<usize>,
    pub header: StringRecord,
    pub raw_text: RawText,
    /// Whether they set its fields apart.
    pub has_semicolons: bool,
}

/// Where a record has the text that tells its row from others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RawText {
    /// All its fields.
    Delimited,
    /// Its last field.
    JsonLine,
    /// Its first field, which is its only one if the line is no request.
    AccessLog,
    /// The rows were never text.
    None,
}

impl Layout {
    pub(super) fn new(fields: Vec<Option<usize>>, width: RangeInclusive<usize>, raw_text: RawText) -> Layout {
        Layout { fields, width, header: StringRecord::new(), raw_text, has_semicolons: false }
    }

    /// A declared column's value, if the record itself holds one.
    #[inline]
    pub fn value<'a>(&self, column: usize, record: &'a Record) -> Option<Value<'a>> {
        record.get(self.fields[column]?)
    }

    /// Whether the record is neither misshapen nor a repeated header.
    pub fn is_row(&self, record: &Record) -> bool {
        self.width.contains(&record.len()) && !record.repeats(&self.header)
    }

    pub(super) fn of_header(input: &Input, header: &StringRecord) -> Result<Layout> {
        let mut fields = Vec::new();
        for ((name, column), from_name) in input.source.columns.iter().zip(&input.from_name) {
            let found = if from_name.is_some() { Vec::new() } else { fields_named(name, column, header) };
            ensure!(found.len() < 2, "it has {} columns named {name}. Rename or remove all but one", found.len());
            fields.push(found.first().copied());
        }
        require_columns(input, |column| fields[column].is_some())?;
        let named = header.iter().positions(|name| !name.trim().is_empty()).last().map_or(0, |last| last + 1);
        Ok(Layout { header: header.clone(), ..Layout::new(fields, named..=header.len(), RawText::Delimited) })
    }

    /// The layout of a table that starts with `rows`, and how many of these come before its data.
    pub(super) fn find(input: &Input, rows: &[StringRecord]) -> Result<(Layout, usize)> {
        let best = rows.iter().enumerate().rev().max_by_key(|(_, row)| names_in(input.source, row));
        let header = best.filter(|(_, row)| names_in(input.source, row) > 0);
        let by_header = header.map(|(index, header)| Ok((Layout::of_header(input, header)?, index + 1)));
        match (by_header, rows.first().and_then(|first| Layout::by_position(input, first))) {
            (Some(Ok(found)), _) => Ok(found),
            (_, Some(layout)) => Ok((layout, 0)),
            (Some(missing), None) => missing,
            (None, None) => bail!(
                "it has no header in its first {HEADER_ROWS} rows. Name the columns there, or give exactly these in \
                 this order: {}",
                unnamed(input).map(|column| input.column_name(column)).join(", ")
            ),
        }
    }

    /// A file without a header has the declared columns in their order, with or without those that its path gives.
    fn by_position(input: &Input, first: &StringRecord) -> Option<Layout> {
        let columns = &input.source.columns;
        let order =
            if first.len() == columns.len() { (0..columns.len()).collect() } else { unnamed(input).collect_vec() };
        // A header in another language must not pass for a row.
        let has_value = |(column, field): (&usize, &str)| {
            columns[*column].kind != ColumnType::Text && field.trim().starts_with(|c: char| c.is_ascii_digit())
        };
        let is_all_text = order.iter().all(|column| columns[*column].kind == ColumnType::Text);
        let is_data = order.iter().zip(first).any(has_value) || is_all_text && names_in(input.source, first) == 0;
        let field =
            |column: usize| order.iter().position(|it| *it == column).filter(|_| input.from_name[column].is_none());
        let fields = (0..columns.len()).map(field).collect();
        (order.len() == first.len() && is_data)
            .then(|| Layout::new(fields, order.len()..=order.len(), RawText::Delimited))
    }
}

fn unnamed(input: &Input) -> impl Iterator<Item = usize> {
    (0..input.source.columns.len()).filter(|column| input.constant(*column).is_none())
}

pub(super) fn require_columns(input: &Input, has: impl Fn(usize) -> bool) -> Result<()> {
    let columns = &input.source.columns;
    let missing = unnamed(input).filter(|column| !has(*column) && !columns[*column].optional).collect_vec();
    let names = missing.iter().map(|column| input.column_name(*column)).collect_vec();
    let is_group = |name: &str| input.source.pattern.iter().any(|it| it.regex.capture_names().contains(&Some(name)));
    let source = input.source_name;
    match (names.as_slice(), &input.source.pattern) {
        ([], _) => Ok(()),
        ([name], Some(pattern)) if is_group(name) => bail!(
            "neither its name nor a column gives the {name}. Name it like `{}`, or add a column {}",
            pattern.text,
            spellings(name, &columns[*name]).join(" or ")
        ),
        ([name], _) => bail!("it has no column {name}, which {source} needs. Export it again with that column"),
        _ => bail!("it lacks the columns {}, which {source} needs. Export it again with them", names.join(", ")),
    }
}

/// How many declared columns `row` names.
pub(super) fn names_in(source: &Source, row: &StringRecord) -> usize {
    // A name is short, and a row of data may be very long.
    row.iter().filter(|field| field.len() < 200).filter_map(|field| column_named(source, field)).unique().count()
}

pub(super) fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(|field| present(field).is_none())
}

pub(super) fn column_named(source: &Source, written: &str) -> Option<usize> {
    let header = StringRecord::from(vec![written]);
    let mut columns = source.columns.iter();
    let exact = source.columns.keys().position(|name| name.eq_ignore_ascii_case(written));
    exact.or_else(|| columns.position(|(name, column)| !fields_named(name, column, &header).is_empty()))
}

fn spellings<'a>(name: &'a str, column: &'a Column) -> impl Iterator<Item = &'a str> + Clone {
    std::iter::once(name).chain(column.aliases.iter().map(String::as_str))
}

/// The closest match wins: `session_id`, then `Session ID`, then Hive's `web_chat_ems.session_id`.
fn fields_named(name: &str, column: &Column, header: &StringRecord) -> Vec<usize> {
    let forms: [fn(&str) -> String; 3] =
        [|name| name.trim().to_lowercase(), letters, |name| letters(name.rsplit('.').next().unwrap_or(name))];
    let attempts = forms.into_iter().cartesian_product(spellings(name, column));
    let mut found =
        attempts.map(|(form, name)| header.iter().positions(|field| form(field) == form(name)).collect_vec());
    found.find(|fields| !fields.is_empty()).unwrap_or_default()
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
