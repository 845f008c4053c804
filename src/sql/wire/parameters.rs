//! Parameters become constants in the syntax tree, so a prepared statement is translated like any other.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use pgwire::api::Type;
use pgwire::api::portal::{Format, Portal};
use pgwire::error::PgWireResult;
use regex::Regex;
use rust_decimal::Decimal;
use sqlparser::ast::{Array, Expr, InTarget, LimitClause, Query, Value};

use crate::sql::error::{Result, State};
use crate::sql::parse::Statement;
use crate::sql::published::Published;
use crate::sql::syntax::{self, fill, placeholder, string, unbracketed};
use crate::sql::types::{CASTS, array_of};

/// Of a statement's constants together, however often each is used.
const MOST_BOUND_BYTES: usize = 4 << 20;

/// The type of each parameter: as the client gave it, else as its place in the statement suggests, else text.
pub fn types(statement: &Statement, given: &[u32], published: &Published) -> Vec<Type> {
    let (mut suggested, mut count) = (HashMap::new(), given.len());
    let mut suggest = |expr: &Expr, kind: Option<Type>| {
        if let Some((number, kind)) = placeholder(unbracketed(expr)).zip(kind) {
            suggested.entry(number).or_insert(kind);
        }
    };
    if let Some(query) = statement.query() {
        if let Some(LimitClause::LimitOffset { limit, offset, .. }) = &query.limit_clause {
            limit.iter().chain(offset.iter().map(|it| &it.value)).for_each(|expr| suggest(expr, Some(Type::INT8)));
        }
        let kind = |expr: &Expr| type_of(expr, published);
        syntax::has(query, |expr| {
            count = count.max(placeholder(expr).map_or(0, |number| number + 1));
            match expr {
                Expr::BinaryOp { left, right, .. } => {
                    suggest(left, kind(right));
                    suggest(right, kind(left));
                }
                Expr::Between { expr, low, high, .. } => [low, high].iter().for_each(|it| suggest(it, kind(expr))),
                Expr::In { expr, target: InTarget::List(items), .. } => {
                    let kind = kind(expr);
                    items.iter().for_each(|item| suggest(item, kind.clone()));
                }
                Expr::AnyOp { left, right, .. } | Expr::AllOp { left, right, .. } => {
                    suggest(right, Some(array_of(&kind(left).unwrap_or(Type::TEXT))));
                }
                Expr::Cast { expr: inner, .. } => suggest(inner, kind(expr)),
                _ => {}
            }
            false
        });
    }
    let given =
        |number: usize| given.get(number).and_then(|oid| Type::from_oid(*oid)).filter(|it| *it != Type::UNKNOWN);
    (0..count).map(|number| given(number).or_else(|| suggested.remove(&number)).unwrap_or(Type::TEXT)).collect()
}

fn type_of(expr: &Expr, published: &Published) -> Option<Type> {
    match unbracketed(expr) {
        Expr::Cast { data_type, .. } => {
            let name = data_type.to_string();
            let is_named = |kind: &Type, cast: &str| cast == name || kind.name().eq_ignore_ascii_case(&name);
            CASTS
                .into_iter()
                .find(|(kind, cast)| is_named(kind, cast))
                .map(|(kind, _)| kind)
                .or((name == "INT").then_some(Type::INT4))
        }
        Expr::Function(function) => match syntax::function_name(function).to_lowercase().as_str() {
            "date_trunc" => Some(Type::TIMESTAMP),
            "count" => Some(Type::INT8),
            "sum" | "avg" => Some(Type::NUMERIC),
            _ => None,
        },
        other if syntax::integer(other).is_some() => Some(Type::INT8),
        other => {
            let (_, name) = syntax::column(other)?;
            let mut columns = published.tables.values().filter_map(|table| Some(&table.column(name)?.sent_as));
            let first = columns.next()?;
            columns.all(|other| other == first).then(|| first.clone())
        }
    }
}

/// For describing a statement before its parameters are known.
pub fn bind_nulls(query: &mut Query, types: &[Type]) {
    syntax::change_each(query, |expr| {
        if let Some(kind) = placeholder(expr).and_then(|number| types.get(number)) {
            *expr = if item_type(kind).is_some() { array(Vec::new()) } else { constant(None, kind) };
        }
    });
}

