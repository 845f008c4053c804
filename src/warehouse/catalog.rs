//! What a warehouse knows about itself: its snapshot and its subjects.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use duckdb::{Connection, params};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::sql::{INTERNAL, count};
use super::{FORMAT_VERSION, format_version};
use crate::calendar::{Coverage, Moment, Span};
use crate::model::{Definition, Report, Subject};

#[derive(Clone, Debug)]
pub struct Stamp {
    /// A random id that changes with every published snapshot.
    pub data_version: String,
    pub published_at: DateTime<Utc>,
}

#[derive(Clone, Debug)]
pub struct StoredSubject {
    pub definition: Definition,
    pub subject: Subject,
    pub timezone: Tz,
    pub ingested_at: DateTime<Utc>,
    /// By cube.
    pub coverage: BTreeMap<String, Coverage>,
    /// Present where Spark built the subject, which then has range cubes and no detail rows.
    pub precomputed: Option<Precomputed>,
}

impl StoredSubject {
    /// Whether Spark's source had no column for this dimension.
    pub fn lacks(&self, dimension: &str) -> bool {
        self.precomputed.iter().flat_map(|precomputed| &precomputed.absent).any(|name| name == dimension)
    }

    /// A report's groupings, without those by a dimension that is lacking.
    pub fn groupings<'a>(&self, report: &'a Report) -> Vec<&'a [String]> {
        report.groupings().into_iter().filter(|by| !by.iter().any(|name| self.lacks(name))).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precomputed {
    pub recipe: Recipe,
    /// The dimensions whose column the source lacks.
    pub absent: Vec<String>,
    /// The decimal places of each amount.
    pub scales: Vec<u8>,
}

/// What Spark is asked to build. An increment adds only to what the same recipe made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// A hash of the subject's files, as they were when they last changed what is counted.
    pub definition: String,
    pub timezone: Tz,
    /// Dimension sets besides the subject's own.
    pub more_sets: Vec<Vec<String>>,
    /// Entries refer to these by their place.
    pub cubes: Vec<NamedCube>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedCube {
    /// In the engine's order.
    pub dimensions: Vec<String>,
    /// `None` counts rows.
    pub measure: Option<String>,
}

impl Precomputed {
    /// The recipe's cubes that could be built, each with its number.
    pub fn cubes(&self) -> impl Iterator<Item = (usize, &NamedCube)> {
        let is_there = |cube: &NamedCube| cube.dimensions.iter().all(|name| !self.absent.contains(name));
        self.recipe.cubes.iter().enumerate().filter(move |(_, cube)| is_there(cube))
    }
}

pub(super) fn create(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(&format!(
        "CREATE SCHEMA {INTERNAL};
         CREATE TABLE {INTERNAL}.snapshot (format_version INTEGER, data_version TEXT, published_at TIMESTAMP);
         CREATE TABLE {INTERNAL}.warehouse AS SELECT uuid()::TEXT AS id;
         CREATE TABLE {INTERNAL}.cube_versions (cube TEXT, version TEXT);
         CREATE TABLE {INTERNAL}.subjects
             (name TEXT, definition TEXT, timezone TEXT, ingested_at TIMESTAMP, coverage TEXT, precomputed TEXT)"
    ))?)
}

pub(super) fn renew_stamp(db: &Connection) -> Result<Stamp> {
    let stamp = Stamp { data_version: format!("{:016x}", rand::random::<u64>()), published_at: Utc::now() };
    db.execute(&format!("DELETE FROM {INTERNAL}.snapshot"), [])?;
    let row = params![FORMAT_VERSION, stamp.data_version, stamp.published_at.naive_utc()];
    db.execute(&format!("INSERT INTO {INTERNAL}.snapshot VALUES (?, ?, ?)"), row)?;
    Ok(stamp)
}

pub fn stamp(db: &Connection) -> Result<Stamp> {
    let query = format!("SELECT data_version, published_at FROM {INTERNAL}.snapshot");
    Ok(db.query_row(&query, [], |row| Ok(Stamp { data_version: row.get(0)?, published_at: row.get(1)? }))?)
}

