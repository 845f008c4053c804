//! A cube of several sources, such as an app's log and a shop's orders, is whole only where all of them are loaded.

use itertools::Itertools;

use crate::calendar::{Coverage, Interval, MICROS_PER_HOUR, Moment};
use crate::ingest::ods::ledger::Load;

/// A source that is silent for this many of its mean steps from row to row has ended, or has yet to begin.
/// By chance, one pause in a thousand is as long.
const MISSED_ROWS: i64 = 7;
/// Sources that are loaded together still end a little apart, and may begin hours apart.
const SHORTEST_AT_THE_END: i64 = MICROS_PER_HOUR;
const SHORTEST_AT_THE_START: i64 = 24 * MICROS_PER_HOUR;

/// The times at either end of `coverage` that one of the sources of `loads` does not reach.
pub fn times_without_a_source(coverage: &Coverage, loads: &[&Load]) -> Vec<Interval> {
    let (Some(extent), Some(end)) = (coverage.extent(), coverage.end()) else { return Vec::new() };
    let by_source = loads.iter().filter(|load| !load.claims.is_empty()).into_group_map_by(|load| &load.source);
    if by_source.len() < 2 {
        return Vec::new();
    }
    let mut lacking = Vec::new();
    for loads in by_source.into_values() {
        let claims = loads.iter().flat_map(|load| &load.claims).map(|claim| claim.interval);
        let Some(own) = claims.reduce(Interval::hull) else { continue };
        let steps = loads.iter().map(|load| load.rows as i64).sum::<i64>() - 1;
        // One row tells nothing of how often the next comes.
        let Some(step) = own.micros().checked_div(steps).filter(|_| steps > 0) else { continue };
        let usual = step.saturating_mul(MISSED_ROWS);
        let before = Interval { start: Moment::from(extent.start), end: own.start };
        let after = Interval { start: own.end, end };
        lacking.extend((before.micros() > usual.max(SHORTEST_AT_THE_START)).then_some(before));
        lacking.extend((after.micros() > usual.max(SHORTEST_AT_THE_END)).then_some(after));
    }
    lacking
}
