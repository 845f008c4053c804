//! Rewrites a PostgreSQL query so that it means the same to DuckDB, and points its table names at the published tables.

mod expressions;
mod render;
mod time_formats;

use std::ops::ControlFlow;

use itertools::Itertools;
use sqlparser::ast::{
    Expr, Ident, LimitClause, ObjectName, OrderByExpr, OrderBySort, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, TableAlias, TableFactor, VisitMut, VisitorMut,
};

pub use self::render::render;
use super::error::{Error, Result, State};
use super::published::{CATALOG, Published};
use super::session::Session;
use super::syntax::{self, alias, parts, path, quoted};
use super::{DATABASE, catalog};

/// Goes before each name that WITH defines, so that such a name can never stand for a table of the warehouse.
pub const WITH_PREFIX: &str = "with ";

pub fn rewrite(query: &mut Query, published: &Published, session: &Session) -> Result<()> {
    let _ = query.visit(&mut LowerCase);
    query.visit(&mut Rewriter { published, session, scopes: Vec::new() }).break_value().map_or(Ok(()), Err)
}

/// What PostgreSQL does to names without quotes.
struct LowerCase;

impl VisitorMut for LowerCase {
    type Break = ();

    fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<()> {
        if ident.quote_style.is_none() {
            ident.value.make_ascii_lowercase();
        }
        ControlFlow::Continue(())
    }
}

struct Rewriter<'a> {
    published: &'a Published,
    session: &'a Session,
    /// One for each query around the place that is visited.
    scopes: Vec<Scope>,
}

/// The names of one WITH. Each can be used once its own query has ended.
struct Scope {
    names: Vec<String>,
    usable: usize,
}

impl VisitorMut for Rewriter<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        let defined = query.with.iter_mut().flat_map(|with| &mut with.cte_tables).map(|table| {
            let name = table.alias.name.value.clone();
            table.alias.name = quoted(format!("{WITH_PREFIX}{name}"));
            name
        });
        let names = defined.collect_vec();
        self.scopes.push(Scope { usable: if is_recursive { names.len() } else { 0 }, names });
        if let Some(fetch) = query.fetch.take_if(|fetch| !fetch.with_ties && !fetch.percent) {
            let offset = match query.limit_clause.take() {
                Some(LimitClause::LimitOffset { offset, .. }) => offset,
                _ => None,
            };
            let limit = Some(fetch.quantity.unwrap_or_else(|| syntax::number(1)));
            query.limit_clause = Some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() });
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.scopes.pop();
        // A query's WITH is visited before the rest of it.
        if let Some(outer) = self.scopes.last_mut() {
            outer.usable += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        for item in &mut select.projection {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    *item = SelectItem::ExprWithAlias { alias: quoted(output_name(expr)), expr: expr.clone() };
                }
                SelectItem::ExprWithAlias { alias, .. } => alias.quote_style = Some('"'),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                    *table = path(&[parts(table).pop().unwrap_or_default()]);
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        match factor {
            TableFactor::Table { name, alias, args: None, inheritance, .. } => {
                // No table inherits from another, so `ONLY` and `*` change nothing.
                *inheritance = None;
                return flow(self.resolve(name, alias));
            }
            TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
                let function = parts(name).pop().unwrap_or_default().to_owned();
                name_only_column(alias);
                *name = path(&[&function]);
            }
            TableFactor::UNNEST { alias, .. } => name_only_column(alias),
            TableFactor::Derived { alias: Some(alias), .. } => alias.name.quote_style = Some('"'),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_order_by_expr(&mut self, key: &mut OrderByExpr) -> ControlFlow<Error> {
        key.options.nulls_first.get_or_insert(key.options.sort == Some(OrderBySort::Desc));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        flow(expressions::rewrite(expr, self.session, self.published.timezone))
    }
}

impl Rewriter<'_> {
    fn resolve(&self, name: &mut ObjectName, known_as: &mut Option<TableAlias>) -> Result<()> {
        let unknown = || {
            let known = self.published.tables.keys().join(", ");
            State::UnknownTable.because(format!("there is no table `{name}`. Use one of {known}"))
        };
        let (schema, table) = match parts(name)[..] {
            [table] => (None, table),
            [schema, table] | [DATABASE, schema, table] => (Some(schema), table),
            _ => return Err(unknown()),
        };
        let mut defined = self.scopes.iter().flat_map(|scope| scope.names.iter().take(scope.usable));
        let resolved = match (schema, self.published.table(table), catalog::schema_of(schema, table)) {
            (None, ..) if defined.any(|name| name == table) => path(&[&format!("{WITH_PREFIX}{table}")]),
            (None | Some("public"), Some((table, _)), _) => path(&[CATALOG, "public", table]),
            (.., Some(schema)) => path(&[CATALOG, schema, table]),
            _ => return Err(unknown()),
        };
        known_as.get_or_insert_with(|| alias(table)).name.quote_style = Some('"');
        *name = resolved;
        Ok(())
    }
}

/// In `generate_series(1, 3) AS n`, the column is `n` too.
fn name_only_column(alias: &mut Option<TableAlias>) {
    if let Some(alias) = alias.as_mut().filter(|alias| alias.columns.is_empty()) {
        alias.columns.push(sqlparser::ast::TableAliasColumnDef { name: alias.name.clone(), data_type: None });
    }
}

/// The name that PostgreSQL gives a column that has no alias.
fn output_name(expr: &Expr) -> String {
    match expr {
        Expr::Nested(expr) | Expr::Cast { expr, .. } | Expr::Collate { expr, .. } => return output_name(expr),
        Expr::Function(function) => syntax::function_name(function),
        Expr::Case { .. } => "case",
        Expr::Extract { .. } => "date_part",
        Expr::Exists { .. } => "exists",
        Expr::Array(_) => "array",
        other => syntax::column(other).map_or("?column?", |(_, name)| name),
    }
    .to_owned()
}

fn flow(outcome: Result<()>) -> ControlFlow<Error> {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}
