//! Works out a cube's [`Coverage`] from what its loads claim and from its rows. docs/coverage.md has the rules.

pub mod claim;
mod lacking;
mod silence;
mod times;

use std::collections::HashMap;

use anyhow::Result;
use duckdb::Connection;
use itertools::Itertools;

use self::claim::{Basis, Claim};
use self::silence::{DAYS_AROUND, FARTHEST_DAYS, LONGEST_HOLIDAY, SHORTEST_FAR_DAYS};
use self::times::{CodedRows, Times};
use super::cube::Updated;
use super::ods::ledger::{Ledger, Load};
use crate::calendar::{Coverage, Grain, Interval, MICROS_PER_SECOND, Moment, Span};
use crate::cube::Layout;
use crate::warehouse::catalog::StoredSubject;

/// Between two inputs, less than this is the moment of a rotation, and not worth looking at the rows for.
const SHORTEST_HOLE: i64 = 60 * MICROS_PER_SECOND;

/// What is known of the sources that a cube reads.
struct Sources {
    claims: Vec<Claim>,
    /// When any of them was last read.
    read_at: Moment,
}

/// `ledgers` are by subject.
pub fn of_updated(
    db: &Connection,
    stored: &StoredSubject,
    cube: &Updated,
    ledgers: &HashMap<String, Ledger>,
) -> Result<Coverage> {
    let loads = cube.subjects_read.iter().flat_map(|subject| &ledgers[subject].loads).collect_vec();
    // Orders that were pulled a minute ago say nothing of a log that ends at noon.
    let is_read = |load: &&Load| cube.sources_read.as_ref().is_some_and(|sources| sources.contains(&load.source));
    let own = loads.iter().copied().filter(is_read).collect_vec();
    let is_sparse = stored.subject.cubes[&cube.name].sparse;
    let has_no_own = cube.sources_read.is_none() || is_sparse && own.iter().all(|load| load.claims.is_empty());
    let loads = if has_no_own { &loads } else { &own };
    let read_at = loads.iter().map(|load| load.loaded_at.and_utc()).max().unwrap_or(stored.ingested_at);
    let claims = loads.iter().flat_map(|load| &load.claims).copied().collect();
    let sources = Sources { claims, read_at: Moment::of_instant(read_at, stored.timezone) };
    let layout = Layout::new(&stored.subject, &cube.name);
    let coded = CodedRows { db, table: layout.coded_table(), days_table: layout.days_table() };
    let days = &cube.built.days_with_rows;
    if is_sparse {
        return of_sparse_cube(&coded, days, &sources);
    }
    let coverage = of_cube(&coded, days, &sources)?;
    let lacking = lacking::times_without_a_source(&coverage, &own);
    Ok(coverage.lacking_a_source(lacking))
}

/// `days` are the runs of days with rows, in order.
fn of_cube(coded: &CodedRows, days: &[Span], sources: &Sources) -> Result<Coverage> {
    let Some(rows) = coded.extent(days)? else { return Ok(Coverage::default()) };
    let (has_hours, extent) = (coded.has_hours()?, Grain::Day.widen(rows.span()));
    let month = Grain::Month.bucket(extent.start).start;
    let start = if extent.start <= month.plus(24 * LONGEST_HOLIDAY) { month } else { extent.start };
    let mut bounds = Interval { start: start.into(), end: pulled_after(extent.end.into(), &sources.claims) };

    let mut loaded = claimed(coded, rows, days, &sources.claims)?;
    if !has_hours {
        loaded = loaded.iter().map(|it| Grain::Day.widen(it.span())).chain(days.iter().copied()).map_into().collect();
        bounds.end = bounds.end.min(sources.read_at.next_second().max(rows.end));
    }
    loaded = Interval::merge(loaded.into_iter().filter_map(|it| it.overlap(bounds)));
    let between = loaded.iter().tuple_windows().map(|(a, b)| Interval { start: a.end, end: b.start });
    let rotations = between.filter(|hole| hole.micros() < SHORTEST_HOLE).collect_vec();
    loaded = Interval::merge(loaded.into_iter().chain(rotations));

    let holes = Interval::subtract(&[bounds], &loaded);
    let mut quiet = silence::holidays(&holes, days, &sources.claims);
    if has_hours {
        let times = coded.times_around(&holes, 0)?;
        loaded = Interval::merge(loaded.into_iter().chain(unclaimed_rows(&holes, &times)));
        // What follows the newest row may be yet to come, however quiet that hour usually is.
        let passed = Interval { end: loaded.last().map_or(bounds.start, |last| last.end), ..bounds };
        let parts = Interval::subtract(&[passed], &loaded).into_iter().flat_map(parts_of_days).collect_vec();
        let (known, times) =
            (Coverage::new(loaded.clone(), extent.start, true), coded.times_around(&parts, DAYS_AROUND)?);
        quiet.extend(parts.into_iter().filter(|&part| silence::is_usual(part, &known, &times)));
    }
    Ok(Coverage::new([loaded, quiet].concat(), extent.start, has_hours))
}

