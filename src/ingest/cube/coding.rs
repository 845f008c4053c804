//! Turns detail rows into the engine's coded columns. A value keeps its code for the life of the cube.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use chrono_tz::Tz;
use duckdb::Connection;
use duckdb::arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, StringArray, StructArray, UInt32Array};
use duckdb::arrow::datatypes::{Int64Type, UInt32Type};
use indicatif::ProgressBar;
use itertools::{Itertools, izip};

use crate::calendar::{Hour, Span};
use crate::cube::detail::{self, portions};
use crate::cube::{Coded, Layout, amount_scale};
use crate::engine::Dictionary;
use crate::model::{Cube, NOT_SET, Subject};
use crate::warehouse::insert;
use crate::warehouse::sql::{count, describe, identifier, in_parallel, micros_within, stream, utc_offset_column};

/// The rows whose distinct values are held in memory together.
const ROWS_PER_ROUND: usize = 6_000_000;
/// The rows asked of DuckDB at once, which bounds what a join in the detail SQL holds.
const ROWS_PER_QUERY: usize = 500_000;
const ROWS_PER_APPEND: usize = 65_536;
/// With this many stored entries for each value to code, it is less work to have DuckDB find those than to fetch all.
const ENTRIES_PER_LOOKUP: u32 = 8;
/// Greater than any real one, so that a time without an offset counts as the first pass of its hour.
const UNKNOWN_OFFSET: i64 = 1 << 20;
/// Time, sequence number and UTC offset, which every cube has.
const TIME_COLUMNS: usize = 3;

pub fn create(db: &Connection, layout: &Layout) -> Result<()> {
    let codes = layout.stored_columns().map(|(column, _)| format!(", c{column} UINTEGER USING COMPRESSION bitpacking"));
    let amounts = (0..layout.amounts.len()).map(|amount| format!(", a{amount} BIGINT"));
    let (table, columns) = (layout.coded_table(), codes.chain(amounts).join(""));
    db.execute_batch(&format!("CREATE TABLE {table} (time BIGINT{columns}, is_repeated BOOLEAN)"))?;
    layout.create_dictionaries(db)
}

pub fn delete(db: &Connection, layout: &Layout, days: &[Span]) -> Result<()> {
    Ok(db.execute_batch(&format!("DELETE FROM {} WHERE {}", layout.coded_table(), micros_within("time", days)))?)
}

/// Codes and stores the detail rows of the days in `rows_by_day`.
pub fn append(
    db: &Connection,
    subject: &Subject,
    layout: &Layout,
    zone: Tz,
    rows_by_day: &[(i32, usize)],
    progress: &ProgressBar,
) -> Result<()> {
    let cube = &subject.cubes[&layout.cube];
    let select = format!("SELECT {} FROM {}", columns(db, cube, layout)?, detail::rows(subject, cube));
    // Also shows a mistake in the definition where there are no rows yet.
    db.execute_batch(&format!("{select} LIMIT 0"))?;
    let rows_of = |days: &[(i32, usize)]| days.iter().map(|day| day.1).sum::<usize>();
    let (total, done) = (rows_of(rows_by_day), AtomicUsize::new(0));
    for round in portions(rows_by_day, ROWS_PER_ROUND) {
        let coders = layout.stored_columns().map(|(column, coded)| Coder::new(column, coded)).collect_vec();
        let per_query = ROWS_PER_QUERY.min(rows_of(round).div_ceil(rayon::current_num_threads()));
        let slices = in_parallel(db, portions(round, per_query), |db, days| {
            let on_days = detail::on_few_days(cube, &Span::of_days(days.iter().map(|day| day.0)));
            let mut rows = Rows::new(layout, rows_of(days));
            stream(db, &format!("{select} WHERE {on_days}"), |batch| rows.take(batch, &coders))?;
            let done = done.fetch_add(rows_of(days), Ordering::Relaxed);
            progress.set_message(format!("Coding {}: {}%", cube.table, done * 100 / total));
            Ok(rows)
        })?;
        // The ids come last in a layout and take longest, so they start first.
        let mut lasting = in_parallel(db, coders.into_iter().rev(), |db, coder| coder.store(db, layout))?;
        lasting.reverse();
        // Rows join the table when they are committed, so several threads can write them and still keep their order.
        let per_writer = slices.len().div_ceil(rayon::current_num_threads());
        let runs = slices.into_iter().chunks(per_writer).into_iter().map(Vec::from_iter).collect_vec();
        let uncommitted = in_parallel(db, runs, |db, slices| {
            let batches = slices.into_iter().flat_map(|rows| rows.into_batches(&lasting, zone));
            let db = db.try_clone()?;
            db.execute_batch("BEGIN")?;
            insert(&db, &layout.coded_table(), batches.map(Ok))?;
            Ok(db)
        })?;
        uncommitted.iter().try_for_each(|db| db.execute_batch("COMMIT"))?;
    }
    Ok(())
}

