//! Gives a query PostgreSQL's meaning, in two steps with `translate` between them.
//!
//! [`analyse`] builds a new tree, in which each column has its table, each `*` is spelled out, each implicit cast is
//! written, and each output that ORDER BY or GROUP BY names is a number. Only comparisons, AND, OR, NOT, IS, IN, BETWEEN,
//! CASE and plain LIKE keep their syntax. All else is a constant or a [`Call`] with its PostgreSQL name.
//! [`render`] then writes each call in DuckDB's form.

mod analyser;
mod call_syntax;
mod calls;
mod casts;
mod comparisons;
mod conditionals;
mod expressions;
mod from;
mod literals;
mod names;
mod overloads;
mod precedence;
mod query;
mod render;
mod select;
mod shortcuts;
mod typed;

use sqlparser::ast::{Expr, Query};

use self::analyser::{Analyser, Field, Scope};
pub use self::analyser::{Output, WITH_PREFIX};
pub use self::render::{render, shown};
pub use self::typed::Call;
use self::typed::Typed;
use super::error::{Result, State};
use super::published::Published;
use super::session::Session;
use super::types::SqlType;

/// The typed query, and the columns of its result.
pub fn analyse(query: &Query, published: &Published, session: &Session) -> Result<(Query, Vec<Output>)> {
    let mut analyser = Analyser::new(published, session);
    let mut typed = analyser.query(query)?;
    // The bound can stand after the expressions whose meaning it changes.
    if analyser.has_zoned_bound {
        analyser.sees_instants = true;
        typed = analyser.query(query)?;
    }
    let sent = typed.outputs.iter().map(|output| match &output.kind {
        SqlType::Regclass | SqlType::Regtype => Ok(SqlType::Text),
        SqlType::Row | SqlType::Numbered(_) => {
            Err(State::NotSupported.because("a row cannot be sent. Select its fields"))
        }
        other => Ok(other.clone()),
    });
    let sent = sent.collect::<Result<Vec<_>>>()?;
    let mut typed = analyser.converted(typed, &sent)?;
    for output in &mut typed.outputs {
        output.is_instant = analyser.sees_instants && matches!(output.kind, SqlType::Timestamp(Some(_)));
    }
    Ok((typed.query, typed.outputs))
}

/// The type of each parameter: as it is `given`, else as its place says, else unknown.
pub fn parameter_types(query: &Query, given: Vec<SqlType>, published: &Published, session: &Session) -> Vec<SqlType> {
    let mut analyser = Analyser::new(published, session);
    analyser.parameters = given;
    // A fault of the query is reported when it is described or run.
    let _ = analyser.query(query);
    analyser.parameters
}

/// Types an expression from this program or from a subject. Each of `columns` is a name that it may use, with what
/// stands for it and its type.
pub fn typed_over(
    expr: &Expr,
    columns: Vec<(String, Expr, SqlType)>,
    result: Option<&SqlType>,
    published: &Published,
) -> Result<Expr> {
    let session = Session::default();
    let mut analyser = Analyser::new(published, &session);
    let fields = columns.into_iter().map(|(name, expr, kind)| Field { name, value: Typed::new(expr, kind) });
    analyser.scopes.push(Scope { fields: fields.collect(), ..Scope::default() });
    let typed = analyser.expr(expr)?;
    Ok(if let Some(result) = result { analyser.convert(typed, result)? } else { typed }.expr)
}
