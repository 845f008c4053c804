//! Conditions on one dimension, as the engine's filters.

use std::collections::BTreeSet;

use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator, Value};

use super::relation::Relation;
use crate::model::{Filter, NOT_SET, Op};
use crate::sql::published::{Column, Role};
use crate::sql::syntax::{self, integer, text};

/// For which values of a dimension a condition holds.
struct Truth {
    values: BTreeSet<String>,
    /// Whether it holds for all values but these.
    is_inverse: bool,
    /// `None` is SQL's unknown, which NOT leaves as it is.
    for_null: Option<bool>,
}

/// `in` without values stands for a condition that no row meets.
pub fn filter(relation: &Relation, condition: &Expr) -> Option<Filter> {
    let mut first = None;
    syntax::has(condition, |expr| {
        first = relation.column(expr);
        first.is_some()
    });
    let column = first.filter(|column| [Role::Dimension, Role::HourOfDay].contains(&column.role))?;
    let reader = Reader { relation, column };
    let (op, values) = match reader.pattern(condition) {
        Some((op, part)) => (op, vec![part.to_owned()]),
        None => reader.listed(reader.truth(condition)?),
    };
    Some(Filter { dimension: column.name.clone(), op, values })
}

struct Reader<'a> {
    relation: &'a Relation<'a>,
    column: &'a Column,
}

impl Reader<'_> {
    fn is_column(&self, expr: &Expr) -> bool {
        self.relation.column(expr).is_some_and(|column| column.name == self.column.name)
    }

    fn pattern<'e>(&self, condition: &'e Expr) -> Option<(Op, &'e str)> {
        let Expr::Like { negated: false, any: false, expr, pattern, escape_char: None } = condition else {
            return None;
        };
        let start = text(pattern)?.strip_suffix('%')?;
        let (op, part) = start.strip_prefix('%').map_or((Op::StartsWith, start), |part| (Op::Contains, part));
        let is_plain = !part.is_empty() && !part.contains(['%', '_']);
        (is_plain && self.is_column(expr) && self.column.stored_as == "VARCHAR").then_some((op, part))
    }

    fn truth(&self, condition: &Expr) -> Option<Truth> {
        let inverted_if = |negated: bool, truth: Truth| if negated { truth.not() } else { truth };
        let is_null = || Truth { values: BTreeSet::new(), is_inverse: false, for_null: Some(true) };
        match condition {
            Expr::IsNull(expr) if self.is_column(expr) => Some(is_null()),
            Expr::IsNotNull(expr) if self.is_column(expr) => Some(is_null().not()),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => Some(self.truth(expr)?.not()),
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => Some(self.truth(left)?.and(self.truth(right)?)),
            Expr::BinaryOp { left, op: BinaryOperator::Or, right } => {
                Some(self.truth(left)?.not().and(self.truth(right)?.not()).not())
            }
            Expr::BinaryOp { left, op, right } if self.is_column(left) => self.comparison(op, right),
            Expr::BinaryOp { left, op, right } if self.is_column(right) => self.comparison(&mirrored(op), left),
            Expr::In { expr, target: InTarget::List(items), negated, .. } if self.is_column(expr) => {
                let values = items.iter().map(|item| self.constant(item)).collect::<Option<_>>()?;
                Some(inverted_if(*negated, Truth::of(values)))
            }
            Expr::Between { expr, negated, low, high } if self.is_column(expr) => {
                let (from, to) =
                    (self.comparison(&BinaryOperator::GtEq, low)?, self.comparison(&BinaryOperator::LtEq, high)?);
                Some(inverted_if(*negated, from.and(to)))
            }
            _ => None,
        }
    }

    fn comparison(&self, op: &BinaryOperator, constant: &Expr) -> Option<Truth> {
        let holds = match op {
            BinaryOperator::Eq => return Some(Truth::of([self.constant(constant)?].into())),
            BinaryOperator::NotEq => return Some(Truth::of([self.constant(constant)?].into()).not()),
            BinaryOperator::Lt => i64::lt,
            BinaryOperator::LtEq => i64::le,
            BinaryOperator::Gt => i64::gt,
            BinaryOperator::GtEq => i64::ge,
            _ => return None,
        };
        let bound = integer(constant).filter(|_| self.column.role == Role::HourOfDay)?;
        Some(Truth::of((0..24).filter(|hour| holds(hour, &bound)).map(|hour| hour.to_string()).collect()))
    }

    /// As the engine's dictionary has it.
    fn constant(&self, expr: &Expr) -> Option<String> {
        match (self.column.stored_as.as_str(), syntax::value(expr)) {
            ("VARCHAR", _) => text(expr).map(str::to_owned),
            ("BOOLEAN", Some(Value::Boolean(value))) => Some(value.to_string()),
            ("SMALLINT" | "INTEGER" | "BIGINT", _) => integer(expr).map(|number| number.to_string()),
            _ => None,
        }
    }

    fn listed(&self, Truth { mut values, is_inverse, for_null }: Truth) -> (Op, Vec<String>) {
        if self.column.role == Role::HourOfDay {
            let hours = (0..24).map(|hour| hour.to_string());
            return (Op::In, hours.filter(|hour| values.contains(hour) != is_inverse).collect());
        }
        // No row has these as its text, and to the engine they mean something else.
        values.retain(|value| !value.is_empty() && value != NOT_SET);
        if (for_null == Some(true)) != is_inverse {
            values.insert(NOT_SET.to_owned());
        }
        (if is_inverse { Op::NotIn } else { Op::In }, values.into_iter().collect())
    }
}

impl Truth {
    fn of(values: BTreeSet<String>) -> Truth {
        Truth { values, is_inverse: false, for_null: None }
    }

    fn not(self) -> Truth {
        Truth { values: self.values, is_inverse: !self.is_inverse, for_null: self.for_null.map(|holds| !holds) }
    }

    fn and(self, other: Truth) -> Truth {
        let values = match (self.is_inverse, other.is_inverse) {
            (false, false) => &self.values & &other.values,
            (false, true) => &self.values - &other.values,
            (true, false) => &other.values - &self.values,
            (true, true) => &self.values | &other.values,
        };
        let for_null = match (self.for_null, other.for_null) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (own, other) => own.and(other),
        };
        Truth { values, is_inverse: self.is_inverse && other.is_inverse, for_null }
    }
}

/// The comparison that holds with its sides swapped. Other operators stay as they are.
pub fn mirrored(op: &BinaryOperator) -> BinaryOperator {
    match op {
        BinaryOperator::Lt => BinaryOperator::Gt,
        BinaryOperator::LtEq => BinaryOperator::GtEq,
        BinaryOperator::Gt => BinaryOperator::Lt,
        BinaryOperator::GtEq => BinaryOperator::LtEq,
        other => other.clone(),
    }
}
