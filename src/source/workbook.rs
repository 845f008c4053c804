//! Excel workbooks. The sheets that the source lists are read, or else the visible ones that have its columns.

use anyhow::{Result, anyhow};
use csv::StringRecord;

use super::copies::Copies;
use super::header::{HEADER_ROWS, names_in};
use super::merged::MergedCells;
use super::sheets::{MAX_COLUMNS, Workbook};
use super::{Input, Layout, RawText, SourceFile, Take};

/// Row 5 of the second sheet that is read counts as line 10,000,005, since a sheet has at most 1,048,576 rows.
const LINES_PER_SHEET: u64 = 10_000_000;

/// The first rows of the sheet that has the most values in them.
pub(super) fn first_rows(file: &SourceFile) -> Result<Vec<StringRecord>> {
    let mut workbook = Workbook::open(file)?;
    let sheets = workbook.sheets(&file.input.source.sheets)?;
    let starts = sheets.iter().rev().map(|sheet| Ok(start_of(&mut workbook, sheet)?.0));
    let starts = starts.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(starts.max_by_key(|rows| rows.iter().flatten().filter(|field| !field.is_empty()).count()).unwrap_or_default())
}

pub(super) fn read(file: &SourceFile, take: &mut Take) -> Result<()> {
    let mut workbook = Workbook::open(file)?;
    let source = file.input.source;
    let sheets = workbook.sheets(&source.sheets)?;
    // Rows with a key can't count twice.
    let mut copies = (sheets.len() > 1 && source.sheets.is_empty() && source.key.is_empty()).then(Copies::default);
    let (mut sheets_read, mut first_misfit) = (0, None);
    for sheet in &sheets {
        match find_layout(&mut workbook, sheet, &file.input)? {
            Ok((layout, first_line)) => {
                let mut merged = MergedCells::new(workbook.merged_ranges(sheet)?, &file.input, &layout);
                workbook.each_row(sheet, |line, record| {
                    if line >= first_line {
                        let record = merged.fill(line, record)?;
                        if let Some(copies) = &mut copies {
                            copies.add(&layout, record);
                        }
                        take(&layout, sheets_read * LINES_PER_SHEET + line, record)?;
                    }
                    Ok(true)
                })?;
                if let Some(copies) = &mut copies {
                    copies.end_sheet(sheet)?;
                }
                sheets_read += 1;
            }
            Err(misfit) if !source.sheets.is_empty() => return Err(misfit.context(format!("in the sheet `{sheet}`"))),
            Err(misfit) => drop(first_misfit.get_or_insert(misfit)),
        }
    }
    if sheets_read > 0 { Ok(()) } else { Err(first_misfit.unwrap_or_else(|| anyhow!("it has no visible sheet"))) }
}

/// The rows among which the header is, and their lines after a 0.
fn start_of(workbook: &mut Workbook, sheet: &str) -> Result<(Vec<StringRecord>, Vec<u64>)> {
    let (mut rows, mut lines) = (Vec::new(), vec![0]);
    workbook.each_row(sheet, |line, record| {
        rows.push(record.spellings());
        lines.push(line);
        Ok(rows.len() < HEADER_ROWS)
    })?;
    Ok((rows, lines))
}

/// The layout and the line at which data starts. The inner error says why the sheet is not one of the source's.
fn find_layout(workbook: &mut Workbook, sheet: &str, input: &Input) -> Result<Result<(Layout, u64)>> {
    let (rows, lines) = start_of(workbook, sheet)?;
    // A cell can't shift as a field of a CSV row can, so a note beside the table does no harm.
    let widen = |layout: Layout| Layout { width: 0..=MAX_COLUMNS, raw_text: RawText::None, ..layout };
    let required = input.source.columns.values().filter(|column| !column.optional).count();
    match Layout::find(input, &rows) {
        // To pass over a sheet that nearly fits would lose its rows unseen.
        Err(misfit) if rows.iter().any(|row| 2 * names_in(input.source, row) > required) => {
            Err(misfit.context(format!("mend or hide the sheet `{sheet}`")))
        }
        found => Ok(found.map(|(layout, before_data)| (widen(layout), lines[before_data] + 1))),
    }
}
