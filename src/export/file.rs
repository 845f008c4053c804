//! Putting a CSV or Parquet file in place in one step.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use duckdb::Connection;

use super::{Rows, parquet};
use crate::spreadsheet::{BOM, inert};

pub(super) fn write(db: &Connection, rows: &Rows, path: &Path) -> Result<u64> {
    let write_format = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "csv" => write_csv,
        "parquet" => parquet::write,
        _ => bail!("end the file's name in .csv or .parquet, or give a mysql:// URL"),
    };
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let scratch = tempfile::Builder::new().prefix(".tallycube").tempdir_in(path.parent().unwrap_or(&path));
    let scratch = scratch.context("name a file in a folder that exists and that you can write")?;
    let draft = scratch.path().join("export");
    let count = write_format(db, rows, &draft)?;
    if let Ok(replaced) = fs::metadata(&path) {
        fs::set_permissions(&draft, replaced.permissions())?;
    }
    File::open(&draft)?.sync_all()?;
    fs::rename(&draft, &path)?;
    Ok(count)
}

fn write_csv(db: &Connection, rows: &Rows, path: &Path) -> Result<u64> {
    let mut file = File::create(path)?;
    file.write_all(BOM)?;
    let mut csv = csv::WriterBuilder::new().buffer_capacity(256 << 10).from_writer(file);
    csv.write_record(rows.columns(db)?.iter().map(|(name, _)| inert(name).into_owned()))?;
    let mut count = 0;
    rows.stream(db, &format!("COLUMNS({})::VARCHAR", rows.star()), "true", |row| {
        for value in row {
            csv.write_field(value.map_or(Cow::Borrowed(""), inert).as_bytes())?;
        }
        count += 1;
        Ok(csv.write_record(None::<&[u8]>)?)
    })?;
    csv.flush()?;
    Ok(count)
}
