//! One SELECT: its outputs, its conditions, and the keys that it groups and sorts by.

use std::sync::LazyLock;

use itertools::Itertools;
use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, OrderBy, OrderByExpr, OrderByKind, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, TableFactor, TableWithJoins,
};

use super::analyser::{Analyser, Field, Output, Scope, TypedQuery, matching, only_field, unsupported};
use super::call_syntax::sorted_by;
use super::names;
use crate::sql::error::{Result, State};
use crate::sql::syntax::{self, folded, quoted, unbracketed};

/// PostgreSQL's own limit. Each `*` in a chain of subqueries could double the columns.
const MOST_OUTPUTS: usize = 1664;

/// The typed tree is built from this, so that nothing of the statement gets into it untyped.
static BLANK: LazyLock<Query> = LazyLock::new(|| *syntax::parsed("SELECT 1", |parser| parser.parse_query()));

fn blank_select() -> Select {
    BLANK.body.as_select().expect("it is a SELECT").clone()
}

pub fn query_of(body: SetExpr) -> Query {
    Query { body: Box::new(body), ..BLANK.clone() }
}

fn projection(exprs: Vec<Expr>, outputs: &[Output]) -> Vec<SelectItem> {
    exprs
        .into_iter()
        .zip(outputs)
        .map(|(expr, it)| SelectItem::ExprWithAlias { expr, alias: quoted(&it.stored_name) })
        .collect()
}

pub fn select_from(exprs: Vec<Expr>, outputs: &[Output], from: Option<TableFactor>) -> Query {
    let from = from.map(|relation| TableWithJoins { relation, joins: Vec::new() }).into_iter().collect();
    query_of(SetExpr::Select(Box::new(Select { projection: projection(exprs, outputs), from, ..blank_select() })))
}

/// The output that a key names, by its place or its name. `are_same` tells whether two outputs have one expression.
pub fn output_place(key: &Expr, outputs: &[Output], are_same: impl Fn(usize, usize) -> bool) -> Result<Option<usize>> {
    match unbracketed(key) {
        Expr::Identifier(name) => {
            let numbered = outputs.iter().enumerate().collect_vec();
            let places = matching(&numbered, &folded(name), |it| &it.1.name).iter().map(|it| it.0).collect_vec();
            if places.iter().tuple_windows().any(|(a, b)| !are_same(*a, *b)) {
                return Err(
                    State::Invalid.because(format!("several outputs are named `{name}`. Give its place instead"))
                );
            }
            Ok(places.first().copied())
        }
        constant @ Expr::Value(_) if syntax::placeholder(constant).is_none() => {
            let place = syntax::integer(constant).filter(|place| (1..=outputs.len() as i64).contains(place));
            let stray = || State::Invalid.because(format!("{key} is not the place of an output. Count from 1"));
            Ok(Some(place.ok_or_else(stray)? as usize - 1))
        }
        _ => Ok(None),
    }
}

fn check_clauses(select: &Select) -> Result<()> {
    let lists =
        [select.lateral_views.len(), select.connect_by.len(), select.cluster_by.len(), select.distribute_by.len()];
    let is_plain = lists == [0; 4]
        && select.sort_by.is_empty()
        && select.top.is_none()
        && select.exclude.is_none()
        && select.prewhere.is_none()
        && select.qualify.is_none();
    if is_plain { Ok(()) } else { Err(unsupported("a clause that PostgreSQL lacks, such as QUALIFY or TOP,")) }
}

/// The outputs of the SELECT that is being typed.
struct Projected {
    outputs: Vec<Output>,
    exprs: Vec<Expr>,
}

impl Projected {
    fn place(&self, key: &Expr) -> Result<Option<usize>> {
        output_place(key, &self.outputs, |a, b| self.exprs[a] == self.exprs[b])
    }
}

