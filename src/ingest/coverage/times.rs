//! What working out a coverage reads of a cube's coded rows.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use duckdb::Connection;
use duckdb::arrow::array::AsArray;
use duckdb::arrow::datatypes::Int64Type;
use itertools::Itertools;

use crate::calendar::{Grain, Hour, Interval, MICROS_PER_HOUR, Moment, Span};
use crate::cube::detail::MOST_DAYS;
use crate::warehouse::sql::{micros_within, stream};

/// Pauses between files mostly fall at one time of day, so rows are picked by these parts of it.
const SLOTS_A_DAY: i64 = 24 * 6;
const SLOT: i64 = 24 * MICROS_PER_HOUR / SLOTS_A_DAY;

pub struct CodedRows<'a> {
    pub db: &'a Connection,
    pub table: String,
    pub days_table: String,
}

/// The times of some days' rows, in order.
pub struct Times(Vec<Moment>);

impl CodedRows<'_> {
    /// From the first row to the last. `days` are those with rows, and only the outer two are read.
    pub fn extent(&self, days: &[Span]) -> Result<Option<Interval>> {
        let (Some(first), Some(last)) = (days.first(), days.last()) else { return Ok(None) };
        let first = self.on_day("min", Grain::Day.bucket(first.start));
        let query = format!("SELECT {first}, {}", self.on_day("max", Grain::Day.bucket(last.last())));
        let ends = self.db.query_row(&query, [], |row| Ok(Option::zip(row.get(0)?, row.get(1)?)))?;
        Ok(ends.map(|(first, last)| Interval::of_rows(Moment(first), Moment(last))))
    }

    pub fn rows_by_day(&self) -> Result<BTreeMap<i32, u64>> {
        let mut days = self.db.prepare(&format!("SELECT day, rows FROM {}", self.days_table))?;
        Ok(days.query_map([], |row| <(i32, u64)>::try_from(row))?.try_collect()?)
    }

    /// Whether any row has a time of day.
    pub fn has_hours(&self) -> Result<bool> {
        let timed = format!("FROM {} WHERE time % {} <> 0 LIMIT 1", self.table, 24 * MICROS_PER_HOUR);
        Ok(self.db.query_row(&format!("SELECT count(*) > 0 FROM ({timed})"), [], |row| row.get(0))?)
    }

    /// From the last row before some `days` without rows to the first after them.
    pub fn silence_around(&self, days: Span) -> Result<Interval> {
        let before = self.on_day("max", Span { start: days.start.plus(-24), end: days.start });
        let after = self.on_day("min", Span { start: days.end, end: days.end.plus(24) });
        let (last, next) = self.db.query_row(&format!("SELECT {before}, {after}"), [], |row| row.try_into())?;
        Ok(Interval { start: Moment(last).next_second(), end: Moment(next).second() })
    }

    /// A subquery for the `min` or `max` time of a day.
    fn on_day(&self, end: &str, day: Span) -> String {
        format!("(SELECT {end}(time) FROM {} WHERE {})", self.table, micros_within("time", &[day]))
    }

    /// At least the times within `intervals`, and those at the same time of day on up to `days` before and after.
    pub fn times_around(&self, intervals: &[Interval], days: i32) -> Result<Times> {
        let (mut spans, mut slots) = (Vec::new(), BTreeSet::new());
        for interval in intervals {
            let span = interval.span();
            spans.push(Grain::Day.widen(Span { start: span.start.plus(-24 * days), end: span.end.plus(24 * days) }));
            let own_slots = interval.start.0.div_euclid(SLOT)..=interval.end.0.div_euclid(SLOT);
            slots.extend(own_slots.take(SLOTS_A_DAY as usize).map(|slot| slot.rem_euclid(SLOTS_A_DAY)));
        }
        let mut times = Vec::new();
        if slots.is_empty() {
            return Ok(Times(times));
        }
        // Days before 1970 have negative times.
        let shift = Moment::from(Hour::of_day(MOST_DAYS)).0;
        let query = format!(
            "SELECT time FROM {} WHERE {} AND (time + {shift}) // {SLOT} % {SLOTS_A_DAY} IN ({})",
            self.table,
            micros_within("time", &Span::merge(spans)),
            slots.iter().join(", ")
        );
        stream(self.db, &query, |batch| {
            let column = batch.column(0).as_primitive_opt::<Int64Type>().context("a damaged column")?;
            times.extend(column.values().iter().copied().map(Moment));
            Ok(())
        })?;
        // The rows lie in a few sorted runs, which the stable sort merges.
        times.sort();
        Ok(Times(times))
    }
}

impl Times {
    pub fn within(&self, interval: Interval) -> &[Moment] {
        let from = |moment: Moment| self.0.partition_point(|&time| time < moment);
        &self.0[from(interval.start)..from(interval.end)]
    }
}
