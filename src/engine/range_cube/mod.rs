//! The previous-occurrence kernel. An entry says how many ids were seen in a group, in a block of time, having last
//! been seen in that group on a given earlier day. A range's distinct ids are its entries from before its first day.

mod build;
mod sums;

use std::ops::Range;

use itertools::Itertools;

use self::sums::Sums;
use super::codes::{Code, each_width};
use super::derived::MOST_CELLS;
use super::index::{Section, SectionReader, SectionWriter};
use super::{Aggregate, Codes, Facts, Field, GroupBy, Lack, Measure, Stopped, Tally};
use crate::calendar::{Grain, Hour, Span};

pub use build::CubeBuilder;

/// What a range cube is exact for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CubeKey {
    pub measure: Measure,
    /// The grouped and the filtered fields, in ascending order.
    pub set: Vec<Field>,
}

impl CubeKey {
    /// `None` for what depends on where a bucket starts or ends, beyond the rows in it.
    pub fn new(set: Vec<Field>, measure: &Measure) -> Option<CubeKey> {
        let fits = !matches!(measure.aggregate, Aggregate::Repeating { .. })
            && set.iter().chain(&measure.conditions).all(|field| matches!(field, Field::Column(_)));
        fits.then(|| CubeKey { measure: measure.clone(), set })
    }

    /// The key of the cube that would answer `group_by`, or why none can.
    pub fn fitting(group_by: &GroupBy, measure: &Measure, has_hours: bool) -> Result<CubeKey, Lack> {
        let filtered = group_by.filters.iter().map(|filter| filter.field);
        let set = group_by.by.iter().copied().chain(filtered).sorted_unstable().dedup().collect();
        let key = CubeKey::new(set, measure).ok_or(Lack::DetailRows)?;
        let adds_up = measure.aggregate.id().is_none();
        // An id with two of the values of a filter that isn't grouped would count twice.
        let merging = group_by.filters.iter().find(|it| !group_by.by.contains(&it.field) && it.allowed.has_several());
        if let Some(filter) = merging.filter(|_| !adds_up) {
            return Err(Lack::SeveralValues(filter.field));
        }
        let fits = |bucket: Span| bucket.is_whole_days() || has_hours && (adds_up || bucket.hours() <= 1);
        (group_by.cut.is_none() && group_by.spans().all(fits)).then_some(key).ok_or(Lack::PartOfADay)
    }

    pub fn groups(&self, facts: &Facts) -> u64 {
        self.set.iter().fold(1, |groups, field| groups.saturating_mul(field.cardinality(facts).into()))
    }

    /// With few rows in each group, a cube is about as large as the rows, and no quicker to read.
    pub fn is_worth_building(&self, facts: &Facts) -> bool {
        self.groups(facts) <= (facts.timeline.rows() as u64 / 64).clamp(1 << 16, MOST_CELLS)
    }

    /// Turns a group of the cube into the question's group, if it passes the filters.
    fn regrouping(&self, facts: &Facts, group_by: &GroupBy) -> impl Fn(u32) -> Option<u32> {
        move |mut rest| {
            let (mut group, mut stride) = (0, 1);
            for field in self.set.iter().rev() {
                let cardinality = field.cardinality(facts);
                let code = rest % cardinality;
                rest /= cardinality;
                if group_by.filters.iter().any(|filter| filter.field == *field && !filter.allowed.contains(code)) {
                    return None;
                }
                if group_by.by.contains(field) {
                    group += code * stride;
                    stride *= cardinality;
                }
            }
            Some(group)
        }
    }
}

/// Whole months are read from `months`, where repeats within a month are already gone, and other days from `days`.
#[derive(Debug)]
pub struct RangeCube {
    /// Empty where there are detail rows to scan instead.
    hours: Level,
    days: Level,
    months: Level,
}

/// Entries in order of their block, then of their previous day.
#[derive(Debug)]
struct Level {
    /// Each block's start.
    blocks: Vec<Hour>,
    /// Each block's first entry, and the number of entries at the end.
    block_entries: Vec<u32>,
    /// The sum of each block's weights. A series of days without groups reads nothing else.
    block_weights: Vec<i64>,
    /// Each block's first run, and the number of runs at the end.
    block_runs: Vec<u32>,
    /// The previous day that a run's entries share.
    runs: Vec<i32>,
    /// Each run's first entry, and the number of entries at the end.
    run_entries: Vec<u32>,
    groups: Codes,
    weights: Weights,
}

#[derive(Debug)]
enum Weights {
    Small(Codes),
    Wide(Vec<i64>),
}

/// The entries that a question needs.
pub struct Reading<'a>(Vec<Prefix<'a>>);

/// A block's first entries, which count in a bucket.
struct Prefix<'a> {
    bucket: usize,
    level: &'a Level,
    block: usize,
    entries: Range<usize>,
}

impl Reading<'_> {
    pub fn entries(&self) -> usize {
        self.0.iter().map(|prefix| prefix.entries.len()).sum()
    }
}

impl RangeCube {
    pub fn bytes(&self) -> usize {
        self.hours.bytes() + self.days.bytes() + self.months.bytes()
    }

