//! Narrows a SELECT that DuckDB answers to the days that can matter, so that it joins and cleans no other detail rows.
//!
//! The SELECT keeps all its clauses, and reads a temporary view in place of the cube's table. That is faster for all days
//! too, as [`detail::rows`] explains.

use itertools::Itertools;
use sqlparser::ast::{BinaryOperator, Expr, GroupByExpr, InTarget, OrderByExpr, OrderBySort, Select};

use super::conditions::Conditions;
use super::relation::Relation;
use super::select::{output, temporary};
use super::{Step, Translator, measures, top, windows};
use crate::calendar::{Interval, Span};
use crate::cube::detail;
use crate::sql::published::select_list;
use crate::sql::syntax::{conjuncts, has, text};
use crate::warehouse::sql::{identifier, literal, within};

/// Up to this part of a cube's rows, a join is faster with them as its hashed side.
const FEW_ROWS: f64 = 0.2;
/// In one statement. Each can cost a scan that no time limit stops.
const MOST_WINDOWS: usize = 8;

/// A temporary view of some of a cube's rows.
pub struct Window {
    pub table: String,
    pub cube: String,
    /// `None` where no row can match.
    pub days: Option<Span>,
    /// Comes from this program and the subject. Of the statement it holds only quoted texts.
    pub sql: String,
}

/// Which rows a LIMIT keeps.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    Earliest,
    Latest,
    Any,
}

impl Translator<'_> {
    /// `rows` is how many are needed.
    pub(super) fn narrow(&mut self, select: &mut Select, order: &[OrderByExpr], rows: Option<u32>) {
        // A bare `SELECT *` has to stay as it is, since the SELECT around it may be for the engine.
        if select.selection.is_none() && rows.is_none() {
            return;
        }
        let ([from], ..MOST_WINDOWS) = (select.from.as_slice(), windows(&self.steps).count()) else { return };
        let Some(relation) = self.relation(&from.relation).filter(|_| from.joins.is_empty()) else { return };
        let conditions = Conditions::new(&relation, select.selection.as_ref());
        let limit = rows.zip(kept(select, order, &relation)).filter(|_| conditions.rest.is_empty());
        let days =
            limit.and_then(|limit| holding(&relation, &conditions, limit)).or(conditions.range.map(Interval::span));

        let (cube, timeline) = (relation.cube.definition(), &relation.cube.loaded.engine.facts.timeline);
        let are_few = days.map_or(0, |days| timeline.rows_in(days)) as f64 <= timeline.rows() as f64 * FEW_ROWS;
        let equalities = select.selection.iter().flat_map(conjuncts).filter_map(|it| on_source(&relation, it));
        let on_days = match are_few {
            true => detail::on_few_days(cube, days.as_slice()),
            false => within(&identifier(&cube.time), days.as_slice()),
        };
        let sql = format!(
            "SELECT {} FROM {} WHERE {} {}",
            select_list(relation.table.columns.iter().map(|column| (&column.name, &column.sql))),
            detail::rows(&relation.cube.subject.subject, cube),
            std::iter::once(on_days).chain(equalities).join(" AND "),
            // Pages read different days, and fit together only in an order that starts with the time.
            if matches!(limit, Some((_, Kept::Any))) { "ORDER BY ALL" } else { "" }
        );
        let table = format!("rows_{}", self.steps.len() + 1);
        select.from[0].relation = temporary(&table, &relation.alias);
        self.steps.push(Step::Narrow(Window { table, cube: relation.cube.loaded.layout.cube.clone(), days, sql }));
    }
}

/// `None` unless each matching row gives one row of the result, and the order is none or starts with the time.
fn kept(select: &Select, order: &[OrderByExpr], relation: &Relation) -> Option<Kept> {
    let reads_others = |expr: &Expr| measures::aggregate(expr).is_some() || top::reads_other_rows(expr);
    let is_row_by_row = matches!(&select.group_by, GroupByExpr::Expressions(keys, more) if keys.is_empty() && more.is_empty())
        && select.having.is_none()
        && select.distinct.is_none()
        && !has(select, reads_others)
        && !order.iter().any(|key| has(key, reads_others));
    let Some(first) = order.first() else { return is_row_by_row.then_some(Kept::Any) };
    let sorted_by = output(select, &first.expr).unwrap_or(&first.expr);
    match first.options.sort {
        _ if !is_row_by_row || !relation.is_time(sorted_by) => None,
        None | Some(OrderBySort::Asc) => Some(Kept::Earliest),
        Some(OrderBySort::Desc) => Some(Kept::Latest),
        Some(OrderBySort::Using(_)) => None,
    }
}

/// The start or the end of the range that holds so many matching rows. `None` where it takes all of it.
fn holding(relation: &Relation, conditions: &Conditions, (rows, kept): (u32, Kept)) -> Option<Span> {
    let mut days = relation.cube.rows_by_day(conditions.range?, &conditions.predicate).ok()?;
    let range = conditions.range?.span();
    if kept == Kept::Latest {
        days.reverse();
    }
    let mut found = 0;
    let (last_needed, _) = days.into_iter().find(|(_, matching)| (found += matching, found >= rows.into()).1)?;
    Some(match kept {
        Kept::Latest => Span { start: last_needed.start, ..range },
        Kept::Earliest | Kept::Any => Span { end: last_needed.end, ..range },
    })
}

/// A comparison with texts, repeated on the detail column, where DuckDB can apply it while it scans.
fn on_source(relation: &Relation, condition: &Expr) -> Option<String> {
    let (column, values) = match condition {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => (left, std::slice::from_ref(&**right)),
        Expr::In { expr, target: InTarget::List(items), negated: false, .. } => (expr, items.as_slice()),
        _ => return None,
    };
    let source = relation.column(column).filter(|column| column.stored_as == "VARCHAR")?.source.as_ref()?;
    let values = values.iter().map(|value| text(value).map(literal)).collect::<Option<Vec<_>>>()?;
    Some(format!("{} IN ({})", identifier(source), values.join(", ")))
}
