use itertools::izip;

use super::sums::Sums;
use super::{CubeKey, Level, RangeCube, Weights};
use crate::calendar::{Grain, Hour};
use crate::engine::scan::{Located, Locator, Scan};
use crate::engine::{Codes, Engine, Facts, GroupBy, Stopped};

/// The previous day of a first occurrence, and of every row of a count or a sum.
const NEVER: i32 = i32::MIN;
/// Takes its place for a row without an id, which counts for nothing but makes its group exist.
const NO_ID: i32 = i32::MAX;

#[derive(Clone, Copy)]
struct Occurrence {
    group: u32,
    previous_day: i32,
}

impl RangeCube {
    pub fn build(engine: &Engine, key: &CubeKey) -> Result<RangeCube, Stopped> {
        let (days, mut cube) = (engine.facts.timeline.days(), CubeBuilder::new(key, &engine.facts));
        let Some(&last) = days.last() else { return Ok(cube.finish()) };
        let edges = days.iter().chain([&(last + 1)]).map(|&day| Hour::of_day(day)).collect();
        let by_day = GroupBy { by: key.set.clone(), ..GroupBy::buckets_between(edges) };
        if key.measure.aggregate.id().is_none() {
            let (tally, groups) = (engine.tally_once(&by_day, &key.measure)?, key.groups(&engine.facts));
            for (cell, &value) in tally.cells.iter().zip(&tally.values) {
                cube.add_to_day(days[(cell / groups) as usize], (cell % groups) as u32, None, value);
            }
            return Ok(cube.finish());
        }
        for (&day, occurrences) in days.iter().zip(occurrences(engine, key, &by_day)?) {
            cube.enter_day(day);
            for occurrence in occurrences {
                match occurrence.previous_day {
                    NO_ID => cube.days.add(Occurrence { previous_day: NEVER, ..occurrence }, 0),
                    _ => cube.days.add(occurrence, 1),
                }
            }
        }
        Ok(cube.finish())
    }
}

/// For each day, each id's visits to a group, with the day of its visit there before.
fn occurrences(engine: &Engine, key: &CubeKey, by_day: &GroupBy) -> Result<Vec<Vec<Occurrence>>, Stopped> {
    let (days, order) = (engine.facts.timeline.days(), key.measure.aggregate.id());
    let (scan, locator) =
        (Scan::new(engine, by_day, &key.measure.conditions, order)?, Locator::new(engine, by_day, order)?);
    let (mut located, mut are_firsts) = (Located::<u32>::new(&locator), Vec::new());
    // For each group, the last id seen there, and on which day.
    let mut last_seen = vec![(0, NEVER); locator.groups as usize];
    let room = |day| Vec::with_capacity(engine.facts.timeline.rows_in(day));
    let mut occurrences: Vec<Vec<Occurrence>> = by_day.spans().map(room).collect();
    scan.walk_alone(|batch| {
        locator.list_groups(batch, true, &mut located);
        batch.registers.listing.flags(&batch.firsts).clone_into(&mut are_firsts);
        let (mut id, has_ids) = (batch.id_before, batch.has_ids);
        for (&group, &day, &is_first) in izip!(located.cells(), locator.list_buckets(batch), &are_firsts) {
            id += u32::from(is_first);
            let (last_id, last_day) = std::mem::replace(&mut last_seen[group as usize], (id, days[day as usize]));
            let previous_day = std::hint::select_unpredictable(last_id == id, last_day, NEVER);
            occurrences[day as usize]
                .push(Occurrence { group, previous_day: if has_ids { previous_day } else { NO_ID } });
        }
    })?;
    Ok(occurrences)
}

/// Makes a range cube of weighted rows. Days come in order, and so do hours.
pub struct CubeBuilder {
    hours: LevelBuilder,
    days: LevelBuilder,
    months: LevelBuilder,
}

impl CubeBuilder {
    pub fn new(key: &CubeKey, facts: &Facts) -> CubeBuilder {
        let level = || LevelBuilder::new(key.groups(facts) as usize);
        CubeBuilder { hours: level(), days: level(), months: level() }
    }

    /// `weight` ids were in `group` on `day`, having last been there on `previous_day`.
    pub fn add_to_day(&mut self, day: i32, group: u32, previous_day: Option<i32>, weight: i64) {
        self.enter_day(day);
        self.days.add(Occurrence { group, previous_day: previous_day.unwrap_or(NEVER) }, weight);
    }

