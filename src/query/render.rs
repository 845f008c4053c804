use std::io::{self, Write};

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Answer, Value};
use crate::model::NOT_SET;
use crate::spreadsheet;

/// CSV holds the rows alone, after a UTF-8 byte order mark. `Accept: text/csv` asks for it too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

impl Answer {
    pub fn render(&self, format: Format) -> Vec<u8> {
        let mut out = Vec::with_capacity(512 + self.values.len() * 24);
        let written = match format {
            Format::Json => self.write_json(&mut out),
            Format::Csv => self.write_csv(&mut out),
        };
        written.expect("writing to memory succeeds");
        out
    }

    fn write_json(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let key = |name: &String| format!("{}:", serde_json::Value::from(name.as_str()));
        let keys: Vec<String> = self.columns.iter().map(|column| key(&column.name)).collect();
        out.extend(b"{\"data\":[");
        for (number, row) in self.rows().enumerate() {
            out.extend((number > 0).then_some(b','));
            write_object(out, keys.iter().zip(row))?;
        }
        out.push(b']');
        if let Some(totals) = &self.totals {
            out.extend(b",\"totals\":");
            write_object(out, totals.iter().map(|(name, value)| (key(name), value)))?;
        }
        out.extend(b",\"meta\":");
        serde_json::to_writer(&mut *out, &self.meta)?;
        out.write_all(b"}")
    }

    fn write_csv(&self, out: &mut Vec<u8>) -> io::Result<()> {
        out.extend(spreadsheet::BOM);
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(self.columns.iter().map(|column| &column.name))?;
        for row in self.rows() {
            csv.write_record(row.iter().map(|value| match value {
                Value::Text(text) => spreadsheet::inert(text).into_owned(),
                other => other.to_string(),
            }))?;
        }
        csv.flush()
    }
}

/// Written by hand, since serde_json has no exact decimal numbers.
fn write_object<'a>(out: &mut Vec<u8>, fields: impl Iterator<Item = (impl AsRef<str>, &'a Value)>) -> io::Result<()> {
    out.push(b'{');
    for (number, (key, value)) in fields.enumerate() {
        out.extend((number > 0).then_some(b','));
        out.extend(key.as_ref().as_bytes());
        match value {
            Value::Null => out.extend(b"null"),
            Value::NotSet => serde_json::to_writer(&mut *out, NOT_SET)?,
            Value::Text(text) | Value::Time { text, .. } => serde_json::to_writer(&mut *out, &**text)?,
            Value::Integer(number) => serde_json::to_writer(&mut *out, number)?,
            Value::Float(number) => serde_json::to_writer(&mut *out, number)?,
            Value::Boolean(_) | Value::Decimal { .. } => write!(out, "{value}")?,
        }
    }
    out.write_all(b"}")
}
