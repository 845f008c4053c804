//! Aggregate calls, as a cube's measures.

use indexmap::IndexMap;
use sqlparser::ast::{CaseWhen, DuplicateTreatment, Expr, Function, FunctionArguments};

use super::Obstacle;
use super::relation::{Relation, comparable};
use crate::model::Aggregate;
use crate::sql::dialect::{self, shown};
use crate::sql::functions;
use crate::sql::syntax::{self, function_name, integer, quoted};
use crate::sql::types::SqlType;
use crate::sql::values::numeric::Numeric;

/// Each row of the table of groups is one of the SELECT's groups, but a join can repeat it, and with no GROUP BY the
/// table can be empty.
const OF_COUNT: &str = "coalesce(sum(m), 0)";
const OF_DISTINCT: &str = "coalesce(max(m), 0)";
const OF_SUM: &str = "sum(m)";
/// With `ELSE 0`, the rows that fail the condition count too.
const OF_SUM_OR_ZERO: &str = "coalesce(sum(m), CASE WHEN count(*) > 0 THEN 0 END)";
/// `sum(1)` is NULL where a count is 0.
const OF_SUM_OF_ONES: &str = "sum(nullif(m, 0))";

/// The measures that a SELECT uses, by name.
#[derive(Default)]
pub struct Measures(pub IndexMap<String, Measure>);

#[derive(Default)]
pub struct Measure {
    /// `None` for one that is not read.
    pub stored_as: Option<String>,
    /// Whether it is a sum that can be over no values. The engine does not rank by those as SQL does.
    pub can_be_null: bool,
    /// Whether it is a sum of amounts that can be NULL, which are 0 to the engine.
    pub is_doubtful: bool,
}

/// What an aggregate call asks for.
struct Call<'a> {
    kind: Kind<'a>,
    condition: Option<&'a Expr>,
    /// Gives the call's value from the measure's column `m`.
    template: &'static str,
    /// Whether it is a sum that passes over the rows that fail its condition.
    can_be_empty: bool,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Count,
    Distinct(&'a Expr),
    Sum(&'a Expr),
}

/// The column that holds a measure. No cube's column has a space in its name.
pub fn column_of(measure: &str) -> String {
    format!("measure {measure}")
}

/// The call, where `expr` is an aggregate and no window.
pub fn aggregate(expr: &Expr) -> Option<&Function> {
    let Expr::Function(function) = expr else { return None };
    let kind = functions::kind_of(function_name(function));
    (function.over.is_none() && matches!(kind, Some(functions::Kind::Aggregate | functions::Kind::Ordered)))
        .then_some(function)
}

impl Measures {
    /// Makes each aggregate in `expr` read its measure's column.
    pub fn replace(&mut self, expr: &mut Expr, relation: &Relation) -> Result<(), Obstacle> {
        let mut outcome = Ok(());
        syntax::change_each(expr, |expr| {
            let Some(function) = aggregate(expr) else { return };
            let replaced = find(function, relation).and_then(|(name, found, template)| {
                let stored = SqlType::of_stored(found.stored_as.as_ref()?)?;
                let column = ("m".to_owned(), Expr::Identifier(quoted(column_of(name))), stored);
                let result = dialect::Call::of(function)?.result;
                let read =
                    dialect::typed_over(&syntax::fill(template, &[]), vec![column], Some(&result), relation.published);
                Some((name, found, read.ok()?))
            });
            let Some((name, found, read)) = replaced else {
                outcome = Err(format!("{} is not a measure that the engine has in this form", shown(expr)));
                return;
            };
            *expr = read;
            let known = self.0.entry(name.to_owned()).or_default();
            *known = Measure { is_doubtful: known.is_doubtful || found.is_doubtful, ..found };
        });
        outcome
    }
}

/// The measure with its name, and the call's template.
pub fn find<'a>(function: &Function, relation: &Relation<'a>) -> Option<(&'a str, Measure, &'static str)> {
    let Call { kind, condition, template, can_be_empty } = read(function)?;
    let is_same = |expr: &Expr, sql: &str| Some(comparable(expr)) == relation.declared(sql);
    let is_column = |expr, id: &str| {
        relation.column(expr).and_then(|it| it.source.as_ref()).is_some_and(|it| it.eq_ignore_ascii_case(id))
    };
    relation.cube.definition().measures.iter().find_map(|(name, measure)| {
        match (condition, &measure.condition) {
            (None, None) => {}
            (Some(condition), Some(sql)) if is_same(condition, sql) => {}
            _ => return None,
        }
        let (stored_as, is_doubtful) = match (kind, &measure.aggregate) {
            (Kind::Count, Aggregate::Count) => ("BIGINT".to_owned(), false),
            (Kind::Distinct(expr), Aggregate::Distinct(id)) if is_column(expr, id) => ("BIGINT".to_owned(), false),
            (Kind::Sum(expr), Aggregate::Sum(amount)) if is_same(expr, amount) => {
                (relation.sum_type(amount)?, !relation.is_never_null(amount))
            }
            _ => return None,
        };
        let can_be_null = can_be_empty || is_doubtful;
        Some((name.as_str(), Measure { stored_as: Some(stored_as), can_be_null, is_doubtful }, template))
    })
}

fn read(function: &Function) -> Option<Call<'_>> {
    let FunctionArguments::List(list) = &function.args else { return None };
    if !list.clauses.is_empty() {
        return None;
    }
    let is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
    let (name, filter) = (function_name(function), function.filter.as_deref());
    let (value, condition, otherwise) = match syntax::arguments(function)[..] {
        [] if name == "count" && !is_distinct => {
            return Some(Call { kind: Kind::Count, condition: filter, template: OF_COUNT, can_be_empty: false });
        }
        [Expr::Case { conditions, else_result, .. }, ..] if filter.is_none() => {
            let [CaseWhen { condition, result }] = &conditions[..] else { return None };
            (result, Some(condition), else_result.as_deref())
        }
        [value, ..] => (value, filter, None),
        _ => return None,
    };
    let is_else_zero = otherwise.is_some_and(is_zero);
    let (kind, template) = match (name, is_distinct) {
        ("count", true) if otherwise.is_none() => (Kind::Distinct(value), OF_DISTINCT),
        ("count", false) if otherwise.is_none() && integer(value).is_some() => (Kind::Count, OF_COUNT),
        ("sum", false) if otherwise.is_none() && integer(value) == Some(1) => (Kind::Count, OF_SUM_OF_ONES),
        ("sum", false) if otherwise.is_none() => (Kind::Sum(value), OF_SUM),
        ("sum", false) if is_else_zero && integer(value) == Some(1) => (Kind::Count, OF_SUM),
        ("sum", false) if is_else_zero => (Kind::Sum(value), OF_SUM_OR_ZERO),
        _ => return None,
    };
    Some(Call { kind, condition, template, can_be_empty: name == "sum" && condition.is_some() && otherwise.is_none() })
}

/// A plain 0, be it cast to the type of the amount beside it.
fn is_zero(constant: &Expr) -> bool {
    let stored = |expr: &Expr, zero: &str| matches!(expr, Expr::Cast { expr, .. } if syntax::text(expr) == Some(zero));
    match constant {
        Expr::Collate { expr, .. } => stored(expr, &Numeric::ZERO.key()),
        _ => integer(constant) == Some(0) || stored(constant, "0"),
    }
}
