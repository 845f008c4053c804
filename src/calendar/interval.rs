use chrono::{DateTime, FixedOffset, NaiveDateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{Grain, Hour, MICROS_PER_HOUR, Span};

pub const MICROS_PER_SECOND: i64 = 1_000_000;

/// A wall-clock time, in microseconds from 1970-01-01 00:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Moment(pub i64);

impl Moment {
    pub fn of_time(time: NaiveDateTime) -> Moment {
        Moment(time.and_utc().timestamp_micros())
    }

    /// What the clocks of `zone` showed at `instant`.
    pub fn of_instant(instant: DateTime<Utc>, zone: Tz) -> Moment {
        Moment::of_time(instant.with_timezone(&zone).naive_local())
    }

    pub fn now(zone: Tz) -> Moment {
        Moment::of_instant(Utc::now(), zone)
    }

    /// The start of the second that holds it.
    pub fn second(self) -> Moment {
        Moment(self.0 - self.0.rem_euclid(MICROS_PER_SECOND))
    }

    pub fn next_second(self) -> Moment {
        Moment(self.second().0 + MICROS_PER_SECOND)
    }

    /// The same day and time, `months` earlier; `None` where that month lacks the day.
    pub fn months_before(self, months: u32) -> Option<Moment> {
        Some(Moment(Moment::from(self.hour().months_before(months)?).0 + self.micros_into_hour()))
    }

    /// The hour that holds it.
    pub fn hour(self) -> Hour {
        Hour::of_micros(self.0)
    }

    pub fn micros_into_hour(self) -> i64 {
        self.0.rem_euclid(MICROS_PER_HOUR)
    }

    pub fn time(self) -> NaiveDateTime {
        self.hour().time() + TimeDelta::microseconds(self.micros_into_hour())
    }

    /// With the UTC offset of its hour.
    pub fn in_zone(self, zone: Tz) -> DateTime<FixedOffset> {
        self.hour().in_zone(zone) + TimeDelta::microseconds(self.micros_into_hour())
    }
}

impl From<Hour> for Moment {
    fn from(hour: Hour) -> Moment {
        Moment(i64::from(hour.0) * MICROS_PER_HOUR)
    }
}

/// The time from `start` up to, but without, `end`. A [`Span`] is one that is made of whole hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Interval {
    pub start: Moment,
    pub end: Moment,
}

impl Interval {
    /// The seconds from that of the `first` row to that of the `last`.
    pub fn of_rows(first: Moment, last: Moment) -> Interval {
        Interval { start: first.second(), end: last.next_second() }
    }

    pub fn micros(self) -> i64 {
        self.end.0 - self.start.0
    }

    pub fn plus_hours(self, hours: i32) -> Interval {
        let moved = |moment: Moment| Moment(moment.0 + i64::from(hours) * MICROS_PER_HOUR);
        Interval { start: moved(self.start), end: moved(self.end) }
    }

    /// The days that lie in it whole, if any do.
    pub fn whole_days(self) -> Option<Span> {
        let start = Grain::Day.bucket(Moment(self.start.0 - 1).hour()).end;
        Some(Span { start, end: Grain::Day.bucket(self.end.hour()).start }).filter(|days| !days.is_empty())
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// The hours that hold any of it.
    pub fn span(self) -> Span {
        Span { start: self.start.hour(), end: Moment(self.end.0 - 1).hour().plus(1) }
    }

    pub fn is_whole_hours(self) -> bool {
        self.start.micros_into_hour() == 0 && self.end.micros_into_hour() == 0
    }

    /// The time in both, if there is any.
    pub fn overlap(self, other: Interval) -> Option<Interval> {
        let both = Interval { start: self.start.max(other.start), end: self.end.min(other.end) };
        (!both.is_empty()).then_some(both)
    }

    /// From the earlier start to the later end.
    pub fn hull(self, other: Interval) -> Interval {
        Interval { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The same time as the fewest intervals, in order.
    pub fn merge(intervals: impl IntoIterator<Item = Interval>) -> Vec<Interval> {
        let mut merged: Vec<Interval> = Vec::new();
        for interval in itertools::sorted(intervals).filter(|interval| !interval.is_empty()) {
            match merged.last_mut() {
                Some(last) if interval.start <= last.end => last.end = last.end.max(interval.end),
                _ => merged.push(interval),
            }
        }
        merged
    }

    /// What is left of `intervals` without `holes`. Each list is in order, and has no overlaps.
    pub fn subtract(intervals: &[Interval], holes: &[Interval]) -> Vec<Interval> {
        let mut left = Vec::new();
        for &Interval { mut start, end } in intervals {
            let later = &holes[holes.partition_point(|hole| hole.end <= start)..];
            for hole in later.iter().take_while(|hole| hole.start < end) {
                left.push(Interval { start, end: hole.start });
                start = hole.end;
            }
            left.push(Interval { start, end });
        }
        left.retain(|interval| !interval.is_empty());
        left
    }
}

impl From<Span> for Interval {
    fn from(span: Span) -> Interval {
        Interval { start: span.start.into(), end: span.end.into() }
    }
}
