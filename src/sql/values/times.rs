//! Arithmetic on dates and timestamps, which are microseconds since 1970.

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime};

use super::datum::bad;
use super::intervals::{DAY, Duration, HOUR, MINUTE, SECOND, print_clock};
use super::zone::{Zone, is_infinite};
use crate::sql::error::{Error, Result, State};

/// From the year 1 to the year 9999.
const SUPPORTED: std::ops::Range<i64> = -719_162 * DAY..2_932_897 * DAY;

fn unsupported() -> Error {
    State::OutOfRange.because("a time is out of range. This port computes with the years 1 to 9999")
}

pub fn checked(micros: impl TryInto<i64>) -> Result<i64> {
    micros.try_into().ok().filter(|micros| SUPPORTED.contains(micros)).ok_or_else(unsupported)
}

pub fn civil(micros: i64) -> Result<NaiveDateTime> {
    DateTime::from_timestamp_micros(checked(micros)?).map(|it| it.naive_utc()).ok_or_else(unsupported)
}

pub fn start_of(date: NaiveDate) -> i64 {
    date.and_time(NaiveTime::MIN).and_utc().timestamp_micros()
}

pub fn make_date(year: i64, month: i64, day: i64) -> Result<i64> {
    let date = || NaiveDate::from_ymd_opt(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    checked(start_of(date().ok_or_else(|| bad(format!("there is no day {year}-{month:02}-{day:02}. Correct it")))?))
}

pub fn make_time(hour: i64, minute: i64, seconds: f64) -> Result<i64> {
    let micros = (seconds * 1e6).round_ties_even();
    let is_valid = (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60e6).contains(&micros);
    let time = is_valid.then(|| hour * HOUR + minute * MINUTE + micros as i64).filter(|time| *time <= DAY);
    time.ok_or_else(|| bad(format!("there is no time {hour}:{minute:02}:{seconds:02}. Correct it")))
}

pub fn of_epoch(seconds: f64) -> Result<i64> {
    // PostgreSQL rounds after it has moved to its own epoch, the year 2000.
    const TO_2000: i64 = 946_684_800;
    let micros = ((seconds - TO_2000 as f64) * 1e6).round_ties_even();
    if micros.abs() < 1e18 { checked(micros as i64 + TO_2000 * SECOND) } else { Err(unsupported()) }
}

/// Months and days are added on the wall clock of `zone`, one after the other.
pub fn plus(mut time: i64, interval: Duration, zone: Zone) -> Result<i64> {
    if is_infinite(time) {
        return Ok(time);
    }
    if interval.months != 0 {
        let (from, months) = (civil(zone.wall_clock(time))?, Months::new(interval.months.unsigned_abs() as u32));
        let to = if interval.months > 0 { from.checked_add_months(months) } else { from.checked_sub_months(months) };
        time = zone.instant(to.ok_or_else(unsupported)?.and_utc().timestamp_micros());
    }
    if interval.days != 0 {
        time = zone.instant(plus_days(zone.wall_clock(time), interval.days)?);
    }
    checked(i128::from(time) + i128::from(interval.micros))
}

pub fn plus_days(time: i64, days: i64) -> Result<i64> {
    if is_infinite(time) { Ok(time) } else { checked(i128::from(time) + i128::from(days) * i128::from(DAY)) }
}

pub fn between(later: i64, earlier: i64) -> Result<Duration> {
    let micros = checked(later)? - checked(earlier)?;
    Ok(Duration { months: 0, days: micros / DAY, micros: micros % DAY })
}

/// The difference field by field. A borrowed month is as long as that of the earlier time.
pub fn age(a: i64, b: i64, zone: Zone) -> Result<Duration> {
    if a < b {
        return age(b, a, zone).map(Duration::negated);
    }
    let (a, b) = (zone.wall_clock(a), zone.wall_clock(b));
    let (later, earlier, micros) = (civil(a)?, civil(b)?, a.rem_euclid(DAY) - b.rem_euclid(DAY));
    let month = |time: NaiveDateTime| i64::from(time.year()) * 12 + i64::from(time.month());
    let mut months = month(later) - month(earlier);
    let mut days = i64::from(later.day()) - i64::from(earlier.day()) + micros.div_euclid(DAY);
    while days < 0 {
        (months, days) = (months - 1, days + i64::from(earlier.num_days_in_month()));
    }
    Ok(Duration { months, days, micros: micros.rem_euclid(DAY) })
}

pub fn bin(stride: Duration, time: i64, origin: i64) -> Result<i64> {
    if stride.months != 0 || stride.length() <= 0 {
        return Err(bad("date_bin cannot use that stride. Give a positive one without months or years"));
    }
    checked(i128::from(time) - i128::from(checked(time)? - checked(origin)?).rem_euclid(stride.length()))
}

pub fn series(from: i64, to: i64, step: Duration, zone: Zone) -> Result<Vec<i64>> {
    let direction = step.length().cmp(&0);
    if direction.is_eq() {
        return Err(bad("a series cannot have a step of zero. Give another"));
    }
    let (mut times, mut next) = (Vec::new(), from);
    while next.cmp(&to) != direction {
        super::arrays::check_length(times.len())?;
        times.push(next);
        next = plus(next, step, zone)?;
    }
    Ok(times)
}

pub fn print_date(micros: i64) -> String {
    match DateTime::from_timestamp_micros(micros) {
        Some(time) => format!("{:04}-{:02}-{:02}", time.year(), time.month(), time.day()),
        None => if micros < 0 { "-infinity" } else { "infinity" }.to_owned(),
    }
}

pub fn print_timestamp(micros: i64) -> String {
    let date = print_date(micros);
    if is_infinite(micros) { date } else { format!("{date} {}", print_clock(micros.rem_euclid(DAY))) }
}
