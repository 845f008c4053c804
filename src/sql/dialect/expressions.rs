//! Types each form of expression.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, CeilFloorKind, DateTimeField, Expr, InTarget, Query, Subscript,
    TrimWhereField, UnaryOperator, Value,
};

use super::analyser::{Analyser, only_field, unknown_column, unsupported};
use super::comparisons::{is_comparison, joined, negated_if};
use super::literals::number;
use super::precedence;
use super::typed::{Typed, places};
use crate::sql::error::{Result, State};
use crate::sql::syntax::{self, folded, function_name, unbracketed};
use crate::sql::types::SqlType as T;

impl Analyser<'_> {
    pub fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Typed>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn condition(&mut self, expr: &Expr, place: &str) -> Result<Expr> {
        let value = self.expr(expr)?;
        Ok(self.coerce(value, &T::Bool, place)?.expr)
    }

    fn call_on<'e>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'e Expr>) -> Result<Typed> {
        let arguments = self.exprs(arguments)?;
        self.call(name, arguments)
    }

    pub fn expr(&mut self, expr: &Expr) -> Result<Typed> {
        let mut tested =
            |test: fn(Box<Expr>) -> Expr, operand| Ok(Typed::boolean(test(Box::new(self.condition(operand, "IS")?))));
        match expr {
            Expr::IsTrue(operand) => tested(Expr::IsTrue, operand),
            Expr::IsNotTrue(operand) => tested(Expr::IsNotTrue, operand),
            Expr::IsFalse(operand) => tested(Expr::IsFalse, operand),
            Expr::IsNotFalse(operand) => tested(Expr::IsNotFalse, operand),
            Expr::IsUnknown(operand) => tested(Expr::IsNull, operand),
            Expr::IsNotUnknown(operand) => tested(Expr::IsNotNull, operand),
            Expr::IsNull(operand) | Expr::IsNotNull(operand) => {
                let test = if let Expr::IsNull(_) = expr { Expr::IsNull } else { Expr::IsNotNull };
                let tests = self.row(operand)?.into_iter().map(|field| test(Box::new(field.expr)));
                Ok(super::comparisons::all_joined(tests.collect(), BinaryOperator::And))
            }
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                let test =
                    if let Expr::IsDistinctFrom(..) = expr { Expr::IsDistinctFrom } else { Expr::IsNotDistinctFrom };
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                let [left, right] = self.pair(left, right)?.map(Box::new);
                Ok(Typed::boolean(test(left, right)))
            }
            Expr::Nested(inner) => self.expr(inner),
            Expr::Collate { expr, collation } => match syntax::parts(collation).pop() {
                Some("C" | "POSIX" | "default" | "ucs_basic") => self.expr(expr),
                _ => Err(unsupported(format!("the collation {collation}"))),
            },
            Expr::Identifier(name) => match self.column(&folded(name))? {
                Some(column) => Ok(column),
                None => {
                    let is_keyword = name.quote_style.is_none() && folded(name).starts_with("current_");
                    let answer = if is_keyword { self.of_session(&folded(name), &[])? } else { None };
                    answer.ok_or_else(|| unknown_column(&name.value))
                }
            },
            Expr::CompoundIdentifier(names) => {
                let [.., table, name] = &names[..] else { return Err(unsupported(expr)) };
                let field = only_field(self.table(&folded(table))?, &folded(name))?;
                Ok(field.ok_or_else(|| unknown_column(&expr.to_string()))?.value.clone())
            }
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            Expr::Value(value) => self.literal(expr, &value.value),
            Expr::TypedString(typed) => self.cast(&Expr::Value(typed.value.clone()), &typed.data_type),
            Expr::Interval(interval) => self.interval(interval),
            Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, format: None } => {
                self.cast(expr, data_type)
            }
            Expr::UnaryOp { op, expr } => self.unary(op, expr),
            Expr::BinaryOp { left, op, right } => {
                precedence::check(left, op, right)?;
                self.binary(left, op, right)
            }
            Expr::Between { expr, negated, low, high } => self.between(expr, low, high, *negated),
            Expr::In { expr, target: InTarget::List(items), negated, .. } if !items.is_empty() => {
                self.in_list(expr, items, *negated)
            }
            Expr::In { expr, target: InTarget::Subquery(query), negated, .. } => self.quantified_query(
                expr,
                if *negated { &BinaryOperator::NotEq } else { &BinaryOperator::Eq },
                query,
                *negated,
            ),
            Expr::AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, right, false),
            Expr::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true),
            Expr::Like { negated, any, expr: value, pattern, escape_char }
            | Expr::ILike { negated, any, expr: value, pattern, escape_char } => {
                let operator = if let Expr::Like { .. } = expr { "~~" } else { "~~*" };
                let of_each = BinaryOperator::Custom(format!("{}{operator}", if *negated { "!" } else { "" }));
                match &**pattern {
                    _ if *any && escape_char.is_none() => self.quantified(value, &of_each, pattern, false),
                    Expr::Function(all) if function_name(all).eq_ignore_ascii_case("all") => self.quantified(
                        value,
                        &of_each,
                        syntax::arguments(all).first().ok_or_else(|| unsupported(expr))?,
                        true,
                    ),
                    _ => self.like(operator, value, pattern, escape_char.as_deref(), *negated),
                }
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char } => {
                let (value, backslash) = (self.expr(expr)?, syntax::string("\\"));
                let pattern =
                    self.call_on("_similar_pattern", [&**pattern, escape_char.as_deref().unwrap_or(&backslash)])?;
                Ok(negated_if(*negated, self.call("~", vec![value, pattern])?))
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Function(function) => self.function(function),
            Expr::AtTimeZone { timestamp, time_zone } => self.call_on("timezone", [&**time_zone, timestamp]),
            Expr::Extract { field, expr, .. } => {
                self.call_on("extract", [&syntax::string(field.to_string().trim_matches('\'').to_lowercase()), expr])
            }
            Expr::Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.call_on("ceil", [&**expr])
            }
            Expr::Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.call_on("floor", [&**expr])
            }
            Expr::Position { expr, r#in } => self.call_on("strpos", [&**r#in, expr]),
            Expr::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let first = syntax::number(1);
                let from = substring_from.as_deref().or(substring_for.as_ref().map(|_| &first));
                let arguments = [Some(&**expr), from, substring_for.as_deref()];
                self.call_on(if *shorthand { "substr" } else { "substring" }, arguments.into_iter().flatten())
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let letters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.call_on(trim_name(trim_where.as_ref()), [&**expr].into_iter().chain(letters))
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                self.call_on("overlay", [&**expr, overlay_what, overlay_from].into_iter().chain(overlay_for.as_deref()))
            }
            Expr::Array(array) if !array.elem.is_empty() => {
                match self.exprs(&array.elem).and_then(|it| self.unified(it))? {
                    (_, T::Array(_) | T::Row | T::Numbered(_)) => Err(unsupported("an array of arrays or rows")),
                    (items, kind) => Ok(Typed::array(items, kind)),
                }
            }
            Expr::Tuple(fields) => {
                Ok(Typed::native("row", &format!("row({})", places(fields.len())), self.exprs(fields)?, T::Row))
            }
            Expr::Exists { subquery, negated } => {
                Ok(Typed::boolean(Expr::Exists { subquery: Box::new(self.query(subquery)?.query), negated: *negated }))
            }
            Expr::Subquery(query) => self.subquery(query),
            _ => Err(unsupported(format!("`{expr}`"))),
        }
    }

    pub fn subquery(&mut self, query: &Query) -> Result<Typed> {
        let typed = self.query(query)?;
        let [output] = &typed.outputs[..] else {
            return Err(State::Syntax.because("a subquery in an expression has several columns. Select one"));
        };
        Ok(Typed::new(Expr::Subquery(Box::new(typed.query)), output.kind.clone()))
    }

    fn unary(&mut self, op: &UnaryOperator, operand: &Expr) -> Result<Typed> {
        match (op, operand, syntax::value(unbracketed(operand))) {
            (UnaryOperator::Not, ..) => Ok(negated_if(true, Typed::boolean(self.condition(operand, "NOT")?))),
            (UnaryOperator::Minus, _, Some(Value::Number(digits, false))) => number(&format!("-{digits}")),
            // A sign binds more tightly than `^` in PostgreSQL, and less so in sqlparser.
            (UnaryOperator::Minus, Expr::BinaryOp { left, op: power @ BinaryOperator::PGExp, right }, _) => {
                self.binary(&Expr::UnaryOp { op: *op, expr: left.clone() }, power, right)
            }
            (UnaryOperator::PGAbs, ..) => self.call_on("abs", [operand]),
            _ => self.call_on(&op.to_string(), [operand]),
        }
    }

    fn binary(&mut self, left: &Expr, op: &BinaryOperator, right: &Expr) -> Result<Typed> {
        match op {
            BinaryOperator::And | BinaryOperator::Or => {
                let (left, right) = (self.condition(left, &op.to_string())?, self.condition(right, &op.to_string())?);
                Ok(Typed::boolean(joined(left, op.clone(), right)))
            }
            _ if is_comparison(op) => {
                let (left, right) = (self.row(left)?, self.row(right)?);
                self.compare_rows(left, op, right).map(Typed::boolean)
            }
            BinaryOperator::PGCustomBinaryOperator(path) => match path.last().map_or("", String::as_str) {
                "=" => self.binary(left, &BinaryOperator::Eq, right),
                "<>" => self.binary(left, &BinaryOperator::NotEq, right),
                name if !name.contains(char::is_alphabetic) => self.call_on(name, [left, right]),
                _ => Err(unsupported(op)),
            },
            _ if op.to_string().contains(char::is_alphabetic) => Err(unsupported(op)),
            _ => self.call_on(&op.to_string(), [left, right]),
        }
    }

    /// Subscripts and fields.
    fn access(&mut self, root: &Expr, mut chain: &[AccessExpr]) -> Result<Typed> {
        // sqlparser puts the column of `t.a[1]` into the chain.
        let mut names = if let Expr::Identifier(name) = root { vec![name.clone()] } else { Vec::new() };
        while let (false, [AccessExpr::Dot(Expr::Identifier(name)), rest @ ..]) = (names.is_empty(), chain) {
            names.push(name.clone());
            chain = rest;
        }
        let mut value = if names.len() > 1 { self.expr(&Expr::CompoundIdentifier(names))? } else { self.expr(root)? };
        for step in chain {
            value = match (step, value.kind.clone()) {
                (AccessExpr::Subscript(Subscript::Index { index }), T::Array(_)) => {
                    let index = self.place(Some(index), 0)?;
                    self.call("_item", vec![value, index])?
                }
                (AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }), T::Array(_))
                    if chain.len() == 1 =>
                {
                    let (from, to) =
                        (self.place(lower_bound.as_ref(), 1)?, self.place(upper_bound.as_ref(), i32::MAX)?);
                    self.call("_slice", vec![value, from, to])?
                }
                (AccessExpr::Dot(Expr::Identifier(name)), T::Numbered(item))
                    if ["x", "n"].contains(&&*folded(name)) =>
                {
                    let (name, template) = (folded(name), format!("struct_extract($1, '{}')", folded(name)));
                    Typed::native(&name, &template, vec![value], if name == "x" { *item } else { T::Int4 })
                }
                (_, kind) => return Err(unsupported(format!("`{step}` after {kind}"))),
            };
        }
        Ok(value)
    }

    fn place(&mut self, written: Option<&Expr>, default: i32) -> Result<Typed> {
        let Some(written) = written else { return Ok(Typed::constant(i64::from(default), T::Int4)) };
        self.expr(written).and_then(|value| self.assigned(value, &T::Int4, "a subscript"))
    }
}

pub fn trim_name(side: Option<&TrimWhereField>) -> &'static str {
    match side {
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
        _ => "btrim",
    }
}
