use std::hint::select_unpredictable;

use rayon::prelude::*;

use super::{Rows, keep_from_entry, sum};
use crate::engine::derived::MOST_CELLS;
use crate::engine::scan::{Located, Locator};
use crate::engine::{Engine, Field, Filter, GroupBy, Stopped};

/// How many sessions went from `source`, their row number `step`, to `target`; `None` is the exit.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub step: u16,
    pub source: u32,
    pub target: Option<u32>,
    pub sessions: u32,
}

/// An edge's key has the digits step, target and source. Target 0 is the exit, and a code is one less than its digit.
struct Walker {
    cardinality: u64,
    depth: u64,
    /// A counter for each of the lowest keys: all keys if they are few, and else the exits after one row, the most frequent.
    counts: Vec<u32>,
    others: Vec<u64>,
    /// The session's number of rows so far, less one, and its latest station.
    step: u64,
    source: u64,
}

impl Engine {
    /// `rows.id` is the session, whose first row must pass `start`. The edges are in order of their step, from 1.
    pub fn paths(&self, rows: Rows, stations: Field, depth: u16, start: &[Filter]) -> Result<Vec<Edge>, Stopped> {
        let (cardinality, depth) = (u64::from(stations.cardinality(&self.facts)), u64::from(depth));
        let per_step = cardinality * (cardinality + 1);
        let keys = per_step.checked_mul(depth).ok_or(Stopped::TooManyGroups)?;
        let counted = if keys <= MOST_CELLS { keys } else { cardinality } as usize;
        let locator = Locator::new(self, &GroupBy { by: vec![stations], ..rows.group_by() }, Some(rows.id))?;
        let entry = (!start.is_empty()).then(|| Rows { filters: start, ..rows }.selector(self)).transpose()?;
        let walker =
            || Walker { cardinality, depth, counts: vec![0; counted], others: Vec::new(), step: depth, source: 0 };
        let state = || (walker(), Located::new(&locator), false);
        let threads = rows.walk(self, state, |(walker, located, has_entered), batch| {
            if let Some(entry) = &entry {
                let mut entries = batch.firsts;
                entry.keep_passing(batch.chunk, &mut entries, &mut batch.registers);
                keep_from_entry(batch, &entries, has_entered);
            }
            locator.locate(batch, false, located);
            walker.follow(located.cells(), batch.registers.listing.flags(&batch.firsts));
        })?;
        let (counts, others): (Vec<_>, Vec<_>) = threads.into_iter().map(|(walker, ..)| walker.finish()).unzip();
        let mut others = others.concat();
        others.par_sort_unstable();

        let counted = (0..).zip(sum(counted, counts)).filter(|(_, sessions)| *sessions > 0);
        let edges = counted.chain(others.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32)));
        let edge = |(key, sessions): (u64, u32)| Edge {
            step: (key / per_step) as u16 + 1,
            source: (key % cardinality) as u32,
            target: ((key % per_step / cardinality) as u32).checked_sub(1),
            sessions,
        };
        Ok(edges.map(edge).collect())
    }
}

impl Walker {
    #[inline(always)]
    fn leave_for(&mut self, target: u64) {
        if self.step < self.depth {
            let key = (self.step * (self.cardinality + 1) + target) * self.cardinality + self.source;
            match self.counts.get_mut(key as usize) {
                Some(count) => *count += 1,
                None => self.others.push(key),
            }
        }
    }

    /// Takes each row's station, and whether it is its session's first.
    #[inline(never)]
    fn follow(&mut self, stations: &[u32], are_firsts: &[u8]) {
        for (&station, &is_first) in stations.iter().zip(are_firsts) {
            let (station, is_first) = (u64::from(station), is_first == 1);
            self.leave_for(select_unpredictable(is_first, 0, station + 1));
            (self.step, self.source) = (select_unpredictable(is_first, 0, self.step + 1), station);
        }
    }

    fn finish(mut self) -> (Vec<u32>, Vec<u64>) {
        self.leave_for(0);
        (self.counts, self.others)
    }
}
