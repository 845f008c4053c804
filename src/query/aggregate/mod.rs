//! The general query, which reports and lists of values are made of too.

mod compare;
mod count;
mod order;
mod shape;

use itertools::Itertools;

use self::compare::Earlier;
use self::count::Counted;
pub use self::order::Order;
use self::order::SortKey;
use super::answer::Meta;

use super::{Answer, AnswerMeta, Code, Compare, Limits, Query, Refusal, Selection, ServedCube, Snapshot, Source};
use crate::calendar::Grain;
use crate::engine::Field;
use crate::model::{Aggregate, Report, SHARE};

/// The count of detail rows that a list of values comes with. No declared measure can have this name.
const ROWS: &str = "";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregation {
    pub(super) selection: Selection,
    measures: Vec<String>,
    by: Vec<String>,
    pub(super) grain: Grain,
    order: Vec<SortKey>,
    limit: Option<u32>,
    offset: u32,
    compare: Option<Compare>,
    skip_not_set: bool,
    skip_zero: bool,
    every_hour: bool,
    /// As in SQL: only the groups that have rows, with no attributes and no totals, and null for a sum of no rows.
    is_bare: bool,
}

impl Aggregation {
    pub fn resolve(
        selection: Selection,
        query: Query,
        report: Option<&Report>,
        cube: &ServedCube,
    ) -> Result<Aggregation, Refusal> {
        let declared = &cube.definition().measures;
        let measures = if query.measures.is_empty() {
            cube.default_measures()
        } else {
            query.measures.iter().unique().cloned().collect_vec()
        };
        if let Some(unknown) = measures.iter().find(|&name| name != SHARE && !declared.contains_key(name)) {
            return Err(Code::UnknownMeasure.unknown("measure", unknown, declared.keys()));
        }
        let adds_up = declared.get(&measures[0]).is_some_and(|first| !matches!(first.aggregate, Aggregate::Ratio(..)));
        if !adds_up && measures.iter().any(|name| name == SHARE) {
            return Err(
                Code::InvalidParameter.because("`share` is a part of the first measure. Put a count or a sum first")
            );
        }
        Aggregation::new(selection, measures, query, report, cube)
    }

    /// A dimension's values, the most frequent first.
    pub fn of_values(selection: Selection, query: Query, cube: &ServedCube) -> Result<Aggregation, Refusal> {
        Aggregation::new(selection, vec![ROWS.to_owned()], query, None, cube)
    }

    /// SQL's GROUP BY. The names are the cube's own, and `by` may hold attributes too.
    pub fn of_groups(
        selection: Selection,
        measures: Vec<String>,
        by: Vec<String>,
        grain: Grain,
        order: &[Order],
        limit: Option<u32>,
    ) -> Result<Aggregation, Refusal> {
        Ok(Aggregation {
            order: order::resolve(order, &measures, &by)?,
            selection,
            measures,
            by,
            grain,
            limit,
            offset: 0,
            compare: None,
            skip_not_set: false,
            skip_zero: false,
            every_hour: false,
            is_bare: true,
        })
    }

    fn new(
        selection: Selection,
        measures: Vec<String>,
        query: Query,
        report: Option<&Report>,
        cube: &ServedCube,
    ) -> Result<Aggregation, Refusal> {
        if query.grain == Grain::Hour {
            cube.require_hours()?;
        }
        let by = query.by.into_iter().unique().collect_vec();
        by.iter().try_for_each(|name| cube.dimension(name).map(drop))?;
        Ok(Aggregation {
            order: order::resolve(&query.order.iter().map(|key| Order::parse(key)).collect_vec(), &measures, &by)?,
            skip_not_set: report.is_some_and(|report| report.skip_not_set),
            skip_zero: report.is_some_and(|report| report.skip_zero) && !by.is_empty(),
            every_hour: report.is_some_and(|report| report.every_hour && report.by == by),
            is_bare: false,

            selection,
            measures,
            by,
            grain: query.grain,
            limit: query.limit,
            offset: query.offset,
            compare: query.compare,
        })
    }

    /// Everything that [`Aggregation::run`] reads of the cube.
    pub fn fields(&self, cube: &ServedCube) -> Vec<Field> {
        let layout = &cube.loaded.layout;
        let attributes = self.by.iter().flat_map(|name| shape::attributes(self, cube, name));
        let named = self.by.iter().chain(attributes);
        let counted = self.measures.iter().flat_map(|name| cube.definition().counted_parts(name));
        let measured = counted.flat_map(|name| layout.measures[name].fields());
        named.map(|name| layout.field(name)).chain(measured).chain(self.selection.predicate.fields()).collect()
    }

    pub(super) fn compares(&self) -> bool {
        self.compare.is_some()
    }

    pub fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        let cube = snapshot.cube(&self.selection.cube)?;
        let filters = self.selection.predicate.coded(cube)?;
        let buckets = cube.coverage.buckets(self.grain, self.selection.span());
        let current = Counted::new(self, cube, &filters, &buckets, self.selection.range, limits)?;
        let (rows, total_rows) = order::pick(self, &current, limits)?;
        let earlier = self.compare.map(|it| Earlier::count(it, self, &current, &filters, limits)).transpose()?;

        let mut meta = AnswerMeta::new(snapshot, cube, &self.selection, self.grain, total_rows);
        meta.source = if current.grid.is_precomputed { Source::Rollup } else { Source::Scan };
        let values = shape::values(self, &current, earlier.as_ref(), &rows);
        let totals = shape::totals(self, &current, earlier.as_ref())?;
        meta.compare = earlier.and_then(|earlier| earlier.range);
        Ok(Answer { columns: shape::columns(self, cube), values, totals, meta: Meta::Cube(Box::new(meta)) })
    }
}
