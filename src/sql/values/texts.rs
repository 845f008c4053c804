//! Functions of text. Places count characters from 1.

use itertools::Itertools;

use super::datum::bad;
use crate::sql::error::{Result, State};

/// Such a text is built outside DuckDB's memory limit, for thousands of rows at once.
const LONGEST_PADDING: i64 = 1000;

fn check_padding(length: i64) -> Result<usize> {
    if length > LONGEST_PADDING {
        return Err(State::TooLarge
            .because(format!("text is padded or repeated up to {LONGEST_PADDING} characters. Ask for fewer")));
    }
    Ok(length.max(0) as usize)
}

pub fn substring(text: &str, from: i64, count: Option<i64>) -> Result<String> {
    if count.is_some_and(|count| count < 0) {
        return Err(bad("a substring cannot have a negative length. Give 0 or more"));
    }
    let count = count.map_or(i64::MAX, |count| (count + (from - 1).min(0)).max(0));
    Ok(text.chars().skip((from - 1).max(0) as usize).take(count as usize).collect())
}

pub fn overlay(text: &str, part: &str, from: i64, count: Option<i64>) -> Result<String> {
    let end = from + count.unwrap_or(part.chars().count() as i64);
    if end > i32::MAX.into() {
        return Err(super::datum::out_of_range("an integer"));
    }
    Ok(format!("{}{part}{}", substring(text, 1, Some(from - 1))?, substring(text, end, None)?))
}

/// The text cut to `length`, and the padding that it lacks.
pub fn padded(text: &str, length: i64, fill: Option<&str>) -> Result<[String; 2]> {
    let length = check_padding(length)?;
    let kept: String = text.chars().take(length).collect();
    let padding = fill.unwrap_or(" ").chars().cycle().take(length - kept.chars().count()).collect();
    Ok([kept, padding])
}

pub fn repeat(text: &str, times: i64) -> Result<String> {
    check_padding(text.chars().count() as i64 * times)?;
    Ok(text.repeat(times.max(0) as usize))
}

pub fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    match (text, separator) {
        ("", _) => Vec::new(),
        (_, "") => vec![text],
        _ => text.split(separator).collect(),
    }
}

pub fn split_part<'a>(text: &'a str, separator: &str, place: i64) -> Result<&'a str> {
    let parts = split(text, separator);
    let index = match place {
        0 => return Err(bad("split_part has no part 0. Count from 1, or from -1 at the end")),
        1.. => place - 1,
        _ => parts.len() as i64 + place,
    };
    Ok(usize::try_from(index).ok().and_then(|index| parts.get(index).copied()).unwrap_or_default())
}

/// Each character stays one, so `ß` stays as it is.
pub fn upper(letter: char) -> char {
    letter.to_uppercase().exactly_one().unwrap_or(letter)
}

pub fn initcap(text: &str) -> String {
    let mut is_in_word = false;
    let cased = text.chars().map(|letter| match std::mem::replace(&mut is_in_word, letter.is_alphanumeric()) {
        true => letter.to_lowercase().next().unwrap_or(letter),
        false => upper(letter),
    });
    cased.collect()
}

pub fn chr(code: i64) -> Result<String> {
    let letter = u32::try_from(code).ok().and_then(char::from_u32).filter(|letter| *letter != '\0');
    letter.map(String::from).ok_or_else(|| bad(format!("{code} is not the code of a character. Give another")))
}

pub fn quote_literal(text: &str) -> String {
    let quoted = crate::warehouse::sql::literal(text);
    if text.contains('\\') { format!("E{}", quoted.replace('\\', r"\\")) } else { quoted }
}
