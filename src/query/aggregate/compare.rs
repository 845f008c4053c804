//! The earlier values that `compare` sets beside the asked ones: like with like, or none.

use chrono::Datelike;
use itertools::Itertools;

use super::{Aggregation, Counted};
use crate::calendar::{Grain, Hour, Interval, Loaded, MICROS_PER_HOUR, Moment};
use crate::query::{Compare, ComparedRange, Limits, Refusal, Selection, ServedCube, Value};

/// Spans of less than a month compare only with spans of their own length.
const SHORTEST_MONTH: i64 = 28 * 24 * MICROS_PER_HOUR;

#[derive(Clone, Copy)]
enum Shift {
    Months(u32),
    Hours(i32),
}

pub struct Earlier<'a> {
    /// For `meta.compare`, whether it is loaded or not.
    pub range: Option<ComparedRange>,
    counted: Counted<'a>,
    /// For each asked bucket, the earlier one, if the two compare.
    counterparts: Vec<Option<usize>>,
    /// The same for the whole range.
    whole: Option<Interval>,
}

impl<'a> Earlier<'a> {
    pub fn count(
        compare: Compare,
        query: &Aggregation,
        current: &Counted<'a>,
        filters: &[crate::engine::Filter],
        limits: Limits,
    ) -> Result<Earlier<'a>, Refusal> {
        let (cube, asked) = (current.cube, query.selection.range);
        let shift = Shift::new(compare, &query.selection);
        let of_bucket = |start: Hour| {
            let bucket = asked.overlap(query.grain.bucket(start).into())?;
            match (shift, query.grain) {
                (Shift::Months(_), Grain::Week) => shift.of_week(bucket, asked, cube),
                _ => shift.counterpart(bucket, cube),
            }
        };
        let earlier = current.group_by.spans().map(|bucket| of_bucket(bucket.start)).collect_vec();

        // Only the last can end within an hour, so one pair of bounds serves all of them.
        let bounds = earlier.iter().flatten().copied().reduce(Interval::hull).unwrap_or(asked);
        let buckets = earlier.iter().flatten().map(|it| it.span()).collect_vec();
        let counted = Counted::new(query, cube, filters, &buckets, bounds, limits)?;
        let place =
            |earlier: &Option<Interval>| counted.group_by.edges.binary_search(&earlier.as_ref()?.start.hour()).ok();
        Ok(Earlier {
            range: shift
                .back(elapsed(asked, cube).unwrap_or(asked), asked)
                .map(|it| ComparedRange::new(it, asked, cube)),
            counterparts: earlier.iter().map(place).collect(),
            whole: shift.counterpart(asked, cube),
            counted,
        })
    }

    /// A measure's earlier value for `group` in the asked bucket number `bucket`.
    pub fn value(&self, measure: usize, bucket: usize, group: u64) -> Value {
        let Some(bucket) = self.counterparts[bucket] else { return Value::Null };
        match self.counted.grid.cells.binary_search(&(bucket as u64 * self.counted.groups + group)) {
            Ok(row) => self.counted.value(measure, row),
            Err(_) => self.counted.empty_value(measure, bucket),
        }
    }

    pub fn totals(&self) -> Result<Vec<Option<Value>>, Refusal> {
        self.counted.totals(self.whole)
    }
}

/// The part of `asked` before the loaded data ends.
fn elapsed(asked: Interval, cube: &ServedCube) -> Option<Interval> {
    asked.overlap(Interval { end: cube.coverage.end()?, ..asked })
}

impl Shift {
    fn new(compare: Compare, selection: &Selection) -> Shift {
        let (range, month) = (selection.span(), |hour: Hour| hour.date().year() * 12 + hour.date().month() as i32);
        match compare {
            Compare::Year => Shift::Months(12),
            Compare::Week => Shift::Hours(7 * 24),
            Compare::Previous if selection.is_in_months => {
                Shift::Months((month(range.end) - month(range.start)) as u32)
            }
            Compare::Previous if range.hours() == 1 => Shift::Hours(1),
            // Whole days back, so that a morning meets a morning.
            Compare::Previous => Shift::Hours((range.hours() + 23) / 24 * 24),
        }
    }

    /// What the elapsed part of `asked` compares with. Both must be loaded whole.
    fn counterpart(self, asked: Interval, cube: &ServedCube) -> Option<Interval> {
        let elapsed = elapsed(asked, cube)?;
        let earlier = self.back(elapsed, asked)?;
        // Dates and Spark's cubes don't tell how much of the earlier day had passed by this time.
        let can_cut = cube.coverage.has_hours() && cube.subject.precomputed.is_none();
        let is_known = elapsed == asked || can_cut || elapsed.whole_days().map(Interval::from) == Some(elapsed);
        // Nothing compares with an hour that the clocks skipped.
        let is_skipped = |it: Interval| it.span().hours() == 1 && it.start.hour().is_skipped_in(cube.timezone());
        (is_known && !is_skipped(earlier) && [elapsed, earlier].iter().all(|it| cube.coverage.of(*it) == Loaded::Whole))
            .then_some(earlier)
    }

    /// Months differ in length, so all weeks move as far as the range's start does, and stay within the earlier range.
    fn of_week(self, week: Interval, asked: Interval, cube: &ServedCube) -> Option<Interval> {
        let range = self.back(asked, asked)?;
        let earlier = Shift::Hours(asked.start.hour().0 - range.start.hour().0).counterpart(week, cube)?;
        (earlier.end <= range.end).then_some(earlier)
    }

    /// Moves the `elapsed` part of `asked`. Whole months that are over meet whole months, and the rest moves by its dates.
    fn back(self, elapsed: Interval, asked: Interval) -> Option<Interval> {
        let months = match self {
            Shift::Hours(hours) => return Some(elapsed.plus_hours(-hours)),
            Shift::Months(months) => months,
        };
        let last = Moment(elapsed.end.0 - 1);
        let last_month = Grain::Month.bucket(Grain::Month.bucket(last.hour()).start.months_before(months)?);
        let is_whole_months = elapsed == asked && Grain::Month.widen(asked.span()) == asked.span();
        let end = match last.months_before(months) {
            Some(last) if !is_whole_months => Moment(last.0 + 1),
            _ => last_month.end.into(),
        };
        let earlier = Interval { start: elapsed.start.months_before(months)?, end };
        (elapsed.micros() >= SHORTEST_MONTH || earlier.micros() == elapsed.micros()).then_some(earlier)
    }
}
