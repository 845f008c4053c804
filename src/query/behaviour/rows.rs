//! Each function asks the engine, and returns the values of its rows and their number before any limit.

use itertools::Itertools;

use crate::calendar::{Grain, Loaded, Span};
use crate::engine::{Aggregate, CohortRules, GroupBy, Measure, Rows};
use crate::model::{Funnel, FunnelMode, Lifecycle, Step};

use crate::query::{Limits, Predicate, Refusal, ServedCube, Value};

pub type Shaped = Result<(Vec<Value>, usize), Refusal>;

pub fn retention(
    cube: &ServedCube,
    rows: Rows,
    range: Span,
    rules: CohortRules,
    offsets: usize,
    grain: Grain,
    limits: Limits,
) -> Shaped {
    let cohorts = grain.buckets(rows.span).count();
    let buckets = grain
        .buckets(Span { end: Grain::All.bucket(rows.span.start).end, ..rows.span })
        .take(cohorts + offsets)
        .collect_vec();
    let loaded = (0..cohorts).filter(|&cohort| cube.coverage.of(buckets[cohort]) != Loaded::Nothing).collect_vec();
    limits.check_rows(loaded.len() * offsets)?;
    let edges = buckets.iter().map(|bucket| bucket.start).chain(buckets.last().map(|last| last.end)).collect_vec();
    let counts = cube.loaded.engine.retention(rows, &edges, offsets, rules)?;

    let mut values = Vec::new();
    for &cohort in &loaded {
        let (time, size) = (Value::of_bucket(grain, edges[cohort], cube), counts[cohort][0]);
        let joined = grain.bucket(edges[cohort]).overlap(range);
        let is_whole = joined.is_some_and(|joined| cube.coverage.of(joined) == Loaded::Whole);
        for offset in 1..=offsets {
            let (count, later) = (counts[cohort][offset], cube.coverage.of(buckets[cohort + offset]));
            let is_final = is_whole && later == Loaded::Whole;
            values.extend_from_slice(&time);
            values.extend([
                Value::Integer(offset as i64),
                Value::Integer(size.into()),
                count_if(is_final, count),
                if is_final { Value::ratio(count.into(), size.into()) } else { Value::Null },
                count_if(later != Loaded::Nothing, count),
            ]);
        }
    }
    Ok((values, loaded.len() * offsets))
}

pub fn lifecycle(cube: &ServedCube, rows: Rows, asked: &Lifecycle, limits: Limits) -> Shaped {
    let days = Grain::Day.buckets(rows.span).zip(cube.loaded.engine.lifecycle(rows, asked.gap)?);
    let loaded = days.filter(|(day, _)| cube.coverage.of(*day) != Loaded::Nothing).collect_vec();
    limits.check_rows(loaded.len())?;
    let values = loaded.iter().flat_map(|(day, change)| {
        // Nobody is known to have been away unless all of that time is loaded.
        let away = Span { start: day.start.plus(-24 * i32::from(asked.gap)), end: day.start };
        let is_whole = |span: Span| cube.coverage.of(span) == Loaded::Whole;
        let counts = [count_if(is_whole(away.hull(*day)), change.churned), count_if(is_whole(away), change.came_back)];
        Value::of_bucket(Grain::Day, day.start, cube).into_iter().chain(counts)
    });
    Ok((values.collect(), loaded.len()))
}

pub fn funnel<'a>(
    cube: &ServedCube,
    rows_of: &dyn Fn(&Step) -> Rows<'a>,
    asked: &Funnel,
    on_all: &Predicate,
    steps: &[Predicate],
) -> Shaped {
    if cube.coverage.of(rows_of(&asked.steps[0]).span) == Loaded::Nothing {
        return Ok((Vec::new(), 0));
    }
    let engine = &cube.loaded.engine;
    let on_its_own = |(step, own): (&Step, &Predicate)| {
        let Rows { id, span, deadline, .. } = rows_of(step);
        let filters = on_all.and(own).coded(cube)?;
        let group_by = GroupBy { filters, deadline, ..GroupBy::buckets_between(vec![span.start, span.end]) };
        let distinct = Measure { aggregate: Aggregate::Distinct(id), conditions: Vec::new() };
        Ok::<_, Refusal>(engine.tally(&group_by, &distinct, None)?.values.iter().sum::<i64>() as u32)
    };
    let counts: Vec<u32> = match asked.mode {
        FunnelMode::Ordered => {
            let filters: Vec<_> = steps.iter().map(|step| step.coded(cube)).try_collect()?;
            engine.funnel(rows_of(&asked.steps[0]), &filters, asked.window)?
        }
        FunnelMode::Any => asked.steps.iter().zip(steps).map(on_its_own).try_collect()?,
    };
    let values = asked.steps.iter().enumerate().flat_map(|(number, step)| {
        let against = |earlier: usize| Value::ratio(counts[number].into(), counts[earlier].into());
        [
            Value::Integer(number as i64 + 1),
            Value::Text(step.name.as_deref().unwrap_or_default().into()),
            Value::Integer(counts[number].into()),
            against(0),
            against(number.saturating_sub(1)),
        ]
    });
    Ok((values.collect(), counts.len()))
}

fn count_if(is_known: bool, count: u32) -> Value {
    if is_known { Value::Integer(count.into()) } else { Value::Null }
}
