//! `extract` and `date_trunc`.

use chrono::Datelike;

use super::datum::Datum;
use super::intervals::{self, DAY, Duration, HOUR, MINUTE, SECOND, micros_of};
use super::numeric::Numeric;
use super::times::{checked, civil, make_date};
use super::zone::Zone;
use crate::sql::error::{Error, Result, State};
use crate::sql::types::SqlType;

/// The Julian day of 1970-01-01.
pub const JULIAN_EPOCH: i64 = 2_440_588;

fn unknown(unit: &str, kind: &SqlType) -> Error {
    State::NotSupported.because(format!("the unit `{unit}` is not supported for {kind}. Use one such as hour or year"))
}

/// The decimal places of a field.
pub fn scale(unit: &str, kind: &SqlType) -> u32 {
    match unit {
        "epoch" | "second" if *kind != SqlType::Date => 6,
        "millisecond" => 3,
        _ => 0,
    }
}

pub fn extract(name: &str, value: &Datum, kind: &SqlType, zone: Zone) -> Result<Numeric> {
    let (unit, time) = (intervals::unit(name), value.int());
    let digits = match (kind, unit.as_str()) {
        (SqlType::Interval, _) => of_interval(&unit, value.interval()),
        (SqlType::Date, "epoch") => Some((checked(time)? / SECOND).into()),
        (SqlType::Date, "julian") => Some((checked(time)? / DAY + JULIAN_EPOCH).into()),
        (SqlType::Date, _) => of_date(&unit, time)?,
        (_, "epoch") => Some(checked(time)?.into()),
        (SqlType::Time, _) => of_clock(&unit, time),
        (SqlType::Timestamptz(_), "timezone") => Some(zone.offset_at(time).into()),
        (SqlType::Timestamptz(_), "timezone_hour") => Some((zone.offset_at(time) / 3600).into()),
        (SqlType::Timestamptz(_), "timezone_minute") => Some((zone.offset_at(time) / 60 % 60).into()),
        _ => {
            let time = if let SqlType::Timestamptz(_) = kind { zone.wall_clock(time) } else { time };
            of_date(&unit, time)?.or(of_clock(&unit, time.rem_euclid(DAY)))
        }
    };
    Ok(Numeric::new(digits.ok_or_else(|| unknown(name, kind))?, scale(&unit, kind)))
}

/// `extract` as a float, with the steps in which PostgreSQL rounds it.
pub fn date_part(name: &str, value: &Datum, kind: &SqlType, zone: Zone) -> Result<f64> {
    let field = extract(name, value, kind, zone)?;
    let micros = Numeric::new(field.digits.clone(), 0).to_float();
    Ok(match (intervals::unit(name).as_str(), kind) {
        ("epoch", SqlType::Interval) => {
            let Duration { months, days, micros } = value.interval();
            let parts = [months / 12 * 31_557_600, months % 12 * 30 * 86_400, days * 86_400];
            parts.iter().fold(micros as f64 / 1e6, |sum, seconds| sum + *seconds as f64)
        }
        ("second", _) => (micros / 1e6).trunc() + micros % 1e6 / 1e6,
        ("millisecond", _) => (micros / 1e6).trunc() * 1e3 + micros % 1e6 / 1e3,
        _ => micros / 10_f64.powi(field.scale as i32),
    })
}

fn of_clock(unit: &str, micros: i64) -> Option<i128> {
    Some(i128::from(match unit {
        "hour" => micros / HOUR,
        "minute" => micros / MINUTE % 60,
        "second" | "millisecond" | "microsecond" => micros % MINUTE,
        _ => return None,
    }))
}

fn of_date(unit: &str, micros: i64) -> Result<Option<i128>> {
    let date = civil(micros)?;
    Ok(Some(match unit {
        "day" => date.day().into(),
        "month" => date.month().into(),
        "quarter" => date.quarter().into(),
        "year" => date.year().into(),
        "decade" => (date.year() / 10).into(),
        "century" => ((date.year() + 99) / 100).into(),
        "millennium" => ((date.year() + 999) / 1000).into(),
        "week" => date.iso_week().week().into(),
        "isoyear" => date.iso_week().year().into(),
        "dow" => date.weekday().num_days_from_sunday().into(),
        "isodow" => date.weekday().number_from_monday().into(),
        "doy" => date.ordinal().into(),
        _ => return Ok(None),
    }))
}

/// Of a unit that is longer than a week.
fn months_of(unit: &str) -> Option<i64> {
    let units =
        [("month", 1), ("quarter", 3), ("year", 12), ("decade", 120), ("century", 1200), ("millennium", 12_000)];
    units.iter().find(|(name, _)| *name == unit).map(|(_, months)| *months)
}

fn of_interval(unit: &str, interval: Duration) -> Option<i128> {
    Some(match (unit, months_of(unit)) {
        // A year has 365.25 days here, and not 12 times 30.
        ("epoch", _) => interval.length() + i128::from(interval.months / 12) * i128::from(5 * DAY + 6 * HOUR),
        ("day", _) => interval.days.into(),
        ("month", _) => (interval.months % 12).into(),
        ("quarter", _) => (interval.months % 12 / 3 + 1).into(),
        (_, Some(months)) => (interval.months / months).into(),
        _ => return of_clock(unit, interval.micros),
    })
}

pub fn truncate(name: &str, time: i64, zone: Zone) -> Result<i64> {
    let (unit, wall_clock) = (intervals::unit(name), zone.wall_clock(time));
    let date = civil(wall_clock)?;
    if let Some(micros) = micros_of(&unit) {
        return Ok(time - wall_clock.rem_euclid(micros));
    }
    let midnight = wall_clock - wall_clock.rem_euclid(DAY);
    let start = match (unit.as_str(), months_of(&unit)) {
        ("day", _) => midnight,
        ("week", _) => midnight - i64::from(date.weekday().num_days_from_monday()) * DAY,
        (_, Some(size)) => {
            // Centuries start with the year 1, and decades with the year 0.
            let month = i64::from(date.year()) * 12 + i64::from(date.month0());
            let first = month - (month - if size > 120 { 12 } else { 0 }) % size;
            make_date(first / 12, first % 12 + 1, 1)?
        }
        _ => return Err(unknown(name, &SqlType::Timestamp(None))),
    };
    Ok(zone.instant(start))
}

pub fn truncate_interval(name: &str, interval: Duration) -> Result<Duration> {
    let unit = intervals::unit(name);
    match (months_of(&unit), micros_of(&unit)) {
        (Some(size), _) => Ok(Duration { months: interval.months / size * size, days: 0, micros: 0 }),
        (_, Some(size)) => Ok(Duration { micros: interval.micros / size * size, ..interval }),
        _ if unit == "day" => Ok(Duration { micros: 0, ..interval }),
        _ => Err(unknown(name, &SqlType::Interval)),
    }
}
