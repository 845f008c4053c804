//! Reads a cube's coded rows from the warehouse, a column at a time.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use duckdb::Connection;
use duckdb::arrow::array::AsArray;
use duckdb::arrow::datatypes::{Int64Type, UInt32Type};
use itertools::Itertools;

use super::Layout;
use crate::calendar::{Hour, Moment, Span};
use crate::engine::{Codes, RowSource, Timeline, rearranged};
use crate::warehouse::sql::{count, describe, micros_within, stream};

pub struct CodedRows {
    db: Mutex<Connection>,
    layout: Layout,
    /// The table, with a condition where only some days are wanted.
    table: String,
    cardinalities: Vec<u32>,
    /// The runs of the table's rows, in the order of their times. Days that were built again lie at its end.
    runs: OnceLock<Vec<Range<usize>>>,
}

impl CodedRows {
    pub fn new(db: &Connection, layout: &Layout, cardinalities: Vec<u32>, spans: Option<&[Span]>) -> Result<CodedRows> {
        let condition = spans.map_or_else(|| "true".to_owned(), |spans| micros_within("time", spans));
        let table = format!("{} WHERE {condition}", layout.coded_table());
        Ok(CodedRows {
            db: Mutex::new(db.try_clone()?),
            layout: layout.clone(),
            table,
            cardinalities,
            runs: OnceLock::new(),
        })
    }

    pub fn timeline(&self, zone: Tz) -> Result<Timeline> {
        let times = self.integers("time")?;
        let runs = self.runs.get_or_init(|| runs_by_time(&times));
        let times = if runs.len() > 1 { rearranged(&times, runs) } else { times };
        ensure!(times.is_sorted(), "the coded rows of a day are out of order");
        let mut repeated = Vec::new();
        if self.has_repeated_times()? {
            let are_repeated = rearranged(&self.integers("is_repeated::BIGINT")?, runs);
            repeated = are_repeated.into_iter().positions(|it| it == 1).map(|row| row as u32).collect();
        }
        Ok(Timeline::new(&times, zone, repeated))
    }

    /// Whether any row is from the second pass of an hour that the clocks went back over. Format 1 did not record that.
    fn has_repeated_times(&self) -> Result<bool> {
        let (db, table) = (self.connect()?, self.layout.coded_table());
        let is_recorded = describe(&db, &table)?.iter().any(|(column, _)| column == "is_repeated");
        Ok(is_recorded && count(&db, &format!("(FROM {table} WHERE is_repeated LIMIT 1)"))? > 0)
    }

    fn runs(&self) -> Result<&[Range<usize>]> {
        if let Some(runs) = self.runs.get() {
            return Ok(runs);
        }
        let times = self.integers("time")?;
        Ok(self.runs.get_or_init(|| runs_by_time(&times)))
    }

    fn integers(&self, column: &str) -> Result<Vec<i64>> {
        let db = self.connect()?;
        let mut values = Vec::with_capacity(count(&db, &self.table)? as usize);
        stream(&db, &format!("SELECT {column} FROM {}", self.table), |batch| {
            let integers = batch.column(0).as_primitive_opt::<Int64Type>().context("a damaged column")?;
            values.extend_from_slice(integers.values());
            Ok(())
        })?;
        Ok(values)
    }

    fn connect(&self) -> duckdb::Result<Connection> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner).try_clone()
    }
}

impl RowSource for CodedRows {
    fn codes(&self, column: usize) -> Result<Codes> {
        let (runs, cardinality) = (self.runs()?, self.cardinalities[column]);
        let mut codes = Codes::with_capacity(cardinality - 1, runs.iter().map(Range::len).sum());
        stream(&self.connect()?, &format!("SELECT c{column} FROM {}", self.table), |batch| {
            let values = batch.column(0).as_primitive_opt::<UInt32Type>().context("a damaged column")?.values();
            ensure!(
                values.iter().fold(0, |largest, &code| code.max(largest)) < cardinality,
                "a code is missing from its dictionary"
            );
            codes.extend(values.iter().copied());
            Ok(())
        })?;
        Ok(if runs.len() > 1 { codes.rearranged(runs) } else { codes })
    }

    fn amounts(&self, amount: usize) -> Result<Vec<i64>> {
        let (runs, values) = (self.runs()?, self.integers(&format!("a{amount}"))?);
        let reach: u128 = values.iter().map(|value| u128::from(value.unsigned_abs())).sum();
        let sql = &self.layout.amounts[amount];
        ensure!(reach < 1 << 62, "the sum of `{sql}` needs more than 18 digits. Cast it to fewer decimal places");
        Ok(if runs.len() > 1 { rearranged(&values, runs) } else { values })
    }
}

/// An ingest stores whole days, each in order.
fn runs_by_time(times: &[i64]) -> Vec<Range<usize>> {
    let (mut days, mut start) = (Vec::new(), 0);
    while let Some(&first) = times.get(start) {
        let day = Hour::of_micros(first).day();
        let end = Moment::from(Hour::of_day(day + 1)).0;
        let length = times[start..].iter().take_while(|time| (first..end).contains(time)).count().max(1);
        days.push(start..start + length);
        start += length;
    }
    days.sort_by_key(|rows| times[rows.start]);
    let join = |one: Range<usize>, next: Range<usize>| {
        if one.end == next.start { Ok(one.start..next.end) } else { Err((one, next)) }
    };
    days.into_iter().coalesce(join).collect()
}
