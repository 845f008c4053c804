use bytemuck::{Pod, Zeroable};
use chrono::{DateTime, Datelike, FixedOffset, Months, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::Interval;

pub const MICROS_PER_HOUR: i64 = 3_600_000_000;

/// The start of a wall-clock hour, counted from 1970-01-01 00:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct Hour(pub i32);

impl Hour {
    pub fn of_date(date: NaiveDate) -> Hour {
        Hour::of_day(date.to_epoch_days())
    }

    pub fn of_day(day: i32) -> Hour {
        Hour(day.saturating_mul(24))
    }

    pub fn of_micros(micros: i64) -> Hour {
        Hour(micros.div_euclid(MICROS_PER_HOUR) as i32)
    }

    /// Days since 1970-01-01.
    pub fn day(self) -> i32 {
        self.0.div_euclid(24)
    }

    pub fn of_the_day(self) -> u32 {
        self.0.rem_euclid(24) as u32
    }

    pub fn date(self) -> NaiveDate {
        NaiveDate::from_epoch_days(self.day()).expect("chrono's dates reach further than 2^31 hours")
    }

    pub fn time(self) -> NaiveDateTime {
        self.date().and_time(NaiveTime::MIN) + chrono::TimeDelta::hours(self.of_the_day().into())
    }

    pub fn plus(self, hours: i32) -> Hour {
        Hour(self.0.saturating_add(hours))
    }

    /// The same day and hour, `months` earlier; `None` where that month lacks the day.
    pub fn months_before(self, months: u32) -> Option<Hour> {
        let date = self.date().checked_sub_months(Months::new(months))?;
        (date.day() == self.date().day()).then(|| Hour::of_date(date).plus(self.of_the_day() as i32))
    }

    pub fn is_skipped_in(self, zone: Tz) -> bool {
        zone.offset_from_local_datetime(&self.time()).earliest().is_none()
    }

    /// This wall-clock hour with its UTC offset. An hour that the clocks skipped keeps the offset of the day before.
    pub fn in_zone(self, zone: Tz) -> DateTime<FixedOffset> {
        let local = self.time();
        let offset = zone.offset_from_local_datetime(&local).earliest();
        let offset = offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&self.plus(-24).time())).fix();
        DateTime::from_naive_utc_and_offset(local - offset, offset)
    }
}

/// The hours from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: Hour,
    pub end: Hour,
}

impl Span {
    /// Whole days, both included.
    pub fn of_dates(first: NaiveDate, last: NaiveDate) -> Span {
        Span { start: Hour::of_date(first), end: Hour::of_date(last).plus(24) }
    }

    /// Days, counted from 1970-01-01, as the fewest spans.
    pub fn of_days(days: impl IntoIterator<Item = i32>) -> Vec<Span> {
        Span::merge(days.into_iter().map(|day| Span { start: Hour::of_day(day), end: Hour::of_day(day + 1) }))
    }

    pub fn hours(self) -> i32 {
        self.end.0.saturating_sub(self.start.0).max(0)
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn last(self) -> Hour {
        self.end.plus(-1)
    }

    pub fn is_whole_days(self) -> bool {
        self.start.of_the_day() == 0 && self.end.of_the_day() == 0
    }

    /// The hours in both spans, if there are any.
    pub fn overlap(self, other: Span) -> Option<Span> {
        Some(Span { start: self.start.max(other.start), end: self.end.min(other.end) }).filter(|span| !span.is_empty())
    }

    /// From the earlier start to the later end.
    pub fn hull(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The same hours as the fewest spans, in order.
    pub fn merge(spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
        let spans = spans.into_iter().map(Interval::from);
        Interval::merge(spans).into_iter().map(Interval::span).collect()
    }
}
