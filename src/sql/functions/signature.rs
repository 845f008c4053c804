//! A line of a table of functions, such as `sql("length|char_length(text) int4", "length($1)")`.
//!
//! A line has its names, the types of its arguments, and the type of its result, as PostgreSQL declares them.
//! - `aggregate`, `ordered` (WITHIN GROUP), `window` or `setof` can stand first.
//! - `type?` can be left out, and any number of `type...` come as one array.
//! - `whole`, `float` and `moment` repeat the line for each integer, float or timestamp type.
//! - `T` is the common type of the arguments that have it. `any` takes every value, and `scalar` all but arrays.
//! - `printed` takes every value as its text, and `jsoned` as its JSON.
//! - A name that starts with `_` serves other lines, and a statement cannot call it.

use itertools::Itertools;

use crate::sql::error::Result;
use crate::sql::types::{Origin, SqlType};
use crate::sql::values::Datum;
use crate::sql::values::intervals::Duration;
use crate::sql::values::numeric::Numeric;
use crate::sql::values::zone::Zone;

pub struct Line(pub &'static str, pub Form);

#[derive(Clone, Copy)]
pub enum Form {
    /// DuckDB's SQL, with `$1` for the first argument. Braces mark each call that takes DISTINCT, FILTER and OVER.
    Sql(&'static str),
    /// PostgreSQL's SQL, which is typed like that of a statement.
    Means(&'static str),
    /// The macro of the same name in `catalog/functions.sql`.
    Macro,
    /// It is not called where an argument is NULL, and the result is then NULL.
    Rust(fn(&Arguments) -> Result<Datum>),
}

pub const fn sql(declared: &'static str, form: &'static str) -> Line {
    Line(declared, Form::Sql(form))
}

pub const fn means(declared: &'static str, form: &'static str) -> Line {
    Line(declared, Form::Means(form))
}

macro_rules! rust {
    ($declared:literal, |$arguments:ident| $value:expr) => {
        super::signature::Line($declared, super::signature::Form::Rust(|$arguments| Ok($value.into())))
    };
}
pub(super) use rust;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Postgres,
    /// Answers about this server, and so not what another would.
    Catalog,
    /// Not in PostgreSQL.
    Extension,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Aggregate,
    /// Its last argument is that of WITHIN GROUP.
    Ordered,
    Window,
    /// Gives any number of rows. The form gives them as an array.
    Set,
}

#[derive(Clone, PartialEq)]
pub enum Parameter {
    Exact(SqlType),
    Item,
    Items,
    NumberedItem,
    Any,
    Scalar,
    Printed,
    Jsoned,
}

pub struct Signature {
    /// Its place among all.
    pub number: usize,
    pub name: &'static str,
    pub kind: Kind,
    pub source: Source,
    pub parameters: Vec<Parameter>,
    /// Whether the last parameter repeats.
    pub is_variadic: bool,
    pub result: Parameter,
    pub form: Form,
}

const FAMILIES: [(&str, &[&str]); 3] =
    [("whole", &["int2", "int4", "int8"]), ("float", &["float4", "float8"]), ("moment", &["timestamp", "timestamptz"])];

impl Line {
    pub fn signatures(&self, source: Source) -> Vec<Signature> {
        let (head, rest) = self.0.split_once('(').expect("a line has arguments");
        let (parameters, result) = rest.split_once(") ").expect("a line has a result");
        let (kind, names) = match head.split_once(' ') {
            None => (Kind::Plain, head),
            Some(("aggregate", names)) => (Kind::Aggregate, names),
            Some(("ordered", names)) => (Kind::Ordered, names),
            Some(("window", names)) => (Kind::Window, names),
            Some((_, names)) => (Kind::Set, names),
        };
        let is_operator = !names.contains(char::is_alphabetic);
        let names = if is_operator { vec![names] } else { names.split('|').collect() };
        let words = parameters.split(", ").filter(|word| !word.is_empty()).collect_vec();
        let required = words.iter().filter(|word| !word.ends_with('?')).count();
        let words = words.iter().map(|word| word.trim_end_matches(['?', '.'])).collect_vec();
        let (family, members) = FAMILIES.into_iter().find(|it| words.contains(&it.0)).unwrap_or(("", &[""]));
        let all = itertools::iproduct!(names, members, required..=words.len()).map(|(name, member, count)| {
            let parameter = |word: &&str| Parameter::new(if *word == family { member } else { word });
            let (is_variadic, form) = (parameters.ends_with("..."), self.1);
            let parameters = words[..count].iter().map(parameter).collect();
            Signature { number: 0, name, kind, source, parameters, is_variadic, result: parameter(&result), form }
        });
        all.collect()
    }
}

impl Parameter {
    fn new(word: &str) -> Parameter {
        match word {
            "T" => Parameter::Item,
            "T[]" => Parameter::Items,
            "numbered" => Parameter::NumberedItem,
            "any" => Parameter::Any,
            "scalar" => Parameter::Scalar,
            "printed" => Parameter::Printed,
            "jsoned" => Parameter::Jsoned,
            // A timestamptz that is read from the session's wall clock.
            "localtz" => Parameter::Exact(SqlType::Timestamptz(Origin::WallClock)),
            _ => Parameter::Exact(SqlType::named(word).unwrap_or_else(|| panic!("a line has the unknown type {word}"))),
        }
    }
}

impl Signature {
    pub fn is_hidden(&self) -> bool {
        self.name.starts_with('_') && self.source != Source::Catalog
    }

    /// One for each of `count` arguments. `None` where it does not take so many.
    pub fn parameters_for(&self, count: usize) -> Option<Vec<&Parameter>> {
        let repeated = self.parameters.last().filter(|_| self.is_variadic).into_iter().cycle();
        let all = self.parameters.iter().chain(repeated).take(count).collect_vec();
        (all.len() == count && count >= self.parameters.len()).then_some(all)
    }
}

/// Of one call of a function in Rust.
pub struct Arguments<'a> {
    pub values: &'a [Datum],
    pub types: &'a [SqlType],
    pub result: &'a SqlType,
    /// The session's.
    pub zone: Zone,
}

impl Arguments<'_> {
    pub fn int(&self, place: usize) -> i64 {
        self.values[place].int()
    }

    pub fn float(&self, place: usize) -> f64 {
        self.values[place].float()
    }

    pub fn numeric(&self, place: usize) -> &Numeric {
        self.values[place].numeric()
    }

    /// Empty where it is left out.
    pub fn text(&self, place: usize) -> &str {
        self.values.get(place).map_or("", Datum::text)
    }

    pub fn interval(&self, place: usize) -> Duration {
        self.values[place].interval()
    }

    pub fn items(&self, place: usize) -> &[Datum] {
        self.values[place].items()
    }

    pub fn optional(&self, place: usize) -> Option<i64> {
        self.values.get(place).map(Datum::int)
    }

    /// The zone on whose wall clock an argument's days and months are counted.
    pub fn clock(&self, place: usize) -> Zone {
        if let SqlType::Timestamptz(_) = self.types[place] { self.zone } else { Zone::Fixed(0) }
    }
}
