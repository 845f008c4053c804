//! Lets the engine pick the first rows of a ranking, which spares it the labels of all the others.

use sqlparser::ast::{self, Expr, LimitClause, OrderByExpr, OrderBySort, Select};

use super::measures;
use super::relation::Relation;
use super::select::{output, outputs};
use crate::query::Order;
use crate::sql::functions::{Kind, kind_of};
use crate::sql::syntax::{self, integer};

/// LIMIT plus OFFSET, where they are constants.
pub fn rows_needed(query: &ast::Query) -> Option<u32> {
    let Some(LimitClause::LimitOffset { limit: Some(limit), offset, .. }) = &query.limit_clause else { return None };
    let count = |expr| u32::try_from(integer(expr)?).ok();
    count(limit)?.checked_add(offset.as_ref().map_or(Some(0), |offset| count(&offset.value))?)
}

/// Whether it is a window, or gives any number of rows.
pub fn reads_other_rows(expr: &Expr) -> bool {
    let Expr::Function(call) = expr else { return false };
    call.over.is_some() || kind_of(syntax::function_name(call)) == Some(Kind::Set)
}

/// ORDER BY as a query's `order`, where it names only measures, and nothing after the grouping reads other rows.
pub fn order(select: &Select, order: &[OrderByExpr], relation: &Relation) -> Option<Vec<Order>> {
    if select.having.is_some()
        || select.distinct.is_some()
        || outputs(select).any(|it| syntax::has(it.1, reads_other_rows))
    {
        return None;
    }
    let keys = order.iter().map(|key| {
        let expr = output(select, &key.expr).unwrap_or(&key.expr);
        let (name, measure, _) = measures::find(measures::aggregate(expr)?, relation)?;
        let is_descending = key.options.sort == Some(OrderBySort::Desc);
        (!measure.can_be_null).then(|| Order { column: name.to_owned(), is_descending })
    });
    keys.collect()
}
