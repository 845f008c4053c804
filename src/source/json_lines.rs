//! JSON Lines: an object on each line.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::header::{column_named, require_columns};
use super::text::{BUFFER_BYTES, MAX_ROW_BYTES, Text, not_utf8, too_long};
use super::{Input, Layout, RawText, Record, Take, Value};

pub(super) const ONE_ARRAY: &str = "it is one JSON array. Write an object on each line, as `jq -c '.[]'` does";
/// Objects that use data as their keys would otherwise fill the memory.
const MAX_REMEMBERED_KEYS: usize = 10_000;

/// A JSON string that is only copied if it has escapes.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

type Object<'a> = IndexMap<Str<'a>, &'a RawValue, foldhash::fast::RandomState>;

/// A line that is not an object is handed over as a record without fields.
/// Returns how many line ends the file has, once it has a row.
pub(super) fn read(input: &Input, text: Text, take: &mut Take) -> Result<Option<u64>> {
    let count = input.source.columns.len();
    let fields = (0..count).map(|column| input.from_name[column].is_none().then_some(column)).collect();
    let layout = Layout::new(fields, count + 1..=count + 1, RawText::JsonLine);
    let (is_growing, line_end) = (text.is_growing, text.line_end());
    let is_resumed = text.resumed.is_some();
    let part = text.into_part();
    let (mut whole_lines, mut has_rows) = (part.lines_before, is_resumed);
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, part.bytes);
    let mut columns = Columns { input, paths: Paths::of(input), by_key: HashMap::default(), seen: vec![false; count] };
    let (mut bytes, mut record, mut has_objects) = (Vec::new(), Record::default(), false);
    for line in part.lines_before + 1.. {
        bytes.clear();
        let length = reader.by_ref().take(MAX_ROW_BYTES).read_until(line_end, &mut bytes)?;
        ensure!((length as u64) < MAX_ROW_BYTES, too_long(line));
        // An object that is closed is whole, even if its line end is still to come.
        let is_unfinished = || !bytes.ends_with(&[line_end]) && serde_json::from_slice::<Object>(&bytes).is_err();
        if length == 0 || is_growing && is_unfinished() {
            break;
        }
        whole_lines += u64::from(bytes.ends_with(&[line_end]));
        let json = str::from_utf8(&bytes).map_err(|_| not_utf8(line))?;
        if !json.trim().is_empty() {
            record.clear();
            if columns.fill(&mut record, json).or_else(|_| columns.fill(&mut record, &from_python(json))).is_ok() {
                record.push(Value::Text(json));
                has_objects = true;
            }
            has_rows = true;
            take(&layout, line, &record)?;
        }
    }
    // The lines before a resumed part have passed this check.
    require_columns(input, |column| columns.seen[column] || !has_objects || is_resumed)?;
    Ok(has_rows.then_some(whole_lines))
}

struct Columns<'a> {
    input: &'a Input<'a>,
    paths: Paths<'a>,
    by_key: HashMap<String, Option<usize>>,
    seen: Vec<bool>,
}

impl Columns<'_> {
    fn fill(&mut self, record: &mut Record, json: &str) -> serde_json::Result<()> {
        let object: Object = serde_json::from_str(json)?;
        let mut values = vec![None; self.seen.len()];
        for (Str(key), value) in &object {
            let Some(column) = self.column(key) else { continue };
            self.seen[column] = true;
            if values[column].is_none() || self.input.column_name(column) == key {
                values[column] = Some(Scalar::of(value)?);
            }
        }
        self.paths.follow(&object, &mut |column, value| (self.seen[column], values[column]) = (true, Some(value)))?;
        for (column, value) in values.iter().enumerate() {
            record.push(match value {
                Some(Scalar::Text(text)) => Value::Text(text),
                Some(Scalar::Number(digits)) => Value::Digits(digits),
                None => Value::Text(self.input.constant(column).unwrap_or_default()),
            });
        }
        Ok(())
    }

    fn column(&mut self, key: &str) -> Option<usize> {
        if let Some(column) = self.by_key.get(key) {
            return *column;
        }
        let column = column_named(self.input.source, key);
        if self.by_key.len() < MAX_REMEMBERED_KEYS {
            self.by_key.insert(key.to_owned(), column);
        }
        column
    }
}

/// The columns' paths, as a tree of keys.
#[derive(Default)]
struct Paths<'a> {
    columns: Vec<usize>,
    keys: IndexMap<&'a str, Paths<'a>, foldhash::fast::RandomState>,
}

impl<'a> Paths<'a> {
    fn of(input: &Input<'a>) -> Paths<'a> {
        let mut root = Paths::default();
        for (column, declared) in input.source.columns.values().enumerate() {
            let Some(path) = &declared.path else { continue };
            path.split('.').fold(&mut root, |node, key| node.keys.entry(key).or_default()).columns.push(column);
        }
        root
    }

    fn follow<'j>(&self, object: &Object<'j>, take: &mut impl FnMut(usize, Scalar<'j>)) -> serde_json::Result<()> {
        for (Str(key), &value) in object {
            let Some(node) = self.keys.get(key.as_ref()) else { continue };
            for &column in &node.columns {
                take(column, Scalar::of(value)?);
            }
            if !node.keys.is_empty() && value.get().starts_with('{') {
                node.follow(&serde_json::from_str(value.get())?, take)?;
            }
        }
        Ok(())
    }
}

/// Python writes `NaN` for a missing number, and `Infinity`. JSON has neither.
pub(super) fn from_python(json: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity"#).expect("a valid pattern"));
    TOKEN.replace_all(json, |token: &Captures| match &token[0] {
        "NaN" => "null".to_owned(),
        string if string.starts_with('"') => string.to_owned(),
        infinity => format!("\"{infinity}\""),
    })
}

#[derive(Clone)]
enum Scalar<'a> {
    /// A string, or the JSON of anything else that is no number.
    Text(Cow<'a, str>),
    Number(&'a str),
}

impl<'a> Scalar<'a> {
    /// Numbers keep their digits, so a long id is not rounded. An id that went through a float loses its `.0`.
    fn of(value: &'a RawValue) -> serde_json::Result<Scalar<'a>> {
        let json = value.get();
        Ok(match json.as_bytes() {
            [b'"', ..] => Scalar::Text(serde_json::from_str::<Str>(json)?.0),
            [b'-' | b'0'..=b'9', ..] => Scalar::Number(json.strip_suffix(".0").unwrap_or(json)),
            _ => Scalar::Text(json.into()),
        })
    }
}
