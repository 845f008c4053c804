//! The general query, which reports and lists of values are made of too.

mod compare;
mod count;
mod order;
mod shape;

use itertools::Itertools;

use self::compare::Shift;
use self::count::Counted;
use self::order::SortKey;
use super::answer::Meta;
use super::scope::{Selection, coded_filters};
use super::{Answer, AnswerMeta, Code, Compare, Limits, Query, Refusal, ServedCube, Snapshot, Source};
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
    /// Only the groups that have rows, with no attributes beside them and no totals.
    is_bare: bool,
    /// Fields that must be 1.
    conditions: Vec<Field>,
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

    /// May also group by attributes.
    pub fn of_groups(
        selection: Selection,
        mut query: Query,
        conditions: &[String],
        cube: &ServedCube,
    ) -> Result<Aggregation, Refusal> {
        let (layout, by) = (&cube.loaded.layout, std::mem::take(&mut query.by));
        let mut dimensions = by.iter().filter(|&name| !layout.attributes.contains_key(name));
        dimensions.try_for_each(|name| cube.dimension(name).map(drop))?;
        let (conditions, asked) = (cube.conditions(conditions)?, query.order.clone());
        let whole = Aggregation::resolve(selection, query, None, cube)?;
        Ok(Aggregation { order: order::resolve(&asked, &whole.measures, &by)?, by, is_bare: true, conditions, ..whole })
    }

    fn new(
        selection: Selection,
        measures: Vec<String>,
        query: Query,
        report: Option<&Report>,
        cube: &ServedCube,
    ) -> Result<Aggregation, Refusal> {
        let by = query.by.into_iter().unique().collect_vec();
        by.iter().try_for_each(|name| cube.dimension(name).map(drop))?;
        Ok(Aggregation {
            order: order::resolve(&query.order, &measures, &by)?,
            skip_not_set: report.is_some_and(|report| report.skip_not_set),
            skip_zero: report.is_some_and(|report| report.skip_zero) && !by.is_empty(),
            every_hour: report.is_some_and(|report| report.every_hour && report.by == by),
            is_bare: false,
            conditions: Vec::new(),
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
        let named = self.selection.filters.iter().map(|filter| &filter.dimension).chain(&self.by).chain(attributes);
        let counted = self.measures.iter().flat_map(|name| cube.definition().counted_parts(name));
        let measured = counted.flat_map(|name| layout.measures[name].fields());
        named.map(|name| layout.field(name)).chain(measured).chain(self.conditions.iter().copied()).collect()
    }

    pub fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        let cube = snapshot.cube(&self.selection.cube)?;
        let filters = coded_filters(&self.selection.filters, cube)?;
        let loaded = self.selection.range.overlap(cube.loaded_span()?);
        let buckets = loaded.into_iter().flat_map(|range| self.grain.buckets(range)).collect_vec();
        let count = |buckets: &[_]| Counted::new(self, cube, &filters, buckets, limits);

        let current = count(&buckets)?;
        let (rows, total_rows) = order::pick(self, &current, limits)?;
        let shift = self.compare.map(|compare| Shift::new(compare, &self.selection));
        let earlier = shift.map(|shift| shift.earlier(self, &buckets, &filters, cube, limits)).transpose()?;

        let mut meta = AnswerMeta::new(snapshot, cube, &self.selection, self.grain, total_rows);
        meta.source = if current.grid.is_precomputed { Source::Rollup } else { Source::Scan };
        meta.compare = earlier.as_ref().map(|earlier| earlier.range).filter(|range| !range.is_empty()).map(Into::into);
        Ok(Answer {
            columns: shape::columns(self, cube),
            values: shape::values(self, &current, earlier.as_ref(), &rows),
            totals: shape::totals(self, &current, earlier.as_ref())?,
            meta: Meta::Cube(meta),
        })
    }
}
