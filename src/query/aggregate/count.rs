//! Asks the engine, and computes ratios and shares from what it says.

use duckdb::arrow::array::Array;
use indexmap::IndexSet;
use itertools::Itertools;

use super::{Aggregation, ROWS};
use crate::calendar::{Interval, Span};
use crate::cube::Grid;
use crate::engine::{self, GroupBy, Kernel, Measure};
use crate::model::{Aggregate, SHARE};
use crate::query::{Limits, Refusal, ServedCube, Value};

static COUNT: Measure = Measure { aggregate: engine::Aggregate::Count, conditions: Vec::new() };

/// A query's measures over some buckets.
pub struct Counted<'a> {
    pub cube: &'a ServedCube,
    pub group_by: GroupBy,
    pub groups: u64,
    kernel: Option<Kernel>,
    pub grid: Grid,
    /// What the grid's columns hold.
    counted: IndexSet<&'a Measure>,
    /// One for each of the query's measures.
    formulas: Vec<Formula>,
    /// The first measure's sum in each bucket, where a share is asked for.
    bucket_sums: Vec<i64>,
}

#[derive(Clone, Copy)]
enum Formula {
    Plain(Part),
    /// A sum that is null where it read no row, as in SQL.
    Nullable(Part),
    Ratio(Part, Part),
    Share(Part),
}

/// A column of the grid, perhaps less another, and its decimal places.
#[derive(Clone, Copy)]
struct Part {
    column: usize,
    less: Option<usize>,
    scale: u8,
}

impl<'a> Counted<'a> {
    /// `buckets` are in order, and what lies between two becomes a bucket too. Only rows within `bounds` count.
    pub fn new(
        query: &Aggregation,
        cube: &'a ServedCube,
        filters: &[engine::Filter],
        buckets: &[Span],
        bounds: Interval,
        limits: Limits,
    ) -> Result<Counted<'a>, Refusal> {
        let (loaded, mut counted) = (&cube.loaded, IndexSet::new());
        let mut part = |name: &str| {
            let parts = cube.definition().counted_parts(name);
            let measure = if name == ROWS { &COUNT } else { &loaded.layout.measures[parts[0]] };
            let scale = if let engine::Aggregate::Sum(amount) = measure.aggregate { loaded.scales[amount] } else { 0 };
            let column = counted.insert_full(measure).0;
            Part { column, less: parts.get(1).map(|&less| counted.insert_full(&loaded.layout.measures[less]).0), scale }
        };
        let formulas =
            query.measures.iter().map(|name| match cube.definition().measures.get(name).map(|it| &it.aggregate) {
                None if name == SHARE => Formula::Share(part(&query.measures[0])),
                Some(Aggregate::Ratio(dividend, divisor)) => Formula::Ratio(part(dividend), part(divisor)),
                Some(Aggregate::Sum(_)) if query.is_bare => Formula::Nullable(part(name)),
                _ => Formula::Plain(part(name)),
            });
        let formulas: Vec<Formula> = formulas.collect();

        let mut edges = buckets.iter().flat_map(|bucket| [bucket.start, bucket.end]).dedup().collect_vec();
        if edges.is_empty() {
            edges = vec![query.selection.span().start; 2];
        }
        // As a part of each measure, a declared condition lets that measure's range cube answer.
        let conditions = query.selection.predicate.conditions().collect_vec();
        let group_by = GroupBy {
            edges,
            cut: loaded.engine.facts.timeline.cut(bounds),
            by: loaded.layout.fields(&query.by),
            filters: filters.iter().filter(|filter| !conditions.contains(&filter.field)).cloned().collect(),
            deadline: limits.deadline,
        };
        let groups = group_by.groups(&loaded.engine.facts)?;
        let measures: Vec<&Measure> = counted.iter().copied().collect();
        let every_cell = (query.by.is_empty() && !query.is_bare || query.every_hour).then(|| {
            let covered = (0..).zip(group_by.spans()).filter(|(_, bucket)| buckets.binary_search(bucket).is_ok());
            covered.flat_map(|(bucket, _)| bucket * groups..(bucket + 1) * groups).collect()
        });
        let grid = Grid::count(&measures, &conditions, every_cell, |measure| {
            loaded.engine.tally(&group_by, measure, limits.kernel)
        });
        let grid = grid.map_err(|stopped| cube.refusal(stopped))?;

