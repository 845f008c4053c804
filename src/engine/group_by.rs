use std::ops::Range;
use std::time::Instant;

use duckdb::arrow::array::Int64Array;

use super::derived::Values;
use super::{CodeSet, Facts, Kernel};
use crate::calendar::{Hour, Span};

/// Something to group or filter by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Column(usize),
    /// 1 where the first row ever of the id in this column lies in the row's bucket, else 0.
    IsNew(usize),
}

impl Field {
    pub fn column(self) -> usize {
        let (Field::Column(column) | Field::IsNew(column)) = self;
        column
    }

    /// The planes that it is read or computed from.
    pub(super) fn values(self, facts: &Facts) -> Values {
        match self {
            Field::Column(column) if facts.hour_of_day == Some(column) => Values::Slot,
            Field::Column(column) => Values::Column(column),
            Field::IsNew(id) => Values::FirstSlot(id),
        }
    }

    pub fn cardinality(self, facts: &Facts) -> u32 {
        match self {
            Field::Column(column) => facts.cardinalities[column],
            Field::IsNew(_) => 2,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Filter {
    pub field: Field,
    pub allowed: CodeSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Count,
    /// Of this amount.
    Sum(usize),
    /// Of the ids in this column.
    Distinct(usize),
    /// The ids that have two or more distinct values of the column `of`.
    Repeating {
        id: usize,
        of: usize,
    },
}

impl Aggregate {
    pub fn id(self) -> Option<usize> {
        match self {
            Aggregate::Distinct(id) | Aggregate::Repeating { id, .. } => Some(id),
            Aggregate::Count | Aggregate::Sum(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Measure {
    pub aggregate: Aggregate,
    /// Fields that must be 1.
    pub conditions: Vec<Field>,
}

impl Measure {
    /// Everything that the measure reads, amounts aside.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        let of = if let Aggregate::Repeating { of, .. } = self.aggregate { Some(of) } else { None };
        self.aggregate.id().into_iter().chain(of).map(Field::Column).chain(self.conditions.iter().copied())
    }
}

/// Which rows to count, and in which cells.
#[derive(Clone, Debug)]
pub struct GroupBy {
    /// Bucket `n` runs from `edges[n]` to `edges[n + 1]`.
    pub edges: Vec<Hour>,
    /// For bounds within an hour: the only rows that count, from [`Timeline::cut`](super::Timeline::cut).
    pub cut: Option<Range<usize>>,
    /// In ascending order.
    pub by: Vec<Field>,
    pub filters: Vec<Filter>,
    pub deadline: Deadline,
}

impl GroupBy {
    /// All rows, by time alone.
    pub fn buckets_between(edges: Vec<Hour>) -> GroupBy {
        GroupBy { edges, cut: None, by: Vec::new(), filters: Vec::new(), deadline: Deadline(None) }
    }

    pub fn buckets(&self) -> usize {
        self.edges.len() - 1
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.edges.windows(2).map(|edges| Span { start: edges[0], end: edges[1] })
    }

    /// The first slot of each bucket, and the end of the last.
    pub(super) fn slot_edges(&self, facts: &Facts) -> Vec<u32> {
        self.edges.iter().map(|&edge| facts.timeline.slot_from(edge)).collect()
    }

    /// The number of cells in each bucket. A cell is `bucket * groups + group`, and a group has one digit per field.
    pub fn groups(&self, facts: &Facts) -> Result<u64, Stopped> {
        let groups = self.by.iter().try_fold(1u64, |groups, field| groups.checked_mul(field.cardinality(facts).into()));
        groups.filter(|groups| groups.checked_mul(self.edges.len() as u64).is_some()).ok_or(Stopped::TooManyGroups)
    }

    pub(super) fn cells(&self, facts: &Facts) -> Result<u64, Stopped> {
        Ok(self.groups(facts)? * self.buckets() as u64)
    }

    /// Gives the code that a cell has for `field`, which is one of `by`.
    pub fn digit(&self, facts: &Facts, field: Field) -> impl Fn(u64) -> u32 + Send + Sync + use<> {
        let cardinality = |field: &Field| u64::from(field.cardinality(facts));
        let stride: u64 = self.by.iter().filter(|&&later| later > field).map(cardinality).product();
        let base = cardinality(&field);
        move |cell| (cell / stride % base) as u32
    }

    /// The same rows as one cell.
    pub fn whole(&self) -> GroupBy {
        let edges = vec![self.edges[0], self.edges[self.buckets()]];
        GroupBy { edges, cut: self.cut.clone(), by: Vec::new(), filters: self.filters.clone(), deadline: self.deadline }
    }
}

/// A measure's value in each cell that has rows, in order of the cells.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub cells: Vec<u64>,
    pub values: Vec<i64>,
    /// The value over all cells together, where the kernel learnt it on the way.
    pub total: Option<i64>,
    pub kernel: Kernel,
}

impl Tally {
    pub(super) fn push(&mut self, cell: u64, value: i64) {
        self.cells.push(cell);
        self.values.push(value);
    }

    /// The values at `cells`, which are in order. A cell in which the measure read no row is null, with 0 beneath it.
    pub fn at(self, cells: &[u64]) -> Int64Array {
        if self.cells == cells {
            return self.values.into();
        }
        let mut own = self.cells.iter().zip(&self.values).peekable();
        let value_at = |cell: &u64| {
            while own.next_if(|(own, _)| *own < cell).is_some() {}
            own.peek().filter(|(own, _)| *own == cell).map(|(_, value)| **value)
        };
        cells.iter().map(value_at).collect()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(pub Option<Instant>);

impl Deadline {
    pub fn check(self) -> Result<(), Stopped> {
        if self.0.is_some_and(|deadline| Instant::now() > deadline) { Err(Stopped::OutOfTime) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stopped {
    #[error("the query ran past the time limit. Narrow its range, or group by fewer dimensions")]
    OutOfTime,
    #[error("these dimensions have too many combinations of values. Group by fewer of them")]
    TooManyGroups,
    #[error("the precomputed cubes cannot answer this exactly")]
    NotPrecomputed(Lack),
    #[error("{0}")]
    Unreadable(String),
}

/// Why no range cube answers a question.
#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    DetailRows,
    /// A filter on this field, which is not grouped, lets several values through.
    SeveralValues(Field),
    PartOfADay,
    /// A cube for these fields would.
    Set(Vec<Field>),
}
