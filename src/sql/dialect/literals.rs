//! Constants as they are written, and parameters.

use sqlparser::ast::{DateTimeField, Expr, Interval, Value};

use super::analyser::{Analyser, unsupported};
use super::typed::Typed;
use crate::sql::error::{Result, State};
use crate::sql::syntax::placeholder;
use crate::sql::types::SqlType as T;
use crate::sql::values::intervals::Duration;
use crate::sql::values::numeric::Numeric;
use crate::sql::values::{Datum, bad, fields};

impl Analyser<'_> {
    pub fn literal(&mut self, expr: &Expr, value: &Value) -> Result<Typed> {
        let text = match value {
            Value::Null => return Ok(Typed::constant(Datum::Null, T::Unknown)),
            Value::Boolean(value) => return Ok(Typed::constant(*value, T::Bool)),
            Value::Number(digits, false) => return number(digits),
            Value::Placeholder(name) => {
                let found = placeholder(expr).and_then(|number| match &self.operands {
                    Some(operands) => operands.get(number).cloned(),
                    None => Some(Typed::new(expr.clone(), self.parameters.get(number)?.clone())),
                });
                let unbound = format!("there is no parameter {name}. Prepare the statement and bind it");
                return found.ok_or_else(|| State::Syntax.because(unbound));
            }
            Value::DollarQuotedString(quoted) => &quoted.value,
            Value::SingleQuotedString(text)
            | Value::EscapedStringLiteral(text)
            | Value::UnicodeStringLiteral(text)
            | Value::NationalStringLiteral(text) => text,
            _ => return Err(unsupported(format!("`{expr}`"))),
        };
        if text.contains('\0') {
            return Err(bad("a string cannot hold a zero byte. Leave it out"));
        }
        Ok(Typed::constant(text.as_str(), T::Unknown))
    }

    /// In `interval '1.5' hour`, the field is the unit of a bare number, and the smallest that is kept.
    pub fn interval(&mut self, interval: &Interval) -> Result<Typed> {
        let value = self.expr(&interval.value)?;
        let is_plain = interval.leading_precision.or(interval.fractional_seconds_precision).is_none();
        let field = interval.last_field.as_ref().or(interval.leading_field.as_ref()).map(DateTimeField::to_string);
        match (field, value.text().filter(|_| is_plain && value.kind == T::Unknown)) {
            (None, Some(_)) => self.convert(value, &T::Interval),
            (Some(field), Some(text)) if !(field == "SECOND" && text.contains(':')) => {
                let is_bare = text.trim().parse::<f64>().is_ok();
                let whole = Duration::parse(&if is_bare { format!("{text} {field}") } else { text.to_owned() })?;
                let kept = if field == "SECOND" { whole } else { fields::truncate_interval(&field, whole)? };
                Ok(Typed::constant(kept, T::Interval))
            }
            _ => Err(unsupported(format!("`{interval}`"))),
        }
    }
}

pub fn number(digits: &str) -> Result<Typed> {
    Ok(match digits.parse::<i64>() {
        Ok(whole) => Typed::constant(whole, if i32::try_from(whole).is_ok() { T::Int4 } else { T::Int8 }),
        Err(_) => Typed::constant(Numeric::parse(digits)?, T::Numeric).narrowed(),
    })
}
