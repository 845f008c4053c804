//! Counts and sums, which add up, by a scan in time order.

use rayon::prelude::*;

use super::scan::{Batch, CHUNK, Scan};
use super::{Aggregate, Engine, Facts, GroupBy, Measure, Stopped, Tally};

/// A sum for each of a fixed number of cells, which remembers the cells that were added to.
pub struct Sums {
    /// Twice the sum, plus one once the cell is in use.
    cells: Vec<i64>,
    used: Vec<u32>,
}

impl Sums {
    pub fn new(cells: usize) -> Sums {
        Sums { cells: vec![0; cells], used: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, cell: usize, amount: i64) {
        let sum = &mut self.cells[cell];
        if *sum == 0 {
            self.used.push(cell as u32);
        }
        *sum = (*sum + (amount << 1)) | 1;
    }

    /// Hands over the cells in use, in order, and empties them.
    pub fn drain(&mut self, mut take: impl FnMut(u32, i64)) {
        if self.used.len() * 32 < self.cells.len() {
            self.used.sort_unstable();
            self.used.iter().for_each(|&cell| take(cell, std::mem::take(&mut self.cells[cell as usize]) >> 1));
        } else {
            let in_use = self.cells.iter_mut().enumerate().filter(|(_, sum)| **sum != 0);
            in_use.for_each(|(cell, sum)| take(cell as u32, std::mem::take(sum) >> 1));
        }
        self.used.clear();
    }
}

/// What a row adds to a count or a sum.
pub fn amount_of(facts: &Facts, aggregate: Aggregate) -> impl Fn(usize) -> i64 + Sync {
    let amounts = if let Aggregate::Sum(amount) = aggregate { Some(facts.amounts[amount].as_slice()) } else { None };
    move |row| amounts.map_or(1, |amounts| amounts[row])
}

pub fn tally(engine: &Engine, group_by: &GroupBy, measure: &Measure) -> Result<Tally, Stopped> {
    let cells = group_by.groups(&engine.facts)? as usize * group_by.buckets();
    let scan = Scan::new(engine, group_by, &measure.conditions, None);
    let (rows, amount) =
        (engine.facts.timeline.rows_of(scan.slot_range()), amount_of(&engine.facts, measure.aggregate));
    let share = rows.len().div_ceil(rayon::current_num_threads()).max(32 * CHUNK);
    let parts = rows.clone().into_par_iter().step_by(share).map(|start| {
        let mut sums = Sums::new(cells);
        scan.each_batch(start..rows.end.min(start + share), &mut Batch::default(), |batch| {
            batch.rows().for_each(|(row, cell)| sums.add(cell as usize, amount(row)));
        });
        sums
    });
    let merged = parts.reduce_with(|mut sums, mut other| {
        other.drain(|cell, sum| sums.add(cell as usize, sum));
        sums
    });
    let mut tally = Tally::default();
    merged.into_iter().for_each(|mut sums| sums.drain(|cell, sum| tally.push(cell.into(), sum)));
    Ok(tally)
}
