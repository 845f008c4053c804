//! Shares a WHERE clause out into a range, filters, declared conditions, and a rest.

use std::ops::Range;

use itertools::Itertools;
use sqlparser::ast::{BinaryOperator, Expr};

use super::filters::{filter, mirrored};
use super::relation::{Relation, declared};
use super::time;
use crate::calendar::{Hour, MICROS_PER_HOUR, Span};
use crate::cube::Coded;
use crate::model::{Filter, Op};
use crate::sql::syntax::conjuncts;

pub struct Conditions {
    /// The hours that can hold a matching row; `None` where there is none.
    pub range: Option<Span>,
    /// Whether the conditions on the time keep all of each of those hours.
    pub is_on_hours: bool,
    pub filters: Vec<Filter>,
    pub declared: Vec<String>,
    /// What the engine cannot apply.
    pub rest: Vec<Expr>,
}

impl Conditions {
    pub fn new(relation: &Relation, selection: Option<&Expr>) -> Conditions {
        let all = selection.map(conjuncts).unwrap_or_default();
        let loaded = relation.cube.coverage.extent();
        let mut micros = loaded.map_or(0..0, |span| time::micros(span.start)..time::micros(span.end));
        let (mut filters, mut rest) = (Vec::new(), Vec::new());
        for &condition in &all {
            if let Some(allowed) = range(relation, condition) {
                micros = overlap(micros, allowed);
            } else if let Some(filter) = filter(relation, condition) {
                filters.push(filter);
            } else {
                rest.push(condition.clone());
            }
        }
        let is_on_hours =
            |micros: &Range<i64>| micros.start % MICROS_PER_HOUR == 0 && micros.end % MICROS_PER_HOUR == 0;
        let next_second = |micros: i64| micros + (-micros).rem_euclid(1_000_000);
        if !micros.is_empty() && !is_on_hours(&micros) {
            let in_seconds = next_second(micros.start)..next_second(micros.end);
            if is_on_hours(&in_seconds) && relation.has_whole_seconds() {
                micros = in_seconds;
            }
        }
        let can_match = !micros.is_empty() && !filters.iter().any(|it| it.op == Op::In && it.values.is_empty());
        let range = can_match
            .then(|| Span { start: Hour::of_micros(micros.start), end: Hour::of_micros(micros.end - 1).plus(1) });
        let declared = take_declared(relation, &all, &mut rest);
        Conditions { range, is_on_hours: !can_match || is_on_hours(&micros), filters, declared, rest }
    }
}

fn range(relation: &Relation, condition: &Expr) -> Option<Range<i64>> {
    match condition {
        Expr::BinaryOp { left, op, right } => {
            time::range(relation, left, op, right).or_else(|| time::range(relation, right, &mirrored(op), left))
        }
        Expr::Between { expr, negated: false, low, high } => Some(overlap(
            time::range(relation, expr, &BinaryOperator::GtEq, low)?,
            time::range(relation, expr, &BinaryOperator::LtEq, high)?,
        )),
        Expr::IsNotNull(expr) if relation.is_time(expr) => Some(i64::MIN..i64::MAX),
        _ => None,
    }
}

fn overlap(a: Range<i64>, b: Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The cube's own conditions that `all` imply, and that cover some of `rest`.
fn take_declared(relation: &Relation, all: &[&Expr], rest: &mut Vec<Expr>) -> Vec<String> {
    if rest.is_empty() {
        return Vec::new();
    }
    let given = all.iter().filter_map(|condition| relation.comparable(condition)).collect_vec();
    let taken = relation.cube.loaded.layout.columns.iter().filter_map(|coded| {
        let Coded::Condition(sql) = coded else { return None };
        let (condition, before) = (declared(sql)?, rest.len());
        let parts = conjuncts(&condition);
        if parts.iter().all(|part| given.contains(part)) {
            rest.retain(|condition| relation.comparable(condition).is_none_or(|it| !parts.contains(&&it)));
        }
        (rest.len() < before).then(|| sql.clone())
    });
    taken.collect()
}
