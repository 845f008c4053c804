//! CASE, and the functions that choose among their arguments.

use itertools::Itertools;
use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{BinaryOperator, CaseWhen, Expr};

use super::analyser::{Analyser, unsupported};
use super::overloads::common_type;
use super::typed::{Typed, places};
use crate::sql::error::Result;
use crate::sql::types::{Category, SqlType, SqlType as T};

impl Analyser<'_> {
    /// The values in their common type.
    pub fn unified(&mut self, values: Vec<Typed>) -> Result<(Vec<Typed>, SqlType)> {
        let common = common_type(&values)?;
        Ok((values.into_iter().map(|value| self.convert(value, &common)).try_collect()?, common))
    }

    pub fn case(&mut self, operand: Option<&Expr>, branches: &[CaseWhen], otherwise: Option<&Expr>) -> Result<Typed> {
        let operand = operand.map(|it| self.expr(it).and_then(|it| self.settled(it))).transpose()?;
        let mut conditions = Vec::new();
        for CaseWhen { condition, .. } in branches {
            conditions.push(match &operand {
                Some(operand) => {
                    self.expr(condition).and_then(|it| self.compare(operand.clone(), &BinaryOperator::Eq, it))?
                }
                None => self.condition(condition, "WHEN")?,
            });
        }
        // ELSE has the first say in the type.
        let results = self.exprs(otherwise.into_iter().chain(branches.iter().map(|branch| &branch.result)))?;
        self.chosen(results, |mut results, kind| {
            let else_result =
                otherwise.map(|_| results.remove(0)).filter(|it| !it.is_null()).map(|it| Box::new(it.expr));
            let branches = conditions.iter().cloned().zip(results);
            let conditions = branches.map(|(condition, it)| CaseWhen { condition, result: it.expr }).collect();
            let (case_token, end_token) = (AttachedToken::empty(), AttachedToken::empty());
            Typed::new(Expr::Case { case_token, end_token, operand: None, conditions, else_result }, kind)
        })
    }

    /// `coalesce`, `greatest` or `least`.
    pub fn choice(&mut self, name: &str, values: Vec<Typed>) -> Result<Typed> {
        let call =
            |values: Vec<Typed>, kind| Typed::native(name, &format!("{name}({})", places(values.len())), values, kind);
        if name == "coalesce" {
            return self.chosen(values, call);
        }
        match self.unified(values)? {
            (_, T::Json) => Err(unsupported(format!("{name} of json"))),
            (values, kind) => Ok(call(values, kind)),
        }
    }

    /// `choose` builds an expression that gives one of the values, whatever they are.
    fn chosen(&mut self, values: Vec<Typed>, choose: impl Fn(Vec<Typed>, SqlType) -> Typed) -> Result<Typed> {
        let scales: Option<Vec<_>> = values.iter().map(|it| it.kind.scale().or(it.is_null().then_some(0))).collect();
        let Some(scales) = scales.filter(|_| common_type(&values).is_ok_and(|kind| kind == T::Numeric)) else {
            return self.unified(values).map(|(values, kind)| choose(values, kind));
        };
        let widest = T::Decimal(scales.iter().copied().max().unwrap_or(0));
        let widened = values.iter().map(|value| self.convert(value.clone(), &widest)).try_collect()?;
        let shown = values.iter().zip(scales).map(|(value, scale)| {
            Typed::native("scale", &format!("CASE WHEN $1 IS NOT NULL THEN {scale} END"), vec![value.clone()], T::Int4)
        });
        let parts = Some(Box::new([choose(widened, widest), choose(shown.collect(), T::Int4)]));
        self.unified(values).map(|(values, kind)| Typed { parts, ..choose(values, kind) })
    }

    /// The result has the type that the first value has in the comparison.
    pub fn nullif(&mut self, value: Typed, other: Typed) -> Result<Typed> {
        let own = value.kind.clone();
        let pair = self.comparable(vec![value.clone(), other])?;
        let compared = pair[0].kind.clone();
        let kind = match (&own, &compared) {
            (T::Float4 | T::Name | T::Padded(_), _) => own,
            _ if own.is_like(&compared) || own.category() == Category::Moment && compared != T::Interval => own,
            (_, T::Decimal(_) | T::Numeric) if own.is_integer() => T::Decimal(0),
            _ => compared.clone(),
        };
        if kind == compared {
            return Ok(Typed::native("nullif", "nullif($1, $2)", pair, kind));
        }
        let value = self.convert(value, &kind)?;
        let template = "CASE WHEN $2 = $3 THEN NULL ELSE $1 END";
        Ok(Typed::native("nullif", template, [value].into_iter().chain(pair).collect(), kind))
    }
}
