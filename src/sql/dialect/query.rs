//! Queries: WITH, set operations, VALUES and LIMIT.

use std::ops::ControlFlow;

use itertools::Itertools;
use sqlparser::ast::{
    Cte, Expr, LimitClause, Offset, OffsetRows, OrderBy, OrderByExpr, OrderByKind, Query, SelectItem, SetExpr,
    SetOperator, SetQuantifier, TableFactor, Value, Values, With, visit_relations,
};

use super::analyser::{Analyser, Output, TypedQuery, WITH_PREFIX, unsupported};
use super::call_syntax::sorted_by;
use super::casts::is_held_alike;
use super::from::renamed;
use super::select::{output_place, query_of, select_from};
use super::{names, overloads};
use crate::sql::error::{Result, State};
use crate::sql::syntax::{self, alias, folded, quoted};
use crate::sql::types::{SqlType, SqlType as T};

/// As a part of a set operation.
fn body_of(query: Query) -> Box<SetExpr> {
    let is_bare = query.with.is_none() && query.order_by.is_none() && query.limit_clause.is_none();
    if is_bare && query.body.as_select().is_some() { query.body } else { Box::new(SetExpr::Query(Box::new(query))) }
}

fn derived(query: Query, name: &str) -> TableFactor {
    TableFactor::Derived { lateral: false, subquery: Box::new(query), alias: Some(alias(name)), sample: None }
}