/// A random id that all snapshots of one warehouse share. One of format 1 goes by its data version, and keeps that.
pub fn warehouse_id(db: &Connection) -> Result<String> {
    if format_version(db)? < 2 {
        return Ok(stamp(db)?.data_version);
    }
    Ok(db.query_row(&format!("SELECT id FROM {INTERNAL}.warehouse"), [], |row| row.get(0))?)
}

/// A random id that changes whenever a cube's coded rows do. A cube of format 1 goes by the data version.
pub fn cube_version(db: &Connection, cube: &str) -> Result<String> {
    let query = format!("SELECT max(version) FROM {INTERNAL}.cube_versions WHERE cube = ?");
    let has_versions =
        count(db, &format!("duckdb_tables() WHERE schema_name = '{INTERNAL}' AND table_name = 'cube_versions'"))? > 0;
    let own = if has_versions { db.query_row(&query, [cube], |row| row.get(0))? } else { None };
    own.map_or_else(|| Ok(stamp(db)?.data_version), Ok)
}

pub fn renew_cube_version(db: &Connection, cube: &str) -> Result<()> {
    db.execute(&format!("DELETE FROM {INTERNAL}.cube_versions WHERE cube = ?"), [cube])?;
    db.execute(&format!("INSERT INTO {INTERNAL}.cube_versions VALUES (?, uuid())"), [cube])?;
    Ok(())
}

/// In order of their names.
pub fn subjects(db: &Connection) -> Result<Vec<StoredSubject>> {
    let query = format!(
        "SELECT definition, timezone, ingested_at, coverage, precomputed FROM {INTERNAL}.subjects ORDER BY name"
    );
    let mut statement = db.prepare(&query)?;
    let rows = statement.query_and_then([], |row| {
        let definition: Definition = serde_json::from_str(&row.get::<_, String>(0)?)?;
        let timezone = row.get::<_, String>(1)?.parse().map_err(|error| anyhow!("stored time zone: {error}"))?;
        let ingested_at = row.get(2)?;
        Ok(StoredSubject {
            subject: definition.subject().context("the warehouse holds a subject that can't be read")?,
            definition,
            timezone,
            ingested_at,
            coverage: read_coverage(&row.get::<_, String>(3)?, Moment::of_instant(ingested_at, timezone))?,
            precomputed: serde_json::from_str(&row.get::<_, String>(4)?)?,
        })
    })?;
    rows.collect()
}

/// Format 1 stored whole days. They hold until the subject's next ingest, as far as they had passed at its last.
fn read_coverage(json: &str, ingested_at: Moment) -> Result<BTreeMap<String, Coverage>> {
    let Ok(days) = serde_json::from_str::<BTreeMap<String, Vec<Span>>>(json) else {
        return Ok(serde_json::from_str(json)?);
    };
    Ok(days.into_iter().map(|(cube, days)| (cube, Coverage::of_days(&days, ingested_at))).collect())
}

/// The sources that a cube or report of `subject` needs, and of which no table or file was ever read.
pub fn missing_sources(db: &Connection, subject: &Subject) -> Result<Vec<String>> {
    let needs = subject.cubes.values().map(|cube| &cube.needs).chain(subject.reports.values().map(|it| &it.needs));
    let mut missing = Vec::new();
    for source in needs.flatten().unique() {
        let query = format!("SELECT count(*) = 0 FROM {INTERNAL}.loads WHERE subject = ? AND source = ?");
        let is_missing: bool = db.query_row(&query, [&subject.name, source], |row| row.get(0))?;
        missing.extend(is_missing.then(|| source.clone()));
    }
    Ok(missing)
}

pub fn save_subject(db: &Connection, stored: &StoredSubject) -> Result<()> {
    let name = &stored.subject.name;
    db.execute(&format!("DELETE FROM {INTERNAL}.subjects WHERE name = ?"), [name])?;
    let (definition, coverage) = (serde_json::to_string(&stored.definition)?, serde_json::to_string(&stored.coverage)?);
    let precomputed = serde_json::to_string(&stored.precomputed)?;
    let row = params![name, definition, stored.timezone.name(), stored.ingested_at.naive_utc(), coverage, precomputed];
    db.execute(&format!("INSERT INTO {INTERNAL}.subjects VALUES (?, ?, ?, ?, ?, ?)"), row)?;
    Ok(())
}
