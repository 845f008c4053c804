use chrono::{DateTime, FixedOffset, NaiveDateTime, TimeDelta};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{Hour, MICROS_PER_HOUR, Span};

/// A wall-clock time, in microseconds from 1970-01-01 00:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Moment(pub i64);

impl Moment {
    pub fn of_time(time: NaiveDateTime) -> Moment {
        Moment(time.and_utc().timestamp_micros())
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
}

impl From<Span> for Interval {
    fn from(span: Span) -> Interval {
        Interval { start: span.start.into(), end: span.end.into() }
    }
}