impl Analyser<'_> {
    pub fn select(&mut self, written: &Select, order: &[OrderByExpr]) -> Result<TypedQuery> {
        check_clauses(written)?;
        self.scopes.push(Scope { windows: written.named_window.clone(), ..Scope::default() });
        let mut select = blank_select();
        select.from = written.from.iter().map(|tables| self.joined_tables(tables)).try_collect()?;
        select.selection = written.selection.as_ref().map(|it| self.condition(it, "WHERE")).transpose()?;
        let projected = self.projected(&written.projection)?;
        select.group_by = match &written.group_by {
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => GroupByExpr::Expressions(
                keys.iter().map(|key| self.grouping(key, &projected)).try_collect()?,
                Vec::new(),
            ),
            other => return Err(unsupported(other)),
        };
        select.having = written.having.as_ref().map(|it| self.condition(it, "HAVING")).transpose()?;
        select.distinct = match &written.distinct {
            Some(Distinct::On(keys)) => {
                Some(Distinct::On(keys.iter().map(|it| self.sort_key(it, &projected)).try_collect()?))
            }
            other => other.clone(),
        };
        let mut keys = Vec::new();
        for key in order {
            let expr = self.sort_key(&key.expr, &projected)?;
            if select.distinct == Some(Distinct::Distinct) && syntax::value(&expr).is_none() {
                return Err(State::Invalid.because(format!("SELECT DISTINCT cannot sort by {key}. Select that too")));
            }
            keys.push(sorted_by(expr, &key.options)?);
        }
        self.scopes.pop();

        select.projection = projection(projected.exprs, &projected.outputs);
        let order_by =
            (!keys.is_empty()).then_some(OrderBy { kind: OrderByKind::Expressions(keys), interpolate: None });
        let query = Query { order_by, ..query_of(SetExpr::Select(Box::new(select))) };
        Ok(TypedQuery { query, outputs: projected.outputs })
    }

    fn projected(&mut self, items: &[SelectItem]) -> Result<Projected> {
        let mut fields = Vec::new();
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    let value = self.expr(expr)?;
                    fields.push(Field { name: names::of_expr(expr, &value.kind), value });
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    fields.push(Field { name: folded(alias), value: self.expr(expr)? })
                }
                SelectItem::Wildcard(_) if item.to_string() == "*" => {
                    fields.extend(self.scope().fields.iter().cloned())
                }
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _)
                    if item.to_string().ends_with('*') =>
                {
                    let table = name.0.last().and_then(|part| part.as_ident()).map(folded).unwrap_or_default();
                    fields.extend(self.table(&table)?.iter().cloned());
                }
                _ => return Err(unsupported(format!("`{item}`"))),
            }
            if fields.len() > MOST_OUTPUTS {
                return Err(
                    State::TooLarge.because(format!("a SELECT has at most {MOST_OUTPUTS} columns. Select fewer"))
                );
            }
        }
        if fields.is_empty() {
            return Err(unsupported("a SELECT without columns"));
        }
        let (columns, exprs): (Vec<_>, _) =
            fields.into_iter().map(|it| ((it.name, it.value.kind), it.value.expr)).unzip();
        Ok(Projected { outputs: names::outputs(columns), exprs })
    }

    fn sort_key(&mut self, key: &Expr, projected: &Projected) -> Result<Expr> {
        if let Some(place) = projected.place(key)? {
            return Ok(syntax::number(place + 1));
        }
        let key = self.key(key)?;
        Ok(projected
            .exprs
            .iter()
            .position(|it| *it == key.expr)
            .map_or_else(|| key.into_key(), |place| syntax::number(place + 1)))
    }

    fn grouping(&mut self, key: &Expr, projected: &Projected) -> Result<Expr> {
        let mut each = |sets: &[Vec<Expr>]| -> Result<Vec<Vec<Expr>>> {
            sets.iter().map(|set| set.iter().map(|key| self.grouping(key, projected)).collect()).collect()
        };
        match key {
            Expr::Rollup(sets) => return each(sets).map(Expr::Rollup),
            Expr::Cube(sets) => return each(sets).map(Expr::Cube),
            Expr::GroupingSets(sets) => return each(sets).map(Expr::GroupingSets),
            Expr::Tuple(keys) => return each(std::slice::from_ref(keys)).map(Expr::GroupingSets),
            _ => {}
        }
        // Here a column of the tables goes before an output of the same name.
        let is_column = match unbracketed(key) {
            Expr::Identifier(name) => only_field(&self.scope().fields, &folded(name))?.is_some(),
            _ => false,
        };
        match if is_column { None } else { projected.place(key)? } {
            Some(place) => Ok(syntax::number(place + 1)),
            None => Ok(self.key(key)?.into_key()),
        }
    }
}
