//! A connection's own state, and the statements that clients send around their SELECTs.

use std::collections::HashMap;
use std::time::Duration;

use chrono_tz::Tz;
use itertools::Itertools;
use sqlparser::ast::{CloseCursor, ContextModifier, DiscardObject, Expr, Reset, Set, Statement};

use super::DATABASE;
use super::error::{Result, State};
use super::parse::read_only;
use super::syntax::{self, string};
use super::values::intervals;
use super::values::zone::Zone;

/// Clients ask less of the catalogue of an older server.
const VERSION: &str = "9.6.24";

/// Whether a session may give a setting this value, in lower case.
type Accepts = fn(&str) -> bool;
const FIXED: Accepts = |_| false;
/// Each savepoint keeps a copy.
const ANY: Accepts = |value| value.len() <= 1024;

/// Name, default, and the other values that it takes. None of these reaches DuckDB.
const SETTINGS: [(&str, &str, Accepts); 22] = [
    ("application_name", "", ANY),
    ("client_encoding", "UTF8", |value| ["utf-8", "unicode"].contains(&value)),
    ("client_min_messages", "notice", ANY),
    ("DateStyle", "ISO, MDY", |value| value.starts_with("iso")),
    ("default_table_access_method", "heap", FIXED),
    ("default_transaction_isolation", "read committed", ANY),
    ("default_transaction_read_only", "on", FIXED),
    ("extra_float_digits", "1", ANY),
    ("integer_datetimes", "on", FIXED),
    ("IntervalStyle", "postgres", FIXED),
    ("is_superuser", "off", FIXED),
    ("max_identifier_length", "63", FIXED),
    ("max_index_keys", "32", FIXED),
    ("search_path", "public", |value| value.split(',').any(|schema| schema.trim() == "public")),
    ("server_encoding", "UTF8", FIXED),
    ("server_version", VERSION, FIXED),
    ("server_version_num", "90624", FIXED),
    ("standard_conforming_strings", "on", FIXED),
    ("statement_timeout", "0", |value| duration(value).is_some()),
    ("tallycube.cache", "on", |value| value == "off"),
    ("tallycube.engine", "on", |value| value == "off"),
    ("transaction_isolation", "read committed", ANY),
];

#[derive(Clone, Debug)]
pub enum Command {
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    /// Without a value, back to the default.
    Set {
        name: String,
        value: Option<String>,
        is_local: bool,
    },
    ResetAll,
    DiscardAll,
    /// Without a name, all of them.
    Deallocate(Option<String>),
    Close(Option<String>),
    /// Means nothing where nothing is written.
    Nothing(&'static str),
}

#[derive(Clone, Default)]
pub struct Session {
    pub user: String,
    pub process_id: i32,
    /// The start of the open transaction, which is what `now()` gives.
    pub began_at: Option<i64>,
    /// What the client asked for as it connected, and what RESET goes back to.
    initial: HashMap<&'static str, String>,
    changed: HashMap<&'static str, String>,
    /// Until the transaction ends.
    changed_locally: HashMap<&'static str, String>,
}

impl Command {
    pub fn new(statement: Statement) -> Result<Command> {
        let set = |name: &str, values: &[Expr], is_local| {
            let word = |expr| syntax::text(expr).or(syntax::column(expr).map(|it| it.1)).map(str::to_owned);
            let value = values.iter().map(|expr| word(expr).unwrap_or_else(|| expr.to_string())).join(", ");
            let value = Some(value).filter(|value| !value.eq_ignore_ascii_case("default"));
            Command::Set { name: name.to_owned(), value, is_local }
        };
        Ok(match statement {
            Statement::StartTransaction { statements, .. } if statements.is_empty() => Command::Begin,
            Statement::Commit { chain: false, .. } => Command::Commit,
            Statement::Rollback { savepoint: None, chain: false } => Command::Rollback,
            Statement::Rollback { savepoint: Some(name), .. } => Command::RollbackTo(syntax::short_name(&name)),
            Statement::Savepoint { name } => Command::Savepoint(syntax::short_name(&name)),
            Statement::ReleaseSavepoint { name } => Command::Release(syntax::short_name(&name)),
            Statement::Discard { object_type: DiscardObject::ALL } => Command::DiscardAll,
            Statement::Discard { .. } => Command::Nothing("DISCARD"),
            Statement::Deallocate { name, .. } => {
                Command::Deallocate(Some(syntax::folded(&name)).filter(|name| name != "all"))
            }
            Statement::Close { cursor: CloseCursor::All } => Command::Close(None),
            Statement::Close { cursor: CloseCursor::Specific { name } } => {
                Command::Close(Some(syntax::short_name(&name)))
            }
            Statement::Set(Set::SingleAssignment { scope, variable, values, .. }) => {
                set(&syntax::parts(&variable).join("."), &values, scope == Some(ContextModifier::Local))
            }
            Statement::Set(Set::SetTimeZone { local, value }) => {
                let zone = match &value {
                    Expr::Interval(east) => {
                        let east = syntax::text(&east.value).filter(|it| it.contains(':')).ok_or_else(|| {
                            State::NotSupported.because("that interval cannot be a zone. Write INTERVAL '+08:00'")
                        })?;
                        string(Zone::of_interval(intervals::Duration::parse(east)?)?.setting())
                    }
                    Expr::Identifier(word) if word.value.eq_ignore_ascii_case("local") => string("default"),
                    _ => value,
                };
                set("TimeZone", &[zone], local)
            }
            Statement::Set(Set::SetNames { charset_name, .. }) => {
                set("client_encoding", &[string(charset_name.value)], false)
            }
            Statement::Set(Set::SetTransaction { .. }) => Command::Nothing("SET"),
            Statement::Reset(reset) => match reset.reset {
                Reset::ConfigurationParameter(name) => {
                    set(&syntax::parts(&name).join("."), &[string("default")], false)
                }
                _ => Command::ResetAll,
            },
            Statement::Set(_) => return Err(State::NotAllowed.because("this cannot be set here. Leave it out")),
            _ => return Err(read_only()),
        })
    }

