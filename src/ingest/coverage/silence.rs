//! Tells a time in which nothing happened from one whose rows are missing, by what is usual in the cube.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::claim::{Basis, Claim};
use super::times::Times;
use crate::calendar::{Coverage, Grain, Interval, Loaded, Span};

/// Within a file, fewer days without rows than this are a holiday.
pub const SHORTEST_FAR_DAYS: i32 = 28;
/// So many days without rows set a stray row apart, in any source.
pub const FARTHEST_DAYS: i32 = 400;
/// A week off, with both its weekends.
pub const LONGEST_HOLIDAY: i32 = 9;
/// How far to look for days to compare with.
pub const DAYS_AROUND: i32 = 28;
const DAYS_COMPARED: usize = 14;
/// By chance, fewer than one in a thousand of the pauses between two rows is as long as this many rows usually take.
const MISSED_ROWS: usize = 10;
/// Where every day has as many rows at that time as the next, this many over all of them show a steady stream.
const STEADY_ROWS: usize = 5;

/// The days without rows between the runs of `days`.
pub fn between(days: &[Span]) -> impl Iterator<Item = Span> {
    days.windows(2).map(|pair| Span { start: pair[0].end, end: pair[1].start })
}

/// From how many days on a silence within a file is a gap: ten times the mean step from one day with rows to the next.
pub fn far_days(days: &[Span]) -> i32 {
    let within_runs = days.iter().flat_map(|run| std::iter::repeat_n(1, run.hours() as usize / 24 - 1));
    let mut steps = within_runs.chain(between(days).map(|silence| silence.hours() / 24 + 1)).sorted().collect_vec();
    // The longest is the one in doubt.
    steps.pop();
    steps.retain(|&step| step < FARTHEST_DAYS);
    (10 * steps.iter().sum::<i32>() / steps.len().max(1) as i32).clamp(SHORTEST_FAR_DAYS, FARTHEST_DAYS)
}

/// The silences that part a file's first or last rows from its others, where those are a tenth of a usual day's or fewer.
/// A weekend is not such a silence, as the cube has one every week.
pub fn beside_strays(days: &[Span], rows_by_day: &BTreeMap<i32, u64>, claims: &[Claim]) -> Vec<Span> {
    let Some(usual) = rows_by_day.values().sorted().nth(rows_by_day.len() / 2) else { return Vec::new() };
    let files = claims.iter().filter(|claim| claim.basis == Basis::Rows).map(|it| Grain::Day.widen(it.interval.span()));
    let (starts, ends): (Vec<_>, Vec<_>) = files.map(|file| (file.start, file.end)).unzip();
    let are_few =
        |run: Span| rows_by_day.range(run.start.day()..run.end.day()).map(|(_, rows)| rows).sum::<u64>() * 10 <= *usual;
    let mut silences = Vec::new();
    for (&earlier, &later) in days.iter().tuple_windows() {
        let silence = Span { start: earlier.end, end: later.start };
        let is_beside_stray =
            starts.contains(&earlier.start) && are_few(earlier) || ends.contains(&later.end) && are_few(later);
        let as_long = || between(days).filter(|other| other.hours() >= silence.hours()).count();
        if is_beside_stray && as_long() <= 2 {
            silences.push(silence);
        }
    }
    silences
}

/// The whole days in `holes` that come just before a file of two weeks or more, which itself has a silence as long.
/// A shop's export of January starts on the 2nd because the shop was closed, as it is on Sundays.
pub fn holidays(holes: &[Interval], days: &[Span], claims: &[Claim]) -> Vec<Interval> {
    let files = claims.iter().filter(|claim| claim.basis == Basis::Rows).map(|it| Grain::Day.widen(it.interval.span()));
    let files = files.filter(|file| file.hours() >= 14 * 24).collect_vec();
    let is_holiday = |missing: &Span| {
        let is_as_long = |own: Span| own.hours() >= missing.hours();
        let has_one = |file: &Span| between(days).any(|own| file.overlap(own) == Some(own) && is_as_long(own));
        missing.hours() <= 24 * LONGEST_HOLIDAY && files.iter().any(|file| file.start == missing.end && has_one(file))
    };
    holes.iter().filter_map(|hole| hole.whole_days()).filter(is_holiday).map_into().collect()
}

/// Whether a `part` of a day that has no rows is as other days are at that time, like a small site's night.
pub fn is_usual(part: Interval, known: &Coverage, times: &Times) -> bool {
    let rows = |other: &Interval| times.within(*other).len();
    let is_known = |other: &Interval| known.of(*other) == Loaded::Whole;
    let every = |step: usize| {
        let days = (step as i32..=DAYS_AROUND).step_by(step).flat_map(|days| [-days, days]);
        days.map(move |days| part.plus_hours(24 * days))
    };
    // A shop may close early on Saturdays.
    let on_its_weekday = every(7).filter(is_known).collect_vec();
    if on_its_weekday.len() >= 2 && on_its_weekday.iter().all(|other| rows(other) == 0) {
        return true;
    }
    let is_on_loaded_day = |other: &Interval| known.of(Grain::Day.bucket(other.start.hour())) != Loaded::Nothing;
    let mut others = every(1).filter(is_on_loaded_day).take(DAYS_COMPARED).collect_vec();
    // With a file for each day, every night lies between two, and none is known.
    if others.iter().filter(|other| is_known(other)).count() * 4 >= others.len() {
        others.retain(is_known);
    }
    let counts = others.iter().map(rows).sorted().collect_vec();
    let (Some(&least), Some(&most)) = (counts.first(), counts.last()) else { return false };
    let is_steady = least > 0 && most - least <= 1 && counts.iter().sum::<usize>() >= STEADY_ROWS;
    !is_steady && counts[counts.len() / 2] < MISSED_ROWS
}
