//! Small ways to read and to build syntax trees.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName,
    TableAlias, TableFactor, Value, Visit, VisitMut, visit_expressions, visit_expressions_mut,
};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::{Parser, ParserError};

/// `sql` comes from this program.
pub fn parsed<T>(sql: &str, parse: impl FnOnce(&mut Parser) -> Result<T, ParserError>) -> T {
    let parser = Parser::new(&PostgreSqlDialect {}).try_with_sql(sql);
    parser.and_then(|mut parser| parse(&mut parser)).expect("the SQL is valid")
}

/// `template` has `$1` for the first of `parts`, and so on.
pub fn fill(template: &str, parts: &[&Expr]) -> Expr {
    let mut filled = parsed(template, |parser| parser.parse_expr());
    change_each(&mut filled, |expr| {
        if let Some(number) = placeholder(expr) {
            *expr = parts[number].clone();
        }
    });
    filled
}

/// 0 for `$1`.
pub fn placeholder(expr: &Expr) -> Option<usize> {
    let Value::Placeholder(name) = value(expr)? else { return None };
    usize::from(name.strip_prefix('$')?.parse::<u16>().ok()?).checked_sub(1)
}

/// From the innermost expression outwards.
pub fn change_each(tree: &mut impl VisitMut, mut change: impl FnMut(&mut Expr)) {
    let _ = visit_expressions_mut(tree, |expr| {
        change(expr);
        ControlFlow::<()>::Continue(())
    });
}

/// From the outermost expression inwards, until `test` holds.
pub fn has(tree: &impl Visit, mut test: impl FnMut(&Expr) -> bool) -> bool {
    visit_expressions(tree, |expr| if test(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

pub fn unbracketed(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

pub fn value(expr: &Expr) -> Option<&Value> {
    if let Expr::Value(value) = expr { Some(&value.value) } else { None }
}

pub fn text(expr: &Expr) -> Option<&str> {
    if let Value::SingleQuotedString(text) = value(unbracketed(expr))? { Some(text) } else { None }
}

/// A whole number as it is written, or as a parameter gives it.
pub fn integer(expr: &Expr) -> Option<i64> {
    match unbracketed(expr) {
        Expr::Cast { expr, data_type: DataType::SmallInt(_) | DataType::Integer(_) | DataType::BigInt(_), .. } => {
            text(expr)?.parse().ok()
        }
        other => match value(other)? {
            Value::Number(digits, _) => digits.parse().ok(),
            _ => None,
        },
    }
}

pub fn string(text: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}

pub fn number(number: impl ToString) -> Expr {
    Expr::value(Value::Number(number.to_string(), false))
}

pub fn quoted(name: impl Into<String>) -> Ident {
    Ident::with_quote('"', name)
}

/// A name as PostgreSQL reads it: in lower case, unless it is quoted.
pub fn folded(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

/// The name of a cursor or a savepoint, cut to the 63 bytes that PostgreSQL keeps.
pub fn short_name(name: &Ident) -> String {
    let mut name = folded(name);
    name.truncate(name.floor_char_boundary(63));
    name
}

pub fn path(parts: &[&str]) -> ObjectName {
    parts.iter().copied().map(quoted).collect::<Vec<_>>().into()
}

pub fn parts(name: &ObjectName) -> Vec<&str> {
    name.0.iter().map(|part| part.as_ident().map_or("", |ident| ident.value.as_str())).collect()
}

/// A table that goes by the name `known_as`.
pub fn table(stored: ObjectName, known_as: &str) -> TableFactor {
    let mut factor = parsed("t", |parser| parser.parse_table_factor());
    if let TableFactor::Table { name, alias: own, .. } = &mut factor {
        (*name, *own) = (stored, Some(alias(known_as)));
    }
    factor
}

pub fn alias(name: &str) -> TableAlias {
    TableAlias { explicit: true, name: quoted(name), columns: Vec::new(), at: None }
}

/// A column's table, where that is given, and its name.
pub fn column(expr: &Expr) -> Option<(Option<&str>, &str)> {
    match expr {
        Expr::Identifier(name) => Some((None, &name.value)),
        Expr::CompoundIdentifier(names) => match names.as_slice() {
            [.., table, name] => Some((Some(&table.value), &name.value)),
            _ => None,
        },
        _ => None,
    }
}

/// Without its schema.
pub fn function_name(function: &Function) -> &str {
    parts(&function.name).pop().unwrap_or_default()
}

pub fn is_call(expr: &Expr, name: &str) -> bool {
    matches!(expr, Expr::Function(function) if function_name(function) == name)
}

/// Those that are plain expressions.
pub fn arguments(function: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &function.args else { return Vec::new() };
    let plain = list.args.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    plain.collect()
}

/// The conditions that AND joins.
pub fn conjuncts(expr: &Expr) -> Vec<&Expr> {
    match unbracketed(expr) {
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => [conjuncts(left), conjuncts(right)].concat(),
        other => vec![other],
    }
}
