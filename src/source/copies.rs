//! Sheets that repeat the rows of others, as a backup or a filtered copy does.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Layout, Record, Value};

#[derive(Default)]
pub(super) struct Copies {
    /// For the hash of each row, the first of `sheets` that had it.
    first_sheet: HashMap<u64, usize>,
    /// The sheets that have been read.
    sheets: Vec<Sheet>,
    /// Those of the current sheet.
    rows: u64,
}

struct Sheet {
    name: String,
    rows: u64,
    /// How many rows of the current sheet are its own.
    repeated: u64,
}

impl Copies {
    pub fn add(&mut self, layout: &Layout, record: &Record) {
        let (mut hash, mut has_values) = (0, false);
        for column in 0..layout.fields.len() {
            let value = layout.value(column, record).map(Value::spelling);
            has_values |= value.is_some();
            hash = xxh3_64_with_seed(value.unwrap_or_default().as_bytes(), hash);
        }
        if !has_values {
            return;
        }
        self.rows += 1;
        let first = *self.first_sheet.entry(hash).or_insert(self.sheets.len());
        if let Some(earlier) = self.sheets.get_mut(first) {
            earlier.repeated += 1;
        }
    }

    /// A few rows may be equal by chance. Half of a sheet's are not.
    pub fn end_sheet(&mut self, name: &str) -> Result<()> {
        let rows = std::mem::take(&mut self.rows);
        let repeated: u64 = self.sheets.iter().map(|sheet| sheet.repeated).sum();
        if let Some(earlier) = self.sheets.iter().max_by_key(|sheet| sheet.repeated).filter(|_| repeated > 0) {
            ensure!(
                2 * repeated < rows && 2 * earlier.repeated < earlier.rows,
                "{repeated} of the {rows} rows of the sheet `{name}` repeat earlier ones, such as those of `{}`, and \
                 would count twice. Hide the copy, or list the sheets to read: sheets = [\"NAME\"] for the source in \
                 subject.toml, or --sheet NAME for init",
                earlier.name
            );
        }
        self.sheets.iter_mut().for_each(|sheet| sheet.repeated = 0);
        self.sheets.push(Sheet { name: name.to_owned(), rows, repeated: 0 });
        Ok(())
    }
}
