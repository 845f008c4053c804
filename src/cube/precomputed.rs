//! A cube that has no detail rows, only the range cubes that Spark made of them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use duckdb::Connection;
use duckdb::arrow::array::{AsArray, StructArray};
use duckdb::arrow::datatypes::Int64Type;
use itertools::{Itertools, izip};

use super::labels::Texts;
use super::{Labels, Layout, LoadedCube};
use crate::calendar::Hour;
use crate::engine::{Aggregate, CubeBuilder, CubeKey, Engine, Facts, Measure, RangeCube, Timeline};
use crate::model::Cube;
use crate::warehouse::catalog::{NamedCube, Precomputed};
use crate::warehouse::sql::{INTERNAL, identifier, in_parallel, stream, stream_text};

/// A range cube is read into a table with a cell for each combination of values.
const MOST_GROUPS: u64 = 1 << 28;

impl Layout {
    /// The weighted rows: `cube`, `is_hour`, `start` (an hour), `previous_day`, `weight`, and a code `v<n>` for each of
    /// the cube's dimensions. A cube's days are in order, and so are its hours.
    pub fn entries_table(&self) -> String {
        self.internal_table("entries")
    }

    /// The `value` of each `attribute` for each value (`owner`) of its `dimension`.
    pub fn attributes_table(&self) -> String {
        self.internal_table("attributes")
    }

    fn internal_table(&self, kind: &str) -> String {
        format!("{INTERNAL}.{}", identifier(&format!("{kind}_{}", self.cube)))
    }

    pub fn key(&self, cube: &NamedCube) -> CubeKey {
        let rows = || Measure { aggregate: Aggregate::Count, conditions: Vec::new() };
        let measure = cube.measure.as_ref().map_or_else(rows, |name| self.measures[name].clone());
        CubeKey { measure, set: self.fields(&cube.dimensions) }
    }

    /// Columns without rows, which tell how many values each dimension has.
    pub fn empty_facts(&self, db: &Connection, precomputed: &Precomputed) -> Result<Facts> {
        let (cardinalities, hour_of_day) = (self.cardinalities(db)?, self.hour_of_day());
        let facts = Facts { timeline: Timeline::empty(), cardinalities, hour_of_day, clustered_by: None, source: None };
        for (_, cube) in precomputed.cubes() {
            ensure!(
                self.key(cube).groups(&facts) <= MOST_GROUPS,
                "the values of {} have more than {MOST_GROUPS} combinations. Leave that set out",
                cube.dimensions.join(" and ")
            );
        }
        Ok(facts)
    }
}

impl LoadedCube {
    pub fn load_precomputed(db: &Connection, cube: &Cube, layout: Layout, stored: &Precomputed) -> Result<LoadedCube> {
        let facts = layout.empty_facts(db, stored)?;
        let cubes = in_parallel(db, stored.cubes(), |db, (number, cube)| {
            Ok((layout.key(cube), range_cube(db, &layout, &facts, number, cube)?))
        })?;
        let engine = Arc::new(Engine::of_cubes(facts, cubes));
        Ok(LoadedCube { labels: labels(db, cube, &layout)?, layout, engine, scales: stored.scales.clone() })
    }
}

fn range_cube(db: &Connection, layout: &Layout, facts: &Facts, number: usize, cube: &NamedCube) -> Result<RangeCube> {
    let key = layout.key(cube);
    let digit = |group, (place, cardinality)| format!("({group}) * {cardinality} + v{place}");
    let group = key.set.iter().map(|field| field.cardinality(facts)).enumerate().fold("0::BIGINT".to_owned(), digit);
    let query = format!(
        "SELECT is_hour::BIGINT, start::BIGINT, {group}, previous_day::BIGINT, weight FROM {} WHERE cube = {number}",
        layout.entries_table()
    );
    let (groups, mut builder) = (key.groups(facts) as i64, CubeBuilder::new(&key, facts));
    stream(db, &query, |batch: &StructArray| {
        let columns = batch.columns().iter().filter_map(|column| column.as_primitive_opt::<Int64Type>());
        let [are_hours, starts, codes, previous_days, weights] = columns.collect_array().context("damaged entries")?;
        ensure!(codes.values().iter().all(|code| (0..groups).contains(code)), "a code is missing from its dictionary");
        for (&is_hour, &start, &group, previous_day, &weight) in
            izip!(are_hours.values(), starts.values(), codes.values(), previous_days, weights.values())
        {
            let (start, group) = (Hour(start as i32), group as u32);
            match is_hour {
                0 => builder.add_to_day(start.day(), group, previous_day.map(|day| day as i32), weight),
                _ => builder.add_to_hour(start, group, weight),
            }
        }
        Ok(())
    })?;
    Ok(builder.finish())
}

fn labels(db: &Connection, cube: &Cube, layout: &Layout) -> Result<Labels> {
    let shown = layout.text_columns().filter(|&column| layout.is_shown(column));
    let dictionaries =
        shown.map(|column| Ok((column, Texts::from_table(db, &layout.dictionary_table(column))?.into_dictionary()?)));
    let (dictionaries, mut attributes) = (dictionaries.collect::<Result<HashMap<_, _>>>()?, HashMap::new());
    for (name, dimension) in &cube.dimensions {
        let Some(owners) = dictionaries.get(&layout.dimensions[name].column()) else { continue };
        attributes.extend(dimension.attributes.iter().map(|it| (it.clone(), vec![0; owners.cardinality() as usize])));
    }
    stream_text(db, &format!("SELECT dimension, attribute, owner, value FROM {}", layout.attributes_table()), |row| {
        let mut note = || {
            let owners = dictionaries.get(&layout.dimensions.get(row[0]?)?.column())?;
            let owner = row[2].map_or(Some(0), |owner| owners.code(owner))?;
            let value = dictionaries.get(layout.attributes.get(row[1]?)?)?.code(row[3]?)?;
            *attributes.get_mut(row[1]?)?.get_mut(owner as usize)? = value;
            Some(())
        };
        // A value that no range cube has is in no row either.
        let _ = note();
        Ok(())
    })?;
    Ok(Labels { dictionaries, attributes })
}
