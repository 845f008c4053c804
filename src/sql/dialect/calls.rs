//! Calls of the functions and operators in the tables.

use itertools::Itertools;
use sqlparser::ast::{Expr, Value};

use super::analyser::{Analyser, unsupported};
use super::typed::{Typed, held_as, places};
use super::{overloads, render, shortcuts};
use crate::sql::error::{Result, State};
use crate::sql::functions::scalar::Invocation;
use crate::sql::functions::{self, Form, Kind, Parameter, Signature};
use crate::sql::published::CATALOG;
use crate::sql::syntax;
use crate::sql::types::{INSTANT, Origin, SqlType, SqlType as T, WALL_CLOCK};
use crate::sql::values::zone::Zone;
use crate::sql::values::{casts, intervals};

/// PostgreSQL has these for `char(n)` too, where they see its padding.
const SEE_PADDING: [&str; 9] = ["~~", "~~*", "!~~", "!~~*", "~", "~*", "!~", "!~*", "octet_length"];

impl Analyser<'_> {
    pub fn call(&mut self, name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
        let signatures = functions::named(name);
        if signatures.is_empty() {
            return Err(unknown_function(name));
        }
        match (name, &arguments[..]) {
            (_, [Typed { kind: T::Padded(_), .. }, ..]) if SEE_PADDING.contains(&name) => {
                arguments[0] = self.call("_print", vec![arguments[0].clone()])?;
            }
            ("extract" | "date_part", [unit, time @ Typed { kind: T::Timestamp(Some(_)), .. }])
                if self.sees_instants && unit.text().is_some_and(|unit| intervals::unit(unit) == "epoch") =>
            {
                arguments[1] = self.convert(time.clone(), &INSTANT)?;
            }
            ("-", [Typed { kind: T::Timestamp(Some(_)), .. }, Typed { kind: T::Timestamp(Some(_)), .. }])
                if self.sees_instants =>
            {
                arguments = arguments.into_iter().map(|time| self.convert(time, &INSTANT)).try_collect()?;
            }
            ("date_bin", [_, time @ Typed { kind: T::Timestamp(Some(_)), .. }, origin])
                if origin.text().is_some_and(|origin| self.has_zone(origin)) =>
            {
                arguments[1] = self.convert(time.clone(), &INSTANT)?;
            }
            ("min" | "max", [Typed { kind: T::Varchar | T::Name | T::Char, .. }]) => arguments[0].kind = T::Text,
            ("min" | "max", [Typed { kind: T::Bool | T::Json | T::Row, .. }]) => {
                return Err(
                    State::UnknownFunction.because(format!("there is no {name} of {}. Add a cast", arguments[0].kind))
                );
            }
            // PostgreSQL has these for types that the port lacks, too.
            ("->" | "->>" | "#>" | "#>>", [Typed { kind: T::Unknown, .. }, _])
            | ("substring", [_, Typed { kind: T::Unknown, .. }, Typed { kind: T::Unknown, .. }])
            | ("trunc" | "age" | "isfinite" | "to_json" | "-" | "~", [Typed { kind: T::Unknown, .. }]) => {
                return Err(
                    State::UnknownFunction.because(format!("`{name}` of a bare string is ambiguous. Add a cast"))
                );
            }
            _ => {}
        }
        let signature = overloads::choose(name, signatures, &arguments)?;
        let parameters = signature.parameters_for(arguments.len()).unwrap_or_default();
        let item = overloads::item_type(&parameters, &arguments).unwrap_or(T::Text);
        // Beside a time that was read on the session's clock, and no instant, a subject's time is read on that clock too.
        let has = |kind: SqlType| arguments.iter().any(|argument| argument.kind == kind);
        if has(WALL_CLOCK) && !has(INSTANT) {
            for (parameter, value) in parameters.iter().zip(&mut arguments) {
                if matches!((parameter, &value.kind), (Parameter::Exact(T::Timestamptz(_)), T::Timestamp(_))) {
                    *value = self.convert(value.clone(), &WALL_CLOCK)?;
                }
            }
        }
        let passed = parameters.iter().zip(arguments).map(|(parameter, value)| self.passed(value, parameter, &item));
        let mut arguments: Vec<_> = passed.try_collect()?;
        if signature.is_variadic {
            let repeated = arguments.split_off(signature.parameters.len() - 1);
            arguments.push(Typed::array(repeated, T::Text));
        }
        let result = match (name, &arguments[..]) {
            // The start of a day or a month on the session's clock stands for that day or month.
            ("date_trunc", [unit, Typed { kind: T::Timestamptz(_), .. }])
                if unit.text().is_some_and(is_calendar_unit) =>
            {
                WALL_CLOCK
            }
            _ => result_type(signature, &arguments, item)?,
        };
        self.apply(signature, arguments, result)
    }

    fn passed(&mut self, value: Typed, parameter: &Parameter, item: &SqlType) -> Result<Typed> {
        match parameter {
            Parameter::Exact(kind) => self.fitted(value, kind),
            Parameter::Item => self.convert(value, item),
            Parameter::Items => self.convert(value, &item.clone().array()),
            Parameter::Printed if matches!(value.kind, T::Text | T::Varchar | T::Unknown) => self.settled(value),
            Parameter::Printed => self.call("_print", vec![value]),
            Parameter::Jsoned => self.settled(value).and_then(|value| self.call("to_json", vec![value])),
            _ => self.settled(value),
        }
    }

    fn apply(&mut self, signature: &Signature, arguments: Vec<Typed>, result: SqlType) -> Result<Typed> {
        let (name, is_set) = (signature.name, signature.kind == Kind::Set);
        let result = shortcuts::fixed_scale(name, &arguments).map_or(result, T::Decimal);
        let given = if is_set { result.clone().array() } else { result.clone() };
        let invocation = invocation(signature, &arguments, given.clone(), self.zone);
        // A call that fails is left for DuckDB, which may never reach it.
        if let (Form::Rust(_), Kind::Plain) = (signature.form, signature.kind)
            && let Some(values) = arguments.iter().map(|it| it.constant.clone()).collect::<Option<Vec<_>>>()
            && let Ok(value) = invocation.apply(signature, &values)
        {
            return Ok(Typed::constant(value, result).narrowed());
        }
        if let Some((template, result)) = shortcuts::native(name, &arguments) {
            return Ok(Typed::native(name, &template, arguments, result));
        }
        if let ("sum", [Typed { kind: T::Numeric, parts: Some(parts), .. }]) = (name, &arguments[..]) {
            let arguments = arguments.iter().chain(&**parts).cloned().collect();
            return self.defined_as(name, "round(sum($2), max($3))", arguments, &result);
        }
        if let Some(bucket) = shortcuts::bucket(name, &arguments) {
            return Ok(bucket);
        }
        let template = match signature.form {
            Form::Means(definition) => return self.defined_as(name, definition, arguments, &result),
            Form::Sql(template) => template.to_owned(),
            Form::Macro => format!("{CATALOG}.main.{name}({})", places(arguments.len())),
            Form::Rust(_) => {
                if invocation.types.iter().any(|kind| matches!(kind, T::Row | T::Numbered(_))) {
                    return Err(unsupported(format!("{name} of a row")));
                }
                invocation.template()
            }
        };
        let (template, result) = match (is_set, &result) {
            (false, _) => (held_as(&template, &given), given),
            (true, T::Numeric | T::Numbered(_)) => (held_as(&format!("unnest({template})"), &result), result),
            (true, _) => (format!("unnest({})", held_as(&template, &given)), result),
        };
        Ok(Typed::call(name, template, arguments, result, Some(self.zone)))
    }

    /// The definition becomes the call's template, so the tree shows the call as it was written.
    fn defined_as(&mut self, name: &str, definition: &str, arguments: Vec<Typed>, result: &SqlType) -> Result<Typed> {
        let operands = arguments.iter().zip(1..).map(|(argument, place)| match argument.constant {
            Some(_) => argument.clone(),
            None => Typed::new(Expr::value(Value::Placeholder(format!("${place}"))), argument.kind.clone()),
        });
        let outer = self.operands.replace(operands.collect());
        let body = self.expr(&syntax::parsed(definition, |parser| parser.parse_expr()));
        self.operands = outer;
        let body = match (body?, result) {
            // It was built as JSON.
            (text, T::Json) => Typed { kind: T::Json, ..text },
            (body, _) => self.fitted(body, result)?,
        };
        if body.constant.is_some() {
            return Ok(body);
        }
        Ok(Typed::call(name, render::template(body.expr), arguments, body.kind, Some(self.zone)))
    }
}

