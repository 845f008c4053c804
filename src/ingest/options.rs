use bytesize::ByteSize;
use serde::Deserialize;

use crate::model::Source;
use crate::source::mysql::Password;
use crate::source::{Conventions, DateOrder, DecimalMark, GeoIp, LogFormat, LogOptions, TextEncoding, TrustedProxies};

/// The `[ingest]` table of the settings. docs/ingest.md describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// What DuckDB may use before it spills to disk.
    pub memory_limit: ByteSize,
    /// The percentage of a table's or file's rows that may be rejected or have an unreadable field.
    pub max_bad_percent: f64,
    /// How many days before its newest row a MySQL catch-up starts.
    pub reread_days: u16,
    /// Lets an input lose more than a tenth of a stored day.
    pub allow_deletes: bool,
    /// Keeps the stored rows that an input no longer has.
    pub keep_missing: bool,
    pub on_overlap: Option<OnOverlap>,
    /// The source that everything given belongs to, whatever its name.
    pub source: Option<String>,
    pub encoding: Option<TextEncoding>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    pub log_format: Option<LogFormat>,
    pub trusted_proxies: TrustedProxies,
    pub geoip: Option<GeoIp>,
    pub mysql_password: Option<Password>,
}

/// What to do with an input without a key that shares a large part of its rows with an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum OnOverlap {
    /// It takes the earlier one's place.
    Replace,
    /// Their common rows count once.
    Merge,
    /// All rows of both count.
    Add,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            memory_limit: ByteSize::gib(1),
            max_bad_percent: 1.0,
            reread_days: 3,
            allow_deletes: false,
            keep_missing: false,
            on_overlap: None,
            source: None,
            encoding: None,
            date_order: None,
            decimal_mark: None,
            log_format: None,
            trusted_proxies: TrustedProxies::default(),
            geoip: None,
            mysql_password: None,
        }
    }
}

impl Options {
    pub fn conventions(&self) -> Conventions {
        Conventions {
            encoding: self.encoding,
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            ..Conventions::default()
        }
    }

    /// What a source is read with: these options, and else its own keys.
    pub fn conventions_for(&self, source: &Source) -> Conventions {
        self.conventions().over(source)
    }

    pub fn logs(&self) -> LogOptions {
        LogOptions {
            format: self.log_format.clone(),
            proxies: self.trusted_proxies.clone(),
            geoip: self.geoip.clone(),
            max_bad_percent: self.max_bad_percent,
        }
    }
}
