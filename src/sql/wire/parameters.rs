//! Parameters become constants in the syntax tree, so a prepared statement is translated like any other.

use bytes::Buf;
use pgwire::api::Type;
use pgwire::api::portal::{Format, Portal};
use sqlparser::ast::{Expr, Query, Value};

use super::rows::EPOCH_MICROS;
use crate::sql::dialect;
use crate::sql::error::{Result, State};
use crate::sql::parse::Statement;
use crate::sql::published::Published;
use crate::sql::session::Session;
use crate::sql::syntax::{self, fill, placeholder, string};
use crate::sql::types::SqlType;
use crate::sql::values::intervals::{DAY, Duration};
use crate::sql::values::numeric::{Numeric, Rounding};
use crate::sql::values::zone::{Zone, is_infinite};
use crate::sql::values::{Datum, bad, casts};

/// Of a statement's constants together, however often each is used.
const MOST_BOUND_BYTES: usize = 4 << 20;

/// The type of each parameter: as the client gave it, else as its place in the statement says, else text.
pub fn types(statement: &Statement, given: &[u32], published: &Published, session: &Session) -> Vec<Type> {
    let mut given: Vec<_> = given.iter().map(|oid| Type::from_oid(*oid).filter(|it| *it != Type::UNKNOWN)).collect();
    let Some(query) = statement.query() else { return given.into_iter().map(|it| it.unwrap_or(Type::TEXT)).collect() };
    syntax::has(query, |expr| {
        given.resize(given.len().max(placeholder(expr).map_or(0, |number| number + 1)), None);
        false
    });
    let known = given.iter().map(|it| it.as_ref().and_then(cast_type).unwrap_or(SqlType::Unknown)).collect();
    let found = dialect::parameter_types(query, known, published, session);
    given.into_iter().zip(found).map(|(given, found)| given.unwrap_or(found.sent_as())).collect()
}

/// `None` for a string, which takes the type of its place as a literal does. Drivers send many values as strings.
fn cast_type(sent: &Type) -> Option<SqlType> {
    SqlType::of_wire(sent).filter(|kind| !matches!(kind, SqlType::Text | SqlType::Varchar | SqlType::Padded(_)))
}

/// For describing a statement before its parameters are known.
pub fn bind_nulls(query: &mut Query, types: &[Type]) {
    syntax::change_each(query, |expr| {
        if let Some(kind) = placeholder(expr).and_then(|number| types.get(number)) {
            *expr = constant(None, kind);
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
        let unreadable = || bad(format!("cannot read ${} as {kind}. Send it as text", number + 1));
        let text = |bytes: &[u8]| match cast_type(kind).filter(|_| portal.parameter_format.is_binary(number)) {
            Some(kind) => Some(casts::print(&decoded(bytes, &kind)?, &kind, Zone::Fixed(0))),
            None => str::from_utf8(bytes).ok().map(str::to_owned),
        };
        let text = portal.parameters[number].as_deref().map(|bytes| text(bytes).ok_or_else(unreadable));
        Ok(constant(text.transpose()?, kind))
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

/// From PostgreSQL's binary format.
fn decoded(mut bytes: &[u8], kind: &SqlType) -> Option<Datum> {
    let value = match kind {
        SqlType::Bool => (bytes.try_get_u8().ok()? != 0).into(),
        SqlType::Int2 => i64::from(bytes.try_get_i16().ok()?).into(),
        SqlType::Int4 => i64::from(bytes.try_get_i32().ok()?).into(),
        SqlType::Oid | SqlType::Regclass | SqlType::Regtype => i64::from(bytes.try_get_u32().ok()?).into(),
        SqlType::Int8 => bytes.try_get_i64().ok()?.into(),
        SqlType::Time => bytes.try_get_i64().ok().filter(|micros| (0..=DAY).contains(micros))?.into(),
        SqlType::Float4 => f64::from(bytes.try_get_f32().ok()?).into(),
        SqlType::Float8 => bytes.try_get_f64().ok()?.into(),
        SqlType::Date => since_1970(i64::from(bytes.try_get_i32().ok()?).saturating_mul(DAY))?.into(),
        SqlType::Timestamp(_) | SqlType::Timestamptz(_) => since_1970(bytes.try_get_i64().ok()?)?.into(),
        SqlType::Interval => {
            let (micros, days, months) =
                (bytes.try_get_i64().ok()?, bytes.try_get_i32().ok()?, bytes.try_get_i32().ok()?);
            Duration::new(months.into(), days.into(), micros.into()).ok()?.into()
        }
        SqlType::Numeric => numeric(&mut bytes)?.into(),
        SqlType::Array(item) => array(&mut bytes, item)?.into(),
        _ => return str::from_utf8(bytes).ok().map(Datum::from),
    };
    bytes.is_empty().then_some(value)
}

fn since_1970(micros: i64) -> Option<i64> {
    if is_infinite(micros) {
        Some(micros.max(-i64::MAX))
    } else {
        crate::sql::values::times::checked(micros.checked_add(EPOCH_MICROS)?).ok()
    }
}

fn numeric(bytes: &mut &[u8]) -> Option<Numeric> {
    let mut word = || bytes.try_get_i16().ok().map(i64::from);
    let (count, weight, sign, scale) = (word()?, word()?, word()?, word()?);
    let digits = (0..count).map(|_| Some(format!("{:04}", word()?))).collect::<Option<String>>()?;
    let sign = [(0, ""), (0x4000, "-")].into_iter().find(|it| it.0 == sign)?.1;
    Some(
        Numeric::parse(&format!("{sign}0{digits}e{}", 4 * (weight + 1 - count))).ok()?.rounded(scale, Rounding::ToZero),
    )
}

fn array(bytes: &mut &[u8], item: &SqlType) -> Option<Vec<Datum>> {
    let mut word = || bytes.try_get_i32().ok();
    // The dimensions, whether there are nulls, and the items' type. Then a dimension's length and first place.
    let count = match (word()?, word()?, word()?) {
        (0, ..) => 0,
        (1, ..) => (word()?, word()?).0,
        _ => return None,
    };
    let items = (0..count).map(|_| match usize::try_from(bytes.try_get_i32().ok()?) {
        Ok(length) => decoded(bytes.split_off(..length)?, item),
        Err(_) => Some(Datum::Null),
    });
    items.collect()
}

fn constant(text: Option<String>, sent: &Type) -> Expr {
    let value = text.map_or(Expr::value(Value::Null), string);
    cast_type(sent).map_or(value.clone(), |kind| fill(&format!("CAST($1 AS {kind})"), &[&value]))
}
