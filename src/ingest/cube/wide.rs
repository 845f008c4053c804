//! The wide (DWS) tables, filled by the engine that answers queries.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use chrono::Datelike;
use chrono_tz::Tz;
use duckdb::Connection;
use duckdb::arrow::array::{ArrayRef, Decimal128Array, Int64Array, StringArray};
use indicatif::ProgressBar;
use itertools::{Itertools, iproduct};

use super::coding::append_batches;
use crate::calendar::{Grain, Hour, Period, Span};
use crate::cube::{Grid, Layout, LoadedCube};
use crate::engine::{Aggregate, Field, GroupBy, Measure};
use crate::model::{Subject, TableColumn, TimePart, WideTable};
use crate::warehouse::sql::{identifier, literal, on_own_threads};

const ROWS_PER_APPEND: usize = 16_384;
/// Each writer holds a few row groups in memory.
const MOST_WRITERS: usize = 4;

pub fn tables_of<'a>(subject: &'a Subject, cube: &'a str) -> impl Iterator<Item = (&'a String, &'a WideTable)> {
    subject.tables.iter().filter(move |(_, table)| table.cube == cube)
}

/// `scales` are the decimal places of each amount.
pub fn create(db: &Connection, subject: &Subject, layout: &Layout, scales: &[u8]) -> Result<()> {
    for (name, table) in tables_of(subject, &layout.cube) {
        let mut columns = Vec::new();
        for (column, holds) in &table.columns {
            let kind = match holds {
                TableColumn::Measure(measure) => match layout.measures[measure].aggregate {
                    Aggregate::Sum(amount) => format!("DECIMAL(38, {})", scales[amount]),
                    _ => "BIGINT".to_owned(),
                },
                _ => "TEXT".to_owned(),
            };
            columns.push(format!("{} {kind}", identifier(column)));
        }
        db.execute_batch(&format!("CREATE TABLE {} ({})", identifier(name), columns.join(", ")))?;
    }
    Ok(())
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
    let cube = LoadedCube::load_fields(db, &subject.cubes[name], layout.clone(), zone, &read, Some(&buckets))?;
    for (name, table) in tables_of(subject, name) {
        let mut parts = Vec::new();
        for (grain_code, &grain) in &table.grains {
            let spans = Span::merge(days.iter().map(|&days| grain.widen(days)));
            delete(db, name, table, grain_code, grain, &spans)?;
            // Fine grains are counted a quarter at a time, which bounds the rows in memory.
            let step = match grain {
                Grain::Hour | Grain::Day => Grain::Quarter,
                Grain::Week => Grain::All,
                _ => Grain::Year,
            };
            let spans = spans.iter().flat_map(|&span| step.buckets(span)).collect_vec();
            let part = |((group_code, by), span)| Part { cube: &cube, table, group_code, by, grain_code, grain, span };
            parts.extend(iproduct!(&table.groups, spans).map(part));
        }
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

pub fn delete(
    db: &Connection,
    name: &str,
    table: &WideTable,
    grain_code: &str,
    grain: Grain,
    spans: &[Span],
) -> Result<()> {
    let column = |holds| identifier(table.column_of(&holds).unwrap_or_default());
    let (code, label) = (column(TableColumn::GrainCode), column(TableColumn::Time(TimePart::Label)));
    let bound = |hour| literal(&time_part(TimePart::Label, grain, hour).unwrap_or_default());
    let in_spans = spans
        .iter()
        .map(|span| format!("{label} BETWEEN {} AND {}", bound(span.start), bound(span.last())))
        .join(" OR ");
    Ok(db.execute_batch(&format!(
        "DELETE FROM {} WHERE {code} = {} AND ({in_spans})",
        identifier(name),
        literal(grain_code)
    ))?)
}

fn write(db: &Connection, name: &str, parts: Vec<Part>, progress: &ProgressBar) -> Result<()> {
    let (total, queue) = (parts.len(), Mutex::new(parts.iter().enumerate()));
    let next_part = || {
        let (done, part) = queue.lock().ok()?.next()?;
        progress.set_message(format!("Counting {name}: {}%", done * 100 / total));
        Some(part)
    };
    let writers: Vec<Connection> =
        (0..rayon::current_num_threads().min(MOST_WRITERS)).map(|_| db.try_clone()).try_collect()?;
    on_own_threads(db, || {
        std::thread::scope(|scope| {
            let batches = || std::iter::from_fn(next_part).map(Part::batches).flatten_ok().map(|batch| batch?);
            let writers = writers
                .into_iter()
                .map(|db| scope.spawn(move || append_batches(&db, "main", name, batches())))
                .collect_vec();
            writers
                .into_iter()
                .try_for_each(|writer| writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}

/// One grouping at one grain, over a span of whole buckets.
struct Part<'a> {
    cube: &'a LoadedCube,
    table: &'a WideTable,
    group_code: &'a String,
    by: &'a Vec<String>,
    grain_code: &'a String,
    grain: Grain,
    span: Span,
}

impl Part<'_> {
    fn batches(&self) -> Result<impl Iterator<Item = Result<Vec<ArrayRef>>>> {
        let LoadedCube { layout, engine, .. } = self.cube;
        let edges = self.grain.buckets(self.span).map(|bucket| bucket.start).chain([self.span.end]).collect();
        let group_by = GroupBy { by: layout.fields(self.by), ..GroupBy::buckets_between(edges) };
        let measures = self.table.columns.values().filter_map(|column| match column {
            TableColumn::Measure(name) => Some(&layout.measures[name]),
            _ => None,
        });
        let measures = measures.collect_vec();
        let grid = Grid::count(&measures, &conditions(self.table, layout), None, |measure| {
            engine.tally_once(&group_by, measure)
        })?;
        let starts = (0..grid.cells.len()).step_by(ROWS_PER_APPEND);
        Ok(starts.map(move |start| {
            self.columns(&group_by, &measures, &grid, start..grid.cells.len().min(start + ROWS_PER_APPEND))
        }))
    }

    fn columns(
        &self,
        group_by: &GroupBy,
        measures: &[&Measure],
        grid: &Grid,
        rows: std::ops::Range<usize>,
    ) -> Result<Vec<ArrayRef>> {
        let facts = &self.cube.engine.facts;
        let (cells, groups) = (&grid.cells[rows.clone()], group_by.groups(facts)?);
        let missing = self.table.missing.as_deref();
        let constant = |text: Option<&str>| -> ArrayRef {
            Arc::new(StringArray::from_iter(std::iter::repeat_n(text, cells.len())))
        };
        let mut counted = measures.iter().zip(&grid.columns);
        let columns = self.table.columns.values().map(|column| match column {
            TableColumn::GroupCode => Ok(constant(Some(self.group_code))),
            TableColumn::GrainCode => Ok(constant(Some(self.grain_code))),
            TableColumn::Measure(_) => {
                let (measure, values) = counted.next().expect("every measure column was counted");
                let values = values.values()[rows.clone()].iter().copied();
                let Aggregate::Sum(amount) = measure.aggregate else {
                    return Ok(Arc::new(Int64Array::from_iter_values(values)) as _);
                };
                let sums = Decimal128Array::from_iter_values(values.map(i128::from));
                Ok(Arc::new(sums.with_precision_and_scale(38, self.cube.scales[amount] as i8)?) as _)
            }
            TableColumn::Dimension(name) if self.by.contains(name) => {
                let field = self.cube.layout.dimensions[name];
                let code = group_by.digit(facts, field);
                let labels = cells.iter().map(|&cell| self.cube.label(field, code(cell)).or(missing));
                Ok(Arc::new(StringArray::from_iter(labels)) as _)
            }
            TableColumn::Dimension(_) => Ok(constant(missing)),
            TableColumn::Time(part) => {
                let buckets = cells.chunk_by(|a, b| a / groups == b / groups);
                let texts = buckets
                    .map(|cells| {
                        (time_part(*part, self.grain, group_by.edges[(cells[0] / groups) as usize]), cells.len())
                    })
                    .collect_vec();
                let texts =
                    texts.iter().flat_map(|(text, rows)| std::iter::repeat_n(text.as_deref().or(missing), *rows));
                Ok(Arc::new(StringArray::from_iter(texts.collect_vec())) as _)
            }
        });
        columns.collect()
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
