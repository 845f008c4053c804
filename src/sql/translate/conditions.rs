//! Shares a WHERE clause out into a range, a predicate and a rest.

use std::ops::Range;

use itertools::Itertools;
use sqlparser::ast::{BinaryOperator, Expr};

use super::filters::{filter, mirrored};
use super::relation::{Relation, comparable};
use super::time;
use crate::calendar::{Interval, Moment};
use crate::cube::Coded;
use crate::engine::Field;
use crate::query::{Predicate, Term};
use crate::sql::syntax::conjuncts;

pub struct Conditions {
    /// `None` where no row can match.
    pub range: Option<Interval>,
    pub predicate: Predicate,
    /// What the engine cannot apply.
    pub rest: Vec<Expr>,
}

impl Conditions {
    pub fn new(relation: &Relation, selection: Option<&Expr>) -> Conditions {
        let all = selection.map(conjuncts).unwrap_or_default();
        let loaded = relation.cube.coverage.extent();
        let mut micros = loaded.map_or(0..0, |span| time::micros(span.start)..time::micros(span.end));
        let (mut terms, mut rest) = (Vec::new(), Vec::new());
        for &condition in &all {
            if let Some(allowed) = range(relation, condition) {
                micros = overlap(micros, allowed);
            } else if let Some(Ok(term)) = filter(relation, condition).map(|it| Term::of_filter(it, relation.cube)) {
                terms.push(term);
            } else {
                rest.push(condition.clone());
            }
        }
        terms.extend(take_declared(relation, &all, &mut rest));
        let (range, predicate) =
            (Interval { start: Moment(micros.start), end: Moment(micros.end) }, Predicate::from_iter(terms));
        Conditions { range: (!range.is_empty() && !predicate.is_never_true()).then_some(range), predicate, rest }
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
fn take_declared(relation: &Relation, all: &[&Expr], rest: &mut Vec<Expr>) -> Vec<Term> {
    if rest.is_empty() {
        return Vec::new();
    }
    let given = all.iter().map(|condition| comparable(condition)).collect_vec();
    let taken = relation.cube.loaded.layout.columns.iter().enumerate().filter_map(|(column, coded)| {
        let Coded::Condition(sql) = coded else { return None };
        let (condition, before) = (relation.declared(sql)?, rest.len());
        let parts = conjuncts(&condition);
        if parts.iter().all(|part| given.contains(part)) {
            rest.retain(|condition| !parts.contains(&&comparable(condition)));
        }
        (rest.len() < before).then_some(Term::Condition(Field::Column(column)))
    });
    taken.collect()
}
