use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use duckdb::Connection;
use duckdb::arrow::array::AsArray;
use duckdb::arrow::datatypes::{Int64Type, UInt32Type};
use itertools::Itertools;

use super::{Coded, Layout, amount_scale};
use crate::calendar::Span;
use crate::engine::{Codes, Column, CubeKey, Dictionary, Engine, Facts, Field, Timeline};
use crate::model::Cube;
use crate::warehouse::sql::{count, describe, in_parallel, micros_within, on_own_threads, stream};

/// A cube in memory, ready for questions.
pub struct LoadedCube {
    pub layout: Layout,
    pub engine: Arc<Engine>,
    pub labels: Labels,
    /// The decimal places of each amount.
    pub scales: Vec<u8>,
}

/// The text behind the codes that rows show.
#[derive(Default)]
pub struct Labels {
    pub dictionaries: HashMap<usize, Dictionary>,
    /// For each attribute, its code for each code of its dimension.
    pub attributes: HashMap<String, Vec<u32>>,
}

impl LoadedCube {
    /// Loads every column, and builds the `declared` range cubes.
    pub fn load_whole(
        db: &Connection,
        cube: &Cube,
        layout: Layout,
        zone: Tz,
        declared: &[CubeKey],
    ) -> Result<LoadedCube> {
        LoadedCube::load(db, cube, layout, zone, |_| true, "true", declared)
    }

    /// Loads the columns behind `fields`, and leaves the others empty. With `spans`, loads only their rows.
    pub fn load_fields(
        db: &Connection,
        cube: &Cube,
        layout: Layout,
        zone: Tz,
        fields: &[Field],
        spans: Option<&[Span]>,
    ) -> Result<LoadedCube> {
        let wanted = |column| fields.iter().any(|field| field.column() == column);
        let condition = spans.map_or_else(|| "true".to_owned(), |spans| micros_within("time", spans));
        LoadedCube::load(db, cube, layout, zone, wanted, &condition, &[])
    }

    pub fn without_rows(layout: Layout) -> LoadedCube {
        let facts = Facts { timeline: Timeline::new(&[]), columns: Vec::new(), amounts: Vec::new() };
        LoadedCube { layout, engine: Arc::new(Engine::new(facts, &[])), labels: Labels::default(), scales: Vec::new() }
    }

    fn load(
        db: &Connection,
        cube: &Cube,
        layout: Layout,
        zone: Tz,
        wanted: impl Fn(usize) -> bool + Sync,
        condition: &str,
        declared: &[CubeKey],
    ) -> Result<LoadedCube> {
        let table = format!("{} WHERE {condition}", layout.coded_table());
        let rows = count(db, &table)? as usize;
        let times = on_own_threads(db, || integers(db, &table, "time", rows))?;
        let by_time = time_order(&times);
        let in_time_order = |values: Vec<i64>| match &by_time {
            Some(rows) => rows.iter().map(|&row| values[row as usize]).collect(),
            None => values,
        };
        let mut is_repeated = Vec::new();
        if has_repeated_times(db, &layout)? {
            is_repeated = in_time_order(on_own_threads(db, || integers(db, &table, "is_repeated::BIGINT", rows))?);
        }
        let repeated = is_repeated.into_iter().positions(|it| it == 1);
        let timeline = Timeline::new(&in_time_order(times)).in_zone(zone, repeated);

        let loaded = in_parallel(db, layout.columns.iter().enumerate(), |db, (column, coded)| match coded {
            _ if !wanted(column) => Ok((Column::new(Codes::narrowest(&[]), 1), None)),
            Coded::HourOfDay => Ok((timeline.hour_of_day(), None)),
            Coded::Condition(_) => Ok((codes(db, &table, column, 2, rows, by_time.as_deref())?, None)),
            Coded::Text(_) => {
                let entries = layout.dictionary_table(column);
                let codes = codes(db, &table, column, count(db, &entries)? as u32 + 1, rows, by_time.as_deref())?;
                Ok((codes, layout.is_shown(column).then(|| dictionary(db, &entries)).transpose()?))
            }
        })?;
        let (columns, dictionaries): (Vec<Column>, Vec<_>) = loaded.into_iter().unzip();

        let (mut amounts, mut scales) = (Vec::new(), Vec::new());
        for (amount, sql) in layout.amounts.iter().enumerate() {
            let values = in_time_order(on_own_threads(db, || integers(db, &table, &format!("a{amount}"), rows))?);
            let reach: u128 = values.iter().map(|value| u128::from(value.unsigned_abs())).sum();
            ensure!(reach < 1 << 62, "the sum of `{sql}` needs more than 18 digits. Cast it to fewer decimal places");
            amounts.push(values);
            scales.push(amount_scale(db, &cube.table, sql)?);
        }

        let dictionaries =
            dictionaries.into_iter().enumerate().filter_map(|(column, it)| Some((column, it?))).collect();
        let labels = Labels { dictionaries, attributes: attributes(cube, &layout, &columns) };
        let engine = Arc::new(Engine::new(Facts { timeline, columns, amounts }, declared));
        Ok(LoadedCube { layout, engine, labels, scales })
    }

