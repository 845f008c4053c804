use serde::{Deserialize, Serialize};

use super::{Grain, Hour, Interval, Moment, Span};

/// The time that a cube's sources covered. Within it, no rows means that nothing happened. Outside it, nothing is known.
///
/// [`Coverage::of`] is the one place that says whether a span is loaded. `ingest::coverage` works out the intervals.
///
/// ```
/// # use tallycube::calendar::{Coverage, Interval, Loaded, Period};
/// let span = |period: &str| period.parse::<Period>().unwrap().span();
/// let until_noon = Interval { start: span("2024-06").start.into(), end: span("2024-06-10T12").start.into() };
/// let coverage = Coverage::new(vec![until_noon], span("2024-06").start, true);
/// assert_eq!(coverage.of(span("2024-06-09")), Loaded::Whole);
/// assert_eq!(coverage.of(span("2024-06-10")), Loaded::Part);
/// assert_eq!(coverage.of(span("2024-07")), Loaded::Nothing);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// In order, and apart from each other.
    intervals: Vec<Interval>,
    /// Where series begin. A few quiet days before it may be loaded too, which make its month whole.
    first_day: Hour,
    has_hours: bool,
    /// The time for which some of the cube's sources are loaded, and others not.
    partly: Vec<Interval>,
}

/// How much of a span is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loaded {
    Whole,
    Part,
    Nothing,
}

impl Default for Coverage {
    /// Of a cube without rows.
    fn default() -> Coverage {
        Coverage::new(Vec::new(), Hour(0), true)
    }
}

impl Coverage {
    pub fn new(intervals: Vec<Interval>, first_day: Hour, has_hours: bool) -> Coverage {
        Coverage { intervals: Interval::merge(intervals), first_day, has_hours, partly: Vec::new() }
    }

    /// Nothing is loaded whole in `lacking`, where one of the cube's sources has no data.
    pub fn lacking_a_source(self, lacking: Vec<Interval>) -> Coverage {
        Coverage { partly: Interval::merge(lacking), ..self }
    }

    /// Whole days, as far as they had passed when they were read.
    pub fn of_days(days: &[Span], read_at: Moment) -> Coverage {
        let Some(first) = days.first() else { return Coverage::default() };
        let passed = Interval { start: first.start.into(), end: read_at.max(first.start.into()).next_second() };
        let intervals = days.iter().filter_map(|&days| passed.overlap(days.into()));
        Coverage::new(intervals.collect(), first.start, true)
    }

    pub fn of(&self, span: impl Into<Interval>) -> Loaded {
        let span = span.into();
        let next = self.intervals.partition_point(|loaded| loaded.end <= span.start);
        match self.intervals.get(next).and_then(|loaded| loaded.overlap(span)) {
            Some(shared) if shared == span && self.partly.iter().all(|it| it.overlap(span).is_none()) => Loaded::Whole,
            Some(_) => Loaded::Part,
            None => Loaded::Nothing,
        }
    }

    /// The buckets of `range` of which anything is loaded, cut to it and to [`Coverage::extent`].
    pub fn buckets(&self, grain: Grain, range: Span) -> Vec<Span> {
        let Some(range) = self.extent().and_then(|extent| extent.overlap(range)) else { return Vec::new() };
        let mut buckets: Vec<Span> = Vec::new();
        for hours in self.intervals.iter().filter_map(|loaded| loaded.span().overlap(range)) {
            let start = buckets.last().map_or(range.start, |last| last.end).max(grain.bucket(hours.start).start);
            let end = grain.bucket(hours.last()).end.min(range.end);
            buckets.extend(grain.buckets(Span { start, end }));
        }
        buckets
    }

    /// From the first day with rows to the last loaded day; `None` for a cube without rows.
    pub fn extent(&self) -> Option<Span> {
        Some(Span { start: self.first_day, end: Grain::Day.bucket(self.until()?.hour()).end })
    }

    /// The first moment after all that is loaded.
    pub fn end(&self) -> Option<Moment> {
        Some(self.intervals.last()?.end)
    }

    /// The last loaded second.
    pub fn until(&self) -> Option<Moment> {
        Some(Moment(self.end()?.0 - 1).second())
    }

    /// What is not loaded, from the first day with rows to [`Coverage::until`].
    pub fn holes(&self) -> Vec<Interval> {
        let all = self.end().map(|end| Interval { start: self.first_day.into(), end });
        Interval::subtract(all.as_slice(), &self.intervals)
    }

    /// The days in those holes of which nothing is loaded.
    pub fn gaps(&self) -> impl Iterator<Item = Span> {
        self.holes().into_iter().filter_map(Interval::whole_days)
    }

    /// False where the cube's times are dates, so that nothing can be said of an hour.
    pub fn has_hours(&self) -> bool {
        self.has_hours
    }

    /// Whether the two differ at most in where they end within one hour.
    pub fn is_about(&self, other: &Coverage) -> bool {
        let rough_end = |it: &Coverage| it.end().map(Moment::hour);
        (self.first_day, self.has_hours, rough_end(self)) == (other.first_day, other.has_hours, rough_end(other))
            && self.intervals.first().map(|it| it.start) == other.intervals.first().map(|it| it.start)
            && self.holes() == other.holes()
            && self.partly.iter().map(|it| it.span()).eq(other.partly.iter().map(|it| it.span()))
    }
}
