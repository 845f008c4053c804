//! The record of what was loaded, and of which inputs have rows in common.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use chrono::{NaiveDate, NaiveDateTime, Utc};
use duckdb::{Connection, params};
use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::reading::FileReading;
use super::{rejects, source_days, table};
use crate::calendar::{Hour, Span};
use crate::ingest::coverage::claim::{Basis, Claim};
use crate::model::{Source, Subject};
use crate::source::{Input, Tally};
use crate::warehouse::sql::INTERNAL;

const LOAD_COLUMNS: &str = "load UINTEGER, subject TEXT, source TEXT, name TEXT, origin TEXT, layout TEXT, stamp TEXT,
    content TEXT, reading TEXT, first_day DATE, last_day DATE, caught_up_to DATE, rows UBIGINT, rejected UBIGINT,
    nulled UBIGINT, loaded_at TIMESTAMP, log UINTEGER, position TEXT, has_text BOOLEAN, is_replaced BOOLEAN,
    first_read UINTEGER, reread_at TIMESTAMP, claims TEXT";

/// One reading of one table or file. Its rows carry its id as `_load`.
#[derive(Clone, Debug, Default)]
pub struct Load {
    pub id: u32,
    pub source: String,
    /// Of the table, or of the file without its extensions.
    pub name: String,
    /// The file's full path, or the table's host, database and name.
    pub origin: String,
    /// See [`table::layout`].
    pub layout: String,
    /// For a file that was read for all its days: its stamp, and the names and options that it was read with.
    pub stamp: Option<String>,
    pub reading: Option<FileReading>,
    /// For such a file that is no log: the hash of its bytes.
    pub content: Option<String>,
    /// For a log that was read on from an earlier load: the first load of that log.
    pub log: Option<u32>,
    pub position: Option<LogPosition>,
    /// Whether its rows' `_identity` is a hash of their raw text.
    pub has_text: bool,
    /// Whether its input has been read whole since. The rows that it still has are history that the source lost.
    pub is_replaced: bool,
    /// For bytes that were read before, here or elsewhere: the load that first read them. See [`Load::rank`].
    pub first_read: Option<u32>,
    /// The time, in the subject's zone, from which a row that was rejected as being in the future can be read.
    pub reread_at: Option<NaiveDateTime>,
    /// The days that it was read for.
    pub covered: Option<Span>,
    /// The time that it speaks for, to the second.
    pub claims: Vec<Claim>,
    /// For a MySQL table: every row up to this day has been pulled.
    pub caught_up_to: Option<NaiveDate>,
    pub rows: u64,
    pub rejected: u64,
    pub nulled: u64,
    pub loaded_at: NaiveDateTime,
    /// For a load of this run: the only days that it speaks for.
    pub days: Option<Vec<Span>>,
    /// For a load of this run: whether the file is unchanged, and was read for rows that another input had taken over.
    pub is_recalled: bool,
    /// For a load of this run: whether the file was not read, since a stored one has the same bytes.
    pub is_copy: bool,
}

/// How much of a log was read, and what those bytes were.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogPosition {
    pub size: u64,
    pub head: String,
    pub fingerprint: String,
    /// The offset at which reading can go on, and the number of lines before it.
    pub bookmark: Option<(u64, u64)>,
}

/// What is known of two inputs that have rows in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Overlap {
    pub source: String,
    pub input: String,
    pub relation: Relation,
    pub other: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// Rows of the other input are stored under this one alone.
    Holds,
    /// The user said that their common rows count once.
    MergedWith,
    /// The user said that both count in full.
    AddedTo,
    /// The user said that this input takes the place of the other.
    Replaces,
}

pub struct Ledger {
    /// Oldest first.
    pub loads: Vec<Load>,
    pub overlaps: BTreeSet<Overlap>,
    next_id: u32,
}

pub fn create(db: &Connection) -> Result<()> {
    db.execute_batch(&format!(
        "CREATE TABLE IF NOT EXISTS {INTERNAL}.loads ({LOAD_COLUMNS});
         CREATE TABLE IF NOT EXISTS {INTERNAL}.overlaps (subject TEXT, source TEXT, input TEXT, relation TEXT, other TEXT)"
    ))?;
    source_days::create(db)?;
    rejects::create(db)
}

/// Whether an origin or an input is on the disk, and not in a database.
pub fn is_file(origin: &str) -> bool {
    Path::new(origin).is_absolute()
}