    pub fn add_to_hour(&mut self, hour: Hour, group: u32, weight: i64) {
        self.hours.enter(hour);
        self.hours.add(Occurrence { group, previous_day: NEVER }, weight);
    }

    pub fn finish(mut self) -> RangeCube {
        self.close_day();
        RangeCube { hours: self.hours.finish(), days: self.days.finish(), months: self.months.finish() }
    }

    fn enter_day(&mut self, day: i32) {
        let start = Hour::of_day(day);
        if self.days.block != Some(start) {
            self.close_day();
            self.days.enter(start);
            self.months.enter(Grain::Month.bucket(start).start);
        }
    }

    fn close_day(&mut self) {
        self.days.close(|occurrence, weight| self.months.add(occurrence, weight));
    }
}

struct LevelBuilder {
    block: Option<Hour>,
    /// The open block's first occurrences, which are most of them and need no sorting.
    firsts: Sums,
    /// Its other entries, as (previous day, group) in one integer, and a weight.
    returns: Vec<(i64, i64)>,
    level: Level,
    groups: Vec<u32>,
    weights: Vec<i64>,
}

impl LevelBuilder {
    fn new(groups: usize) -> LevelBuilder {
        let level = Level {
            blocks: Vec::new(),
            block_entries: Vec::new(),
            block_weights: Vec::new(),
            block_runs: Vec::new(),
            runs: Vec::new(),
            run_entries: Vec::new(),
            groups: Codes::narrowest(&[]),
            weights: Weights::Wide(Vec::new()),
        };
        LevelBuilder {
            block: None,
            firsts: Sums::new(groups),
            returns: Vec::new(),
            level,
            groups: Vec::new(),
            weights: Vec::new(),
        }
    }

    fn enter(&mut self, start: Hour) {
        if self.block != Some(start) {
            self.close(|_, _| {});
            self.block = Some(start);
        }
    }

    #[inline(always)]
    fn add(&mut self, Occurrence { group, previous_day }: Occurrence, weight: i64) {
        if previous_day == NEVER {
            self.firsts.add(group as usize, weight);
        } else if Some(Hour::of_day(previous_day)) < self.block {
            // A repeat within the block never counts, as a block is only read whole.
            self.returns.push((i64::from(previous_day) << 32 | i64::from(group), weight));
        }
    }

    /// Stores the open block, and shows each of its entries to `also`.
    fn close(&mut self, mut also: impl FnMut(Occurrence, i64)) {
        let Some(block) = self.block.take() else { return };
        let LevelBuilder { firsts, returns, level, groups, weights, .. } = self;
        let first_entry = groups.len();
        level.blocks.push(block);
        level.block_entries.push(first_entry as u32);
        level.block_runs.push(level.runs.len() as u32);
        let mut run = None;
        let mut store = |group, previous_day, weight| {
            if run.replace(previous_day) != Some(previous_day) {
                level.runs.push(previous_day);
                level.run_entries.push(groups.len() as u32);
            }
            groups.push(group);
            weights.push(weight);
            also(Occurrence { group, previous_day }, weight);
        };
        firsts.drain(|group, weight| store(group, NEVER, weight));
        returns.sort_unstable_by_key(|entry| entry.0);
        for same in returns.chunk_by(|a, b| a.0 == b.0) {
            store(same[0].0 as u32, (same[0].0 >> 32) as i32, same.iter().map(|entry| entry.1).sum());
        }
        returns.clear();
        level.block_weights.push(weights[first_entry..].iter().sum());
    }

    fn finish(mut self) -> Level {
        self.close(|_, _| {});
        let LevelBuilder { mut level, groups, mut weights, .. } = self;
        level.block_runs.push(level.runs.len() as u32);
        level.block_entries.push(groups.len() as u32);
        level.run_entries.push(groups.len() as u32);
        level.groups = Codes::narrowest(&groups);
        let small: Option<Vec<u32>> = weights.iter().map(|&weight| u32::try_from(weight).ok()).collect();
        weights.shrink_to_fit();
        level.weights = small.map_or(Weights::Wide(weights), |small| Weights::Small(Codes::narrowest(&small)));
        level
    }
}
