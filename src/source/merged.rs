//! Cells that are merged over several rows. A workbook stores their value only in the first.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use calamine::Dimensions;

use super::heading::{Heading, Kind};
use super::{Conventions, DecimalMark, Input, Layout, Record, Value};
use crate::model::ColumnType;

pub(super) struct MergedCells<'a> {
    input: &'a Input<'a>,
    /// The ranges that have yet to start, each with its declared column. The next one is last.
    waiting: Vec<(Dimensions, usize)>,
    /// For each declared column.
    headings: Vec<Kind>,
    /// For each field: the last line of its latest range, and that range's value as a record of one field.
    open: BTreeMap<usize, (u64, Record)>,
    filled: Record,
}

impl<'a> MergedCells<'a> {
    pub fn new(ranges: Vec<Dimensions>, input: &'a Input, layout: &Layout) -> MergedCells<'a> {
        let mut waiting = Vec::new();
        for range in ranges.into_iter().filter(|range| range.end.0 > range.start.0) {
            let column = layout.fields.iter().position(|field| *field == Some(range.start.1 as usize));
            waiting.extend(column.map(|column| (range, column)));
        }
        waiting.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let headings = input.source.columns.keys().map(|name| Heading::new(name).kind).collect();
        MergedCells { input, waiting, headings, open: BTreeMap::new(), filled: Record::default() }
    }

    /// A label, a time or a price holds for each of its rows. An amount counts once, so it stays in the first.
    fn holds_for_each_row(&self, column: usize, value: Value, line: u64) -> Result<bool> {
        let source = self.input.source;
        let (name, kind) = (self.input.column_name(column), source.columns[column].kind);
        let is_key = source.key.iter().any(|key| source.columns.get_index_of(key) == Some(column));
        let with = |mark| Conventions { decimal_mark: Some(mark), ..Conventions::default() };
        let is_number = [DecimalMark::Point, DecimalMark::Comma].into_iter().any(|it| value.decimal(with(it)).is_ok());
        Ok(match (kind, self.headings[column]) {
            _ if is_key || !is_number => true,
            (ColumnType::Timestamp | ColumnType::Month, _) => true,
            (_, Kind::Amount | Kind::Quantity | Kind::Count) => false,
            (_, Kind::Price | Kind::Level | Kind::Coordinate | Kind::Time | Kind::Id) => true,
            (ColumnType::Decimal, _) => false,
            (ColumnType::Integer, Kind::Unknown | Kind::Discount) => bail!(
                "line {line}: {name} is merged over several rows. Declare it as text if it holds for each of them, or \
                 as decimal if it counts once"
            ),
            _ => true,
        })
    }

    /// The row with the values of the ranges that reach into it. Rows must come in order.
    pub fn fill<'r>(&'r mut self, line: u64, record: &'r Record) -> Result<&'r Record> {
        let line_of = |row: u32| u64::from(row) + 1;
        while let Some((range, column)) = self.waiting.pop_if(|(range, _)| line_of(range.start.0) <= line) {
            // One that started earlier is blank, or a part of the header.
            let field = range.start.1 as usize;
            if let Some(value) = record.get(field).filter(|_| line_of(range.start.0) == line)
                && self.holds_for_each_row(column, value, line)?
            {
                let mut kept = Record::default();
                kept.push(value);
                self.open.insert(field, (line_of(range.end.0), kept));
            }
        }
        self.open.retain(|_, (last_line, _)| line <= *last_line);
        let Some(last_field) = self.open.keys().next_back() else { return Ok(record) };
        self.filled.clear();
        for field in 0..record.len().max(last_field + 1) {
            let value = self.open.get(&field).map_or(record.get(field), |(_, kept)| kept.get(0));
            self.filled.push(value.unwrap_or(Value::NULL));
        }
        Ok(&self.filled)
    }
}