    /// A dimension's value as text; `None` where it is not set.
    pub fn label(&self, field: Field, code: u32) -> Option<&str> {
        static HOURS: LazyLock<[String; 24]> = LazyLock::new(|| std::array::from_fn(|hour| hour.to_string()));
        match (field, self.dictionary(field)) {
            (_, Some(dictionary)) => dictionary.value(code),
            (Field::IsNew(_), None) => Some(if code == 1 { "true" } else { "false" }),
            (Field::Column(_), None) => Some(&HOURS[code as usize]),
        }
    }

    /// `None` for the dimensions that are not text: the hour of the day, and being new.
    pub fn dictionary(&self, field: Field) -> Option<&Dictionary> {
        let Field::Column(column) = field else { return None };
        self.labels.dictionaries.get(&column)
    }
}

/// Whether any row is from the second pass of an hour that the clocks went back over. Format 1 did not record that.
fn has_repeated_times(db: &Connection, layout: &Layout) -> Result<bool> {
    let table = layout.coded_table();
    let is_recorded = describe(db, &table)?.iter().any(|(column, _)| column == "is_repeated");
    Ok(is_recorded && count(db, &format!("(FROM {table} WHERE is_repeated LIMIT 1)"))? > 0)
}

/// Days that were built again lie at the end of the table. `None` where the rows are in order as they are.
fn time_order(times: &[i64]) -> Option<Vec<u32>> {
    (!times.is_sorted()).then(|| (0..times.len() as u32).sorted_by_key(|&row| times[row as usize]).collect())
}

fn integers(db: &Connection, table: &str, column: &str, rows: usize) -> Result<Vec<i64>> {
    let mut values = Vec::with_capacity(rows);
    stream(db, &format!("SELECT {column} FROM {table}"), |batch| {
        values.extend_from_slice(batch.column(0).as_primitive_opt::<Int64Type>().context("a damaged column")?.values());
        Ok(())
    })?;
    Ok(values)
}

fn codes(
    db: &Connection,
    table: &str,
    column: usize,
    cardinality: u32,
    rows: usize,
    order: Option<&[u32]>,
) -> Result<Column> {
    let mut codes = Codes::with_capacity(cardinality - 1, rows);
    stream(db, &format!("SELECT c{column} FROM {table}"), |batch| {
        let values = batch.column(0).as_primitive_opt::<UInt32Type>().context("a damaged column")?.values();
        ensure!(values.iter().copied().max() < Some(cardinality), "a code is missing from its dictionary");
        codes.extend(values.iter().copied());
        Ok(())
    })?;
    Ok(Column::new(order.map(|rows| codes.gather(rows)).unwrap_or(codes), cardinality))
}

pub(super) fn dictionary(db: &Connection, table: &str) -> Result<Dictionary> {
    let mut dictionary = Dictionary::default();
    stream(db, &format!("SELECT code, value FROM {table}"), |batch| {
        let codes = batch.column(0).as_primitive_opt::<UInt32Type>().context("a damaged dictionary")?.values();
        let values = batch.column(1).as_string_opt::<i32>().context("a damaged dictionary")?;
        let in_order = codes.iter().zip(values.iter().flatten()).all(|(&code, value)| dictionary.intern(value) == code);
        ensure!(in_order, "a dictionary is out of order");
        Ok(())
    })?;
    Ok(dictionary)
}

/// Where a dimension's value came with several values of an attribute, the latest holds.
fn attributes(cube: &Cube, layout: &Layout, columns: &[Column]) -> HashMap<String, Vec<u32>> {
    let mut attributes = HashMap::new();
    for (name, dimension) in &cube.dimensions {
        let Field::Column(owner) = layout.dimensions[name] else { continue };
        for attribute in &dimension.attributes {
            let (owner, values) = (&columns[owner], &columns[layout.attributes[attribute]].codes);
            let mut by_code = vec![0; owner.cardinality as usize];
            for row in 0..owner.codes.len().min(values.len()) {
                by_code[owner.codes.get(row) as usize] = values.get(row);
            }
            attributes.insert(attribute.clone(), by_code);
        }
    }
    attributes
}
