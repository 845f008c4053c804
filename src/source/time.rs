//! Dates and times as databases, spreadsheets and people write them.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Month, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::{Conventions, DateOrder, Flaw};

pub(super) const NOT_A_TIME: Flaw = Flaw::Unreadable("is not a time such as 2019-07-01 09:05:00");
pub const DAY_NUMBER: Flaw = Flaw::Unreadable("looks like a spreadsheet's day number. Format the column as dates");
const ZONE_NAME: Flaw = Flaw::Unreadable(
    "ends in the short name of a zone, which several zones may share. Remove it, or write an offset such as -08:00",
);
const UNCLEAR_ORDER: Flaw = Flaw::Ambiguous("may have the day or the month first. Give --date-order dmy or mdy");
const UNCLEAR_YEAR: Flaw =
    Flaw::Ambiguous("may have the day, the month or the year first. Give --date-order dmy, mdy or ymd");

static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^
        ([0-9]{1,4}|[a-z]{3,9}) (?:[-/._\ ]|年) ([0-9]{1,2}|[a-z]{3,9}) (?:[-/._\ ]|月|,\ ) ([0-9]{1,4}) (?:日)?
        (?: [,t:\ ]* (?:(上午|下午)\ ?)? ([0-9]{1,2}) : ([0-9]{1,2}) (?: : ([0-9]{1,2}) (?:[.,]([0-9]{1,9}))? )?
            \ ?(am|pm)? \ ?(z|utc|gmt)? (?: ([+-][0-9]{1,2}) :? ([0-9]{2})? )?
          | [t\ ] ([0-9]{1,2}) (?:时|点)? )? $";
    Regex::new(pattern).expect("a valid pattern")
});

static MONTH_ALONE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:([0-9]{4})[-/年]([0-9]{1,2})月?|([a-z]{3,9})[- ]([0-9]{4}))$").expect("a valid pattern")
});

/// A time on the subject's wall clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timestamp {
    pub local: NaiveDateTime,
    /// The zone's offset from UTC in seconds, where the value named an instant and was converted.
    pub offset: Option<i32>,
}

impl Timestamp {
    pub(super) fn of_instant(utc: NaiveDateTime, zone: Tz) -> Timestamp {
        let offset = zone.offset_from_utc_datetime(&utc).fix();
        Timestamp { local: utc + offset, offset: Some(offset.local_minus_utc()) }
    }
}

impl Conventions {
    /// `None` for MySQL's zero date.
    #[inline(always)]
    pub(super) fn timestamp(&self, field: &str, zone: Tz) -> Result<Option<Timestamp>, Flaw> {
        match usual(field.as_bytes()) {
            Some(local) => Ok(Some(Timestamp { local, offset: None })),
            None => self.other_timestamp(field, zone),
        }
    }

    fn other_timestamp(&self, field: &str, zone: Tz) -> Result<Option<Timestamp>, Flaw> {
        if field.starts_with("0000-00-00") {
            return Ok(None);
        }
        let (time, written_offset) = logged(field.as_bytes()).map_or_else(|| unusual(field, self.date_order), Ok)?;
        let Some(written_offset) = written_offset else { return Ok(Some(Timestamp { local: time, offset: None })) };
        Ok(Some(Timestamp::of_instant(time - written_offset, zone)))
    }
}

/// The first day of the month that `2019_07`, `201907` or any date names.
pub fn parse_month(field: &str, order: Option<DateOrder>) -> Result<NaiveDate, Flaw> {
    let date = match field.as_bytes() {
        [year @ .., b'-' | b'_' | b'/' | b'.', m1, m2] | [year @ .., m1, m2] if year.len() == 4 => {
            digits(year).zip(digits(&[*m1, *m2])).and_then(|(year, month)| date(year, month, 1))
        }
        bytes => Some(usual(bytes).map_or_else(|| unusual(field, order).map(|(time, _)| time), Ok)?.date()),
    };
    date.and_then(|date| date.with_day(1)).ok_or(Flaw::Unreadable("is not a month such as 2019-07"))
}

/// `2019-07-01 09:05:00`, its date alone, or with the `.0` of JDBC. Nearly every value is one of these.
#[inline(always)]
fn usual(text: &[u8]) -> Option<NaiveDateTime> {
    let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref clock @ ..] = *text else { return None };
    let date = date(digits(&[y1, y2, y3, y4])?, digits(&[m1, m2])?, digits(&[d1, d2])?)?;
    match *clock.strip_suffix(b".0").unwrap_or(clock) {
        [] => Some(date.into()),
        [b' ' | b'T', h1, h2, b':', m1, m2, b':', s1, s2] => {
            date.and_hms_opt(digits(&[h1, h2])?, digits(&[m1, m2])?, digits(&[s1, s2])?)
        }
        _ => None,
    }
}

