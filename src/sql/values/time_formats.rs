//! `to_char`, `to_date` and `to_timestamp`.

use chrono::{Datelike, Month};

use super::datum::bad;
use super::fields::JULIAN_EPOCH;
use super::intervals::{DAY, Duration, HOUR, MINUTE, SECOND};
use super::times::{civil, make_date, make_time};
use super::zone::print_offset;
use crate::sql::error::{Error, Result, State};

/// All of PostgreSQL's, so that none is taken for plain text. Longer patterns come before those that they start with.
const PATTERNS: &str = "A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW \
    IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y";

enum Piece<'a> {
    Plain(char),
    Quoted(char),
    Field { pattern: &'static str, written: &'a str, is_padded: bool, ordinal: Option<&'a str> },
}

fn pieces(mut rest: &str) -> Result<Vec<Piece<'_>>> {
    let (mut pieces, mut is_quoted) = (Vec::new(), false);
    while let Some(next) = rest.chars().next() {
        if !is_quoted && (rest.starts_with("TM") || rest.starts_with("tm")) {
            return Err(unsupported("TM"));
        }
        let unpadded = rest.strip_prefix("FM").or(rest.strip_prefix("fm")).filter(|_| !is_quoted);
        let text = unpadded.unwrap_or(rest);
        let found = PATTERNS.split(' ').filter(|_| !is_quoted).find_map(|pattern| {
            let written = text.get(..pattern.len()).filter(|it| it.eq_ignore_ascii_case(pattern))?;
            let is_known = written == pattern || written == pattern.to_lowercase();
            (is_known || ["Day", "Dy", "Month", "Mon"].contains(&written)).then_some((pattern, written))
        });
        if let Some((pattern, written)) = found {
            rest = &text[pattern.len()..];
            let ordinal = ["TH", "th"].into_iter().find(|suffix| rest.starts_with(suffix));
            if rest.starts_with("SP") {
                return Err(unsupported("SP"));
            }
            rest = &rest[ordinal.map_or(0, str::len)..];
            pieces.push(Piece::Field { pattern, written, is_padded: unpadded.is_none(), ordinal });
            continue;
        }
        if unpadded.is_some() {
            return Err(unsupported("FM without a field"));
        }
        rest = &rest[next.len_utf8()..];
        match (next, rest.chars().next()) {
            ('"', _) => is_quoted = !is_quoted,
            ('\\', Some(escaped)) if is_quoted || escaped == '"' => {
                pieces.push(Piece::Quoted(escaped));
                rest = &rest[escaped.len_utf8()..];
            }
            _ => pieces.push(if is_quoted { Piece::Quoted(next) } else { Piece::Plain(next) }),
        }
    }
    Ok(pieces)
}

fn unsupported(pattern: &str) -> Error {
    State::NotSupported
        .because(format!("the pattern {pattern} is not supported there. Use ones such as YYYY-MM-DD HH24"))
}

/// A number with its width, or a word with its width.
enum Shown {
    Number(i64, usize),
    Word(String, usize),
}