        let mut bucket_sums = Vec::new();
        if let Some(Formula::Share(part)) = formulas.iter().find(|formula| matches!(formula, Formula::Share(_))) {
            bucket_sums.resize(group_by.buckets(), 0);
            for (row, cell) in grid.cells.iter().enumerate() {
                bucket_sums[(cell / groups) as usize] += part.units(|column| grid.columns[column].value(row));
            }
        }
        Ok(Counted { cube, group_by, groups, kernel: limits.kernel, grid, counted, formulas, bucket_sums })
    }

    pub fn bucket_of(&self, row: usize) -> usize {
        (self.grid.cells[row] / self.groups) as usize
    }

    /// The query's measure number `measure`, in a row of the grid.
    pub fn value(&self, measure: usize, row: usize) -> Value {
        let (formula, columns) = (self.formulas[measure], &self.grid.columns);
        if matches!(formula, Formula::Nullable(part) if columns[part.column].is_null(row)) {
            return Value::Null;
        }
        formula.value(|column| columns[column].value(row), || self.bucket_sums[self.bucket_of(row)])
    }

    /// The same in a cell that has no rows.
    pub fn empty_value(&self, measure: usize, bucket: usize) -> Value {
        self.formulas[measure].value(|_| 0, || self.bucket_sums[bucket])
    }

    /// The values that a measure is, where it is one that the engine counts. A null reads as 0.
    pub fn plain_values(&self, measure: usize) -> Option<&[i64]> {
        let (Formula::Plain(part) | Formula::Nullable(part)) = self.formulas[measure] else { return None };
        part.less.is_none().then(|| &self.grid.columns[part.column].values()[..])
    }

    /// Each measure over `range` and all groups, or null without a range. `None` for a share, which has no total.
    pub fn totals(&self, range: Option<Interval>) -> Result<Vec<Option<Value>>, Refusal> {
        let has_total = |formula: &Formula| !matches!(formula, Formula::Share(_));
        let Some(range) = range else {
            return Ok(self.formulas.iter().map(|formula| has_total(formula).then_some(Value::Null)).collect());
        };
        let (engine, Span { start, end }) = (&self.cube.loaded.engine, range.span());
        let counted = self.group_by.whole();
        let whole = GroupBy { edges: vec![start, end], cut: engine.facts.timeline.cut(range), ..counted.clone() };
        let has_same_rows = whole.edges == counted.edges && whole.cut == counted.cut;
        let total = |(measure, known): (&&Measure, &Option<i64>)| match known {
            Some(total) if has_same_rows => Ok(*total),
            _ => engine.tally(&whole, measure, self.kernel).map(|tally| tally.values.iter().sum()),
        };
        let totals = self.counted.iter().zip(&self.grid.totals).map(total).collect::<Result<Vec<i64>, _>>();
        let totals = totals.map_err(|stopped| self.cube.refusal(stopped))?;
        let value = |formula: &Formula| has_total(formula).then(|| formula.value(|column| totals[column], || 0));
        Ok(self.formulas.iter().map(value).collect())
    }
}

impl Formula {
    fn value(self, counted: impl Fn(usize) -> i64, bucket_sum: impl Fn() -> i64) -> Value {
        let real = |part: Part| part.units(&counted) as f64 / 10_f64.powi(part.scale.into());
        match self {
            Formula::Plain(part) | Formula::Nullable(part) => match part.scale {
                0 => Value::Integer(part.units(counted)),
                scale => Value::Decimal { units: part.units(counted), scale },
            },
            Formula::Ratio(dividend, divisor) => Value::ratio(real(dividend), real(divisor)),
            Formula::Share(part) => Value::ratio(part.units(counted) as f64, bucket_sum() as f64),
        }
    }
}

impl Part {
    fn units(self, counted: impl Fn(usize) -> i64) -> i64 {
        counted(self.column) - self.less.map_or(0, counted)
    }
}