/// The SQL for what is coded of a detail row.
pub fn columns(db: &Connection, cube: &Cube, layout: &Layout) -> Result<String> {
    let sequence = cube.sequence.as_deref().unwrap_or("0");
    let mut columns =
        vec![format!("epoch_us({}::TIMESTAMP)", identifier(&cube.time)), format!("coalesce(({sequence})::BIGINT, 0)")];
    let offset = utc_offset_column(&cube.time);
    let has_offset = describe(db, &identifier(&cube.table))?.iter().any(|(name, _)| name.eq_ignore_ascii_case(&offset));
    let offset = if has_offset { identifier(&offset) } else { "NULL".to_owned() };
    columns.push(format!("coalesce({offset}::BIGINT, {UNKNOWN_OFFSET})"));
    columns.extend(layout.columns.iter().filter_map(|coded| match coded {
        Coded::Text(name) => Some(format!("{}::TEXT", identifier(name))),
        Coded::Condition(sql) => Some(format!("(({sql}) IS TRUE)::UINTEGER")),
        Coded::HourOfDay => None,
    }));
    for amount in &layout.amounts {
        let scale = amount_scale(db, &cube.table, amount)?;
        // Wide decimals are slow, and whole numbers need none.
        let scaled = match scale {
            0 => amount.clone(),
            _ => format!("({amount})::DECIMAL(30, {scale}) * {}", 10_i64.pow(scale.into())),
        };
        columns.push(format!("coalesce(({scaled})::BIGINT, 0)"));
    }
    Ok(columns.join(", "))
}

/// Gives one column's values codes that hold for one round.
struct Coder {
    column: usize,
    /// `None` for a condition, which is its own code.
    values: Option<Mutex<Dictionary>>,
}

impl Coder {
    fn new(column: usize, coded: &Coded) -> Coder {
        Coder { column, values: matches!(coded, Coded::Text(_)).then(Mutex::default) }
    }

    /// Returns false, and does nothing, if another thread is coding this column and `may_wait` is false.
    fn code(&self, array: &ArrayRef, codes: &mut Vec<u32>, may_wait: bool) -> Result<bool> {
        let Some(values) = &self.values else {
            codes.extend_from_slice(array.as_primitive::<UInt32Type>().values());
            return Ok(true);
        };
        // Optional columns are often empty throughout.
        if array.null_count() == array.len() {
            codes.resize(codes.len() + array.len(), 0);
            return Ok(true);
        }
        let texts = array.as_string_opt().context("DuckDB gave text in an unknown form")?;
        let mut values = match values.try_lock() {
            Ok(values) => values,
            Err(_) if may_wait => values.lock().unwrap_or_else(PoisonError::into_inner),
            Err(_) => return Ok(false),
        };
        values.intern_all(texts, codes);
        Ok(true)
    }