/// `east` is the offset of the zone whose wall clock `time` is on.
pub fn write_time(time: i64, east: i64, format: &str) -> Result<Option<String>> {
    let date = civil(time)?;
    let (year, iso_year) = (i64::from(date.year()), i64::from(date.iso_week().year()));
    let last_digits = |year: i64, digits: usize| Shown::Number(year % 10_i64.pow(digits as u32), digits);
    let word = |code: &str, width| Shown::Word(date.format(code).to_string(), width);
    write(format, |pattern| {
        Some(match pattern {
            "YYYY" | "YYY" | "YY" | "Y" => last_digits(year, pattern.len()),
            "IYYY" | "IYY" | "IY" | "I" => last_digits(iso_year, pattern.len()),
            "CC" => Shown::Number((year + 99) / 100, 2),
            "Q" => Shown::Number(date.quarter().into(), 1),
            "MM" => Shown::Number(date.month().into(), 2),
            "WW" => Shown::Number((date.ordinal0() / 7 + 1).into(), 2),
            "IW" => Shown::Number(date.iso_week().week().into(), 2),
            "W" => Shown::Number((date.day0() / 7 + 1).into(), 1),
            "DDD" => Shown::Number(date.ordinal().into(), 3),
            "DD" => Shown::Number(date.day().into(), 2),
            "D" => Shown::Number(date.weekday().number_from_sunday().into(), 1),
            "ID" => Shown::Number(date.weekday().number_from_monday().into(), 1),
            "J" => Shown::Number(time.div_euclid(DAY) + JULIAN_EPOCH, 1),
            "MONTH" => word("%B", 9),
            "MON" => word("%b", 0),
            "DAY" => word("%A", 9),
            "DY" => word("%a", 0),
            "OF" if east % 60 == 0 => Shown::Word(print_offset(east), 0),
            "TZH" => Shown::Word(print_offset(east)[..3].to_owned(), 0),
            "TZM" => Shown::Word(format!("{:02}", east.abs() / 60 % 60), 0),
            _ => return of_clock(pattern, time.rem_euclid(DAY)),
        })
    })
}

pub fn write_interval(interval: Duration, format: &str) -> Result<Option<String>> {
    write(format, |pattern| match pattern {
        _ if interval.days < 0 || interval.micros < 0 => None,
        "DD" => Some(Shown::Number(interval.days, 2)),
        _ => of_clock(pattern, interval.micros),
    })
}

fn of_clock(pattern: &str, micros: i64) -> Option<Shown> {
    let fraction = |digits: usize| Shown::Word(format!("{:06}", micros % SECOND)[..digits].to_owned(), 0);
    Some(match pattern {
        "HH24" => Shown::Number(micros / HOUR, 2),
        "HH12" | "HH" => Shown::Number((micros / HOUR + 11) % 12 + 1, 2),
        "MI" => Shown::Number(micros / MINUTE % 60, 2),
        "SS" => Shown::Number(micros / SECOND % 60, 2),
        "SSSS" | "SSSSS" => Shown::Number(micros / SECOND, 1),
        "AM" | "PM" => Shown::Word(if micros / HOUR % 24 < 12 { "AM" } else { "PM" }.to_owned(), 0),
        "MS" => fraction(3),
        "US" => fraction(6),
        _ => fraction(pattern.strip_prefix("FF")?.parse().ok()?),
    })
}

fn write(format: &str, show: impl Fn(&str) -> Option<Shown>) -> Result<Option<String>> {
    let mut out = String::new();
    for piece in pieces(format)? {
        let (pattern, written, is_padded, ordinal) = match piece {
            Piece::Field { pattern, written, is_padded, ordinal } => (pattern, written, is_padded, ordinal),
            Piece::Plain(letter) | Piece::Quoted(letter) => {
                out.push(letter);
                continue;
            }
        };
        match show(pattern).filter(|_| is_padded || pattern != "OF").ok_or_else(|| unsupported(written))? {
            Shown::Word(..) if ordinal.is_some() => return Err(unsupported("TH")),
            Shown::Word(word, width) => {
                let cased = match written {
                    _ if written == pattern => word.to_uppercase(),
                    _ if written == pattern.to_lowercase() => word.to_lowercase(),
                    _ => word,
                };
                out += &format!("{cased:0$}", if is_padded { width } else { 0 });
            }
            Shown::Number(number, width) => {
                out += &format!("{number:00$}", if is_padded { width } else { 0 });
                let last = if number / 10 % 10 == 1 { 0 } else { number as usize % 10 };
                let suffix = ["th", "st", "nd", "rd"].get(last).unwrap_or(&"th");
                out += &ordinal
                    .map_or(String::new(), |it| if it == "TH" { suffix.to_uppercase() } else { suffix.to_string() });
            }
        }
    }
    Ok((!format.is_empty()).then_some(out))
}

