use super::{CubeKey, Level, RangeCube, Weights};
use crate::calendar::{Grain, Hour};
use crate::engine::scan::{Batch, Scan};
use crate::engine::sums::{Sums, amount_of};
use crate::engine::{Codes, Engine, Facts, GroupBy};

/// The previous day of a first occurrence, and of every row of a count or a sum.
const NEVER: i32 = i32::MIN;
const NOT_SELECTED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Occurrence {
    group: u32,
    previous_day: i32,
}

impl RangeCube {
    /// Runs on one thread, so that it can be waited for from any other.
    pub fn build(engine: &Engine, key: &CubeKey) -> RangeCube {
        let (facts, groups) = (&engine.facts, key.groups(&engine.facts) as usize);
        let mut occurrences = vec![Occurrence { group: NOT_SELECTED, previous_day: NEVER }; facts.timeline.rows()];
        let edges = vec![Hour(i32::MIN), Hour(i32::MAX)];
        let all_rows = GroupBy { by: key.set.clone(), ..GroupBy::buckets_between(edges) };
        let scan = Scan::new(engine, &all_rows, &key.measure.conditions, None);
        scan.each_batch(0..occurrences.len(), &mut Batch::default(), |batch| {
            batch.rows().for_each(|(row, group)| occurrences[row].group = group as u32);
        });
        let ids = key.measure.aggregate.id().map(|id| {
            link_previous_days(engine, id, groups, &mut occurrences);
            &facts.columns[id].codes
        });

        let amount = amount_of(facts, key.measure.aggregate);
        let mut cube = CubeBuilder::new(key.clone(), facts);
        for (day, rows) in facts.timeline.days() {
            cube.enter_day(day);
            for row in rows.filter(|&row| occurrences[row].group != NOT_SELECTED) {
                // Rows without an id count for nothing, but their groups exist.
                let weight = ids.map_or_else(|| amount(row), |ids| i64::from(ids.get(row) != 0));
                cube.days.add(occurrences[row], weight);
            }
        }
        cube.finish()
    }
}

/// Makes a range cube of weighted rows. Days come in order, and so do hours.
pub struct CubeBuilder {
    key: CubeKey,
    hours: LevelBuilder,
    days: LevelBuilder,
    months: LevelBuilder,
}

impl CubeBuilder {
    pub fn new(key: CubeKey, facts: &Facts) -> CubeBuilder {
        let level = || LevelBuilder::new(key.groups(facts) as usize);
        CubeBuilder { hours: level(), days: level(), months: level(), key }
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
        RangeCube { key: self.key, hours: self.hours.finish(), days: self.days.finish(), months: self.months.finish() }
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

fn link_previous_days(engine: &Engine, id: usize, groups: usize, occurrences: &mut [Occurrence]) {
    let (order, hours) = (engine.order(id), engine.facts.timeline.hours());
    // For each group, the last id seen there (by its first position) and the day.
    let mut last_seen = vec![(u32::MAX, NEVER); groups];
    for entity in order.entities().filter(|entity| entity.len() > 1) {
        for position in entity.clone() {
            let occurrence = &mut occurrences[order.rows[position] as usize];
            let Some(last) = last_seen.get_mut(occurrence.group as usize) else { continue };
            occurrence.previous_day = if last.0 == entity.start as u32 { last.1 } else { NEVER };
            *last = (entity.start as u32, hours[order.slots.get(position) as usize].day());
        }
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
        level.blocks.push(block);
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
    }

    fn finish(mut self) -> Level {
        self.close(|_, _| {});
        let LevelBuilder { mut level, groups, mut weights, .. } = self;
        level.block_runs.push(level.runs.len() as u32);
        level.run_entries.push(groups.len() as u32);
        level.groups = Codes::narrowest(&groups);
        let small: Option<Vec<u32>> = weights.iter().map(|&weight| u32::try_from(weight).ok()).collect();
        weights.shrink_to_fit();
        level.weights = small.map_or(Weights::Wide(weights), |small| Weights::Small(Codes::narrowest(&small)));
        level
    }
}