impl Analyser<'_> {
    pub fn query(&mut self, query: &Query) -> Result<TypedQuery> {
        let typed = self.open_query(query)?;
        self.closed(typed)
    }

    /// Outputs of unknown type become text.
    fn closed(&mut self, typed: TypedQuery) -> Result<TypedQuery> {
        let kinds = typed.outputs.iter().map(|it| if it.kind == T::Unknown { T::Text } else { it.kind.clone() });
        let kinds = kinds.collect_vec();
        self.converted(typed, &kinds)
    }

    /// An output can be of unknown type, which the other side of a UNION then settles.
    fn open_query(&mut self, query: &Query) -> Result<TypedQuery> {
        let is_plain = query.for_clause.is_none() && query.settings.is_none() && query.format_clause.is_none();
        if !is_plain || !query.pipe_operators.is_empty() {
            return Err(unsupported("a clause of that query"));
        }
        let known = self.defined.len();
        let with = query.with.as_ref().map(|with| self.with(with)).transpose()?;
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(OrderByKind::All(_)) => return Err(unsupported("ORDER BY ALL")),
            None => &[],
        };
        let mut typed = self.body(&query.body, order)?;
        typed.query.limit_clause = self.limit(query)?;
        typed.query.with = with;
        self.defined.truncate(known);
        Ok(typed)
    }

    fn body(&mut self, body: &SetExpr, order: &[OrderByExpr]) -> Result<TypedQuery> {
        let mut typed = match body {
            SetExpr::Select(select) => return self.select(select, order),
            SetExpr::Values(values) => self.values(values)?,
            SetExpr::Query(inner) => {
                let inner = self.query(inner)?;
                TypedQuery { query: query_of(SetExpr::Query(Box::new(inner.query))), ..inner }
            }
            SetExpr::SetOperation { left, right, .. } => {
                let (left, right) = (self.body(left, &[])?, self.body(right, &[])?);
                self.set_operation(body, left, right)?
            }
            _ => return Err(State::NotAllowed.because("only one SELECT is allowed here. Write SELECT * FROM …")),
        };
        let keys = order.iter().map(|key| {
            let place = output_place(&key.expr, &typed.outputs, |_, _| false)?;
            let place = place.ok_or_else(|| unsupported(format!("ORDER BY {key}, which is not an output,")))?;
            sorted_by(syntax::number(place + 1), &key.options)
        });
        let kind = OrderByKind::Expressions(keys.try_collect()?);
        typed.query.order_by = (!order.is_empty()).then_some(OrderBy { kind, interpolate: None });
        Ok(typed)
    }

    fn set_operation(&mut self, written: &SetExpr, left: TypedQuery, right: TypedQuery) -> Result<TypedQuery> {
        let (op, set_quantifier) = match written {
            SetExpr::SetOperation {
                op,
                set_quantifier: all @ (SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None),
                ..
            } if *op != SetOperator::Minus => (*op, *all),
            _ => return Err(unsupported("that set operation")),
        };
        if left.outputs.len() != right.outputs.len() {
            return Err(
                State::Syntax.because(format!("the sides of {op} differ. Give both the same number of columns"))
            );
        }
        let is_null = |side: &TypedQuery, place: usize| {
            let item = side.query.body.as_select().map(|select| &select.projection[place]);
            matches!(item, Some(SelectItem::ExprWithAlias { expr, .. }) if syntax::value(expr) == Some(&Value::Null))
        };
        let common = (0..left.outputs.len()).map(|place| {
            let sides = [&left, &right].into_iter().filter(|side| !is_null(side, place));
            overloads::common_of(&sides.map(|side| &side.outputs[place].kind).collect_vec())
        });
        let common: Vec<_> = common.try_collect()?;
        let (left, right) = (self.converted(left, &common)?, self.converted(right, &common)?);
        let body = SetExpr::SetOperation { left: body_of(left.query), op, set_quantifier, right: body_of(right.query) };
        Ok(TypedQuery { query: query_of(body), outputs: left.outputs })
    }

    /// With outputs of exactly these types.
    pub fn converted(&mut self, mut typed: TypedQuery, kinds: &[SqlType]) -> Result<TypedQuery> {
        if let SetExpr::Select(select) = &mut *typed.query.body {
            for (item, output, kind) in itertools::izip!(&mut select.projection, &mut typed.outputs, kinds) {
                if let (SelectItem::ExprWithAlias { expr, .. }, T::Unknown) = (item, &output.kind) {
                    *expr = self.expr(expr).and_then(|literal| self.convert(literal, kind))?.expr;
                    output.kind = kind.clone();
                }
            }
        }
        if !typed.outputs.iter().zip(kinds).all(|(output, kind)| is_held_alike(&output.kind, kind)) {
            let values =
                typed.outputs.iter().zip(kinds).map(|(it, kind)| self.convert(it.field_of("rows").value, kind));
            let exprs = values.map_ok(|value| value.expr).try_collect()?;
            typed.query = select_from(exprs, &typed.outputs, Some(derived(typed.query, "rows")));
        }
        typed.outputs.iter_mut().zip(kinds).for_each(|(output, kind)| output.kind = kind.clone());
        Ok(typed)
    }

    fn values(&mut self, written: &Values) -> Result<TypedQuery> {
        let width = written.rows.iter().map(|row| row.content.len()).all_equal_value().ok().filter(|width| *width > 0);
        let width =
            width.ok_or_else(|| State::Syntax.because("the rows of VALUES differ. Give all the same length"))?;
        let (mut values, mut columns) = (Values { explicit_row: false, ..written.clone() }, Vec::new());
        for place in 0..width {
            let column = self.exprs(written.rows.iter().map(|row| &row.content[place]))?;
            let (column, kind) = self.unified(column)?;
            values.rows.iter_mut().zip(column).for_each(|(row, value)| row.content[place] = value.expr);
            columns.push((format!("column{}", place + 1), kind));
        }
        let outputs = names::outputs(columns);
        // DuckDB's own names for them count from 0.
        let exprs =
            (0..width).map(|place| Expr::CompoundIdentifier(vec![quoted("rows"), quoted(format!("col{place}"))]));
        let from = derived(query_of(SetExpr::Values(values)), "rows");
        Ok(TypedQuery { query: select_from(exprs.collect(), &outputs, Some(from)), outputs })
    }

    fn with(&mut self, with: &With) -> Result<With> {
        let mut tables = Vec::new();
        for table in &with.cte_tables {
            let name = folded(&table.alias.name);
            let is_named = |it: &_| matches!(syntax::parts(it)[..], [own] if own.eq_ignore_ascii_case(&name));
            let reads_itself = visit_relations(&table.query, |it| {
                if is_named(it) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            let typed = if with.recursive && reads_itself.is_break() {
                self.recursive(table)?
            } else {
                self.query(&table.query)?
            };
            self.defined.push((name.clone(), renamed(typed.outputs, Some(&table.alias))?));
            let (mut alias, closing_paren_token) =
                (alias(&format!("{WITH_PREFIX}{name}")), table.closing_paren_token.clone());
            alias.explicit = false;
            tables.push(Cte {
                alias,
                query: Box::new(typed.query),
                from: None,
                materialized: table.materialized,
                closing_paren_token,
            });
        }
        Ok(With { with_token: with.with_token.clone(), recursive: with.recursive, cte_tables: tables })
    }

    /// The first part settles the types.
    fn recursive(&mut self, table: &Cte) -> Result<TypedQuery> {
        let Query { with: None, order_by: None, limit_clause: None, fetch: None, body, .. } = &*table.query else {
            return Err(unsupported("a recursive query with WITH, ORDER BY or LIMIT"));
        };
        let SetExpr::SetOperation { left, op: SetOperator::Union, right, .. } = &**body else {
            return Err(unsupported("a recursive query without UNION"));
        };
        let first = self.body(left, &[]).and_then(|first| self.closed(first))?;
        // Each step can give a numeric another scale.
        let widened = |it: &Output| if it.kind.is_like(&T::Numeric) { T::Numeric } else { it.kind.clone() };
        let kinds = first.outputs.iter().map(widened).collect_vec();
        let first = self.converted(first, &kinds)?;
        self.defined.push((folded(&table.alias.name), renamed(first.outputs.clone(), Some(&table.alias))?));
        let step = self.body(right, &[])?;
        self.defined.pop();
        let whole = self.set_operation(body, first, step)?;
        if let Some((output, kind)) = whole.outputs.iter().zip(&kinds).find(|(it, kind)| !is_held_alike(kind, &it.kind))
        {
            let message =
                format!("`{}` starts as {kind} and goes on as {}. Cast its first value", output.name, output.kind);
            return Err(State::Invalid.because(message));
        }
        Ok(whole)
    }

    fn limit(&mut self, query: &Query) -> Result<Option<LimitClause>> {
        let one = syntax::number(1);
        let (limit, offset) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref())
            }
            Some(other) => return Err(unsupported(other)),
        };
        let limit = match &query.fetch {
            Some(fetch) if fetch.with_ties || fetch.percent || limit.is_some() => return Err(unsupported(fetch)),
            Some(fetch) => Some(fetch.quantity.as_ref().unwrap_or(&one)),
            None => limit,
        };
        let mut count = |expr| self.expr(expr).and_then(|it| self.assigned(it, &T::Int8, "LIMIT")).map(|it| it.expr);
        let (limit, offset) = (limit.map(&mut count).transpose()?, offset.map(|it| count(&it.value)).transpose()?);
        let offset = offset.map(|value| Offset { value, rows: OffsetRows::None });
        Ok((limit.is_some() || offset.is_some()).then_some(LimitClause::LimitOffset {
            limit,
            offset,
            limit_by: Vec::new(),
        }))
    }
}
