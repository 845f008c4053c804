//! The detail rows that a plan is about.

use super::{Code, Predicate, Refusal, Scope, ServedCube};
use crate::calendar::{Grain, Interval, Moment, Period, Span};

const LONGEST_LAST_HOURS: i32 = 200 * 366 * 24;

/// Every plan on a cube has one, and reads no row outside its predicate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    pub cube: String,
    pub range: Interval,
    /// Whether the range was given in months, quarters or years, and so moves by the calendar.
    pub(super) is_in_months: bool,
    pub(super) predicate: Predicate,
}

impl Selection {
    pub fn new(cube: &ServedCube, range: Interval, predicate: Predicate) -> Result<Selection, Refusal> {
        predicate.check_size()?;
        Ok(Selection { cube: cube.loaded.layout.cube.clone(), range, is_in_months: false, predicate })
    }

    pub(super) fn resolve(scope: Scope, cube: &ServedCube) -> Result<Selection, Refusal> {
        let (range, is_in_months) = range(&scope, cube)?;
        if !range.is_whole_days() {
            cube.require_hours()?;
        }
        let predicate = Predicate::of_filters(scope.filters, cube)?;
        Ok(Selection { is_in_months, ..Selection::new(cube, range.into(), predicate)? })
    }

    /// The hours that the range touches.
    pub fn span(&self) -> Span {
        self.range.span()
    }
}

/// For the periods that go by the clock.
pub(super) fn days_ago(period: &str) -> Option<i32> {
    match period {
        "today" => Some(0),
        "yesterday" => Some(1),
        _ => None,
    }
}

fn range(scope: &Scope, cube: &ServedCube) -> Result<(Span, bool), Refusal> {
    let loaded = cube.loaded_span()?;
    let parse = |text: &str| match days_ago(text) {
        Some(days) => Ok(Period::holding(Grain::Day, Moment::now(cube.timezone()).hour().plus(-24 * days))),
        None => text.parse(),
    };
    let period = |name: &str, text: &Option<String>| {
        let period = text.as_deref().map(parse).transpose();
        period.map_err(|error| Code::InvalidPeriod.because(format!("{name}: {error}")))
    };
    let (whole, from, to) = (period("period", &scope.period)?, period("from", &scope.from)?, period("to", &scope.to)?);
    let (from, to) = match (whole, from, to, &scope.last) {
        (None, from, to, None) => (from, to),
        (Some(whole), None, None, None) => (Some(whole), Some(whole)),
        (None, None, to, Some(last)) => {
            let until = cube.coverage.until().filter(|_| last.ends_with('h') && cube.coverage.has_hours());
            let newest = until.map_or(loaded.end, |until| until.hour().plus(1));
            let end = to.map_or(newest, |to| to.span().end);
            return Ok((Span { start: end.plus(-hours(last)?), end }, false));
        }
        _ => {
            return Err(Code::InvalidPeriod
                .because("give the range once: `period`, or `from` and `to`, or `last` with or without `to`"));
        }
    };
    let range = match (from.map(Period::span), to.map(Period::span)) {
        (Some(from), Some(to)) => Span { start: from.start, end: to.end },
        (Some(from), None) => Span { start: from.start, end: loaded.end.max(Grain::Day.bucket(from.start).end) },
        (None, Some(to)) => Span { start: loaded.start.min(Grain::Day.bucket(to.last()).start), end: to.end },
        (None, None) => loaded,
    };
    if range.is_empty() {
        return Err(Code::InvalidPeriod.because("`from` lies after `to`. Swap them"));
    }
    Ok((range, [from, to].iter().all(|period| period.is_some_and(|period| period.grain.months().is_some()))))
}

fn hours(last: &str) -> Result<i32, Refusal> {
    let in_unit = |(unit, hours): (char, i32)| last.strip_suffix(unit)?.parse::<i32>().ok()?.checked_mul(hours);
    let hours = [('h', 1), ('d', 24), ('w', 7 * 24)].into_iter().find_map(in_unit);
    hours.filter(|hours| (1..=LONGEST_LAST_HOURS).contains(hours)).ok_or_else(|| {
        Code::InvalidPeriod.because(format!("last: `{last}` is not a length of up to 200 years. Write 24h, 7d or 4w"))
    })
}
