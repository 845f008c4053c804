//! Reads dates and times from text.

use std::sync::LazyLock;

use chrono::{Month, Utc};
use regex::Regex;

use super::datum::bad;
use super::intervals::DAY;
use super::times::{make_date, make_time};
use super::zone::{self, Zone};
use crate::sql::error::Result;

/// The parts that a text has.
#[derive(Default)]
pub struct Written {
    pub date: Option<i64>,
    pub time: Option<i64>,
    pub zone: Option<Zone>,
}

static FORM: LazyLock<Regex> = LazyLock::new(|| {
    let dates = [
        r"(?<y1>\d{4})(?:-(?<m1>\d\d?)-|/(?<m2>\d\d?)/|\.(?<m3>\d\d?)\.)(?<d1>\d\d?)",
        r"(?<y2>\d{4})(?<m4>\d\d)(?<d2>\d\d)",
        r"(?<m5>\d\d?)[-/](?<d3>\d\d?)[-/](?<y3>\d{4})",
        r"(?<m6>[a-z]{3,9}) (?<d4>\d\d?),? (?<y4>\d{4})",
        r"(?<d5>\d\d?)[ -](?<m7>[a-z]{3,9})[ -](?<y5>\d{4})",
    ];
    let time = r"(?<hour>\d\d?):(?<minute>\d\d?)(?::(?<second>\d\d?(?:\.\d+)?))?(?: ?(?<half>[ap]m)\b)?";
    let zone = r"(?<offset>[+-]\d[\d:]*)|(?<zone>[a-z][\w/+:-]*)";
    let form = format!("^(?:(?:{})(?:[t ] *|$))?(?:{time})? *(?:{zone})?$", dates.join("|"));
    Regex::new(&format!("(?-u){form}")).expect("the pattern is valid")
});

/// Words such as `today` are read in `session`.
pub fn read(text: &str, session: Zone) -> Result<Written> {
    let lower = text.trim().to_lowercase();
    if let Some(special) = special(&lower, session) {
        return Ok(special);
    }
    let found = FORM.captures(&lower).ok_or_else(|| invalid(text))?;
    let part = |name: &str| found.name(name).map(|it| it.as_str());
    let numbered = |letter: char| (1..=7).find_map(|form| part(&format!("{letter}{form}")));
    let number = |part: Option<&str>| part.and_then(|it| it.parse::<i64>().ok()).unwrap_or_default();
    let (first, second) = (number(part("m5")), number(part("d3")));
    if first != second && first.max(second) <= 12 {
        // PostgreSQL goes by `DateStyle`, which a client may have set unseen.
        return Err(bad(format!("`{text}` could have its month or its day first. Write the year first: '2020-12-31'")));
    }
    let mut written = Written::default();
    if let Some(month) = numbered('m') {
        let month = month.parse::<Month>().map_or(number(Some(month)), |it| it.number_from_month().into());
        written.date = Some(make_date(number(numbered('y')), month, number(numbered('d')))?);
    }
    if part("hour").is_some() {
        let hour = match (number(part("hour")), part("half")) {
            (hour, None) => hour,
            (hour @ ..=12, Some(half)) => hour % 12 + if half == "pm" { 12 } else { 0 },
            _ => return Err(invalid(text)),
        };
        let seconds = part("second").and_then(|it| it.parse().ok()).unwrap_or(0.0);
        written.time = Some(make_time(hour, number(part("minute")), seconds)?);
    }
    if let Some(offset) = part("offset") {
        let is_packed = offset.len() == 5 && !offset.contains(':');
        let offset = if is_packed { format!("{}:{}", &offset[..3], &offset[3..]) } else { offset.to_owned() };
        let east = zone::offset(&offset).filter(|east| east.abs() < 16 * 3600);
        written.zone = Some(Zone::Fixed(east.ok_or_else(|| invalid(text))?));
    } else if let Some(name) = part("zone") {
        written.zone = Some(Zone::parse(name).map_err(|_| invalid(text))?);
    }
    Ok(written)
}

pub fn invalid(text: &str) -> crate::sql::error::Error {
    bad(format!("`{text}` is not a date or a time here. Write one such as '2020-12-31 23:59:59'"))
}

fn special(word: &str, session: Zone) -> Option<Written> {
    let now = || session.wall_clock(Utc::now().timestamp_micros());
    let today = || now() - now().rem_euclid(DAY);
    let (date, time, zone) = match word {
        "epoch" => (0, None, Some(Zone::Fixed(0))),
        "infinity" => (i64::MAX, None, None),
        "-infinity" => (-i64::MAX, None, None),
        "now" => (today(), Some(now().rem_euclid(DAY)), None),
        "today" => (today(), None, None),
        "tomorrow" => (today() + DAY, None, None),
        "yesterday" => (today() - DAY, None, None),
        _ => return None,
    };
    Some(Written { date: Some(date), time, zone })
}
