//! `interval`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::datum::{bad, division_by_zero, out_of_range};
use crate::sql::error::Result;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy, Debug, Default)]
pub struct Duration {
    pub months: i64,
    pub days: i64,
    pub micros: i64,
}

/// The name by which this program knows a unit of time that has several.
pub fn unit(name: &str) -> String {
    let name = name.to_lowercase();
    match name.as_str() {
        "us" | "usec" | "usecs" | "microseconds" => "microsecond",
        "ms" | "msec" | "msecs" | "milliseconds" => "millisecond",
        "s" | "sec" | "secs" | "seconds" => "second",
        "m" | "min" | "mins" | "minutes" => "minute",
        "h" | "hr" | "hrs" | "hours" => "hour",
        "d" | "days" => "day",
        "w" | "weeks" => "week",
        "mon" | "mons" | "months" => "month",
        "qtr" => "quarter",
        "y" | "yr" | "yrs" | "years" => "year",
        "decades" => "decade",
        "centuries" => "century",
        "millennia" => "millennium",
        _ => return name,
    }
    .to_owned()
}

impl Duration {
    /// Values pass to and from DuckDB with their time in nanoseconds, which limits it to 292 years.
    pub fn new(months: i128, days: i128, micros: i128) -> Result<Duration> {
        match (i32::try_from(months), i32::try_from(days), i64::try_from(micros.saturating_mul(1000))) {
            (Ok(months), Ok(days), Ok(nanos)) => {
                Ok(Duration { months: months.into(), days: days.into(), micros: nanos / 1000 })
            }
            _ => Err(out_of_range("an interval")),
        }
    }

    /// In microseconds, with months of 30 days.
    pub fn length(self) -> i128 {
        i128::from(self.months * 30 + self.days) * i128::from(DAY) + i128::from(self.micros)
    }

    pub fn negated(self) -> Duration {
        Duration { months: -self.months, days: -self.days, micros: -self.micros }
    }

    pub fn plus(self, other: Duration) -> Result<Duration> {
        let sum = |a: i64, b: i64| i128::from(a) + i128::from(b);
        Duration::new(sum(self.months, other.months), sum(self.days, other.days), sum(self.micros, other.micros))
    }

    pub fn over(self, divisor: f64) -> Result<Duration> {
        if divisor == 0.0 { Err(division_by_zero()) } else { self.scaled(|part| part / divisor) }
    }

    /// A fraction of a month becomes days, and a fraction of a day becomes time.
    pub fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Duration> {
        let to_micros = |value: f64| (value * 1e6).round_ties_even() / 1e6;
        let (months, days) = (scale(self.months as f64), scale(self.days as f64));
        let of_month = to_micros(months.fract() * 30.0);
        let seconds = to_micros((days.fract() + of_month - of_month.trunc()) * 86_400.0);
        let carried = (seconds / 86_400.0).trunc();
        let micros = (scale(self.micros as f64) + (seconds - carried * 86_400.0) * 1e6).round_ties_even();
        if !micros.is_finite() {
            return Err(out_of_range("an interval"));
        }
        Duration::new(months as i128, (days.trunc() + carried + of_month.trunc()) as i128, micros as i128)
    }

    /// Moves each 24 hours into the days.
    pub fn justified_hours(self) -> Duration {
        let (days, micros) = carried(self.days, self.micros, DAY);
        Duration { days, micros, ..self }
    }

    /// Moves each 30 days into the months.
    pub fn justified_days(self) -> Duration {
        let (months, days) = carried(self.months, self.days, 30);
        Duration { months, days, ..self }
    }

    pub fn justified(self) -> Result<Duration> {
        let (length, day) = (self.length(), i128::from(DAY));
        Duration::new(length / day / 30, length / day % 30, length % day)
    }