pub fn bind(query: &mut Query, portal: &Portal<String>) -> Result<()> {
    let (types, given) = (&portal.statement.parameter_types, portal.parameters.len());
    if given != types.len() || matches!(&portal.parameter_format, Format::Individual(codes) if codes.len() != given) {
        let message = format!("the statement has {} parameters. Bind a value and a format for each", types.len());
        return Err(State::ProtocolViolation.because(message));
    }
    check_size(query, |number| Some(portal.parameters.get(number)?.as_ref()?.len()))?;
    let constants = types.iter().flatten().enumerate().map(|(number, kind)| {
        let unreadable = |error| format!("cannot read ${} as {kind}: {error}. Send it as text", number + 1);
        read(portal, number, kind).map_err(|error| State::BadData.because(unreadable(error)))
    });
    put_in(query, &constants.collect::<Result<Vec<Expr>>>()?);
    Ok(())
}

pub fn check_size(query: &Query, bytes_of: impl Fn(usize) -> Option<usize>) -> Result<()> {
    let mut bytes = 0;
    syntax::has(query, |expr| {
        bytes += placeholder(expr).and_then(&bytes_of).unwrap_or(0);
        false
    });
    if bytes > MOST_BOUND_BYTES {
        return Err(State::TooLarge.because("a statement's parameters hold at most 4 MiB. Use fewer values"));
    }
    Ok(())
}

pub fn put_in(query: &mut Query, constants: &[Expr]) {
    syntax::change_each(query, |expr| {
        if let Some(constant) = placeholder(expr).and_then(|number| constants.get(number)) {
            *expr = constant.clone();
        }
    });
}

fn read(portal: &Portal<String>, number: usize, kind: &Type) -> PgWireResult<Expr> {
    macro_rules! one {
        ($rust:ty) => {
            portal.parameter::<$rust>(number, kind)?.map(|value| value.to_string())
        };
    }
    macro_rules! many {
        ($rust:ty, $item:expr) => {{
            let items = portal.parameter::<Vec<Option<$rust>>>(number, kind)?.unwrap_or_default();
            array(items.into_iter().map(|item| constant(item.map(|it| it.to_string()), &$item)).collect())
        }};
    }
    let text = match (item_type(kind), kind) {
        (Some(item @ Type::INT2), _) => return Ok(many!(i16, item)),
        (Some(item @ Type::INT4), _) => return Ok(many!(i32, item)),
        (Some(item @ Type::INT8), _) => return Ok(many!(i64, item)),
        (Some(item), _) => return Ok(many!(String, item)),
        _ if portal.parameter_format.is_text(number) => {
            let text = portal.parameters[number].as_deref().map(str::from_utf8).transpose();
            text.map_err(|error| State::BadData.because(error))?.map(str::to_owned)
        }
        (_, &Type::BOOL) => one!(bool),
        (_, &Type::INT2) => one!(i16),
        (_, &Type::INT4) => one!(i32),
        (_, &Type::INT8) => one!(i64),
        (_, &Type::OID) => one!(u32),
        (_, &Type::FLOAT4) => one!(f32),
        (_, &Type::FLOAT8) => one!(f64),
        (_, &Type::NUMERIC) => one!(Decimal),
        (_, &Type::DATE) => one!(NaiveDate),
        (_, &Type::TIME) => one!(NaiveTime),
        (_, &Type::TIMESTAMP) => one!(NaiveDateTime),
        (_, &Type::TIMESTAMPTZ) => portal.parameter::<DateTime<FixedOffset>>(number, kind)?.map(|it| it.to_rfc3339()),
        _ => one!(String),
    };
    Ok(constant(text, kind))
}

fn item_type(kind: &Type) -> Option<Type> {
    match *kind {
        Type::INT2_ARRAY => Some(Type::INT2),
        Type::INT4_ARRAY => Some(Type::INT4),
        Type::INT8_ARRAY => Some(Type::INT8),
        Type::TEXT_ARRAY | Type::VARCHAR_ARRAY | Type::NAME_ARRAY => Some(Type::TEXT),
        _ => None,
    }
}

fn array(items: Vec<Expr>) -> Expr {
    Expr::Array(Array { elem: items, named: true })
}

fn constant(text: Option<String>, kind: &Type) -> Expr {
    // JDBC adds its own offset to dates and times that have none.
    static OFFSET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"( |(:\d\d(\.\d+)?))[+-]\d\d(:\d\d){0,2}$").expect("the pattern is valid"));
    let cast = CASTS.iter().find(|(known, _)| known == kind).map(|(_, cast)| *cast);
    let value = match text {
        None => Expr::value(Value::Null),
        Some(text) if cast.is_none() => return string(text),
        Some(text) if [Type::DATE, Type::TIMESTAMP].contains(kind) => string(OFFSET.replace(&text, "$2")),
        Some(text) => string(text),
    };
    fill(&format!("CAST($1 AS {})", cast.unwrap_or("TEXT")), &[&value])
}
