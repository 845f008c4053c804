//! Settings come from `tallycube.toml`, then `TALLYCUBE_*` variables, then flags. docs/settings.md describes each.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use chrono_tz::Tz;
use config::{Config, Environment, File, FileFormat};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::{ingest, secret};

const DEFAULT_FILE: &str = "tallycube.toml";

/// Holds secrets, and so has no `Debug`.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub db: PathBuf,
    pub timezone: Option<Tz>,
    pub listen: String,
    pub api_key: Option<String>,
    #[serde(deserialize_with = "list")]
    pub cors_origins: Vec<String>,
    /// A GeoJSON file for the dashboard's maps.
    pub map_file: Option<PathBuf>,
    pub cache_size: ByteSize,
    pub max_rows: usize,
    pub queue_size: u16,
    #[serde(with = "humantime_serde")]
    pub query_timeout: Duration,
    pub sql: Sql,
    pub ingest: ingest::Options,
    pub jobs: IndexMap<String, Job>,
    /// The file that was named with `--config`.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

/// The port for PostgreSQL clients.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sql {
    pub listen: Option<String>,
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub max_connections: u16,
    pub memory: ByteSize,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
}

impl Sql {
    /// The part of `memory` that holds results on their way to clients. DuckDB has the rest.
    pub fn result_bytes(&self) -> u64 {
        self.memory.as_u64() / 4
    }
}

impl Default for Sql {
    fn default() -> Sql {
        Sql {
            listen: None,
            tls_certificate: None,
            tls_key: None,
            max_connections: 100,
            memory: ByteSize::gib(1),
            idle_timeout: Duration::from_secs(600),
        }
    }
}

/// An ingest and the exports after it, which `serve` runs on a schedule.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub cron: Schedule,
    pub subject: String,
    #[serde(default)]
    pub sources: Vec<String>,
    pub schema: Option<PathBuf>,
    #[serde(default)]
    pub exports: Vec<Export>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Export {
    pub table: String,
    pub to: String,
    #[serde(default)]
    pub force: bool,
    /// For a report: its parameters as in a URL, such as `last=7d&channel=web`.
    #[serde(default)]
    pub parameters: String,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule(pub croner::Cron);

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Schedule, String> {
        text.parse().map(Schedule).map_err(|error| format!("`{text}` is not a schedule such as `30 2 * * *` ({error})"))
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            db: "tallycube.duckdb".into(),
            timezone: None,
            listen: "127.0.0.1:8080".to_owned(),
            api_key: None,
            cors_origins: Vec::new(),
            map_file: None,
            cache_size: ByteSize::mib(256),
            max_rows: 100_000,
            queue_size: 128,
            query_timeout: Duration::from_secs(30),
            sql: Sql::default(),
            ingest: ingest::Options::default(),
            jobs: IndexMap::new(),
            file: None,
        }
    }
}

impl Settings {
    /// How long a stopping server waits for what is in flight.
    pub fn grace(&self) -> Duration {
        self.query_timeout.saturating_add(Duration::from_secs(5))
    }

    pub fn load(file: Option<&Path>) -> Result<Settings> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        note_passwords(path);
        let sources = Config::builder()
            .add_source(File::from(path).format(FileFormat::Toml).required(file.is_some()))
            .add_source(Environment::with_prefix("TALLYCUBE").prefix_separator("_").separator("__").ignore_empty(true));
        let settings: Settings = sources.build().and_then(Config::try_deserialize).map_err(|error| {
            // A syntax error quotes its line, which may hold a password.
            let cause = itertools::join(error.to_string().lines().filter(|line| !line.contains('|')), ": ");
            anyhow!("a setting in {} or in a TALLYCUBE_ variable is wrong: {cause}", path.display())
        })?;
        Ok(Settings {
            file: file.map(Path::to_owned),
            api_key: settings.api_key.filter(|key| !key.is_empty()),
            ..settings
        })
    }
}

/// Any setting may hold a URL by mistake, and the message about the mistake quotes it.
fn note_passwords(file: &Path) {
    for (name, value) in std::env::vars_os() {
        if name.to_string_lossy().to_uppercase().starts_with("TALLYCUBE_") {
            secret::note(&value.to_string_lossy());
        }
    }
    let text = String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
    let Ok(table) = text.parse() else { return text.lines().for_each(secret::note) };
    let mut values = vec![toml::Value::Table(table)];
    while let Some(value) = values.pop() {
        match value {
            toml::Value::String(text) => secret::note(&text),
            toml::Value::Array(items) => values.extend(items),
            toml::Value::Table(table) => values.extend(table.into_iter().flat_map(|(key, value)| [key.into(), value])),
            _ => {}
        }
    }
}

/// A list, or its items between commas, which is how a variable gives one.
fn list<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of strings")]
    enum List {
        Items(Vec<String>),
        Joined(String),
    }
    Ok(match List::deserialize(deserializer)? {
        List::Items(items) => items,
        List::Joined(text) => text.split(',').map(|item| item.trim().to_owned()).collect(),
    })
}