    /// Such as `1 year 2.5 days`, `-3:00 ago` and `P1DT2H`. A number alone is seconds.
    pub fn parse(text: &str) -> Result<Duration> {
        static PART: LazyLock<Regex> = LazyLock::new(|| {
            let clock = r"([0-9]{1,9}):([0-5]?[0-9])(?::([0-5]?[0-9](?:\.[0-9]+)?))?(?:\s|$)";
            Regex::new(&format!(r"^([+-]?)\s*(?:{clock}|([0-9]{{1,15}}(?:\.[0-9]*)?|\.[0-9]+)\s*([a-z]+|$))[\s,]*"))
                .expect("the pattern is valid")
        });
        let invalid = || bad(format!("`{text}` is not an interval here. Write one such as '1 day 02:30:00'"));
        let lower = spelled_out(text.trim()).unwrap_or_else(|| text.to_lowercase());
        let lower = lower.trim().trim_start_matches('@').trim_start();
        let mut rest = lower.strip_suffix(" ago").unwrap_or(lower).trim_end();
        let (mut total, mut seen) = (Duration::default(), Vec::new());
        while !rest.is_empty() || seen.is_empty() {
            let found = PART.captures(rest).ok_or_else(invalid)?;
            let number = |group| found.get(group).and_then(|it| it.as_str().parse::<f64>().ok()).unwrap_or(0.0);
            let parts = match found.get(6).map(|it| it.as_str()) {
                Some("") => vec![(number(5), "second".to_owned())],
                Some(name) => vec![(number(5), unit(name))],
                None => (2..).zip(["hour", "minute", "second"]).map(|(at, it)| (number(at), it.to_owned())).collect(),
            };
            for (count, unit) in parts {
                let part = Duration::of_unit(count, &unit).filter(|_| !seen.contains(&unit)).ok_or_else(invalid)??;
                total = total.plus(if &found[1] == "-" { part.negated() } else { part })?;
                seen.push(unit);
            }
            rest = &rest[found[0].len()..];
        }
        Ok(if lower.ends_with(" ago") { total.negated() } else { total })
    }

    fn of_unit(count: f64, unit: &str) -> Option<Result<Duration>> {
        let (whole, fraction) = (count as i128, count.fract());
        let rounded = |value: f64| (value - 0.5).ceil() as i128;
        let years =
            |months: i128| Duration::new(whole * months + (fraction * months as f64).round_ties_even() as i128, 0, 0);
        let days = |months, days: i128, more: f64| {
            Duration::new(months, days + more as i128, rounded(more.fract() * DAY as f64))
        };
        let time = |micros: i64| Duration::new(0, 0, whole * i128::from(micros) + rounded(fraction * micros as f64));
        Some(match unit {
            "millennium" => years(12_000),
            "century" => years(1200),
            "decade" => years(120),
            "year" => years(12),
            "month" => days(whole, 0, fraction * 30.0),
            "week" => days(0, whole * 7, fraction * 7.0),
            "day" => days(0, whole, fraction),
            _ => time(micros_of(unit)?),
        })
    }
}

/// Of a unit that is shorter than a day.
pub fn micros_of(unit: &str) -> Option<i64> {
    let units = [("hour", HOUR), ("minute", MINUTE), ("second", SECOND), ("millisecond", 1000), ("microsecond", 1)];
    units.iter().find(|(name, _)| *name == unit).map(|(_, micros)| *micros)
}

/// ISO 8601's `P1MT2M` as `1mon2m`.
fn spelled_out(text: &str) -> Option<String> {
    let (date, time) = text.strip_prefix('P').map(|rest| rest.split_once('T').unwrap_or((rest, "")))?;
    Some(format!("{}{time}", date.replace('M', "mon")).to_lowercase())
}

/// Moves whole multiples of `size` from `small` to `large`, and gives both one sign.
fn carried(large: i64, small: i64, size: i64) -> (i64, i64) {
    let (large, small) = (large + small / size, small % size);
    let borrowed = if large.signum() * small.signum() < 0 { large.signum() } else { 0 };
    (large - borrowed, small + borrowed * size)
}

/// Such as `09:30:05.25`.
pub fn print_clock(micros: i64) -> String {
    let (seconds, fraction) = (micros / SECOND, micros % SECOND);
    let whole = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction == 0 { whole } else { format!("{whole}.{}", format!("{fraction:06}").trim_end_matches('0')) }
}

impl fmt::Display for Duration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (mut parts, mut plus) = (Vec::new(), "");
        for (count, unit) in [(self.months / 12, "year"), (self.months % 12, "mon"), (self.days, "day")] {
            if count != 0 {
                let (sign, plural) = (if count > 0 { plus } else { "" }, if count == 1 { "" } else { "s" });
                parts.push(format!("{sign}{count} {unit}{plural}"));
                plus = if count < 0 { "+" } else { "" };
            }
        }
        if self.micros != 0 || parts.is_empty() {
            parts.push(format!("{}{}", if self.micros < 0 { "-" } else { plus }, print_clock(self.micros.abs())));
        }
        out.write_str(&parts.join(" "))
    }
}
