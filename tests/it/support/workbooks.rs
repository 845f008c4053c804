//! The smallest .xlsx files that hold given cells.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Each sheet has a name and its rows, with `|` between rows and `,` between cells. `merged` is like `A2:A3`.
pub fn workbook(sheets: &[(&str, &str)], merged: &[&str]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let relation = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
    };
    let (mut names, mut relations) = (String::new(), String::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        names += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        relations += &relation(id, "worksheet", &format!("worksheets/sheet{id}.xml"));
        add(&format!("xl/worksheets/sheet{id}.xml"), sheet(rows, merged));
    }
    add("_rels/.rels", format!("<Relationships>{}</Relationships>", relation(1, "officeDocument", "xl/workbook.xml")));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{relations}</Relationships>"));
    add("xl/workbook.xml", format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets>{names}</sheets></workbook>"#));
    archive.finish().unwrap().into_inner()
}

fn sheet(rows: &str, merged: &[&str]) -> String {
    let mut xml = "<worksheet><sheetData>".to_owned();
    for (line, row) in (1..).zip(rows.split('|')) {
        xml += &format!(r#"<row r="{line}">"#);
        for (column, cell) in ('A'..).zip(row.split(',')).filter(|(_, cell)| !cell.is_empty()) {
            xml += &match cell.parse::<f64>() {
                Ok(_) => format!(r#"<c r="{column}{line}"><v>{cell}</v></c>"#),
                Err(_) => format!(r#"<c r="{column}{line}" t="inlineStr"><is><t>{cell}</t></is></c>"#),
            };
        }
        xml += "</row>";
    }
    let merged: String = merged.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).collect();
    format!("{xml}</sheetData><mergeCells>{merged}</mergeCells></worksheet>")
}
