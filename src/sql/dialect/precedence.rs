//! Refuses the few mixes of operators that sqlparser groups otherwise than PostgreSQL does.

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};

use super::comparisons::is_comparison;
use crate::sql::error::{Result, State};

/// The level of every operator that PostgreSQL's grammar does not name, such as `||`, `~` and `&`.
const OTHER: u8 = 2;

/// Operators of a higher level bind more tightly. Those of one level group from the left.
fn level(op: &BinaryOperator) -> u8 {
    match op {
        BinaryOperator::And | BinaryOperator::Or => 0,
        _ if is_comparison(op) => 1,
        BinaryOperator::Plus | BinaryOperator::Minus => 3,
        BinaryOperator::Multiply | BinaryOperator::Divide | BinaryOperator::Modulo => 4,
        BinaryOperator::PGExp => 5,
        _ => OTHER,
    }
}

pub fn check(left: &Expr, op: &BinaryOperator, right: &Expr) -> Result<()> {
    let own = level(op);
    let is_misread = matches!(left, Expr::BinaryOp { op, .. } if level(op) < own)
        || matches!(right, Expr::BinaryOp { op, .. } if level(op) <= own)
        || own > OTHER && ends_with_prefix_operator(left);
    if is_misread && own >= OTHER {
        let message = format!("the operators around `{op}` cannot be grouped as PostgreSQL does. Add brackets");
        return Err(State::NotSupported.because(message));
    }
    Ok(())
}

/// In PostgreSQL, `~a + b` is `~(a + b)`.
fn ends_with_prefix_operator(mut expr: &Expr) -> bool {
    loop {
        match expr {
            Expr::BinaryOp { right, .. } => expr = right,
            Expr::UnaryOp { op: UnaryOperator::Minus | UnaryOperator::Plus, expr: operand } => expr = operand,
            Expr::UnaryOp { op, .. } => return *op != UnaryOperator::Not,
            _ => return false,
        }
    }
}