/// Whether the file is named as Hive and Spark name the parts of a table or partition.
fn is_part(path: &str) -> bool {
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(part-([mr]-)?\d|\d{6}_\d+(_copy_\d+)?($|\.))").expect("a valid pattern"));
    Path::new(path).file_name().is_some_and(|name| PART.is_match(&name.to_string_lossy()))
}

/// The folder, for a part or any other file in a `column=value` folder.
pub fn partition_of(path: &str) -> Option<&str> {
    let folder = Path::new(path).parent().filter(|_| is_file(path))?;
    let is_partition = folder.file_name()?.to_str()?.contains('=') || is_part(path);
    folder.to_str().filter(|_| is_partition)
}

impl Load {
    /// The record of a load that has no id yet, and has read nothing.
    pub fn of(input: &Input, origin: &str) -> Load {
        Load {
            source: input.source_name.to_owned(),
            name: input.name.clone(),
            origin: origin.to_owned(),
            layout: table::layout(input.source),
            loaded_at: Utc::now().naive_utc(),
            ..Load::default()
        }
    }

    /// What its rows belong to: a log, whatever its name; a partition; or else the file or table itself.
    pub fn input(&self, source: &Source) -> String {
        if self.is_of_log(source) {
            return format!("log {}", self.log.unwrap_or(self.id));
        }
        partition_of(&self.origin).unwrap_or(&self.origin).to_owned()
    }

    /// The `column=value` folders that its file lies in, whether or not those columns are declared.
    pub fn partition_values(&self) -> Vec<String> {
        let folders = self.name.rsplit('/').skip(1);
        folders.filter(|folder| folder.contains('=')).map(str::to_owned).collect()
    }

    /// Its place in the order in which later rows win. Reading an old file again does not make its rows new.
    pub fn rank(&self) -> u32 {
        self.first_read.unwrap_or(self.id)
    }

    /// Lines that Hive or Spark wrote as parts are rewritten as any partition is, and don't rotate.
    pub fn is_of_log(&self, source: &Source) -> bool {
        source.is_log() && !is_part(&self.origin)
    }

    /// Records what was read. `spoken_for` are the days on which no rows means that nothing happened, if known.
    pub fn complete(&mut self, input: &Input, tally: &Tally, spoken_for: Option<Span>, today: NaiveDate) {
        (self.rows, self.rejected, self.nulled) = (tally.rows, tally.rejected, tally.nulled);
        (self.has_text, self.reread_at) = (tally.has_text, tally.future_rows_due);
        let with_rows = tally.first_and_last_event.map(|(first, last)| Span::of_dates(first.date(), last.date()));
        let days = match (input.month(), spoken_for) {
            _ if input.source.time.is_empty() => None,
            (Some(month), Some(days)) => month.overlap(days),
            (month, days) => month.or(days).or(with_rows),
        };
        let end = Hour::of_date(today).plus(24);
        self.covered = days.and_then(|days| days.overlap(Span { start: days.start, end }));
    }
}

impl Relation {
    const ALL: [Relation; 4] = [Relation::Holds, Relation::MergedWith, Relation::AddedTo, Relation::Replaces];

    fn name(self) -> &'static str {
        match self {
            Relation::Holds => "holds",
            Relation::MergedWith => "merged with",
            Relation::AddedTo => "added to",
            Relation::Replaces => "replaces",
        }
    }
}

impl Ledger {
    pub fn read(db: &Connection, subject: &Subject) -> Result<Ledger> {
        let next_id =
            db.query_row(&format!("SELECT coalesce(max(load), 0) + 1 FROM {INTERNAL}.loads"), [], |row| row.get(0))?;
        let mut loads = db.prepare(&format!("FROM {INTERNAL}.loads WHERE subject = ? ORDER BY load"))?;
        let loads = loads.query_and_then([&subject.name], read_load)?.try_collect()?;
        let mut overlaps = BTreeSet::new();
        let query = format!("SELECT source, input, other FROM {INTERNAL}.overlaps WHERE subject = ? AND relation = ?");
        for relation in Relation::ALL {
            let mut statement = db.prepare(&query)?;
            for row in statement.query_map([&subject.name, relation.name()], |row| row.try_into())? {
                let (source, input, other) = row?;
                overlaps.insert(Overlap { source, input, relation, other });
            }
        }
        Ok(Ledger { loads, overlaps, next_id })
    }

