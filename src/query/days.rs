//! How many detail rows each day holds, for those who read the rows themselves.

use itertools::Itertools;

use super::scope::{coded_filters, normal_filters};
use super::{Refusal, ServedCube};
use crate::calendar::{Grain, Span};
use crate::engine::{Aggregate, Deadline, Measure, Question};
use crate::model::Filter;

impl ServedCube {
    /// Each day of `range` with rows that pass `filters` and the declared `conditions`, and their number, in order.
    pub fn rows_by_day(
        &self,
        range: Span,
        filters: Vec<Filter>,
        conditions: &[String],
    ) -> Result<Vec<(Span, i64)>, Refusal> {
        let days = Grain::Day.buckets(range).collect_vec();
        let question = Question {
            edges: days.iter().map(|day| day.start).chain([range.end]).collect(),
            by: Vec::new(),
            filters: coded_filters(&normal_filters(filters, self)?, self)?,
            deadline: Deadline(None),
        };
        let count = Measure { aggregate: Aggregate::Count, conditions: self.conditions(conditions)? };
        let tally = self.loaded.engine.tally_once(&question, &count)?;
        Ok(tally.cells.iter().map(|&day| days[day as usize]).zip(tally.values).collect())
    }
}