pub fn invocation(signature: &Signature, arguments: &[Typed], result: SqlType, zone: Zone) -> Invocation {
    let types = arguments.iter().map(|argument| argument.kind.clone()).collect();
    let can_look_alike = arguments.iter().filter(|it| matches!(it.kind, T::Interval | T::Float4 | T::Float8));
    let constants = can_look_alike.filter_map(|it| Some(casts::stored_text(it.constant.as_ref()?, &it.kind))).collect();
    Invocation { signature: signature.number, types, constants, result, zone }
}

fn is_calendar_unit(unit: &str) -> bool {
    !["microsecond", "millisecond", "second", "minute", "hour"].contains(&intervals::unit(unit).as_str())
}

pub fn unknown_function(name: &str) -> crate::sql::error::Error {
    State::UnknownFunction
        .because(format!("the function `{name}` is unknown or not allowed here. See docs/sql-reference.md"))
}

/// A time that is computed from another keeps what is known of its zone.
fn result_type(signature: &Signature, arguments: &[Typed], item: SqlType) -> Result<SqlType> {
    let alike = |kind: &SqlType| arguments.iter().map(|it| &it.kind).filter(|it| it.is_like(kind)).collect_vec();
    Ok(match &signature.result {
        Parameter::Exact(kind @ (T::Timestamp(_) | T::Timestamptz(Origin::Instant))) if !alike(kind).is_empty() => {
            overloads::common_of(&alike(kind))?
        }
        Parameter::Exact(kind) => kind.clone(),
        Parameter::Items if item.item().is_some() => return Err(unsupported("an array of arrays")),
        Parameter::Items => item.array(),
        Parameter::NumberedItem => T::Numbered(Box::new(item)),
        _ => item,
    })
}