    pub fn reading(&self, group_by: &GroupBy) -> Reading<'_> {
        let mut reading = Vec::with_capacity(group_by.buckets());
        for (bucket, span) in group_by.spans().enumerate() {
            let Span { start, end } = span;
            let months = whole_months(span).filter(|_| span.is_whole_days()).unwrap_or(Span { start: end, end });
            let fine = if span.is_whole_days() { &self.days } else { &self.hours };
            let parts =
                [(fine, start, months.start), (&self.months, months.start, months.end), (fine, months.end, end)];
            for (level, from, to) in parts.into_iter().filter(|(_, from, to)| from < to) {
                let prefixes = level.entries(from..to, start);
                reading.extend(prefixes.map(|(block, entries)| Prefix { bucket, level, block, entries }));
            }
        }
        Reading(reading)
    }

    pub fn tally(&self, key: &CubeKey, facts: &Facts, group_by: &GroupBy) -> Result<Tally, Stopped> {
        let (groups, mut tally) = (group_by.groups(facts)?, Tally::default());
        let mut sums = Sums::new(key.groups(facts) as usize);
        let regroup = key.regrouping(facts, group_by);
        // Groups of the cube merge only where a filter that isn't grouped lets several values through.
        let mut merged = (key.set != group_by.by).then(|| Sums::new(groups as usize));
        for (turn, reads) in self.reading(group_by).0.chunk_by(|a, b| a.bucket == b.bucket).enumerate() {
            if turn.is_multiple_of(16) {
                group_by.deadline.check()?;
            }
            reads.iter().for_each(|prefix| prefix.add_to(&mut sums, key.set.is_empty()));
            let mut push = |group: u32, sum| tally.push(reads[0].bucket as u64 * groups + u64::from(group), sum);
            match &mut merged {
                None if group_by.filters.is_empty() => sums.drain(push),
                None => sums.drain(|group, sum| regroup(group).into_iter().for_each(|group| push(group, sum))),
                Some(merged) => {
                    sums.drain(|group, sum| {
                        regroup(group).into_iter().for_each(|group| merged.add(group as usize, sum))
                    });
                    merged.drain(push);
                }
            }
        }
        Ok(tally)
    }
}

fn whole_months(span: Span) -> Option<Span> {
    let shortest_month = 28 * 24;
    (span.hours() >= shortest_month)
        .then(|| Span { start: Grain::Month.bucket(span.start.plus(-1)).end, end: Grain::Month.bucket(span.end).start })
        .filter(|months| !months.is_empty())
}

impl Level {
    /// For each block that starts in `blocks`, the entries last seen before `since`.
    fn entries(&self, blocks: Range<Hour>, since: Hour) -> impl Iterator<Item = (usize, Range<usize>)> {
        let later = self.blocks.partition_point(|&start| start < blocks.start)..self.blocks.len();
        later.take_while(move |&block| self.blocks[block] < blocks.end).filter_map(move |block| {
            let mut end = self.block_entries[block + 1];
            if self.blocks[block] != since {
                let runs = self.block_runs[block] as usize..self.block_runs[block + 1] as usize;
                end = self.run_entries[runs.start + self.runs[runs].partition_point(|&day| day < since.day())];
            }
            let entries = self.block_entries[block] as usize..end as usize;
            (!entries.is_empty()).then_some((block, entries))
        })
    }

    fn bytes(&self) -> usize {
        let weights = match &self.weights {
            Weights::Small(weights) => weights.bytes(),
            Weights::Wide(weights) => size_of_val(weights.as_slice()),
        };
        (self.blocks.len() + self.runs.len()) * 8 + self.groups.bytes() + weights
    }
}

impl Prefix<'_> {
    fn add_to(&self, sums: &mut Sums, is_one_group: bool) {
        fn add<W: Copy + Into<i64>>(sums: &mut Sums, groups: Option<&Codes>, weights: &[W], entries: Range<usize>) {
            let weights = weights[entries.clone()].iter().map(|&weight| weight.into());
            let Some(groups) = groups else { return sums.add(0, weights.sum()) };
            each_width!(groups, groups => groups[entries].iter().zip(weights).for_each(|(group, weight)| sums.add(group.index(), weight)))
        }
        let (level, entries) = (self.level, self.entries.clone());
        if is_one_group && entries.end == level.block_entries[self.block + 1] as usize {
            return sums.add(0, level.block_weights[self.block]);
        }
        let groups = (!is_one_group).then_some(&level.groups);
        match &level.weights {
            Weights::Small(weights) => each_width!(weights, weights => add(sums, groups, weights, entries)),
            Weights::Wide(weights) => add(sums, groups, weights, entries),
        }
    }
}

impl Section for RangeCube {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        [&self.hours, &self.days, &self.months].into_iter().for_each(|level| level.write(out));
    }

    fn read(stored: &mut SectionReader) -> Option<RangeCube> {
        Some(RangeCube { hours: Level::read(stored)?, days: Level::read(stored)?, months: Level::read(stored)? })
    }
}

impl Section for Level {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.slice(&self.blocks);
        out.slice(&self.block_entries);
        out.slice(&self.block_weights);
        out.slice(&self.block_runs);
        out.slice(&self.runs);
        out.slice(&self.run_entries);
        self.groups.write(out);
        match &self.weights {
            Weights::Small(weights) => {
                out.value(&0_u8);
                weights.write(out);
            }
            Weights::Wide(weights) => {
                out.value(&1_u8);
                out.slice(weights);
            }
        }
    }

    fn read(stored: &mut SectionReader) -> Option<Level> {
        Some(Level {
            blocks: stored.vec()?,
            block_entries: stored.vec()?,
            block_weights: stored.vec()?,
            block_runs: stored.vec()?,
            runs: stored.vec()?,
            run_entries: stored.vec()?,
            groups: Codes::read(stored)?,
            weights: match stored.value::<u8>()? {
                0 => Weights::Small(Codes::read(stored)?),
                _ => Weights::Wide(stored.vec()?),
            },
        })
    }
}
