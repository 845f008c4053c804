//! Users' files and MySQL tables, read as typed batches.
//!
//! The reader of each format hands [`Record`]s to a [`BatchBuilder`]. What a format stores typed stays typed in them.

mod access_log;
mod batch;
mod bookmark;
mod column;
mod copies;
mod delimited;
mod evidence;
mod file;
mod find;
mod header;
pub mod heading;
mod ids;
mod json_lines;
mod marks;
mod merged;
pub mod mysql;
mod naming;
mod number;
mod numeral;
mod parquet;
mod peek;
mod quoting;
mod reading;
mod record;
mod sheets;
mod survey;
mod text;
mod time;
mod totals;
mod units;
mod value;
mod wholes;
mod workbook;

use anyhow::Result;

pub use access_log::{GeoIp, LogFormat, LogOptions, TrustedProxies};
pub use batch::{Batch, BatchBuilder, Tally};
pub use bookmark::{Bookmark, HEAD_BYTES};
pub use file::SourceFile;
pub use find::find_files;
pub use header::{Layout, RawText};
pub use naming::{Input, Skipped};
pub use number::{DECIMAL_DIGITS, DECIMAL_PLACES, Number};
pub use numeral::Unit;
pub use peek::Header;
pub use reading::{ColumnReading, Reading, Unsettled};
pub use record::{Record, Value};
pub use time::{DAY_NUMBER, Timestamp, parse_month};
pub use units::Units;
pub use value::{Conventions, Flaw, present};

pub use crate::model::{DateOrder, DecimalMark, TextEncoding};

/// Receives each record of a table with its line number. Every format hands over its rows this way.
pub type Take<'a> = dyn FnMut(&Layout, u64, &Record) -> Result<()> + 'a;
