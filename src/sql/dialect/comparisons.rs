//! Comparisons, IN, BETWEEN, ANY and LIKE.

use itertools::Itertools;
use sqlparser::ast::{BinaryOperator, Expr, InTarget, Query, UnaryOperator};

use super::analyser::{Analyser, unsupported};
use super::overloads::{common_of, common_type};
use super::typed::Typed;
use crate::sql::error::{Result, State};
use crate::sql::syntax::unbracketed;
use crate::sql::types::{Category, INSTANT, SqlType, SqlType as T};
use crate::sql::values::Datum;

pub fn is_comparison(op: &BinaryOperator) -> bool {
    use BinaryOperator::*;
    matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq)
}

pub fn joined(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

pub fn negated_if(is_negated: bool, value: Typed) -> Typed {
    if is_negated {
        Typed::boolean(Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(value.expr) })
    } else {
        value
    }
}

/// As a balanced tree, since a long chain would be too deep.
pub fn all_joined(conditions: Vec<Expr>, op: BinaryOperator) -> Typed {
    let of_none = || Typed::constant(op == BinaryOperator::And, T::Bool);
    conditions.into_iter().tree_reduce(|a, b| joined(a, op.clone(), b)).map_or_else(of_none, Typed::boolean)
}

/// The type in which values of known types are compared.
fn compared_as(kinds: &[&SqlType]) -> Result<SqlType> {
    let mismatch = || {
        let kinds = kinds.iter().map(|kind| kind.to_string()).unique().join(" with ");
        State::UnknownFunction.because(format!("there is no comparison of {kinds}. Add a cast"))
    };
    let is_time_as_interval = kinds.contains(&&T::Interval) && kinds.iter().all(|it| it.converts_to(&T::Interval));
    Ok(match common_of(kinds) {
        _ if kinds.iter().all(|kind| kind.category() == Category::String) => T::Text,
        _ if is_time_as_interval => T::Interval,
        Ok(T::Float4) if !kinds.iter().all_equal() => T::Float8,
        Ok(T::Numeric) if !kinds.contains(&&T::Numeric) => {
            T::Decimal(kinds.iter().filter_map(|it| it.scale()).max().unwrap_or(0))
        }
        Ok(common @ T::Array(_)) if !kinds.iter().all(|kind| kind.is_like(&common)) => return Err(mismatch()),
        Ok(T::Json | T::Row | T::Numbered(_)) | Err(_) => return Err(mismatch()),
        Ok(common) => common,
    })
}

