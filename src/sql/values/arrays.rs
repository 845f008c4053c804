//! Arrays of one dimension, whose places count from 1.

use std::cmp::Ordering;

use itertools::Itertools;

use super::datum::{Datum, bad};
use crate::sql::error::{Result, State};

/// A series of times is built outside DuckDB's memory limit.
const LONGEST_SERIES: usize = 1_000_000;

pub fn check_length(length: usize) -> Result<()> {
    if length >= LONGEST_SERIES {
        return Err(
            State::TooLarge.because(format!("a series of times has at most {LONGEST_SERIES}. Use a longer step"))
        );
    }
    Ok(())
}

/// The texts of the items in `{a,"b c",NULL}`.
pub fn parse(text: &str) -> Result<Vec<Option<String>>> {
    let invalid = || bad(format!("`{text}` is not an array of one dimension. Write one such as '{{a,\"b c\"}}'"));
    let inner = text.trim().strip_prefix('{').and_then(|it| it.strip_suffix('}')).ok_or_else(invalid)?.trim();
    let (mut letters, mut items) = (inner.chars().peekable(), Vec::new());
    let mut has_more = !inner.is_empty();
    while has_more {
        while letters.next_if(char::is_ascii_whitespace).is_some() {}
        let (is_quoted, mut item) = (letters.next_if_eq(&'"').is_some(), String::new());
        while let Some(letter) = letters.next_if(|next| *next != if is_quoted { '"' } else { ',' }) {
            match letter {
                '\\' | '{' | '}' | '"' if !is_quoted => return Err(invalid()),
                '\\' => item.push(letters.next().ok_or_else(invalid)?),
                _ => item.push(letter),
            }
        }
        if if is_quoted { letters.next().is_none() } else { item.is_empty() } {
            return Err(invalid());
        }
        while letters.next_if(char::is_ascii_whitespace).is_some() {}
        has_more = letters.next_if_eq(&',').is_some();
        let bare = || Some(item.trim_ascii_end().to_owned()).filter(|it| !it.eq_ignore_ascii_case("null"));
        items.push(if is_quoted { Some(item.clone()) } else { bare() });
    }
    if letters.next().is_some() { Err(invalid()) } else { Ok(items) }
}

pub fn print(items: impl Iterator<Item = Option<String>>) -> String {
    let quoted = |item: String| {
        let is_special = |letter: char| letter.is_ascii_whitespace() || "{},\"\\".contains(letter);
        match item.is_empty() || item.eq_ignore_ascii_case("null") || item.contains(is_special) {
            true => format!("\"{}\"", item.replace('\\', r"\\").replace('"', "\\\"")),
            false => item,
        }
    };
    format!("{{{}}}", items.map(|item| item.map_or("NULL".to_owned(), quoted)).join(","))
}

/// `value operator ANY (items)`.
pub fn any(operator: &str, value: &Datum, items: &[Datum]) -> Option<bool> {
    let holds = |order: Ordering| operator.contains(['<', '=', '>'][(order as i8 + 1) as usize]);
    let outcomes = items.iter().map(|item| value.compare(item).map(holds)).collect_vec();
    if outcomes.contains(&Some(true)) { Some(true) } else { (!outcomes.contains(&None)).then_some(false) }
}

pub fn contains(items: &[Datum], value: &Datum) -> bool {
    any("=", value, items) == Some(true)
}