    /// Stores the values that are new, and returns the lasting code for each of the round's.
    fn store(self, db: &Connection, layout: &Layout) -> Result<Vec<u32>> {
        let Some(values) = self.values else { return Ok(vec![0, 1]) };
        extend_dictionary(db, layout, self.column, &values.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Some days' rows, in the order in which DuckDB gave them.
struct Rows {
    /// The [`TIME_COLUMNS`], and each amount.
    integers: Vec<Vec<i64>>,
    codes: Vec<Vec<u32>>,
}

impl Rows {
    fn new(layout: &Layout, rows: usize) -> Rows {
        Rows {
            integers: (0..TIME_COLUMNS + layout.amounts.len()).map(|_| Vec::with_capacity(rows)).collect(),
            codes: layout.stored_columns().map(|_| Vec::with_capacity(rows)).collect(),
        }
    }

    fn take(&mut self, batch: &StructArray, coders: &[Coder]) -> Result<()> {
        let (times, rest) = batch.columns().split_at(TIME_COLUMNS);
        let (coded, amounts) = rest.split_at(coders.len());
        for (values, array) in self.integers.iter_mut().zip(times.iter().chain(amounts)) {
            values.extend_from_slice(array.as_primitive::<Int64Type>().values());
        }
        let mut busy = Vec::new();
        for (coder, array, codes) in izip!(coders, coded, &mut self.codes) {
            if !coder.code(array, codes, false)? {
                busy.push((coder, array, codes));
            }
        }
        busy.into_iter().try_for_each(|(coder, array, codes)| coder.code(array, codes, true).map(drop))
    }

    /// The columns of the coded table, in time order.
    fn into_batches(self, lasting: &[Vec<u32>], zone: Tz) -> impl Iterator<Item = Vec<ArrayRef>> {
        let time = |&row: &u32| (self.integers[0][row as usize], self.integers[1][row as usize]);
        let order = (0..self.integers[0].len() as u32).sorted_by_key(time).collect_vec();
        (0..order.len()).step_by(ROWS_PER_APPEND).map(move |start| {
            let rows = &order[start..order.len().min(start + ROWS_PER_APPEND)];
            let integers =
                |values: &Vec<i64>| -> ArrayRef { Arc::new(Int64Array::from_iter_values(pick(values, rows))) };
            let codes = |(own, lasting): (&Vec<u32>, &Vec<u32>)| -> ArrayRef {
                Arc::new(UInt32Array::from_iter_values(pick(own, rows).map(|own| lasting[own as usize])))
            };
            let (time, amounts) = (integers(&self.integers[0]), self.integers[TIME_COLUMNS..].iter().map(integers));
            let codes = self.codes.iter().zip(lasting).map(codes);
            std::iter::once(time).chain(codes).chain(amounts).chain([self.are_repeated(rows, zone)]).collect()
        })
    }

    /// For each of `rows`, whether the clocks had gone back, and showed its time for the second time.
    fn are_repeated(&self, rows: &[u32], zone: Tz) -> ArrayRef {
        let hour = |&row: &u32| Hour::of_micros(self.integers[0][row as usize]);
        let mut are_repeated = Vec::with_capacity(rows.len());
        for rows in rows.chunk_by(|a, b| hour(a) == hour(b)) {
            let first_offset = i64::from(hour(&rows[0]).in_zone(zone).offset().local_minus_utc());
            are_repeated.extend(pick(&self.integers[2], rows).map(|offset| offset < first_offset));
        }
        Arc::new(BooleanArray::from(are_repeated))
    }
}

fn pick<T: Copy>(values: &[T], rows: &[u32]) -> impl Iterator<Item = T> {
    rows.iter().map(|&row| values[row as usize])
}

fn extend_dictionary(db: &Connection, layout: &Layout, column: usize, values: &Dictionary) -> Result<Vec<u32>> {
    let mut entries = layout.dictionary_table(column);
    // Codes count up from 1.
    let (mut lasting, mut last) = (vec![0; values.cardinality() as usize], count(db, &entries)? as u32);
    if values.cardinality() < last / ENTRIES_PER_LOOKUP {
        db.execute_batch("CREATE OR REPLACE TEMP TABLE _wanted (value TEXT)")?;
        let mut wanted = db.appender_to_catalog_and_db("_wanted", "temp", "main")?;
        wanted.append_rows(values.entries().map(|(_, value)| [value]))?;
        wanted.flush()?;
        entries += " SEMI JOIN _wanted USING (value)";
    }
    stream(db, &format!("SELECT code, value FROM {entries}"), |batch| {
        let codes = batch.column(0).as_primitive::<UInt32Type>().values();
        for (&code, own) in codes.iter().zip(values.codes_of(batch.column(1).as_string())) {
            if let Some(own) = own {
                lasting[own as usize] = code;
            }
        }
        Ok(())
    })?;
    // A value that is not set keeps the code 0.
    let is_shown = layout.is_shown(column);
    let is_set = |text: &str| !(text.trim_start().is_empty() || is_shown && text == NOT_SET);
    let new = values.entries().filter(|(_, value)| is_set(value)).filter_map(|(own, value)| {
        let code = Some(&mut lasting[own as usize]).filter(|code| **code == 0)?;
        last += 1;
        *code = last;
        Some((last, value))
    });
    let portions = new.chunks(ROWS_PER_APPEND / 8);
    let batches = portions.into_iter().map(|entries| {
        let (codes, values): (Vec<u32>, Vec<&str>) = entries.unzip();
        Ok(vec![Arc::new(UInt32Array::from(codes)) as ArrayRef, Arc::new(StringArray::from(values))])
    });
    db.execute_batch("BEGIN")?;
    insert(db, &layout.dictionary_table(column), batches)?;
    db.execute_batch("COMMIT")?;
    drop(portions);
    Ok(lasting)
}