    pub fn save(&self, db: &Connection, subject: &str) -> Result<()> {
        db.execute(&format!("DELETE FROM {INTERNAL}.loads WHERE subject = ?"), [subject])?;
        db.execute(&format!("DELETE FROM {INTERNAL}.overlaps WHERE subject = ?"), [subject])?;
        let mut loads = db.appender_to_db("loads", INTERNAL)?;
        for load in &self.loads {
            loads.append_row(params![
                load.id,
                subject,
                load.source,
                load.name,
                load.origin,
                load.layout,
                load.stamp,
                load.content,
                load.reading.as_ref().map(serde_json::to_string).transpose()?,
                load.covered.map(|days| days.start.date()),
                load.covered.map(|days| days.last().date()),
                load.caught_up_to,
                load.rows,
                load.rejected,
                load.nulled,
                load.loaded_at,
                load.log,
                load.position.as_ref().map(serde_json::to_string).transpose()?,
                load.has_text,
                load.is_replaced,
                load.first_read,
                load.reread_at,
                serde_json::to_string(&load.claims)?,
            ])?;
        }
        loads.flush()?;
        let mut overlaps = db.appender_to_db("overlaps", INTERNAL)?;
        for Overlap { source, input, relation, other } in &self.overlaps {
            overlaps.append_row(params![subject, source, input, relation.name(), other])?;
        }
        Ok(overlaps.flush()?)
    }

    pub fn next_id(&self) -> u32 {
        self.next_id
    }

    pub fn take_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn of_source<'a>(&'a self, source: &'a str) -> impl DoubleEndedIterator<Item = &'a Load> + Clone {
        self.loads.iter().filter(move |load| load.source == source)
    }

    /// The loads of each input of a source, oldest first.
    pub fn by_input<'a>(&'a self, name: &'a str, source: &Source) -> HashMap<String, Vec<&'a Load>> {
        self.of_source(name).into_group_map_by(|load| load.input(source))
    }

    pub fn covered(&self) -> Vec<Span> {
        Span::merge(self.loads.iter().filter_map(|load| load.covered))
    }

    /// Those of which anything was ever read.
    pub fn sources(&self) -> BTreeSet<String> {
        self.loads.iter().map(|load| load.source.clone()).collect()
    }

    pub fn relate(&mut self, source: &str, input: &str, relation: Relation, other: &str) {
        self.overlaps.insert(Overlap { source: source.into(), input: input.into(), relation, other: other.into() });
    }

    pub fn has(&self, source: &str, input: &str, relation: Relation, other: &str) -> bool {
        self.overlaps.contains(&Overlap { source: source.into(), input: input.into(), relation, other: other.into() })
    }

    /// The inputs whose rows `holders` have taken over, themselves or through others.
    pub fn held_by(&self, source: &str, holders: Vec<String>) -> BTreeSet<String> {
        let holds = self.overlaps.iter().filter(|it| it.source == source && it.relation == Relation::Holds);
        let held_by_input = holds.map(|it| (&it.input, &it.other)).into_group_map();
        let (mut held, mut waiting) = (BTreeSet::new(), holders);
        while let Some(holder) = waiting.pop() {
            for &other in held_by_input.get(&holder).into_iter().flatten() {
                if held.insert(other.clone()) {
                    waiting.push(other.clone());
                }
            }
        }
        held
    }
}

fn read_load(row: &duckdb::Row) -> Result<Load> {
    let days = Option::zip(row.get("first_day")?, row.get("last_day")?);
    let covered = days.map(|(first, last)| Span::of_dates(first, last));
    let claims = match row.get::<_, Option<String>>("claims")? {
        Some(json) => serde_json::from_str(&json)?,
        // Format 1 knew the days, but not on what grounds.
        None => Vec::from_iter(covered.map(|days| Claim { interval: days.into(), basis: Basis::Rows })),
    };
    let (reading, position): (Option<String>, Option<String>) = (row.get("reading")?, row.get("position")?);
    Ok(Load {
        id: row.get("load")?,
        source: row.get("source")?,
        name: row.get("name")?,
        origin: row.get("origin")?,
        layout: row.get("layout")?,
        stamp: row.get("stamp")?,
        reading: reading.map(|json| serde_json::from_str(&json)).transpose()?,
        content: row.get("content")?,
        log: row.get("log")?,
        position: position.map(|json| serde_json::from_str(&json)).transpose()?,
        has_text: row.get("has_text")?,
        is_replaced: row.get("is_replaced")?,
        first_read: row.get("first_read")?,
        reread_at: row.get("reread_at")?,
        covered,
        claims,
        caught_up_to: row.get("caught_up_to")?,
        rows: row.get("rows")?,
        rejected: row.get("rejected")?,
        nulled: row.get("nulled")?,
        loaded_at: row.get("loaded_at")?,
        days: None,
        is_recalled: false,
        is_copy: false,
    })
}
