//! The functions and operators that a statement may use: those with a line in one of these tables.
//! `signature.rs` says how a line is written.

mod aggregates;
mod arrays;
mod catalog;
mod extensions;
mod numbers;
pub mod scalar;
mod signature;
mod texts;
mod times;
mod vectors;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use duckdb::Connection;
use itertools::Itertools;
use regex::Regex;

pub use self::signature::{Form, Kind, Line, Parameter, Signature, Source};

const TABLES: [(Source, &[Line]); 7] = [
    (Source::Postgres, numbers::LINES),
    (Source::Postgres, texts::LINES),
    (Source::Postgres, times::LINES),
    (Source::Postgres, arrays::LINES),
    (Source::Postgres, aggregates::LINES),
    (Source::Catalog, catalog::LINES),
    (Source::Extension, extensions::LINES),
];

/// DuckDB's functions that the dialect calls besides those in the tables, or that DuckDB makes of its syntax.
const USED_BY_DIALECT: &str = "array_agg coalesce count_star date_trunc day dayofweek dayofyear epoch_us error \
    generate_subscripts greatest grouping hour isodow least list_value minute month nullif quantile_cont quantile_disc \
    quarter round trunc ceil floor sign row struct_extract unnest week year";

pub static SIGNATURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    let lines = TABLES.iter().flat_map(|(source, lines)| lines.iter().map(move |line| (*source, line)));
    let signatures = lines.flat_map(|(source, line)| line.signatures(source)).enumerate();
    signatures.map(|(number, signature)| Signature { number, ..signature }).collect()
});

pub fn named(name: &str) -> &'static [&'static Signature] {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Signature>>> =
        LazyLock::new(|| SIGNATURES.iter().into_group_map_by(|signature| signature.name));
    BY_NAME.get(name).map_or(&[], Vec::as_slice)
}

pub fn kind_of(name: &str) -> Option<Kind> {
    named(name).first().map(|signature| signature.kind)
}

/// Whether the SQL that DuckDB gets may call its function `name`. None of these reads a file, a setting or a table.
pub fn is_allowed(name: &str) -> bool {
    static CALLED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let call = Regex::new(r"(\w+)\(").expect("the pattern is valid");
        let forms = SIGNATURES.iter().filter_map(|it| if let Form::Sql(sql) = it.form { Some(sql) } else { None });
        let called = forms.flat_map(|sql| call.captures_iter(sql)).map(|found| found.extract::<1>().1[0]);
        called.chain(USED_BY_DIALECT.split(' ')).chain(scalar::NAMES).collect()
    });
    name.bytes().all(|byte| byte.is_ascii_punctuation()) || CALLED.contains(name)
}

/// Makes the functions that are written in Rust known to all connections of `db`.
pub fn register(db: &Connection) -> duckdb::Result<()> {
    scalar::register(db, &SIGNATURES)
}
