//! The cells of an .xlsx or .xls workbook, row by row.

use std::fs::File;
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, bail, ensure};
use calamine::{Data, DataRef, Dimensions, Reader, Sheet, SheetType, SheetVisible, Xls, Xlsx};
use itertools::Itertools;

use super::text::{MAX_EXPANSION, most_unpacked_bytes};
use super::{Number, Record, SourceFile, Value};

pub(super) const MAX_COLUMNS: usize = 16_384;
const DAYS_TO_YEAR_10000: f64 = 2_958_466.0;

pub(super) enum Workbook {
    Xlsx(Box<Xlsx<BufReader<File>>>),
    /// Is held in memory. A sheet has at most 65,536 rows.
    Xls(Box<Xls<BufReader<File>>>),
}

impl Workbook {
    pub fn open(file: &SourceFile) -> Result<Workbook> {
        if !file.bytes(0..2)?.fill_buf()?.starts_with(b"PK") {
            let workbook = calamine::open_workbook(&file.path)
                .context("it is an encrypted or damaged workbook. Save it again as .xlsx, without a password")?;
            return Ok(Workbook::Xls(Box::new(workbook)));
        }
        // A workbook's texts are held in memory.
        let unpacked =
            zip::ZipArchive::new(BufReader::new(File::open(&file.path)?)).ok().and_then(|it| it.decompressed_size());
        ensure!(
            unpacked.is_none_or(|bytes| bytes <= most_unpacked_bytes(file).into()),
            "it expands over {MAX_EXPANSION} times, which no real table does. Save it as CSV"
        );
        let workbook = calamine::open_workbook(&file.path)
            .context("it is a zip archive or a damaged workbook. Unpack it, or save it again as .xlsx")?;
        Ok(Workbook::Xlsx(Box::new(workbook)))
    }

    /// The `listed` ones, or the visible ones if none is.
    pub fn sheets(&self, listed: &[String]) -> Result<Vec<String>> {
        let sheets = match self {
            Workbook::Xlsx(workbook) => workbook.sheets_metadata(),
            Workbook::Xls(workbook) => workbook.sheets_metadata(),
        };
        let names = || sheets.iter().map(|sheet| &sheet.name);
        if let Some(missing) = listed.iter().find(|name| !names().contains(name)) {
            bail!("it has no sheet `{missing}`. List some of its own: {}", names().join(", "));
        }
        let is_read = |sheet: &&Sheet| match listed {
            [] => sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible,
            _ => listed.contains(&sheet.name),
        };
        Ok(sheets.iter().filter(is_read).map(|sheet| sheet.name.clone()).collect())
    }

    pub fn merged_ranges(&mut self, sheet: &str) -> Result<Vec<Dimensions>> {
        Ok(match self {
            Workbook::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(sheet)?,
            Workbook::Xls(workbook) => workbook.merge_cells_by_sheet_name(sheet)?,
        })
    }

    /// Hands over the rows that are not blank with their lines, until `take` returns false.
    pub fn each_row(&mut self, sheet: &str, mut take: impl FnMut(u64, &Record) -> Result<bool>) -> Result<()> {
        let (mut record, mut line) = (Record::default(), 0);
        let mut add = |(row, column): (u32, u32), cell: &DataRef| -> Result<bool> {
            if u64::from(row) + 1 != line {
                if record.values().next().is_some() && !take(line, &record)? {
                    return Ok(false);
                }
                record.clear();
                line = u64::from(row) + 1;
            }
            while record.len() < MAX_COLUMNS.min(column as usize) {
                record.push(Value::NULL);
            }
            record.push(value_of(cell));
            Ok(true)
        };
        match self {
            Workbook::Xlsx(workbook) => {
                let mut cells = workbook.worksheet_cells_reader(sheet)?;
                while let Some(cell) = cells.next_cell()? {
                    if !add(cell.get_position(), cell.get_value())? {
                        return Ok(());
                    }
                }
            }
            Workbook::Xls(workbook) => {
                let cells = workbook.worksheet_range(sheet)?;
                let (top, left) = cells.start().unwrap_or_default();
                for (row, column, cell) in cells.used_cells() {
                    if !add((top + row as u32, left + column as u32), &borrowed(cell))? {
                        return Ok(());
                    }
                }
            }
        }
        if record.values().next().is_some() {
            take(line, &record)?;
        }
        Ok(())
    }
}

fn borrowed(cell: &Data) -> DataRef<'_> {
    match cell {
        Data::Empty | Data::Error(_) => DataRef::Empty,
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(time) => DataRef::DateTime(*time),
    }
}

fn value_of<'a>(cell: &'a DataRef) -> Value<'a> {
    match cell {
        DataRef::Empty | DataRef::Error(_) => Value::NULL,
        DataRef::SharedString(text) => Value::Text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Value::Text(text),
        DataRef::Int(number) => Value::Number(Number::whole(*number)),
        DataRef::Float(number) => number_of(*number),
        DataRef::Bool(truth) => Value::Text(if *truth { "true" } else { "false" }),
        DataRef::DateTime(time) if time.is_datetime() && time.as_f64().abs() < DAYS_TO_YEAR_10000 => {
            time.as_datetime().map_or_else(|| number_of(time.as_f64()), Value::WallTime)
        }
        DataRef::DateTime(time) => number_of(time.as_f64()),
    }
}

/// Excel keeps 15 digits and makes the rest zeros. So a 16th digit is certain only if it is not 0.
fn number_of(float: f64) -> Value<'static> {
    match Value::of_double(float) {
        Value::Number(number) if float.abs() >= 1e15 && float % 10.0 == 0.0 => Value::Rounded(number),
        value => value,
    }
}
