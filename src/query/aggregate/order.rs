//! Which rows an answer holds, and in which order.

use std::cmp::Ordering;
use std::ops::Range;

use itertools::Itertools;

use super::{Aggregation, Counted};
use crate::calendar::Grain;
use crate::model::NOT_SET;
use crate::query::{Code, Limits, Refusal, Value};

/// A column to sort by, as a request names it.
#[derive(Clone, Debug)]
pub struct Order {
    pub column: String,
    pub is_descending: bool,
}

impl Order {
    /// From `visitors`, or `-visitors` for descending.
    pub(super) fn parse(text: &str) -> Order {
        let column = text.strip_prefix('-').unwrap_or(text);
        Order { column: column.to_owned(), is_descending: column.len() < text.len() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortKey {
    column: Column,
    is_descending: bool,
}

/// Measures and dimensions go by their place in the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Column {
    Time,
    Measure(usize),
    Dimension(usize),
}

/// The asked order, followed by the default one, which leaves no ties.
pub fn resolve(asked: &[Order], measures: &[String], by: &[String]) -> Result<Vec<SortKey>, Refusal> {
    let key = |order: &Order| {
        let name = order.column.as_str();
        let place = |names: &[String]| names.iter().position(|it| it == name);
        let column = place(measures).map(Column::Measure).or(place(by).map(Column::Dimension));
        let column = column.or(["time", "period"].contains(&name).then_some(Column::Time)).ok_or_else(|| {
            let known = by.iter().chain(measures).join(", ");
            Code::InvalidParameter
                .because(format!("order: the rows have no `{name}`. Use time, {known}, with - in front for descending"))
        })?;
        Ok(SortKey { column, is_descending: order.is_descending })
    };
    let asked = asked.iter().map(key).collect::<Result<Vec<_>, Refusal>>()?;
    let default = [Column::Time, Column::Measure(0)].into_iter().chain((0..by.len()).map(Column::Dimension));
    let default = default.map(|column| SortKey { column, is_descending: column == Column::Measure(0) });
    Ok(asked.into_iter().chain(default).unique_by(|key| key.column).collect())
}

/// The grid's rows to return, in order, and the number of rows before `limit` and `offset`.
pub fn pick(query: &Aggregation, counted: &Counted, limits: Limits) -> Result<(Vec<usize>, usize), Refusal> {
    let (cells, loaded) = (&counted.grid.cells, &counted.cube.loaded);
    let may_be_unset =
        counted.group_by.by.iter().filter(|&&field| query.skip_not_set && loaded.label(field, 0).is_none());
    let digits = may_be_unset.map(|&field| counted.group_by.digit(&loaded.engine.facts, field)).collect_vec();
    let nonzero = counted.plain_values(0).filter(|_| query.skip_zero);
    let is_ranked =
        |&row: &usize| digits.iter().all(|digit| digit(cells[row]) != 0) && nonzero.is_none_or(|it| it[row] != 0);
    let ranked = |rows: Range<usize>| rows.filter(is_ranked);

    let is_by_bucket = query.grain != Grain::All && !query.by.is_empty();
    let edge = |bucket: usize| cells.partition_point(|&cell| cell < bucket as u64 * counted.groups);
    let portions: Vec<Range<usize>> = match is_by_bucket {
        true => (0..=counted.group_by.buckets()).map(edge).tuple_windows().map(|(start, end)| start..end).collect(),
        false => std::iter::once(0..cells.len()).collect(),
    };
    let (offset, limit) = (query.offset as usize, query.limit.map_or(usize::MAX, |limit| limit as usize));
    let sizes = portions
        .iter()
        .map(|rows| if digits.is_empty() && nonzero.is_none() { rows.len() } else { ranked(rows.clone()).count() })
        .collect_vec();
    limits.check_rows(sizes.iter().map(|size| size.saturating_sub(offset).min(limit)).sum())?;

    // Within one bucket, time decides nothing.
    let is_one_bucket = is_by_bucket || query.grain == Grain::All;
    let within =
        comparison(query, counted, query.order.iter().filter(|key| !is_one_bucket || key.column != Column::Time));
    let mut picked = Vec::new();
    for (rows, size) in portions.into_iter().zip(&sizes).filter(|(_, size)| **size > offset) {
        limits.deadline.check()?;
        let end = offset.saturating_add(limit).min(*size);
        picked.extend(ranked(rows).k_smallest_relaxed_by(end, |&a, &b| within(a, b)).skip(offset));
    }
    if is_by_bucket && query.order[0] != (SortKey { column: Column::Time, is_descending: false }) {
        let overall = comparison(query, counted, query.order.iter());
        picked.sort_by(|&a, &b| overall(a, b));
    }
    Ok((picked, sizes.iter().sum()))
}

type Comparison<'a> = Box<dyn Fn(usize, usize) -> Ordering + 'a>;

fn comparison<'a>(
    query: &Aggregation,
    counted: &'a Counted,
    keys: impl Iterator<Item = &'a SortKey>,
) -> impl Fn(usize, usize) -> Ordering {
    let keys = keys.collect_vec();
    // Most rows of a long list lose on the first key, so that one is compared without an indirect call.
    let first = keys.first().and_then(|key| match key.column {
        Column::Measure(measure) => Some((counted.plain_values(measure)?, key.is_descending)),
        _ => None,
    });
    let rest = keys[usize::from(first.is_some())..].iter().map(|key| by_key(query, counted, **key)).collect_vec();
    move |a, b| {
        let first =
            first.map_or(Ordering::Equal, |(values, is_descending)| directed(values[a].cmp(&values[b]), is_descending));
        first.then_with(|| rest.iter().map(|key| key(a, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal))
    }
}

fn by_key<'a>(query: &Aggregation, counted: &'a Counted, SortKey { column, is_descending }: SortKey) -> Comparison<'a> {
    let (cells, loaded) = (&counted.grid.cells, &counted.cube.loaded);
    match column {
        Column::Time => Box::new(move |a, b| directed(counted.bucket_of(a).cmp(&counted.bucket_of(b)), is_descending)),
        Column::Measure(measure) => match counted.plain_values(measure) {
            Some(values) => Box::new(move |a, b| directed(values[a].cmp(&values[b]), is_descending)),
            None => Box::new(move |a, b| match (counted.value(measure, a), counted.value(measure, b)) {
                (Value::Float(a), Value::Float(b)) => directed(a.total_cmp(&b), is_descending),
                (Value::Integer(a), Value::Integer(b)) => directed(a.cmp(&b), is_descending),
                // A rate without a value comes last, whichever the direction.
                (a, b) => (a == Value::Null).cmp(&(b == Value::Null)),
            }),
        },
        Column::Dimension(dimension) => {
            let field = loaded.layout.field(&query.by[dimension]);
            let code = counted.group_by.digit(&loaded.engine.facts, field);
            let Some(dictionary) = loaded.dictionary(field) else {
                return Box::new(move |a, b| directed(code(cells[a]).cmp(&code(cells[b])), is_descending));
            };
            let text = move |row: usize| dictionary.value(code(cells[row])).unwrap_or(NOT_SET);
            Box::new(move |a, b| directed(text(a).cmp(text(b)), is_descending))
        }
    }
}

fn directed(order: Ordering, is_descending: bool) -> Ordering {
    if is_descending { order.reverse() } else { order }
}
