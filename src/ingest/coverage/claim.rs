//! The time that one load speaks for, and on what grounds.

use std::path::Path;

use chrono::NaiveDate;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::calendar::{Grain, Hour, Interval, Moment, Period, Span};
use crate::source::{Input, Tally};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub interval: Interval,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// From its first row to its last.
    Rows,
    /// Days that were over, named by `--date`, a partition, or the name of a table or its file.
    Name,
    /// A database was asked for all that it had, up to when the pull began.
    Pull,
}

/// `days` are those of `--date`.
pub fn of_file(input: &Input, path: &Path, is_log: bool, tally: &Tally, days: Option<Span>, now: Moment) -> Vec<Claim> {
    if input.source.time.is_empty() {
        return Vec::new();
    }
    let rows = of_rows(tally);
    let named = match (input.month().filter(|_| !is_log), days) {
        (Some(month), Some(days)) => month.overlap(days),
        (None, None) => {
            // A log is named for the day on which it was rotated, at whatever hour.
            let by_name = period_in(&input.name).filter(|&period| !is_log && !is_day_of_saving(period, rows));
            let periods = [period_in(&partition_values(path)), by_name].into_iter().flatten();
            periods.filter(|&period| fits(period, rows)).map(Period::span).next()
        }
        (month, days) => month.or(days),
    };
    let today = Grain::Day.bucket(now.hour()).start;
    let over = named.and_then(|named| named.overlap(Span { end: today, ..named }));
    rows.into_iter().chain(over.map(|days| Claim { interval: days.into(), basis: Basis::Name })).collect()
}

/// `days` are those that the server was asked about, where it was not asked for all rows.
pub fn of_pull(input: &Input, tally: &Tally, days: Option<Span>, began: Moment) -> Vec<Claim> {
    if input.source.time.is_empty() {
        return Vec::new();
    }
    let rows = of_rows(tally);
    let from_first_day = rows.map(|rows| Span { end: Hour(i32::MAX), ..Grain::Day.bucket(rows.interval.start.hour()) });
    let asked = match (input.month(), days) {
        (Some(month), Some(days)) => month.overlap(days),
        (month, days) => month.or(days).or(from_first_day),
    };
    let pulled = asked.map(Interval::from).and_then(|asked| {
        let interval = asked.overlap(Interval { end: began.next_second(), ..asked })?;
        Some(Claim { interval, basis: if interval == asked { Basis::Name } else { Basis::Pull } })
    });
    rows.into_iter().chain(pulled).collect()
}

/// For a log that was read on: nothing happened between the `earlier` lines and the new ones.
pub fn continue_log(claims: &mut Vec<Claim>, earlier: Option<Interval>) {
    let own = claims.extract_if(.., |claim| claim.basis == Basis::Rows).map(|claim| claim.interval);
    let all = own.chain(earlier).reduce(Interval::hull);
    claims.extend(all.map(|interval| Claim { interval, basis: Basis::Rows }));
}

/// From the first row of any of them to the last.
pub fn rows_of<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> Option<Interval> {
    claims.into_iter().filter(|claim| claim.basis == Basis::Rows).map(|claim| claim.interval).reduce(Interval::hull)
}

fn of_rows(tally: &Tally) -> Option<Claim> {
    let (first, last) = tally.first_and_last_event?;
    Some(Claim { interval: Interval::of_rows(Moment::of_time(first), Moment::of_time(last)), basis: Basis::Rows })
}

/// A date in a name may be that of an export, and not of its rows. A year's file may have been saved in June.
fn fits(period: Period, rows: Option<Claim>) -> bool {
    let (named, rows) = (period.span(), rows.map(|rows| rows.interval.span()));
    match (period.grain, rows) {
        (Grain::Year, Some(rows)) => Grain::Month.widen(rows).overlap(named) == Some(named),
        (_, Some(rows)) => rows.overlap(named).is_some(),
        (grain, None) => grain == Grain::Day,
    }
}

/// A file that has the rows of earlier days too is named for the day on which it was saved, at whatever hour.
fn is_day_of_saving(period: Period, rows: Option<Claim>) -> bool {
    period.grain == Grain::Day && rows.is_some_and(|rows| rows.interval.start.hour() < period.start.plus(-24))
}

/// The values of the `column=value` folders that hold the file.
fn partition_values(path: &Path) -> String {
    let folders = path.parent().into_iter().flatten().filter_map(|folder| folder.to_str());
    folders.filter_map(|folder| Some(folder.split_once('=')?.1)).join("/")
}

/// The year, month or day with which the numbers in `name` end. With a time of day after it, it names none.
fn period_in(name: &str) -> Option<Period> {
    let is_date = |number: &&str| [4, 6, 8].contains(&number.len()) && matches!(&number[..2], "19" | "20");
    let numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter(|number| !number.is_empty());
    let (grain, year, month, day) = match numbers.skip_while(|number| !is_date(number)).collect_vec()[..] {
        [year] if year.len() == 4 => (Grain::Year, year, "1", "1"),
        [month] if month.len() == 6 => (Grain::Month, &month[..4], &month[4..], "1"),
        [day] => (Grain::Day, &day[..4], &day[4..6], &day[6..]),
        [year, month] if year.len() == 4 => (Grain::Month, year, month, "1"),
        [year, month, day] if year.len() == 4 => (Grain::Day, year, month, day),
        _ => return None,
    };
    let date = NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)?;
    Some(Period { grain, start: Hour::of_date(date) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_partitions_name_periods() {
        for (name, period) in [
            ("orders_2019-07-01", Some("2019-07-01")),
            ("store12_20190701", Some("2019-07-01")),
            ("订单2019年7月", Some("2019-07")),
            ("sales201907", Some("2019-07")),
            ("sales 2019", Some("2019")),
            ("orders_2019-07-01_1200", None),
            ("orders_20190701093000", None),
            ("orders_2019-13", None),
            ("part-00000", None),
            (&partition_values(Path::new("/in/2020/year=2019/month=7/day=1/a.csv")), Some("2019-07-01")),
            (&partition_values(Path::new("/in/dt=2019-07-01/hour=09/a.csv")), None),
        ] {
            assert_eq!(period_in(name).map(|it| it.to_string()).as_deref(), period, "{name}");
        }
    }
}
