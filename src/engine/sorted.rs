//! Counting by sorting each bucket's rows. It needs no helper and no table of cells, which suits few rows or very many cells.

use std::ops::Range;

use rayon::prelude::*;

use super::scan::{Batch, Scan};
use super::sums::amount_of;
use super::{Aggregate, Engine, GroupBy, Measure, Stopped, Tally};

/// Fewer rows than this are not worth waking another thread for.
const ROWS_PER_THREAD: usize = 16_384;

pub fn tally(engine: &Engine, group_by: &GroupBy, measure: &Measure) -> Result<Tally, Stopped> {
    let facts = &engine.facts;
    let cells = group_by.groups(facts)? * group_by.buckets() as u64;
    let sorter = Sorter { engine, group_by, scan: Scan::new(engine, group_by, &measure.conditions, None) };
    match measure.aggregate {
        Aggregate::Count | Aggregate::Sum(_) => {
            let amount = amount_of(facts, measure.aggregate);
            sorter.run(|row, cell| (cell, amount(row)), |key| key.0, |keys| keys.iter().map(|key| key.1).sum())
        }
        Aggregate::Distinct(id) => {
            let ids = &facts.columns[id];
            let bits = u32::BITS - ids.cardinality.leading_zeros();
            if cells.leading_zeros() >= bits {
                let key = |row, cell| cell << bits | u64::from(ids.codes.get(row));
                sorter.run(key, |key| key >> bits, |keys| distinct(keys.iter().map(|key| key & ((1 << bits) - 1))))
            } else {
                let key = |row, cell| (cell, u64::from(ids.codes.get(row)));
                sorter.run(key, |key| key.0, |keys| distinct(keys.iter().map(|key| key.1)))
            }
        }
        Aggregate::Repeating { id, of } => {
            let key = |row, cell| (cell, facts.columns[id].codes.get(row), facts.columns[of].codes.get(row));
            let repeats =
                |rows: &&[(u64, u32, u32)]| rows[0].1 != 0 && distinct(rows.iter().map(|key| key.2.into())) > 1;
            sorter.run(key, |key| key.0, |keys| keys.chunk_by(|a, b| a.1 == b.1).filter(repeats).count() as i64)
        }
    }
}

/// The number of distinct ids other than 0, among ids in order.
fn distinct(ids: impl Iterator<Item = u64>) -> i64 {
    ids.fold((0, 0), |(count, last), id| (count + i64::from(id != last), id)).0
}

struct Sorter<'a> {
    engine: &'a Engine,
    group_by: &'a GroupBy,
    scan: Scan,
}

impl Sorter<'_> {
    /// Makes a key of each row and its cell, sorts the keys, and asks for the `value` of each cell's keys.
    fn run<K: Ord + Copy + Send>(
        &self,
        key: impl Fn(usize, u64) -> K + Sync,
        cell: impl Fn(K) -> u64 + Sync,
        value: impl Fn(&[K]) -> i64 + Sync,
    ) -> Result<Tally, Stopped> {
        let timeline = &self.engine.facts.timeline;
        let count_buckets = |(mut tally, mut batch, mut keys): (Tally, Batch, Vec<K>), slots: Range<u32>| {
            self.group_by.deadline.check()?;
            keys.clear();
            self.scan.each_batch(timeline.rows_of(slots), &mut batch, |batch| {
                keys.extend(batch.rows().map(|(row, cell)| key(row, cell)));
            });
            if keys.len() > 2 * ROWS_PER_THREAD {
                keys.par_sort_unstable()
            } else {
                keys.sort_unstable()
            }
            keys.chunk_by(|&a, &b| cell(a) == cell(b)).for_each(|keys| tally.push(cell(keys[0]), value(keys)));
            Ok((tally, batch, keys))
        };
        let rows_per_bucket = timeline.rows_of(self.scan.slot_range()).len() / self.group_by.buckets() + 1;
        let buckets = self.scan.edges.par_windows(2).with_min_len(ROWS_PER_THREAD.div_ceil(rows_per_bucket));
        let parts = buckets.map(|edges| edges[0]..edges[1]).try_fold(Default::default, count_buckets);
        let mut parts = parts.map(|part| Ok(part?.0)).collect::<Result<Vec<Tally>, Stopped>>()?.into_iter();
        let mut tally = parts.next().unwrap_or_default();
        for part in parts {
            tally.cells.extend(part.cells);
            tally.values.extend(part.values);
        }
        Ok(tally)
    }
}
