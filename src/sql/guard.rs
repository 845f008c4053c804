//! The last check before DuckDB runs a statement. It reads DuckDB's own parse of the final text, so it holds even where
//! the two parsers disagree.

use std::sync::LazyLock;

use duckdb::Connection;
use regex::Regex;

use super::dialect::WITH_PREFIX;
use super::error::{Result, State};
use super::published::CATALOG;
use super::{catalog, functions};

/// The tree is searched as text, since it can be deeper than serde_json reads. Inside a JSON string every quote has a
/// backslash before it, so nothing that a user writes can look like one of these keys.
static NODES: LazyLock<Regex> = LazyLock::new(|| {
    let string = r#""(?:[^"\\]|\\.)*""#;
    let patterns = [
        r#""function_name":"(?<function>(?:[^"\\]|\\.)*)""#.to_owned(),
        format!(
            r#""table_name":{string}(?:,"catalog_name":{string})?,"qualified_name":\{{"path":\[(?<table>{string})"#
        ),
        r#""type":"(?<kind>BASE_TABLE|SHOW_REF|PIVOT|[A-Z_]+_NODE)""#.to_owned(),
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});

/// Passes one SELECT that reads only published tables, with allowed functions.
pub fn check(db: &Connection, sql: &str) -> Result<()> {
    let serialize = "SELECT tree::TEXT, json_array_length(tree, '$.statements'), tree ->> '$.error_message' \
        FROM (SELECT json_serialize_sql(?::TEXT, skip_null := true, skip_empty := true) AS tree)";
    let (tree, statements, error): (String, Option<u64>, Option<String>) =
        db.query_row(serialize, [sql], |row| row.try_into())?;
    if let Some(error) = error {
        return Err(State::NotSupported.because(format!("this port cannot run that form of SELECT: {error}")));
    }
    let refused = || State::NotAllowed.because("only one SELECT on the tables of the schema `public` is allowed");
    let (mut tables, mut published) = (0, 0);
    for node in NODES.captures_iter(&tree) {
        let part = |name| node.name(name).map(|it| it.as_str());
        match (part("function"), part("table"), part("kind")) {
            (Some(name), ..) if functions::is_allowed(name) || catalog::has_function(name) => {}
            (Some(name), ..) => {
                return Err(State::UnknownFunction.because(format!(
                    "the function `{name}` is unknown or not allowed here. See docs/sql-reference.md"
                )));
            }
            (_, Some(root), _) => published += usize::from(is_published(root.trim_matches('"'))),
            (.., Some("BASE_TABLE")) => tables += 1,
            (.., Some("SELECT_NODE" | "SET_OPERATION_NODE" | "RECURSIVE_CTE_NODE" | "CTE_NODE")) => {}
            _ => return Err(refused()),
        }
    }
    if statements == Some(1) && tables == published { Ok(()) } else { Err(refused()) }
}

/// By the first part of a table's name. `temp` holds only what this statement's own steps put there.
fn is_published(root: &str) -> bool {
    root == CATALOG || root == "temp" || root.starts_with(WITH_PREFIX)
}
