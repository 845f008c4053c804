//! What the typing of one statement knows, and the names that are in scope.

use chrono::Utc;
use sqlparser::ast::{Expr, NamedWindowDefinition, Query};

use super::typed::Typed;
use crate::sql::error::{Error, Result, State};
use crate::sql::published::Published;
use crate::sql::session::Session;
use crate::sql::syntax::quoted;
use crate::sql::types::SqlType;
use crate::sql::values::zone::Zone;

/// Goes before each name that WITH defines, so that such a name can never stand for a table of the warehouse.
pub const WITH_PREFIX: &str = "with ";

pub struct Analyser<'a> {
    pub published: &'a Published,
    pub session: &'a Session,
    pub zone: Zone,
    pub now: i64,
    /// One for each SELECT around the place that is typed.
    pub scopes: Vec<Scope>,
    /// The tables of each WITH around it.
    pub defined: Vec<(String, Vec<Output>)>,
    /// Of a statement that is being prepared.
    pub parameters: Vec<SqlType>,
    /// While the definition of a function is typed, what `$1` and so on stand for.
    pub operands: Option<Vec<Typed>>,
    /// Whether a time of the warehouse was compared with a string that has a zone.
    pub has_zoned_bound: bool,
    /// Whether such times count as instants in `epoch` and in the result.
    pub sees_instants: bool,
}

#[derive(Default)]
pub struct Scope {
    /// With their aliases.
    pub tables: Vec<(String, Vec<Field>)>,
    /// What a bare name can be, and what `*` gives.
    pub fields: Vec<Field>,
    pub windows: Vec<NamedWindowDefinition>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub value: Typed,
}

/// A column of a query's result.
#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    /// Its name to DuckDB, which no other column of the query has.
    pub stored_name: String,
    pub kind: SqlType,
    /// Whether it is a time of the warehouse that is sent as a `timestamptz`.
    pub is_instant: bool,
}

pub struct TypedQuery {
    pub query: Query,
    pub outputs: Vec<Output>,
}

impl Output {
    pub fn new(name: &str, kind: SqlType) -> Output {
        Output { name: name.to_owned(), stored_name: name.to_owned(), kind, is_instant: false }
    }

    pub fn field_of(&self, table: &str) -> Field {
        let column = Expr::CompoundIdentifier(vec![quoted(table), quoted(&self.stored_name)]);
        Field { name: self.name.clone(), value: Typed::new(column, self.kind.clone()) }
    }
}

pub fn unsupported(what: impl std::fmt::Display) -> Error {
    let what: String = what.to_string().chars().take(100).collect();
    State::NotSupported.because(format!("{what} is not supported here. See docs/sql-reference.md"))
}

/// Those named exactly so, or else those named so in another case.
pub fn matching<'a, T>(all: &'a [T], name: &str, name_of: impl Fn(&T) -> &str) -> Vec<&'a T> {
    let exact: Vec<_> = all.iter().filter(|it| name_of(it) == name).collect();
    if exact.is_empty() { all.iter().filter(|it| name_of(it).eq_ignore_ascii_case(name)).collect() } else { exact }
}

pub fn only_field<'a>(fields: &'a [Field], name: &str) -> Result<Option<&'a Field>> {
    match matching(fields, name, |field| &field.name)[..] {
        [] => Ok(None),
        [field] => Ok(Some(field)),
        _ => Err(State::Invalid.because(format!("the column `{name}` is ambiguous. Put its table before it"))),
    }
}

pub fn unknown_column(name: &str) -> Error {
    State::UnknownColumn.because(format!("there is no column `{name}`. information_schema.columns lists them"))
}

impl<'a> Analyser<'a> {
    pub fn new(published: &'a Published, session: &'a Session) -> Analyser<'a> {
        Analyser {
            published,
            session,
            zone: session.zone(published.timezone),
            now: session.began_at.unwrap_or_else(|| Utc::now().timestamp_micros()),
            scopes: Vec::new(),
            defined: Vec::new(),
            parameters: Vec::new(),
            operands: None,
            has_zoned_bound: false,
            sees_instants: false,
        }
    }

    pub fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a SELECT is being typed")
    }

    pub fn column(&self, name: &str) -> Result<Option<Typed>> {
        for scope in self.scopes.iter().rev() {
            if let Some(field) = only_field(&scope.fields, name)? {
                return Ok(Some(field.value.clone()));
            }
        }
        Ok(None)
    }

    pub fn table(&self, alias: &str) -> Result<&[Field]> {
        let found = self.scopes.iter().rev().find_map(|scope| matching(&scope.tables, alias, |it| &it.0).pop());
        let unknown = || State::UnknownTable.because(format!("there is no table `{alias}` in FROM. Add it there"));
        Ok(&found.ok_or_else(unknown)?.1)
    }
}
