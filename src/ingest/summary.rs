//! What an ingest tells its user.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use chrono_tz::Tz;
use indicatif::HumanCount;
use itertools::Itertools;

use crate::calendar::Coverage;
use crate::source::Skipped;
use crate::warehouse::history::Outcome;
use crate::warehouse::sql::INTERNAL;

/// A folder may hold thousands of files to remark on.
const MOST_SHOWN: usize = 20;

#[derive(Debug)]
pub struct Summary {
    pub subject: String,
    pub timezone: Tz,
    pub warehouse: PathBuf,
    pub sources: Vec<SourceSummary>,
    pub skipped: Vec<Skipped>,
    pub unchanged_files: usize,
    pub notes: Vec<String>,
    pub cubes: Vec<CubeSummary>,
    /// Of the new snapshot. `None` if nothing changed, and so nothing was published.
    pub data_version: Option<String>,
    pub elapsed: Duration,
}

#[derive(Debug, Default)]
pub struct SourceSummary {
    pub name: String,
    /// Tables and files that were read.
    pub inputs: usize,
    /// Rows that this run stored, whether new or in place of older ones.
    pub read: u64,
    /// Rows of this run that were dropped for a newer one with their key, or as copies.
    pub repeated: u64,
    /// Stored rows whose place a row of this run has taken.
    pub replaced: u64,
    /// Stored rows that their input no longer has: those that stay as history, and those that went.
    pub kept: u64,
    pub deleted: u64,
    pub rejected: u64,
    /// Fields that could not be read.
    pub nulled: u64,
    /// All the rows that the source has in the warehouse now.
    pub stored: u64,
    pub first_problem: Option<String>,
}

#[derive(Debug)]
pub struct CubeSummary {
    pub name: String,
    pub coverage: Coverage,
    pub rebuilt_days: usize,
    pub tables: Vec<(String, u64)>,
}

impl Summary {
    pub fn outcome(&self) -> Outcome {
        if self.data_version.is_some() { Outcome::Published } else { Outcome::Unchanged }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Subject {}, time zone {}", self.subject, self.timezone)?;
        for skipped in self.skipped.iter().take(MOST_SHOWN) {
            writeln!(out, "{skipped}")?;
        }
        if self.skipped.len() > MOST_SHOWN {
            writeln!(out, "Skipped {} more", self.skipped.len() - MOST_SHOWN)?;
        }
        if self.unchanged_files > 0 {
            writeln!(out, "Skipped {}", counted(self.unchanged_files as u64, "unchanged file"))?;
        }
        for source in &self.sources {
            writeln!(out, "{source}")?;
        }
        for cube in &self.cubes {
            writeln!(out, "{cube}")?;
        }
        for note in self.notes.iter().take(MOST_SHOWN) {
            writeln!(out, "Note: {note}")?;
        }
        if self.notes.len() > MOST_SHOWN {
            writeln!(out, "Note: {} more notes are left out", self.notes.len() - MOST_SHOWN)?;
        }
        let (warehouse, seconds) = (self.warehouse.display(), self.elapsed.as_secs_f64());
        match &self.data_version {
            Some(version) => write!(out, "Published {warehouse} (data version {version}) in {seconds:.1} s"),
            None => write!(out, "Nothing changed, so {warehouse} stays as it is"),
        }
    }
}

impl fmt::Display for SourceSummary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{}: {} loaded from {}",
            self.name,
            counted(self.read, "row"),
            counted(self.inputs as u64, "input")
        )?;
        let remarks = [
            (self.repeated, "repeated row", "dropped"),
            (self.replaced, "stored row", "replaced"),
            (self.kept, "row", "kept that the source has purged"),
            (self.deleted, "row", "deleted"),
            (self.rejected, "row", "rejected"),
            (self.nulled, "unreadable field", "made null"),
        ];
        for (count, noun, fate) in remarks.into_iter().filter(|(count, ..)| *count > 0) {
            write!(out, ", {} {fate}", counted(count, noun))?;
        }
        write!(out, "; {} in all", HumanCount(self.stored))?;
        match &self.first_problem {
            Some(problem) => write!(out, "\n  First problem: {problem}\n  The table {INTERNAL}.rejects lists them all"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for CubeSummary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(extent) = self.coverage.extent() else { return write!(out, "Cube {}: no rows", self.name) };
        write!(out, "Cube {}: {} to {}", self.name, extent.start.date(), extent.last().date())?;
        if let gaps @ 1.. = self.coverage.gaps().count() {
            write!(out, " with {}", counted(gaps as u64, "gap"))?;
        }
        let tables = self.tables.iter().map(|(table, rows)| format!("{table} {}", counted(*rows, "row"))).join(", ");
        write!(out, ", {} rebuilt; {tables}", counted(self.rebuilt_days as u64, "day"))
    }
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