    /// What the client is told once it is done.
    pub fn tag(&self) -> &'static str {
        match self {
            Command::Begin => "BEGIN",
            Command::Commit => "COMMIT",
            Command::Rollback | Command::RollbackTo(_) => "ROLLBACK",
            Command::Savepoint(_) => "SAVEPOINT",
            Command::Release(_) => "RELEASE",
            Command::Set { .. } => "SET",
            Command::ResetAll => "RESET",
            Command::DiscardAll => "DISCARD ALL",
            Command::Deallocate(Some(_)) => "DEALLOCATE",
            Command::Deallocate(None) => "DEALLOCATE ALL",
            Command::Close(Some(_)) => "CLOSE CURSOR",
            Command::Close(None) => "CLOSE CURSOR ALL",
            Command::Nothing(tag) => tag,
        }
    }
}

pub fn defaults<'a>(timezone: Tz) -> impl Iterator<Item = (&'a str, &'a str)> {
    let others = [("TimeZone", timezone.name()), ("transaction_read_only", "on")];
    SETTINGS.iter().map(|(name, default, _)| (*name, *default)).chain(others)
}

impl Session {
    /// The setting's proper name, and its value.
    pub fn show(&self, name: &str, timezone: Tz) -> Result<(&str, &str)> {
        let (name, default) =
            defaults(timezone).find(|(known, _)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
                let known = defaults(timezone).map(|(name, _)| name).join(", ");
                State::UnknownObject.because(format!("there is no setting `{name}`. These exist: {known}"))
            })?;
        Ok((name, self.own(name).unwrap_or(default)))
    }

    pub fn set(&mut self, name: &str, value: Option<&str>, is_local: bool, timezone: Tz) -> Result<()> {
        let refused = |why: String| Err(State::NotAllowed.because(format!("`{name}` cannot be set {why}")));
        let Some((name, default)) = defaults(timezone).find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            return refused("here. The server's settings are in tallycube.toml".to_owned());
        };
        let value = &value.or(self.initial.get(name).map(String::as_str)).unwrap_or(default).to_owned();
        let accepts = SETTINGS.iter().find(|setting| setting.0 == name).map_or(FIXED, |setting| setting.2);
        let value = &if name == "TimeZone" { Zone::of_setting(value)?.setting() } else { value.clone() };
        if name != "TimeZone" && !value.eq_ignore_ascii_case(default) && !accepts(&value.to_lowercase()) {
            return refused(format!("to `{value}` here. Leave it at `{default}`"));
        }
        self.changed_locally.remove(name);
        if is_local { &mut self.changed_locally } else { &mut self.changed }.insert(name, value.to_owned());
        Ok(())
    }

    /// The settings whose changes drivers follow.
    pub fn reported(&self, timezone: Tz) -> Vec<(String, String)> {
        let shown = ["TimeZone", "application_name"].into_iter().flat_map(|name| self.show(name, timezone));
        shown.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    pub fn end_transaction(&mut self) {
        self.began_at = None;
        self.changed_locally.clear();
    }

    pub fn keep_as_initial(&mut self) {
        self.initial = self.changed.clone();
    }

    pub fn reset(&mut self) {
        self.changed = self.initial.clone();
        self.changed_locally.clear();
    }

    pub fn zone(&self, default: Tz) -> Zone {
        self.own("TimeZone").and_then(|name| Zone::of_setting(name).ok()).unwrap_or(Zone::Named(default))
    }

    pub fn uses_engine(&self) -> bool {
        self.own("tallycube.engine").is_none_or(|value| value.eq_ignore_ascii_case("on"))
    }

    pub fn uses_cache(&self) -> bool {
        self.own("tallycube.cache").is_none_or(|value| value.eq_ignore_ascii_case("on"))
    }

    pub fn time_limit(&self) -> Option<Duration> {
        duration(&self.own("statement_timeout")?.to_lowercase()).filter(|limit| !limit.is_zero())
    }

    /// The value of a function that asks about the session, such as `current_user`.
    pub fn answer(&self, function: &str, arguments: &[&Expr], timezone: Tz) -> Result<Option<Expr>> {
        Ok(Some(match (function, arguments.first().and_then(|argument| syntax::text(argument))) {
            ("version", _) => string(format!("PostgreSQL {VERSION} (Tallycube {})", env!("CARGO_PKG_VERSION"))),
            ("current_schema", _) => string("public"),
            ("current_database" | "current_catalog", _) => string(DATABASE),
            ("current_user" | "session_user" | "current_role" | "user", _) => string(&self.user),
            ("pg_backend_pid", _) => syntax::fill("CAST($1 AS INTEGER)", &[&syntax::number(self.process_id)]),
            ("current_setting", Some(name)) => string(self.show(name, timezone)?.1),
            _ => return Ok(None),
        }))
    }

    fn own(&self, name: &str) -> Option<&str> {
        self.changed_locally.get(name).or(self.changed.get(name)).map(String::as_str)
    }
}

/// A bare number is in milliseconds.
fn duration(text: &str) -> Option<Duration> {
    text.parse().map(Duration::from_millis).ok().or_else(|| humantime_serde::re::humantime::parse_duration(text).ok())
}
