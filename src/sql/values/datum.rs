use std::cmp::Ordering;

use super::intervals::Duration;
use super::numeric::Numeric;
use crate::sql::error::{Error, State};

/// One value. Its `SqlType` says what the value stands for.
#[derive(Clone, Debug)]
pub enum Datum {
    Null,
    Bool(bool),
    /// Also a time of day in microseconds, and a date or a timestamp in microseconds since 1970.
    Int(i64),
    Float(f64),
    Numeric(Numeric),
    Text(String),
    Interval(Duration),
    Array(Vec<Datum>),
}

pub fn bad(message: impl ToString) -> Error {
    State::BadData.because(message)
}

pub fn out_of_range(what: impl std::fmt::Display) -> Error {
    State::OutOfRange.because(format!("{what} is out of range. Use a wider type or smaller values"))
}

pub fn division_by_zero() -> Error {
    State::DivisionByZero.because("division by zero. Divide by NULLIF(divisor, 0)")
}

/// The typing has made sure of each value's kind, so a value of another kind is read as nothing.
impl Datum {
    pub fn is_null(&self) -> bool {
        matches!(self, Datum::Null)
    }

    pub fn int(&self) -> i64 {
        if let Datum::Int(value) = self { *value } else { 0 }
    }

    pub fn float(&self) -> f64 {
        if let Datum::Float(value) = self { *value } else { 0.0 }
    }

    pub fn text(&self) -> &str {
        if let Datum::Text(text) = self { text } else { "" }
    }

    pub fn numeric(&self) -> &Numeric {
        static ZERO: Numeric = Numeric::ZERO;
        if let Datum::Numeric(value) = self { value } else { &ZERO }
    }

    pub fn interval(&self) -> Duration {
        if let Datum::Interval(value) = self { *value } else { Duration::default() }
    }

    pub fn items(&self) -> &[Datum] {
        if let Datum::Array(items) = self { items } else { &[] }
    }

    /// The order of two values of one type. `None` where one is NULL.
    pub fn compare(&self, other: &Datum) -> Option<Ordering> {
        Some(match (self, other) {
            (Datum::Bool(a), Datum::Bool(b)) => a.cmp(b),
            (Datum::Int(a), Datum::Int(b)) => a.cmp(b),
            (Datum::Float(a), Datum::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
            (Datum::Numeric(a), Datum::Numeric(b)) => a.compare(b),
            (Datum::Text(a), Datum::Text(b)) => a.cmp(b),
            (Datum::Interval(a), Datum::Interval(b)) => a.length().cmp(&b.length()),
            _ => return None,
        })
    }
}

macro_rules! datum_from {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Datum {
            fn from(value: $rust) -> Datum {
                Datum::$variant(value.into())
            }
        }
    )*};
}
datum_from!(bool => Bool, i64 => Int, f64 => Float, Numeric => Numeric, String => Text, &str => Text, Duration => Interval);

impl<T: Into<Datum>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Datum {
        value.map_or(Datum::Null, T::into)
    }
}

impl<T: Into<Datum>> From<Vec<T>> for Datum {
    fn from(items: Vec<T>) -> Datum {
        Datum::Array(items.into_iter().map(T::into).collect())
    }
}