/// `01/Jul/2019:09:05:00 +0800`, as access logs have it on every line.
fn logged(text: &[u8]) -> Option<(NaiveDateTime, Option<TimeDelta>)> {
    let [d1, d2, b'/', m1, m2, m3, b'/', y1, y2, y3, y4, b':', ref rest @ ..] = *text else { return None };
    let [h1, h2, b':', n1, n2, b':', s1, s2, b' ', sign @ (b'+' | b'-'), o1, o2, o3, o4] = *rest else { return None };
    let month = b"JanFebMarAprMayJunJulAugSepOctNovDec".as_chunks().0.iter().position(|it| *it == [m1, m2, m3])?;
    let date = date(digits(&[y1, y2, y3, y4])?, month as u32 + 1, digits(&[d1, d2])?)?;
    let time = date.and_hms_opt(digits(&[h1, h2])?, digits(&[n1, n2])?, digits(&[s1, s2])?)?;
    let offset = TimeDelta::minutes((digits(&[o1, o2]).filter(|hours| *hours < 24)? * 60 + digits(&[o3, o4])?).into());
    Some((time, Some(if sign == b'-' { -offset } else { offset })))
}

/// The time as written, and its offset from UTC if it has one.
fn unusual(field: &str, order: Option<DateOrder>) -> Result<(NaiveDateTime, Option<TimeDelta>), Flaw> {
    let (whole, fraction) = field.split_once('.').unwrap_or((field, ""));
    if whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return if whole.len() == 5 { Err(DAY_NUMBER) } else { numeric(whole, fraction).ok_or(NOT_A_TIME) };
    }
    let text =
        if field.is_ascii() { field.to_ascii_lowercase() } else { field.nfkc().collect::<String>().to_lowercase() };
    let Some(parts) = WRITTEN.captures(&text) else {
        return if ends_in_a_zone(&text) { Err(ZONE_NAME) } else { Ok((month_alone(&text)?.into(), None)) };
    };
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    let number = |index| digits(part(index).as_bytes()).unwrap_or(0);
    let date = written_date([part(1), part(2), part(3)], order)?;
    let hour = match (part(4), part(9), number(5).max(number(13))) {
        ("上午", _, 12) | (_, "am", 12) => 0,
        ("下午", _, hour @ 0..12) | (_, "pm", hour @ 0..12) => hour + 12,
        (_, _, hour) => hour,
    };
    let clock = NaiveTime::from_hms_micro_opt(hour, number(6), number(7), micros(part(8))).ok_or(NOT_A_TIME)?;
    let offset = match part(11).split_at_checked(1) {
        Some((sign, hours)) => {
            let hours = digits(hours.as_bytes()).filter(|hours| *hours < 24).ok_or(NOT_A_TIME)?;
            Some(TimeDelta::minutes((hours * 60 + number(12)).into()) * if sign == "-" { -1 } else { 1 })
        }
        None => parts.get(10).map(|_| TimeDelta::zero()),
    };
    Ok((date.and_time(clock), offset))
}

/// As `2019-07-01 09:05 pst` does.
fn ends_in_a_zone(text: &str) -> bool {
    let is_zone = |word: &str| (3..=4).contains(&word.len()) && word.ends_with('t');
    text.rsplit_once(' ').is_some_and(|(time, zone)| is_zone(zone) && WRITTEN.is_match(time))
}

/// The first day of `2023-08`, `2023年8月` or `Aug 2023`.
fn month_alone(text: &str) -> Result<NaiveDate, Flaw> {
    let (_, [first, second]) = MONTH_ALONE.captures(text).ok_or(NOT_A_TIME)?.extract();
    written_date(if digits(first.as_bytes()).is_some() { [first, second, "1"] } else { [second, first, "1"] }, None)
}

/// The number of digits tells `20190701`, `20190701090500` and the units of an epoch value apart.
fn numeric(whole: &str, fraction: &str) -> Option<(NaiveDateTime, Option<TimeDelta>)> {
    let number: i64 = whole.parse().ok()?;
    let epoch_micros = match whole.len() {
        8 => return Some((date(number as u32 / 10_000, number as u32 / 100 % 100, number as u32 % 100)?.into(), None)),
        14 => return Some((NaiveDateTime::parse_from_str(whole, "%Y%m%d%H%M%S").ok()?, None)),
        9 | 10 => number * 1_000_000 + i64::from(micros(fraction)),
        13 => number * 1000,
        16 => number,
        19 => number / 1000,
        _ => return None,
    };
    Some((DateTime::from_timestamp_micros(epoch_micros)?.naive_utc(), Some(TimeDelta::zero())))
}

/// The orders in which `01/02/19` is a date. None for a date that needs no order.
pub(super) fn possible_orders(field: &str) -> Vec<DateOrder> {
    let mut numbers = field.split(|c: char| !c.is_ascii_digit());
    let parts = [(); 3].map(|()| numbers.next().unwrap_or_default());
    let ([1 | 2, 1 | 2, 2] | [1 | 2, 1 | 2, 4]) = parts.map(str::len) else { return Vec::new() };
    let is_possible = |order: &DateOrder| match order {
        // In 30/06/24, a year that has yet to come is a day.
        DateOrder::Ymd => in_order(parts, *order).is_some_and(|date| date.year() <= Utc::now().year()),
        _ => in_order(parts, *order).is_some(),
    };
    [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd].into_iter().filter(is_possible).collect()
}