/// The wall-clock time. PostgreSQL makes something of nearly any text; this takes only one that follows its format.
pub fn read(text: &str, format: &str) -> Result<i64> {
    let unfit = || bad(format!("`{text}` does not follow the format `{format}`. Correct one of them"));
    let (pieces, mut rest) = (pieces(format)?, text.trim());
    // The year, month, day, hour, minute, second, microsecond, half of the day, and day of the year.
    let (mut fields, mut has_halves) = ([None; 9], false);
    for (place, piece) in pieces.iter().enumerate() {
        let pattern = match piece {
            _ if rest.is_empty() => break,
            Piece::Field { pattern, ordinal: None, .. } => *pattern,
            Piece::Field { .. } => return Err(unsupported("TH")),
            Piece::Plain(letter) | Piece::Quoted(letter) => {
                let is_mark = |c: char| c.is_ascii_punctuation() || c == ' ';
                rest = rest.strip_prefix(|c| c == *letter || is_mark(c) && is_mark(*letter)).ok_or_else(unfit)?;
                continue;
            }
        };
        let (field, width) = match pattern {
            "YYYY" | "YY" => (0, pattern.len()),
            "MM" | "MON" | "MONTH" => (1, 2),
            "DD" => (2, 2),
            "HH24" | "HH12" | "HH" => (3, 2),
            "MI" => (4, 2),
            "SS" => (5, 2),
            "MS" => (6, 3),
            "US" => (6, 6),
            "AM" | "PM" => (7, 2),
            "DDD" => (8, 3),
            _ => return Err(unsupported(pattern)),
        };
        has_halves |= ["HH12", "HH", "AM", "PM"].contains(&pattern);
        rest = rest.trim_start();
        let is_word = ["MON", "MONTH", "AM", "PM"].contains(&pattern);
        let run =
            rest.bytes().take_while(|it| if is_word { it.is_ascii_alphabetic() } else { it.is_ascii_digit() }).count();
        let is_packed = !is_word && matches!(pieces.get(place + 1), Some(Piece::Field { .. }));
        let (word, after) = rest.split_at(if is_packed { width.min(run) } else { run });
        let value = match (pattern, word.parse::<i64>().ok().filter(|_| word.len() <= width)) {
            ("MON" | "MONTH", _) => {
                let month = word.parse::<Month>().ok();
                let month = month.filter(|it| word.len() == if pattern == "MON" { 3 } else { it.name().len() });
                month.map(|it| it.number_from_month().into())
            }
            ("AM" | "PM", _) => ["am", "pm"].iter().position(|it| it.eq_ignore_ascii_case(word)).map(|it| it as i64),
            _ if is_packed && word.len() < width => None,
            ("YY", year) => year.map(|year| year + if year < 70 { 2000 } else { 1900 }),
            ("MS" | "US", digits) => digits.map(|it| it * 10_i64.pow(6 - word.len() as u32)),
            (_, number) => number,
        };
        if fields[field].replace(value.ok_or_else(unfit)?).is_some() {
            return Err(unfit());
        }
        rest = after;
    }
    let [year, month, day, hour, minute, second, micros, half, day_of_year] = fields;
    let hour = match hour.unwrap_or(0) {
        hour @ 1..=12 if has_halves => hour % 12 + 12 * half.unwrap_or(0),
        hour @ 0..24 if !has_halves && second < Some(60) => hour,
        _ => return Err(unfit()),
    };
    let year = year.ok_or_else(unfit)?;
    let date = make_date(year, month.unwrap_or(1), day.unwrap_or(1))? + (day_of_year.unwrap_or(1) - 1) * DAY;
    if i64::from(civil(date)?.year()) != year || day_of_year.and(month.or(day)).is_some() {
        return Err(unfit());
    }
    Ok(date + make_time(hour, minute.unwrap_or(0), second.unwrap_or(0) as f64)? + micros.unwrap_or(0))
}
