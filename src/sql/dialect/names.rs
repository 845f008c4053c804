//! The names of a query's columns.

use std::collections::HashSet;

use sqlparser::ast::{AccessExpr, Expr, SelectItem};

use super::analyser::Output;
use super::expressions::trim_name;
use crate::sql::syntax::folded;
use crate::sql::types::SqlType;

/// The name that PostgreSQL gives a column that has no alias.
pub fn of_expr(expr: &Expr, kind: &SqlType) -> String {
    own_name(expr).unwrap_or_else(|| name_of_form(expr, kind))
}

fn name_of_form(expr: &Expr, kind: &SqlType) -> String {
    match expr {
        Expr::Nested(expr) | Expr::Collate { expr, .. } => return name_of_form(expr, kind),
        Expr::CompoundFieldAccess { root, .. } => return name_of_form(root, kind),
        Expr::Cast { .. } | Expr::TypedString(_) | Expr::Interval(_) => {
            return kind.item().unwrap_or(kind).sent_as().name().to_owned();
        }
        Expr::Subquery(query) => match query.body.as_select().and_then(|select| select.projection.first()) {
            Some(SelectItem::UnnamedExpr(expr)) => return name_of_form(expr, kind),
            _ => "?column?",
        },
        Expr::Case { .. } => "case",
        _ => "?column?",
    }
    .to_owned()
}

/// One that lasts through a cast.
fn own_name(expr: &Expr) -> Option<String> {
    let name = match expr {
        Expr::Nested(expr) | Expr::Cast { expr, .. } | Expr::Collate { expr, .. } => return own_name(expr),
        Expr::Case { else_result, .. } => return own_name(else_result.as_ref()?),
        Expr::Identifier(name) => return Some(folded(name)),
        Expr::CompoundIdentifier(names) => return names.last().map(folded),
        Expr::Function(function) => return function.name.0.last()?.as_ident().map(folded),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let field =
                access_chain.iter().rev().find_map(|it| if let AccessExpr::Dot(name) = it { Some(name) } else { None });
            return own_name(field.unwrap_or(root));
        }
        Expr::Subquery(query) => {
            return match query.body.as_select()?.projection.first()? {
                SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias)),
                SelectItem::UnnamedExpr(expr) => own_name(expr),
                _ => None,
            };
        }
        Expr::Trim { trim_where, .. } => trim_name(trim_where.as_ref()),
        Expr::Substring { shorthand: true, .. } => "substr",
        Expr::Substring { .. } => "substring",
        Expr::AtTimeZone { .. } => "timezone",
        Expr::Extract { .. } => "extract",
        Expr::Ceil { .. } => "ceil",
        Expr::Floor { .. } => "floor",
        Expr::Position { .. } => "position",
        Expr::Overlay { .. } => "overlay",
        Expr::Exists { negated: false, .. } => "exists",
        Expr::Array(_) => "array",
        _ => return None,
    };
    Some(name.to_owned())
}

/// DuckDB takes names that differ only in case for one.
pub fn outputs(columns: impl IntoIterator<Item = (String, SqlType)>) -> Vec<Output> {
    let mut taken = HashSet::new();
    let unique = columns.into_iter().enumerate().map(|(place, (name, kind))| {
        let mut output = Output::new(&name, kind);
        while output.stored_name.is_empty() || !taken.insert(output.stored_name.to_lowercase()) {
            output.stored_name += &format!(":{place}");
        }
        output
    });
    unique.collect()
}
