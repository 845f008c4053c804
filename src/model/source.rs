use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{DateOrder, DecimalMark, Quoting, TextEncoding, TotalRows};

/// A kind of table or file that is loaded into one ODS table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Names of its tables and files, without extensions. A named group fills the column of that name.
    pub pattern: Option<Pattern>,
    /// Names that look like its own but are not, such as backups.
    pub skip: Option<Pattern>,
    /// For text files whose content does not name its fields.
    pub format: Option<TextFormat>,
    /// A flag or setting of the same name comes before each of these three.
    pub encoding: Option<TextEncoding>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    pub quoting: Option<Quoting>,
    pub total_rows: Option<TotalRows>,
    /// The sheets of a workbook to read. By default each visible one that has the columns.
    #[serde(default)]
    pub sheets: Vec<String>,
    pub columns: IndexMap<String, Column>,
    #[serde(default)]
    pub key: Vec<String>,
    /// The event time is the first of these columns that has a value.
    #[serde(default)]
    pub time: Vec<String>,
    /// For a source without a time: the source whose row of the same key dates it.
    pub follows: Option<String>,
    /// For a source without a key.
    pub changed_file: Option<ChangedFile>,
    /// For rows that change long after their time: the column that says when. A table without it is read whole.
    pub updated: Option<String>,
    /// Keeps the stored rows that the source has deleted.
    #[serde(default)]
    pub keep_deleted: bool,
    /// Its tables hold personal data, which may slip into another column. So no message quotes their values.
    #[serde(default)]
    pub personal: bool,
}

impl Source {
    /// Whether each row belongs to a day.
    pub fn is_dated(&self) -> bool {
        !self.time.is_empty() || self.follows.is_some()
    }

    pub fn is_log(&self) -> bool {
        self.changed_file == Some(ChangedFile::Append)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangedFile {
    /// The file's new rows replace those that it gave before.
    Replace,
    /// The file is a log that grows.
    Append,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextFormat {
    /// The combined or common format of nginx and Apache.
    AccessLog,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// Other names that the column goes by.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Where it is in a nested JSON object, as in `common.mid`.
    pub path: Option<String>,
    /// Whether a table may lack the column.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    #[default]
    Text,
    Integer,
    Decimal,
    Timestamp,
    /// The first day of the month that the value names or lies in.
    Month,
}

impl ColumnType {
    pub fn is_number(self) -> bool {
        matches!(self, ColumnType::Integer | ColumnType::Decimal)
    }
}

/// A regular expression that must match a whole name, in any letter case.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub text: String,
    pub regex: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Pattern, regex::Error> {
        Ok(Pattern { regex: RegexBuilder::new(&format!("^(?:{text})$")).case_insensitive(true).build()?, text })
    }
}
