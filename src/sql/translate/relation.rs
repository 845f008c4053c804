//! A cube as one SELECT sees it.

use duckdb::Connection;
use itertools::Itertools;
use sqlparser::ast::{BinaryOperator, Expr, TableFactor};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::Translator;
use crate::query::ServedCube;
use crate::sql::dialect::{self, Call};
use crate::sql::parse::is_among;
use crate::sql::published::{CATALOG, Column, Published, Role, Table};
use crate::sql::syntax::{self, function_name, quoted};
use crate::sql::types::SqlType;

/// The functions that mean the same in a subject's SQL, which is DuckDB's, as in a statement.
const SHARED_FUNCTIONS: &str = "abs coalesce contains ends_with greatest least length lower nullif starts_with";

pub struct Relation<'a> {
    pub cube: &'a ServedCube,
    pub table: &'a Table,
    pub alias: String,
    pub published: &'a Published,
    pub db: &'a Connection,
}

impl<'a> Translator<'a> {
    pub(super) fn relation(&self, factor: &TableFactor) -> Option<Relation<'a>> {
        let (name, alias) = match factor {
            TableFactor::Table { name, alias, args: None, sample: None, with_ordinality: false, .. } => (name, alias),
            // BI tools wrap a table like this when it is given as SQL.
            TableFactor::Derived { subquery, alias, sample: None, .. } => {
                let inner = &subquery.body.as_select()?.from.first()?.relation;
                let whole = self.relation(inner)?;
                let name = |column: &Column| quoted(&column.name);
                let all = whole.table.columns.iter().map(|it| format!("{}.{1} AS {1}", quoted(&whole.alias), name(it)));
                if subquery.to_string() != format!("SELECT {} FROM {inner}", all.format(", ")) {
                    return None;
                }
                return Some(Relation { alias: alias.as_ref()?.name.value.clone(), ..whole });
            }
            _ => return None,
        };
        let [CATALOG, "public", name] = syntax::parts(name)[..] else { return None };
        let (cube, table) = (self.snapshot.cubes.get(name)?, self.published.tables.get(name)?);
        Some(Relation {
            cube,
            table,
            alias: alias.as_ref()?.name.value.clone(),
            published: self.published,
            db: self.db,
        })
    }
}

impl<'a> Relation<'a> {
    pub fn column(&self, expr: &Expr) -> Option<&'a Column> {
        let (table, name) = syntax::column(expr)?;
        self.table.column(name).filter(|_| table.is_none_or(|table| table.eq_ignore_ascii_case(&self.alias)))
    }

    pub fn is_time(&self, expr: &Expr) -> bool {
        self.column(expr).is_some_and(|column| column.role == Role::Time)
    }

    /// A condition or an amount from the subject's definition, in the form of [`comparable`]. `None` where a statement
    /// cannot say the same.
    pub fn declared(&self, sql: &str) -> Option<Expr> {
        let mut parser = Parser::new(&DuckDbDialect {}).try_with_sql(sql).ok()?;
        let expr = parser.parse_expr().ok().filter(|_| parser.peek_token() == Token::EOF)?;
        if syntax::has(&expr, differs_in_duckdb) {
            return None;
        }
        let columns = self.table.columns.iter().filter_map(|column| {
            let shown = Expr::CompoundIdentifier(vec![quoted(&self.alias), quoted(&column.name)]);
            Some((column.source.clone()?, shown, column.kind.clone()))
        });
        let columns = columns.unique_by(|(source, ..)| source.clone()).collect();
        Some(comparable(&dialect::typed_over(&expr, columns, None, self.published).ok()?))
    }
}

fn differs_in_duckdb(expr: &Expr) -> bool {
    use BinaryOperator::*;
    match expr {
        Expr::BinaryOp { op, .. } => {
            !matches!(op, Plus | Minus | Multiply | Modulo | Eq | NotEq | Lt | LtEq | Gt | GtEq | And | Or)
        }
        Expr::Function(function) => !is_among(function_name(function), SHARED_FUNCTIONS),
        Expr::Like { pattern, .. } | Expr::ILike { pattern, .. } => {
            syntax::text(pattern).is_none_or(|it| it.contains('\\'))
        }
        Expr::Cast { .. }
        | Expr::SimilarTo { .. }
        | Expr::Extract { .. }
        | Expr::Substring { .. }
        | Expr::AtTimeZone { .. } => true,
        _ => false,
    }
}

/// Without a cast that keeps the value of an exact number.
pub fn uncast(expr: &Expr) -> &Expr {
    let keeps_value = |call: &Call| match (&call.arguments[0], &call.result) {
        (from, SqlType::Numeric) => from.scale().is_some(),
        (from, to) => from.scale().is_some_and(|scale| Some(scale) <= to.scale()) && !to.is_integer(),
    };
    Call::of_cast(expr).filter(|(_, call)| keeps_value(call)).map_or(expr, |(operand, _)| uncast(operand))
}

/// In a form that is equal for two expressions of one meaning, whatever the types of their whole constants.
pub fn comparable(expr: &Expr) -> Expr {
    let mut expr = uncast(expr).clone();
    syntax::change_each(&mut expr, |expr| {
        if let Some(number) = syntax::integer(expr) {
            *expr = syntax::number(number);
        }
    });
    expr
}
