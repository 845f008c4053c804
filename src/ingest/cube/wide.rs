//! The wide (DWS) tables, filled by the engine that answers queries.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use chrono::Datelike;
use chrono_tz::Tz;
use duckdb::Connection;
use duckdb::arrow::array::{ArrayRef, Decimal128Array, Int64Array, StringArray};
use indicatif::ProgressBar;
use itertools::{Itertools, iproduct};

use crate::calendar::{Grain, Hour, Period, Span};
use crate::cube::{Grid, Layout, LoadedCube, StoredCube};
use crate::engine::{Aggregate, Field, GroupBy, Measure};
use crate::model::{Subject, TableColumn, TimePart, WideTable};
use crate::warehouse::sql::on_own_threads;
use crate::warehouse::{insert, wide as stored};

const ROWS_PER_BATCH: usize = 16_384;
/// Each writer holds a few row groups in memory.
const MOST_WRITERS: usize = 4;

pub fn tables_of<'a>(subject: &'a Subject, cube: &'a str) -> impl Iterator<Item = (&'a String, &'a WideTable)> {
    subject.tables.iter().filter(move |(_, table)| table.cube == cube)
}

/// `scales` are the decimal places of each amount.
pub fn create(db: &Connection, subject: &Subject, layout: &Layout, scales: &[u8]) -> Result<()> {
    tables_of(subject, &layout.cube)
        .try_for_each(|(name, table)| stored::create(db, name, table, |column| sql_type(column, layout, scales)))
}

pub fn sql_type(column: &TableColumn, layout: &Layout, scales: &[u8]) -> String {
    let TableColumn::Measure(measure) = column else { return "TEXT".to_owned() };
    match layout.measures[measure].aggregate {
        Aggregate::Sum(amount) => format!("DECIMAL(38, {})", scales[amount]),
        _ => "BIGINT".to_owned(),
    }
}

/// Counts again every bucket that holds one of `days`.
pub fn replace(
    db: &Connection,
    subject: &Subject,
    layout: &Layout,
    zone: Tz,
    days: &[Span],
    progress: &ProgressBar,
) -> Result<()> {
    let name = &layout.cube;
    let grains = tables_of(subject, name).flat_map(|(_, table)| table.grains.values());
    let buckets = Span::merge(iproduct!(grains.collect_vec(), days).map(|(grain, &days)| grain.widen(days)));
    if buckets.is_empty() {
        return Ok(());
    }
    let read: Vec<Field> = tables_of(subject, name).flat_map(|(_, table)| fields_read(table, layout)).collect();
    let cube = StoredCube::new(db, subject, name, zone).load_spans(&read, &buckets)?;
    for (name, table) in tables_of(subject, name) {
        let mut parts = Vec::new();
        for (grain_place, &grain) in table.grains.values().enumerate() {
            let spans = Span::merge(days.iter().map(|&days| grain.widen(days)));
            stored::delete(db, name, table, grain_place, &spans)?;
            // Fine grains are counted a quarter at a time, which bounds the rows in memory.
            let step = match grain {
                Grain::Hour | Grain::Day => Grain::Quarter,
                Grain::Week => Grain::All,
                _ => Grain::Year,
            };
            let spans = spans.iter().flat_map(|&span| step.buckets(span)).collect_vec();
            let part = |(group, span)| Part { cube: &cube, table, group, grain: grain_place, span };
            parts.extend(iproduct!(0..table.groups.len(), spans).map(part));
        }
        // In the order of their buckets' numbers, so that each row group holds a narrow range of those.
        parts.sort_by_key(|part| (part.group, part.grain));
        write(db, name, parts, progress)?;
    }
    Ok(())
}

fn fields_read(table: &WideTable, layout: &Layout) -> Vec<Field> {
    let mut fields = conditions(table, layout);
    for column in table.columns.values() {
        match column {
            TableColumn::Dimension(name) => fields.push(layout.dimensions[name]),
            TableColumn::Measure(name) => fields.extend(layout.measures[name].fields()),
            _ => {}
        }
    }
    fields
}

pub fn conditions(table: &WideTable, layout: &Layout) -> Vec<Field> {
    table.condition.iter().filter_map(|sql| layout.condition(sql)).collect()
}