fn written_date(parts: [&str; 3], order: Option<DateOrder>) -> Result<NaiveDate, Flaw> {
    let [first, second, third] = parts;
    let is_name = |part: &str| part.starts_with(char::is_alphabetic);
    let has_short_year = third.len() <= 2;
    let order = match order {
        _ if is_name(first) => DateOrder::Mdy,
        _ if first.len() == 4 => DateOrder::Ymd,
        Some(DateOrder::Ymd) if has_short_year => DateOrder::Ymd,
        // Excel and Oracle write 22-Aug-23.
        _ if is_name(second) => DateOrder::Dmy,
        Some(order @ (DateOrder::Dmy | DateOrder::Mdy)) => order,
        _ => match [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd].map(|order| in_order(parts, order)) {
            [None, None, None] => return Err(NOT_A_TIME),
            _ if has_short_year => return Err(UNCLEAR_YEAR),
            [Some(day_first), Some(month_first), _] if day_first != month_first => return Err(UNCLEAR_ORDER),
            [day_first, month_first, _] => return day_first.or(month_first).ok_or(NOT_A_TIME),
        },
    };
    in_order(parts, order).ok_or(NOT_A_TIME)
}

fn in_order([first, second, third]: [&str; 3], order: DateOrder) -> Option<NaiveDate> {
    let (year, month, day) = match order {
        DateOrder::Dmy => (third, second, first),
        DateOrder::Mdy => (third, first, second),
        DateOrder::Ymd => (first, second, third),
    };
    let month = digits(month.as_bytes()).or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
    let year = match (year.len(), digits(year.as_bytes())?) {
        (4, year) => year,
        (2, year) => year + if year < 70 { 2000 } else { 1900 },
        _ => return None,
    };
    date(year, month, digits(day.as_bytes())?)
}

fn date(year: u32, month: u32, day: u32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year as i32, month, day)
}

/// For at most nine digits.
fn digits(text: &[u8]) -> Option<u32> {
    text.iter().try_fold(0, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0')))
}

fn micros(fraction: &str) -> u32 {
    fraction.bytes().chain([b'0'; 6]).take(6).fold(0, |micros, digit| micros * 10 + u32::from(digit - b'0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, date_order: Option<DateOrder>) -> Result<String, Flaw> {
        let time = Conventions { date_order, ..Conventions::default() }.timestamp(text, Tz::Asia__Shanghai)?;
        Ok(time.map_or("none".to_owned(), |time| time.local.to_string()))
    }

    #[test]
    fn one_time_in_many_spellings() {
        let spellings = "2019-07-21 13:05:00|2019-07-21T13:05:00.0|2019/7/21 13:05|2019年7月21日 下午1:05|21.07.2019 13:05\
            |7/21/2019 1:05:00 PM|21 Jul 2019 13:05|July 21, 2019, 13:05|20190721130500|2019-07-21T05:05:00Z\
            |2019-07-21 05:05:00+00|21/Jul/2019:01:35:00 -0330|1563685500|1563685500000|２０１９-07-21 13:05";
        for text in spellings.split('|') {
            assert_eq!(read(text, None).as_deref(), Ok("2019-07-21 13:05:00"), "{text}");
        }
        assert_eq!(read("2019-07-21 12:00:01.25 AM", None).as_deref(), Ok("2019-07-21 00:00:01.250"));
        assert_eq!(read("0000-00-00 00:00:00", None).as_deref(), Ok("none"));
    }

    #[test]
    fn doubtful_times_are_not_guessed() {
        assert_eq!(read("01/02/2019", None), Err(UNCLEAR_ORDER));
        assert_eq!(read("21/07/19", None), Err(UNCLEAR_YEAR));
        assert_eq!(read("21/07/19", Some(DateOrder::Ymd)).as_deref(), Ok("2021-07-19 00:00:00"));
        assert_eq!(read("01/02/2019", Some(DateOrder::Dmy)).as_deref(), Ok("2019-02-01 00:00:00"));
        assert_eq!(read("1/2/19", Some(DateOrder::Mdy)).as_deref(), Ok("2019-01-02 00:00:00"));
        assert_eq!(read("2019-07-01 09:05 CST", None), Err(ZONE_NAME));
        assert_eq!(read("43647.5", None), Err(DAY_NUMBER));
        for text in ["2019-02-30", "2019-07-01 25:00:00", "7", ".", "soon"] {
            assert_eq!(read(text, None), Err(NOT_A_TIME), "{text}");
        }
    }

    #[test]
    fn a_month_comes_from_a_name_or_a_date() {
        for text in ["2019_07", "201907", "2019-07-31", "20190731", "2019/7/31 23:59"] {
            assert_eq!(parse_month(text, None), Ok(NaiveDate::from_ymd_opt(2019, 7, 1).unwrap()), "{text}");
        }
        assert!(parse_month("2019_13", None).is_err());
    }
}