impl Analyser<'_> {
    /// Gives the values one type. Those of unknown type get that of the first other one.
    pub fn comparable(&mut self, values: Vec<Typed>) -> Result<Vec<Typed>> {
        let known = values.iter().map(|it| it.kind.clone()).find(|kind| *kind != T::Unknown).unwrap_or(T::Text);
        let values: Vec<_> = values.into_iter().map(|value| self.beside(value, &known)).try_collect()?;
        let target = compared_as(&values.iter().map(|value| &value.kind).collect_vec())?;
        let convert = |value: Typed| if target.is_integer() { Ok(value) } else { self.convert(value, &target) };
        values.into_iter().map(convert).collect()
    }

    fn beside(&mut self, value: Typed, other: &SqlType) -> Result<Typed> {
        match (other, value.text()) {
            (T::Padded(_), _) if value.kind == T::Varchar => self.call("rtrim", vec![value]),
            _ if value.kind != T::Unknown => Ok(value),
            // PostgreSQL would drop the zone, since its `timestamp` has none to convert to.
            (T::Timestamp(Some(_)), Some(text)) if self.has_zone(text) => {
                self.has_zoned_bound = true;
                self.convert(value, &INSTANT)
            }
            (T::Padded(_), Some(text)) => Ok(Typed::constant(text.trim_end_matches(' '), T::Text)),
            (T::Padded(_) | T::Varchar, _) => self.convert(value, &T::Text),
            (T::Decimal(_), Some(_)) => self.fitted(value, &T::Numeric),
            (T::Array(item), _) if item.is_like(&T::Numeric) => self.convert(value, &T::Numeric.array()),
            _ => self.fitted(value, other),
        }
    }

    pub fn pair(&mut self, left: Typed, right: Typed) -> Result<[Expr; 2]> {
        let pair = self.comparable(vec![left, right])?.into_iter().map(|it| it.expr).collect_array();
        Ok(pair.expect("two values stay two"))
    }

    pub fn compare(&mut self, left: Typed, op: &BinaryOperator, right: Typed) -> Result<Expr> {
        let [left, right] = self.pair(left, right)?;
        Ok(joined(left, op.clone(), right))
    }

    /// The fields of a row such as `(a, b)`, or the one value.
    pub fn row(&mut self, expr: &Expr) -> Result<Vec<Typed>> {
        if let Expr::Tuple(fields) = unbracketed(expr) { self.exprs(fields) } else { Ok(vec![self.expr(expr)?]) }
    }

    /// Rows are ordered by their first fields that differ.
    pub fn compare_rows(&mut self, left: Vec<Typed>, op: &BinaryOperator, right: Vec<Typed>) -> Result<Expr> {
        use BinaryOperator::*;
        if left.len() != right.len() || left.len() > 32 {
            return Err(State::Syntax.because("rows cannot be compared. Give both the same number of fields, up to 32"));
        }
        let strict = match op {
            Lt | LtEq => Lt,
            _ => Gt,
        };
        let mut later: Option<Expr> = None;
        for (left, right) in left.into_iter().zip(right).rev() {
            let [left, right] = self.pair(left, right)?;
            let by = |op: &BinaryOperator| joined(left.clone(), op.clone(), right.clone());
            later = Some(match (later, op) {
                (None, _) => by(op),
                (Some(later), Eq) => joined(by(op), And, later),
                (Some(later), NotEq) => joined(by(op), Or, later),
                (Some(later), _) => joined(by(&strict), Or, joined(by(&Eq), And, later)),
            });
        }
        later.ok_or_else(|| unsupported("an empty row"))
    }

    pub fn between(&mut self, value: &Expr, low: &Expr, high: &Expr, negated: bool) -> Result<Typed> {
        let value = self.expr(value)?;
        let (low, high) = (self.expr(low)?, self.expr(high)?);
        let ([value, low], [again, high]) = (self.pair(value.clone(), low)?, self.pair(value, high)?);
        if value == again {
            let [expr, low, high] = [value, low, high].map(Box::new);
            return Ok(Typed::boolean(Expr::Between { expr, negated, low, high }));
        }
        let bounds = vec![joined(value, BinaryOperator::GtEq, low), joined(again, BinaryOperator::LtEq, high)];
        Ok(negated_if(negated, all_joined(bounds, BinaryOperator::And)))
    }

    pub fn in_list(&mut self, value: &Expr, items: &[Expr], negated: bool) -> Result<Typed> {
        let mut row = self.row(value)?;
        if row.len() > 1 {
            let mut equals =
                |item| self.row(item).and_then(|it| self.compare_rows(row.clone(), &BinaryOperator::Eq, it));
            let equalities = items.iter().map(&mut equals).try_collect()?;
            return Ok(negated_if(negated, all_joined(equalities, BinaryOperator::Or)));
        }
        row.extend(self.exprs(items)?);
        // PostgreSQL can read such a string in another way for each item.
        let known = row.iter().map(|it| &it.kind).filter(|kind| **kind != T::Unknown);
        if row[0].kind == T::Unknown && !known.map(SqlType::sent_as).all_equal() {
            return Err(unsupported("a bare string before IN with items of several types"));
        }
        // Several constants make an array of their common type with the value.
        if let Ok(common @ (T::Float4 | T::Decimal(_) | T::Numeric | T::Int4 | T::Int8)) = common_type(&row)
            && row[1..].iter().filter(|item| item.constant.is_some()).count() > 1
        {
            let target = if common.is_like(&T::Numeric) { T::Numeric } else { common };
            for item in row[1..].iter_mut().filter(|item| item.constant.is_some()) {
                *item = self.fitted(item.clone(), &target)?;
            }
        }
        self.among(row, negated)
    }

    /// Whether the first value is among the others.
    fn among(&mut self, values: Vec<Typed>, negated: bool) -> Result<Typed> {
        let mut items = self.comparable(values)?.into_iter().map(|it| it.expr).collect_vec();
        let expr = Box::new(items.remove(0));
        Ok(Typed::boolean(Expr::In { expr, target: InTarget::List(items), negated, global: false }))
    }

    /// `value op ANY (query)`, or with ALL.
    pub fn quantified_query(
        &mut self,
        value: &Expr,
        op: &BinaryOperator,
        query: &Query,
        is_all: bool,
    ) -> Result<Typed> {
        let (row, rows) = (self.row(value)?, self.query(query)?);
        let is_in = *op == if is_all { BinaryOperator::NotEq } else { BinaryOperator::Eq };
        if row.len() != rows.outputs.len() || !is_comparison(op) || row.len() > 1 && !is_in {
            return Err(State::Syntax.because("a subquery cannot be compared so. Give it one column for each value"));
        }
        let (mut own, mut kinds) = (Vec::new(), Vec::new());
        for (value, output) in row.into_iter().zip(&rows.outputs) {
            let mut pair = self.comparable(vec![value, output.field_of("").value])?;
            own.push(pair.remove(0).expr);
            kinds.push(pair.remove(0).kind);
        }
        let (left, query) =
            (if own.len() > 1 { Expr::Tuple(own) } else { own.remove(0) }, self.converted(rows, &kinds)?.query);
        let (left, query, compare_op) = (Box::new(left), Box::new(query), op.clone());
        Ok(Typed::boolean(match (is_in, is_all) {
            (true, _) => Expr::In { expr: left, target: InTarget::Subquery(query), negated: is_all, global: false },
            (_, true) => Expr::AllOp { left, compare_op, right: Box::new(Expr::Subquery(query)) },
            _ => Expr::AnyOp { left, compare_op, right: Box::new(Expr::Subquery(query)), is_some: false },
        }))
    }

    /// `value op ANY (array)`, or with ALL.
    pub fn quantified(&mut self, value: &Expr, op: &BinaryOperator, array: &Expr, is_all: bool) -> Result<Typed> {
        use BinaryOperator::*;
        if let Expr::Subquery(query) = unbracketed(array) {
            return self.quantified_query(value, op, query, is_all);
        }
        let (value, mut array) = (self.expr(value).and_then(|it| self.settled(it))?, self.expr(array)?);
        if array.kind == T::Unknown {
            let item = if value.kind.category() == Category::String { T::Text } else { value.kind.clone() };
            array = self.beside(array, &item.array())?;
        }
        let Some(item) = array.kind.item().cloned() else {
            return Err(State::Invalid.because("ANY and ALL take an array or a subquery. Write ARRAY[…]"));
        };
        if let Some(Datum::Array(items)) = &array.constant {
            let items = items.iter().map(|it| Typed::constant(it.clone(), item.clone())).collect_vec();
            if !items.is_empty() && *op == if is_all { NotEq } else { Eq } {
                return self.among([value].into_iter().chain(items).collect(), is_all);
            }
            if !is_comparison(op) && items.len() <= 100 {
                let each = items.into_iter().map(|it| {
                    let holds = self.call(&op.to_string(), vec![value.clone(), it])?;
                    self.coerce(holds, &T::Bool, "ANY").map(|it| it.expr)
                });
                return Ok(all_joined(each.try_collect()?, if is_all { And } else { Or }));
            }
        }
        // All hold where none fails.
        let opposites = [(Eq, NotEq), (NotEq, Eq), (Lt, GtEq), (GtEq, Lt), (Gt, LtEq), (LtEq, Gt)];
        let (_, opposite) =
            opposites.iter().find(|it| it.0 == *op).ok_or_else(|| unsupported(format!("{op} with such an array")))?;
        let sought = Typed::constant(if is_all { opposite } else { op }.to_string(), T::Text);
        let common = compared_as(&[&value.kind, &item])?;
        let (value, array) = (self.convert(value, &common)?, self.convert(array, &common.clone().array())?);
        Ok(negated_if(is_all, self.call("_any", vec![sought, Typed::array(vec![value], common), array])?))
    }

    /// `operator` is `~~` or `~~*`.
    pub fn like(
        &mut self,
        operator: &str,
        value: &Expr,
        pattern: &Expr,
        escape: Option<&Expr>,
        negated: bool,
    ) -> Result<Typed> {
        let (value, mut pattern) = (self.expr(value)?, self.expr(pattern)?);
        if let Some(escape) = escape {
            let escape = self.expr(escape)?;
            pattern = self.call("like_escape", vec![pattern, escape])?;
        }
        if operator == "~~" && value.kind == T::Text && pattern.text().is_some_and(|text| !text.contains('\\')) {
            let (expr, pattern) = (Box::new(value.expr), Box::new(pattern.expr));
            return Ok(Typed::boolean(Expr::Like { negated, any: false, expr, pattern, escape_char: None }));
        }
        Ok(negated_if(negated, self.call(operator, vec![value, pattern])?))
    }
}
