use std::hint::select_unpredictable;

use rayon::prelude::*;

use super::{Follower, Rows, show_rows, sum};
use crate::engine::derived::MOST_CELLS;
use crate::engine::entity_order::after_selected;
use crate::engine::scan::{Batch, CHUNK, WORDS};
use crate::engine::{Codes, Engine, Field, Filter, Stopped};

/// How many sessions went from `source`, their row number `step`, to `target`; `None` is the exit.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub step: u16,
    pub source: u32,
    pub target: Option<u32>,
    pub sessions: u32,
}

/// An edge's key has the digits step, target and source. Target 0 is the exit, and a code is one less than its digit.
struct Walker<'a> {
    stations: &'a Codes,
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
        let stations = self.codes(stations, Some(rows.id));
        let walker = || Walker {
            stations: &stations,
            cardinality,
            depth,
            counts: vec![0; counted],
            others: Vec::new(),
            step: depth,
            source: 0,
        };
        let walkers =
            if start.is_empty() { rows.follow(self, walker)? } else { rows.follow_from(self, start, walker)? };
        let (counts, others): (Vec<_>, Vec<_>) = walkers.into_iter().map(|it| (it.counts, it.others)).unzip();
        let mut others = others.concat();
        others.par_sort_unstable();

        let counted = (0..).zip(sum(counts)).filter(|(_, sessions)| *sessions > 0);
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

impl Rows<'_> {
    /// Like `follow`, for the ids whose first selected row passes `start`.
    fn follow_from<F: Follower>(
        &self,
        engine: &Engine,
        start: &[Filter],
        follower: impl Fn() -> F + Sync,
    ) -> Result<Vec<F>, Stopped> {
        let start = Rows { filters: start, ..*self }.scan(engine);
        let take = |(follower, kept, carry): &mut (F, Batch, u64), batch: &Batch, firsts: &[u64; WORDS]| {
            start.select(batch.base..engine.facts.timeline.rows().min(batch.base + CHUNK), false, kept);
            for (kept, (selected, &firsts)) in kept.selected.iter_mut().zip(batch.selected.iter().zip(firsts)) {
                let entered = *kept & firsts;
                *kept = selected & (entered | after_selected(entered, firsts, carry));
            }
            show_rows(follower, kept, firsts);
        };
        let threads = self.walk(engine, || (follower(), Batch::default(), 0), take)?;
        let mut followers: Vec<F> = threads.into_iter().map(|(follower, ..)| follower).collect();
        followers.iter_mut().for_each(F::end);
        Ok(followers)
    }
}

impl Walker<'_> {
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
}

impl Follower for Walker<'_> {
    #[inline(always)]
    fn row(&mut self, position: usize, is_sessions_first: bool) {
        let station = u64::from(self.stations.get(position));
        self.leave_for(select_unpredictable(is_sessions_first, 0, station + 1));
        (self.step, self.source) = (select_unpredictable(is_sessions_first, 0, self.step + 1), station);
    }

    fn end(&mut self) {
        self.leave_for(0);
    }
}
