//! How many detail rows each day holds, for those who read the rows themselves.

use itertools::Itertools;

use super::{Predicate, Refusal, ServedCube};
use crate::calendar::{Grain, Interval, Span};
use crate::engine::{Aggregate, GroupBy, Measure};

impl ServedCube {
    /// Each day of `range` with rows that pass `predicate`, and their number, in order.
    pub fn rows_by_day(&self, range: Interval, predicate: &Predicate) -> Result<Vec<(Span, i64)>, Refusal> {
        predicate.check_size()?;
        let (engine, span) = (&self.loaded.engine, range.span());
        let days = Grain::Day.buckets(span).collect_vec();
        let group_by = GroupBy {
            cut: engine.facts.timeline.cut(range),
            filters: predicate.coded(self)?,
            ..GroupBy::buckets_between(days.iter().map(|day| day.start).chain([span.end]).collect())
        };
        let tally = engine.tally_once(&group_by, &Measure { aggregate: Aggregate::Count, conditions: Vec::new() })?;
        Ok(tally.cells.iter().map(|&day| days[day as usize]).zip(tally.values).collect())
    }
}