fn write(db: &Connection, name: &str, parts: Vec<Part>, progress: &ProgressBar) -> Result<()> {
    let (total, queue) = (parts.len(), Mutex::new(parts.iter().enumerate()));
    let next_part = || {
        let (done, part) = queue.lock().ok()?.next()?;
        progress.set_message(format!("Counting {name}: {}%", done * 100 / total));
        Some(part)
    };
    let write_parts = |db: Connection| -> Result<()> {
        let mut buckets = Vec::new();
        let counts = std::iter::from_fn(next_part).map(|part| -> Result<_> {
            let counted = part.count()?;
            buckets.push(counted.buckets());
            Ok(counted.into_batches())
        });
        db.execute_batch("BEGIN")?;
        insert(&db, &stored::counts_table(name), counts.flatten_ok().map(|batch| batch?))?;
        insert(&db, &stored::buckets_table(name), buckets.into_iter().map(Ok))?;
        Ok(db.execute_batch("COMMIT")?)
    };
    let writers: Vec<Connection> =
        (0..rayon::current_num_threads().min(MOST_WRITERS)).map(|_| db.try_clone()).try_collect()?;
    on_own_threads(db, || {
        std::thread::scope(|scope| {
            let writers = writers.into_iter().map(|db| scope.spawn(move || write_parts(db))).collect_vec();
            writers
                .into_iter()
                .try_for_each(|writer| writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}

/// One grouping at one grain, over a span of whole buckets. Both go by their places in the definition.
struct Part<'a> {
    cube: &'a LoadedCube,
    table: &'a WideTable,
    group: usize,
    grain: usize,
    span: Span,
}

struct CountedPart<'a> {
    part: &'a Part<'a>,
    group_by: GroupBy,
    /// The number of cells in each bucket.
    groups: u64,
    measures: Vec<&'a Measure>,
    grid: Grid,
}

impl Part<'_> {
    fn count(&self) -> Result<CountedPart<'_>> {
        let (LoadedCube { layout, engine, .. }, table) = (self.cube, self.table);
        let starts = table.grains[self.grain].buckets(self.span).map(|bucket| bucket.start);
        let edges = starts.chain([self.span.end]).collect();
        let group_by = GroupBy { by: layout.fields(&table.groups[self.group]), ..GroupBy::buckets_between(edges) };
        let measures = table.columns.values().filter_map(|column| match column {
            TableColumn::Measure(name) => Some(&layout.measures[name]),
            _ => None,
        });
        let measures = measures.collect_vec();
        let grid =
            Grid::count(&measures, &conditions(table, layout), None, |measure| engine.tally_once(&group_by, measure))?;
        Ok(CountedPart { part: self, groups: group_by.groups(&engine.facts)?, group_by, measures, grid })
    }
}

impl CountedPart<'_> {
    /// The start of each bucket that has some of `cells`, and how many.
    fn runs(&self, cells: &[u64]) -> Vec<(Hour, usize)> {
        let (mut runs, mut rest) = (Vec::new(), cells);
        while let Some(first) = rest.first() {
            let bucket = first / self.groups;
            let rows = rest.partition_point(|&cell| cell < (bucket + 1) * self.groups);
            runs.push((self.group_by.edges[bucket as usize], rows));
            rest = &rest[rows..];
        }
        runs
    }

    fn bucket_number(&self, start: Hour) -> i64 {
        stored::bucket_number(self.part.table, self.part.group, self.part.grain, start)
    }

    /// The columns of the table of buckets.
    fn buckets(&self) -> Vec<ArrayRef> {
        let (Part { table, group, grain, .. }, runs) = (self.part, self.runs(&self.grid.cells));
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from_iter_values(runs.iter().map(|&(start, _)| self.bucket_number(start)))),
            Arc::new(Int64Array::from_iter_values(runs.iter().map(|&(_, rows)| rows as i64))),
        ];
        for column in table.columns.values().filter(|column| stored::is_of_bucket(column)) {
            let texts = runs.iter().map(|&(start, _)| match column {
                TableColumn::Time(part) => {
                    time_part(*part, table.grains[*grain], start).or_else(|| table.missing.clone())
                }
                TableColumn::GroupCode => table.groups.keys().nth(*group).cloned(),
                _ => table.grains.keys().nth(*grain).cloned(),
            });
            columns.push(Arc::new(StringArray::from_iter(texts)));
        }
        columns
    }

    fn into_batches(self) -> impl Iterator<Item = Result<Vec<ArrayRef>>> {
        let rows = self.grid.cells.len();
        (0..rows).step_by(ROWS_PER_BATCH).map(move |start| self.counts(start..rows.min(start + ROWS_PER_BATCH)))
    }

    /// The columns of the table of counts.
    fn counts(&self, rows: Range<usize>) -> Result<Vec<ArrayRef>> {
        let (Part { cube, table, group, .. }, cells) = (self.part, &self.grid.cells[rows.clone()]);
        let mut buckets = Vec::with_capacity(cells.len());
        for (start, rows) in self.runs(cells) {
            buckets.resize(buckets.len() + rows, self.bucket_number(start));
        }
        let mut columns: Vec<ArrayRef> = vec![Arc::new(Int64Array::from(buckets))];
        for dimension in &table.groups[*group] {
            let field = cube.layout.dimensions[dimension];
            let code = self.group_by.digit(&cube.engine.facts, field);
            let labels = cells.iter().map(|&cell| cube.label(field, code(cell)).or(table.missing.as_deref()));
            columns.push(Arc::new(StringArray::from_iter(labels)));
        }
        columns.resize_with(1 + stored::width(table), || Arc::new(StringArray::new_null(cells.len())));
        for (measure, values) in self.measures.iter().zip(&self.grid.columns) {
            let values = values.values()[rows.clone()].iter().copied();
            columns.push(match measure.aggregate {
                Aggregate::Sum(amount) => {
                    let sums = Decimal128Array::from_iter_values(values.map(i128::from));
                    Arc::new(sums.with_precision_and_scale(38, cube.scales[amount] as i8)?)
                }
                _ => Arc::new(Int64Array::from_iter_values(values)),
            });
        }
        Ok(columns)
    }
}

/// `None` where the part is finer than the grain. A week lies in no one year or month, so it has only its label.
pub fn time_part(part: TimePart, grain: Grain, hour: Hour) -> Option<String> {
    let date = hour.date();
    let (finest, text) = match part {
        TimePart::Label => return Some(Period::holding(grain, hour).to_string().replace('T', " ")),
        TimePart::Year => (Grain::Year, date.year().to_string()),
        TimePart::Quarter => (Grain::Quarter, date.quarter().to_string()),
        TimePart::Month => (Grain::Month, format!("{:02}", date.month())),
        TimePart::Day => (Grain::Day, format!("{:02}", date.day())),
        TimePart::Hour => (Grain::Hour, format!("{:02}", hour.of_the_day())),
    };
    (grain <= finest && grain != Grain::Week).then_some(text)
}
