//! The earlier range that `compare` sets beside the asked one.

use chrono::Datelike;
use itertools::Itertools;

use super::{Aggregation, Counted};
use crate::calendar::{Grain, Hour, Span};
use crate::engine::Filter;

use crate::query::{Compare, Limits, Refusal, Selection, ServedCube, Value};

#[derive(Clone, Copy)]
pub enum Shift {
    Months(u32),
    Hours(i32),
}

pub struct Earlier<'a> {
    pub range: Span,
    pub counted: Counted<'a>,
    /// For each asked bucket, the earlier one, if it exists and is loaded.
    counterparts: Vec<Option<usize>>,
}

impl Shift {
    pub fn new(compare: Compare, selection: &Selection) -> Shift {
        let range = selection.span();
        let month = |hour: Hour| hour.date().year() * 12 + hour.date().month() as i32;
        match compare {
            Compare::Year => Shift::Months(12),
            Compare::Previous if selection.is_in_months => {
                Shift::Months((month(range.end) - month(range.start)) as u32)
            }
            Compare::Previous => Shift::Hours(range.hours()),
        }
    }

    /// `buckets` end where the loaded data does, so a period that is not over compares the same elapsed days.
    pub fn earlier<'a>(
        self,
        query: &Aggregation,
        buckets: &[Span],
        filters: &[Filter],
        cube: &'a ServedCube,
        limits: Limits,
    ) -> Result<Earlier<'a>, Refusal> {
        let asked = query.selection.span();
        let elapsed = Span { start: asked.start, end: buckets.last().map_or(asked.end, |last| last.end) };
        let is_in_months = query.selection.is_in_months;
        let range = self.back(elapsed, is_in_months && elapsed == asked);
        let moves_whole = |bucket: &Span| query.grain.months().is_some() && query.grain.bucket(bucket.start) == *bucket;
        let spans = buckets.iter().map(|bucket| match query.grain {
            Grain::All => range,
            _ => self.back(*bucket, moves_whole(bucket)),
        });
        let spans = spans.map(|span| span.overlap(range)).collect_vec();

        // Days without a counterpart, such as 29 to 31 January against February, fill buckets of their own.
        let edges = spans.iter().flatten().flat_map(|span| [span.start, span.end]);
        let edges = edges.chain([range.start, range.end]).sorted().dedup().collect_vec();
        let counterpart =
            |span: &Option<Span>| edges.binary_search(&span.filter(|span| cube.coverage.touches(*span))?.start).ok();
        let counterparts = spans.iter().map(counterpart).collect();
        let buckets = edges.iter().tuple_windows().map(|(&start, &end)| Span { start, end }).collect_vec();
        Ok(Earlier {
            range,
            counted: Counted::new(query, cube, filters, &buckets, range.into(), limits)?,
            counterparts,
        })
    }

    /// Whole months move to whole months. Other spans move by their first and last hour, and lose days that don't exist.
    fn back(self, span: Span, is_whole_months: bool) -> Span {
        match self {
            Shift::Hours(hours) => Span { start: span.start.plus(-hours), end: span.end.plus(-hours) },
            Shift::Months(months) => {
                let month_end = |hour: Hour| {
                    let month = Grain::Month.bucket(hour).start;
                    Grain::Month.bucket(month.months_before(months).unwrap_or(month)).end
                };
                let last = span.last().months_before(months).filter(|_| !is_whole_months);
                Span {
                    start: span.start.months_before(months).unwrap_or_else(|| month_end(span.start)),
                    end: last.map_or_else(|| month_end(span.last()), |last| last.plus(1)),
                }
            }
        }
    }
}

impl Earlier<'_> {
    /// A measure's earlier value for `group` in the asked bucket number `bucket`.
    pub fn value(&self, measure: usize, bucket: usize, group: u64) -> Value {
        let Some(bucket) = self.counterparts[bucket] else { return Value::Null };
        match self.counted.grid.cells.binary_search(&(bucket as u64 * self.counted.groups + group)) {
            Ok(row) => self.counted.value(measure, row),
            Err(_) => self.counted.empty_value(measure, bucket),
        }
    }

    pub fn is_loaded(&self) -> bool {
        !self.range.is_empty() && self.counted.cube.coverage.touches(self.range)
    }
}
