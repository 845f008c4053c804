//! How a field's text becomes a value.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::model::{DateOrder, DecimalMark, Quoting, Source, TextEncoding, TotalRows};

const NO_BREAK_SPACE: char = '\u{a0}';
/// How R, pandas, spreadsheets and people write "missing". Among words, each may be a value: `NA` is Namibia.
const MISSING: &str = "na n.a. nan nat none null nil missing - -- --- – — —— / ? . 无 暂无 空 缺失";

/// Those that name nothing, even among words.
const PLACEHOLDERS: &str = "n/a <na> (null) #n/a #div/0! #value! #ref! #name? #num! #null!";

/// How a file's text is written. Where one is `None`, the file's own values must settle it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    pub encoding: Option<TextEncoding>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    pub quoting: Option<Quoting>,
    pub total_rows: Option<TotalRows>,
}

/// Why a field has no value. The text completes a sentence that starts with the field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Unreadable(&'static str),
    /// The whole file is in doubt, and only the user can settle it.
    Ambiguous(&'static str),
}

impl Flaw {
    pub fn text(self) -> &'static str {
        let (Flaw::Unreadable(text) | Flaw::Ambiguous(text)) = self;
        text
    }
}

/// The field without surrounding space, unless it is blank or one of the ways in which exports write NULL.
#[inline(always)]
pub fn present(field: &str) -> Option<&str> {
    // No space is written with bytes like these: visible ASCII, or the start of U+4000 and above.
    let is_visible = |byte: &u8| byte.is_ascii_graphic() || *byte > 0xE3;
    let is_trimmed = match field.as_bytes() {
        [] => true,
        bytes @ ([first, .., last] | [first @ last]) => {
            is_visible(first) && (last.is_ascii_graphic() || matches!(bytes, [.., 0xE4..=0xFF, _, _]))
        }
    };
    match if is_trimmed { field } else { field.trim_matches(|c: char| c.is_whitespace() || c == '\0') } {
        "" | "\\N" | "NULL" | "null" => None,
        text => Some(text),
    }
}

pub(super) fn means_missing(field: &str) -> bool {
    is_placeholder(field) || field.len() <= 8 && MISSING.split(' ').any(|word| word.eq_ignore_ascii_case(field))
}

#[inline]
pub(super) fn is_placeholder(field: &str) -> bool {
    let may_be = matches!(field.as_bytes(), [b'#' | b'<' | b'(', ..] | [_, b'/', _]);
    // Nan is a name.
    may_be && PLACEHOLDERS.split(' ').any(|word| word.eq_ignore_ascii_case(field)) || field == "NaN"
}

impl Conventions {
    /// These, and the source's own where these say nothing.
    pub fn over(self, source: &Source) -> Conventions {
        Conventions {
            encoding: self.encoding.or(source.encoding),
            date_order: self.date_order.or(source.date_order),
            decimal_mark: self.decimal_mark.or(source.decimal_mark),
            quoting: self.quoting.or(source.quoting),
            total_rows: self.total_rows.or(source.total_rows),
        }
    }

    /// Composes accents and makes no-break spaces plain, so that text which looks the same is one value.
    #[inline(always)]
    pub(super) fn text<'a>(&self, field: &'a str) -> Result<Cow<'a, str>, Flaw> {
        if self.encoding.is_some() && field.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Flaw::Unreadable("is not in the encoding that --encoding names"));
        }
        Ok(if may_need_composing(field) { composed(field) } else { field.into() })
    }
}

/// Whether it has a character from U+0080 to U+3FFF. ASCII and Chinese text, which is nearly all, has none.
#[inline]
fn may_need_composing(field: &str) -> bool {
    !field.is_ascii() && field.bytes().fold(false, |found, byte| found | matches!(byte, 0xC2..=0xE3))
}

fn composed(field: &str) -> Cow<'_, str> {
    let is_plain = !field.contains(NO_BREAK_SPACE) && unicode_normalization::is_nfc(field);
    if is_plain { field.into() } else { field.replace(NO_BREAK_SPACE, " ").nfc().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_space_is_trimmed_from_either_end() {
        for space in (char::MIN..=char::MAX).filter(|c| c.is_whitespace() || *c == '\0') {
            for word in ["a", "é", "中", "😀"] {
                assert_eq!(present(&format!("{space}{word}")), Some(word));
                assert_eq!(present(&format!("{word}{space}")), Some(word));
            }
            assert_eq!(present(&space.to_string()), None);
        }
    }
}
