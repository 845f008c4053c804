//! Writes a typed query as the text that DuckDB gets.

use std::ops::ControlFlow;

use itertools::Itertools;
use sqlparser::ast::{Expr, Function, FunctionArguments, Ident, Value, ValueWithSpan, VisitMut, VisitorMut};

use super::typed::Call;
use crate::sql::error::State;
use crate::sql::syntax::{self, arguments, change_each, function_name};
use crate::warehouse::sql::{identifier, literal};

/// Some forms repeat an argument, so nested calls can grow without bound.
const LONGEST_CALL: usize = 8 << 20;

pub fn render(mut tree: impl VisitMut + ToString) -> String {
    let _ = tree.visit(&mut Writer { keeps_braces: false });
    tree.to_string()
}

/// As the template of another call.
pub fn template(mut expr: Expr) -> String {
    let _ = expr.visit(&mut Writer { keeps_braces: true });
    expr.to_string()
}

/// Much as its author wrote it.
pub fn shown(expr: &Expr) -> String {
    let mut expr = expr.clone();
    change_each(&mut expr, |expr| {
        let text = match (&*expr, Call::of_cast(expr), syntax::column(expr)) {
            (_, Some((operand, call)), _) => format!("{operand}::{}", call.result),
            (.., Some((_, name))) => name.to_owned(),
            (Expr::Cast { expr, .. }, ..) => expr.to_string(),
            (Expr::BinaryOp { op, .. }, ..) if op.to_string() == "OR" => format!("({expr})"),
            (Expr::Function(call), ..) => match (function_name(call), &arguments(call)[..]) {
                (name, [left, right]) if !name.contains(char::is_alphabetic) => format!("({left} {name} {right})"),
                (name, _) => Function { name: Ident::new(name).into(), ..call.clone() }.to_string(),
            },
            _ => return,
        };
        *expr = raw(text);
    });
    expr.to_string()
}

/// A placeholder is written as it is.
fn raw(text: String) -> Expr {
    Expr::value(Value::Placeholder(text))
}

/// Quotes strings and names itself: sqlparser takes a doubled quote, or one after a backslash, for escaped already.
struct Writer {
    keeps_braces: bool,
}

impl VisitorMut for Writer {
    type Break = ();

    fn post_visit_value(&mut self, value: &mut ValueWithSpan) -> ControlFlow<()> {
        if let Value::SingleQuotedString(text) = &value.value {
            value.value = Value::Placeholder(literal(text));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        // A call's name must not be quoted before it is read.
        if let Expr::Function(function) = expr
            && let Some(call) = Call::of(function)
        {
            function.name = Ident::new(call.template).into();
        }
        ControlFlow::Continue(())
    }

    fn post_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<()> {
        if ident.quote_style.take().is_some() {
            ident.value = identifier(&ident.value);
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        use Expr::*;
        match expr {
            Function(function) => *expr = raw(self.filled(function)),
            Identifier(_) | CompoundIdentifier(_) | Value(_) | Cast { .. } | Case { .. } | Subquery(_) | Array(_) => {}
            Tuple(_) | Rollup(_) | Cube(_) | GroupingSets(_) => {}
            // The typed tree has no brackets of its own.
            _ => *expr = raw(format!("({expr})")),
        }
        ControlFlow::Continue(())
    }
}

impl Writer {
    /// The function's name is its template by now.
    fn filled(&self, function: &Function) -> String {
        let (template, values) = (function_name(function), arguments(function));
        let FunctionArguments::List(list) = &function.args else { return function.to_string() };
        let (mut out, mut letters) = (String::new(), template.chars().peekable());
        let (mut is_quoted, mut opens_call) = (false, false);
        while let Some(letter) = letters.next() {
            is_quoted ^= letter == '\'';
            match letter {
                _ if is_quoted => out.push(letter),
                '$' => {
                    let digits: String = letters.peeking_take_while(char::is_ascii_digit).collect();
                    let value = digits.parse::<usize>().ok().and_then(|place| values.get(place.wrapping_sub(1)));
                    out.extend(value.map(|it| it.to_string()));
                }
                '{' if !self.keeps_braces => opens_call = true,
                '(' if std::mem::take(&mut opens_call) => {
                    out += &list.duplicate_treatment.map_or("(".to_owned(), |distinct| format!("({distinct} "));
                }
                ')' if !self.keeps_braces && letters.next_if_eq(&'}').is_some() => {
                    out +=
                        &format!("{}){}", list.clauses.iter().map(|it| format!(" {it}")).join(""), clauses(function));
                }
                _ => out.push(letter),
            }
            if out.len() > LONGEST_CALL {
                let refusal = State::TooComplex.because("an expression is nested too deeply. Split it over subqueries");
                return format!("error({})", literal(&refusal.for_duckdb()));
            }
        }
        out
    }
}

fn clauses(function: &Function) -> String {
    let within = (!function.within_group.is_empty())
        .then(|| format!(" WITHIN GROUP (ORDER BY {})", function.within_group.iter().join(", ")));
    let filter = function.filter.as_ref().map(|filter| format!(" FILTER (WHERE {filter})"));
    let over = function.over.as_ref().map(|window| format!(" OVER {window}"));
    [within, filter, over].into_iter().flatten().collect()
}
