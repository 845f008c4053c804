//! What a source can state about how its text is written.

use std::str::FromStr;

use encoding_rs::Encoding;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct TextEncoding(pub &'static Encoding);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// 01/02/2019 is 1 February.
    Dmy,
    /// 01/02/2019 is 2 January.
    Mdy,
    /// 19/01/02 is 2 January.
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// What a quote at the start of a delimited field means.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quoting {
    /// `"say ""hi"""`
    Doubled,
    /// `"say \"hi\""`
    Backslash,
    /// It is part of the text.
    None,
}

/// What to do with the rows that are labelled as totals.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TotalRows {
    Skip,
    Keep,
}

impl FromStr for TextEncoding {
    type Err = String;

    fn from_str(label: &str) -> Result<TextEncoding, String> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).map(TextEncoding);
        encoding.ok_or_else(|| format!("`{label}` is not an encoding. Use a name such as gbk, big5 or windows-1252"))
    }
}

impl TryFrom<String> for TextEncoding {
    type Error = String;

    fn try_from(label: String) -> Result<TextEncoding, String> {
        label.parse()
    }
}