/// For rows that fall on few days: all the time of the sources, without holes.
fn of_sparse_cube(coded: &CodedRows, days: &[Span], sources: &Sources) -> Result<Coverage> {
    let with_rows = days.iter().copied().reduce(Span::hull).map(Interval::from);
    let seen = sources.claims.iter().filter(|claim| claim.basis != Basis::Pull).map(|claim| claim.interval);
    let Some(read) = seen.reduce(Interval::hull).or(with_rows) else { return Ok(Coverage::default()) };
    let first = match with_rows.map(|rows| rows.start.hour()) {
        // Sources that begin so much earlier begin with a stray row.
        Some(first) if read.start.hour() < first.plus(-24 * FARTHEST_DAYS) => first,
        Some(first) => first.min(read.start.hour()),
        None => read.start.hour(),
    };
    let start = Grain::Day.bucket(first).start;
    let all = Interval { start: start.into(), end: pulled_after(read.end, &sources.claims) };
    let has_hours = days.is_empty() || coded.has_hours()?;
    Ok(Coverage::new(vec![all], start, has_hours))
}

/// For a source that was read whole, and of whose rows only the days are known.
pub fn of_whole_source(days: &[Span], read_at: Moment) -> Coverage {
    let short = silence::between(days).filter(|silence| silence.hours() < 24 * FARTHEST_DAYS);
    Coverage::of_days(&Span::merge(days.iter().copied().chain(short)), read_at)
}

/// Where coverage ends, if the rows do at `end`. A database that has long been silent is taken to be out of use.
fn pulled_after(end: Moment, claims: &[Claim]) -> Moment {
    let pulls = claims.iter().filter(|claim| claim.basis == Basis::Pull).map(|claim| claim.interval.end);
    pulls.filter(|pulled| pulled.hour() < end.hour().plus(24 * SHORTEST_FAR_DAYS)).fold(end, Moment::max)
}

/// The claims, less the long silences that stray rows would stretch them over.
fn claimed(coded: &CodedRows, rows: Interval, days: &[Span], claims: &[Claim]) -> Result<Vec<Interval>> {
    let on = |basis| Interval::merge(claims.iter().filter(|claim| claim.basis == basis).map(|claim| claim.interval));
    let lasting = |least_days: i32| {
        let long = silence::between(days).filter(|silence| silence.hours() >= 24 * least_days);
        long.map(|silence| coded.silence_around(silence)).collect::<Result<Vec<_>>>()
    };
    let beside_strays = silence::beside_strays(days, &coded.rows_by_day()?, claims);
    let beside_strays: Vec<_> = beside_strays.into_iter().map(|days| coded.silence_around(days)).try_collect()?;
    let far = Interval::merge(lasting(silence::far_days(days))?.into_iter().chain(beside_strays));
    let by_rows = Interval::subtract(&on(Basis::Rows), &far);
    let by_pulls = Interval::subtract(&on(Basis::Pull), &lasting(FARTHEST_DAYS)?);
    Ok(by_rows.into_iter().filter_map(|it| it.overlap(rows)).chain(by_pulls).chain(on(Basis::Name)).collect())
}

/// A cube's time need not be its source's. Rows outside every claim speak for each day's first to its last.
fn unclaimed_rows(holes: &[Interval], times: &Times) -> Vec<Interval> {
    let day = |time: &Moment| time.hour().day();
    let days = holes.iter().flat_map(|&hole| times.within(hole).chunk_by(|a, b| day(a) == day(b)));
    days.map(|times| Interval::of_rows(times[0], times[times.len() - 1])).collect()
}

/// What `hole` takes of its first and its last day, unless it takes all of it.
fn parts_of_days(hole: Interval) -> impl Iterator<Item = Interval> {
    let days = [hole.start.hour(), hole.span().last()].map(|hour| Interval::from(Grain::Day.bucket(hour)));
    days.into_iter().dedup().filter_map(move |day| day.overlap(hole).filter(|part| *part != day))
}
